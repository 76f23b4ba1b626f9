import assert from 'node:assert/strict';
import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { patchBetween, patchGives } from '../../dist/patch/json-patch.js';
import { holds, jsonObject } from '../support/arbitraries.js';

holds(
  t,
  'a patch between any two objects gives the second, and changes neither',
  fc.property(jsonObject, jsonObject, (first, second) => {
    const [from, to] = [{ spec: first }, { spec: second }];
    const untouched = structuredClone([from, to]);
    const patch = patchBetween(from, to);
    assert.ok(patchGives(patch, from, to));
    assert.deepEqual(
      jsonPatch.applyPatch(structuredClone(from), JSON.parse(JSON.stringify(patch)), true).newDocument,
      to,
    );
    assert.deepEqual([from, to], untouched);
  }),
  { numRuns: 2000 },
);

t.notOk(patchGives([{ op: 'remove', path: '/missing' }], {}, {}), 'a patch that does not apply is caught');
t.notOk(patchGives([{ op: 'add', path: '/a', value: 1 }], {}, { a: 2 }), 'and so is one that gives something else');
