// A spec is made from a meaning and a random way to spell it, so the test knows the truth without the diff.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { admit, changesOf, newReviewer } from '../support/engine.js';
import { widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';
import { awkwardKey, holds, jsonObject, mapOf } from '../support/arbitraries.js';

const oneOf = (...values) => fc.constantFrom(...values);
const exactly = (value) => fc.constant(value);
const orEmpty = (value) => (Object.keys(value).length === 0 ? oneOf(value, null, undefined) : exactly(value));
const inAnyOrder = (items) => fc.shuffledSubarray(items, { minLength: items.length });
const kibibytes = (count) => oneOf(`${count}Ki`, count * 1024, `${count * 1.024}k`, `${count * 1024000}m`);
const names = fc.shuffledSubarray(['a', 'b', 'c']);

/** Each field's meanings, and the spellings of one. */
const FIELDS = {
  colour: [oneOf(undefined, '', 'red'), exactly],
  suspend: [oneOf(undefined, false, true), exactly],
  automated: [oneOf(undefined, {}, { prune: false }), exactly],
  free: [fc.option(jsonObject, { nil: undefined }), exactly],
  data: [mapOf(awkwardKey, oneOf('', 'x')), orEmpty],
  args: [names, orEmpty],
  steps: [fc.array(oneOf({}, { name: '' }), { maxLength: 2 }), orEmpty],
  tags: [fc.subarray(['a', 'b', 'c']), (tags) => inAnyOrder(tags).chain(orEmpty)],
  size: [oneOf(0, 1, 2), kibibytes],
  timeout: [oneOf(60, 90), (seconds) => oneOf(`${seconds}s`, `${seconds / 60}m`, `0h${seconds}000ms`)],
  notBefore: [oneOf(1, 2), (hour) => oneOf(`2026-01-01T0${hour}:00:00Z`, `2026-01-01T0${hour + 1}:00:00.0+01:00`)],
  ports: [
    names,
    (ports) => fc.tuple(...ports.map((name) => fc.record({ name: exactly(name), size: kibibytes(1) }))).chain(orEmpty),
  ],
};

const eachField = (make) =>
  fc.record(Object.fromEntries(Object.entries(FIELDS).map(([name, field]) => [name, make(name, field)])));
const meaning = eachField((_, [meanings]) => meanings);
const spelled = (meant) =>
  eachField((name, [, spell]) => spell(meant[name])).map((spec) => JSON.parse(JSON.stringify(widget({ spec }))));

/** Two objects that differ in the meaning of at most one field. */
const pair = fc
  .tuple(meaning, meaning, fc.subarray(Object.keys(FIELDS), { maxLength: 1 }))
  .chain(([first, other, [field]]) => {
    const second = field ? { ...first, [field]: other[field] } : first;
    const differs = field !== undefined && !isDeepStrictEqual(first[field], second[field]);
    return fc.record({ before: spelled(first), after: spelled(second), differs: exactly(differs) });
  });

const isRealChange = (before, after) => Object.values(changesOf(before, after)).includes('real');

holds(
  t,
  'a change of meaning is never called redundant, and a new spelling always is',
  fc.property(pair, ({ before, after, differs }) => isRealChange(before, after) === differs),
  { numRuns: 1500 },
);

holds(
  t,
  "the answer's patch, applied with fast-json-patch, gives the intended object",
  fc.property(pair, oneOf('Keep', 'Trim'), ({ before, after, differs }, mixedWrites) => {
    const { patched, outcome } = admit(
      newReviewer({ redundant: { action: 'Drop', admitOnAttempt: 3, mixedWrites } }),
      admissionReview(before, after),
      0,
    );
    assert.equal(outcome.doubt, undefined);
    if (differs && mixedWrites === 'Trim') assert.ok(!isRealChange(after, patched));
    else assert.deepEqual(patched, differs ? after : before);
  }),
);
