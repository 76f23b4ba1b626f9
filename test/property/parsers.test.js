import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { pointerOf } from '../../dist/diff/path.js';
import { compileGlob, compilePattern, covers } from '../../dist/diff/pattern.js';
import { parseQuantity } from '../../dist/diff/quantity.js';
import { parseDateTime, parseDuration } from '../../dist/diff/time.js';
import { parseJson, stringifyJson } from '../../dist/schema/json-text.js';
import { admit, newReviewer } from '../support/engine.js';
import { widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';
import { awkwardKey, holds, json, jsonObject, mapOf } from '../support/arbitraries.js';

const textOf = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 12 });
const FUZZ = { numRuns: 5000 };

holds(
  t,
  'no text makes a parser throw',
  fc.property(fc.oneof(textOf('0123456789.+-eEKMGimnuhsµ T:Z'), fc.string({ unit: 'binary' }), json), (value) => {
    for (const parse of [parseQuantity, parseDuration, parseDateTime])
      assert.ok(['bigint', 'undefined'].includes(typeof parse(value)));
  }),
  FUZZ,
);

holds(
  t,
  'quantities are exact',
  fc.property(
    fc.bigInt(-(10n ** 20n), 10n ** 20n),
    fc.constantFrom(['Ki', 1024n], ['Ei', 2n ** 60n], ['M', 10n ** 6n], ['e3', 1000n], ['000m', 1n]),
    (count, [suffix, unit]) => {
      assert.equal(parseQuantity(`${count}${suffix}`), parseQuantity(count * unit));
      assert.notEqual(parseQuantity(`${count}${suffix}`), parseQuantity(count * unit + 1n));
    },
  ),
);

holds(
  t,
  'a duration is the sum of its terms',
  fc.property(fc.nat(), fc.nat(), fc.nat(999), (hours, minutes, milliseconds) => {
    const expected = (BigInt(hours) * 3_600_000n + BigInt(minutes) * 60_000n + BigInt(milliseconds)) * 1_000_000n;
    assert.equal(parseDuration(`${hours}h${minutes}m.${String(milliseconds).padStart(3, '0')}s`), expected);
    assert.equal(parseDuration(`${hours}h${minutes}`), undefined);
  }),
);

holds(
  t,
  'a time reads as Date wrote it',
  fc.property(
    fc.integer({ min: 0, max: 4e12 }),
    (time) => parseDateTime(new Date(time).toISOString()) === BigInt(time) * 1_000_000n,
  ),
);

holds(
  t,
  'a glob agrees with the same regular expression',
  fc.property(
    textOf('ab*'),
    textOf('ab'),
    (glob, text) => compileGlob(glob)(text) === RegExp(`^${glob.replace(/\*+/g, '.*')}$`).test(text),
  ),
  FUZZ,
);

holds(
  t,
  'a pointer covers its own path, and only what is below it',
  fc.property(fc.array(awkwardKey, { maxLength: 3 }), fc.array(awkwardKey, { maxLength: 4 }), (path, other) => {
    const pattern = compilePattern(pointerOf(path));
    assert.ok(covers(pattern, [...path, ...other]));
    assert.equal(
      covers(pattern, other),
      path.every((key, depth) => key === other[depth]),
    );
  }),
  FUZZ,
);

holds(
  t,
  'JSON keeps every key and every digit',
  fc.property(jsonObject, fc.bigInt(2n ** 53n, 2n ** 64n), (rest, big) => {
    const text = `{"rest":${JSON.stringify(rest)},"big":[${big},-${big}],"text":":${big}"}`;
    assert.deepEqual(parseJson(text), { rest, big: [big, -big], text: `:${big}` });
    assert.equal(stringifyJson(parseJson(text)), text);
  }),
);

const element = fc.constantFrom(
  '.',
  'f:metadata',
  'f:labels',
  'f:team',
  'f:spec',
  'k:{"name":"a"}',
  'k:{',
  'v:1',
  'i:0',
  '__proto__',
  '',
);
const { fields } = fc.letrec((tie) => ({
  fields: fc.oneof({ maxDepth: 4 }, json, mapOf(element, tie('fields')), mapOf(element, tie('fields'))),
}));
const entry = fc.record(
  { manager: json, time: fc.oneof(json, fc.constant('1970-01-01T00:00:00Z')), fieldsV1: fields },
  { requiredKeys: [], noNullPrototype: true },
);
const managedFields = fc.oneof(json, fc.array(fc.oneof(entry, entry, json), { maxLength: 3 }));

holds(
  t,
  'no managedFields, however malformed, makes the engine throw or tear a write',
  fc.property(managedFields, managedFields, (...both) => {
    const [before, after] = both.map((entries, side) =>
      widget({ metadata: { labels: { team: `side-${side}` }, managedFields: entries } }),
    );
    const review = admissionReview(before, after, { options: { fieldManager: 'writer' } });
    const { patched, patch } = admit(newReviewer({ overwrite: { action: 'Hold' } }), review, 0);
    assert.deepEqual(patched, patch ? before : after);
  }),
  { numRuns: 1500 },
);
