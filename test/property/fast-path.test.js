import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parse as parseLossless } from 'lossless-json';
import t from 'tap';
import { textOfPatch } from '../../dist/patch/patch-text.js';
import { parseJson, stringifyJson } from '../../dist/schema/json-text.js';
import { parseUnlessDense } from '../../dist/server/parsing/density.js';
import { FieldSets } from '../../dist/server/parsing/field-sets.js';
import { ReviewParser } from '../../dist/server/parsing/review-parser.js';
import { historyOf } from '../simulation/histories.js';
import { callsOf } from '../simulation/simulator.js';
import { newReviewer, respond } from '../support/engine.js';
import { admissionReview } from '../support/reviews.js';
import { holds, json, mapOf } from '../support/arbitraries.js';

const parser = new ReviewParser();

function outcomeOf(parse, text) {
  try {
    return { value: parse(text) };
  } catch {
    return 'refused';
  }
}

function freeze(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

const snare = fc.constantFrom('fieldsV1', '"fieldsV1":{}', 'x"fieldsV1', ']', '}', '}]', '\\', 'f:a', '.', '__proto__');
const { tangle } = fc.letrec((tie) => ({
  tangle: fc.oneof({ maxDepth: 3 }, json, snare, mapOf(snare, tie('tangle'))),
}));
const entry = fc.record(
  { manager: snare, fieldsV1: fc.oneof(mapOf(snare, fc.constant({})), tangle), subresource: snare },
  { requiredKeys: [] },
);
const object = fc.record({ metadata: fc.record({ managedFields: fc.array(entry, { maxLength: 3 }) }), spec: tangle });
const reviewText = fc
  .tuple(object, object, fc.constantFrom(0, 0, 1))
  .map(([a, b, indent]) => JSON.stringify(admissionReview({ apiVersion: 'v1', ...a }, b, { uid: 'u' }), null, indent));

const damaged = fc
  .tuple(reviewText, fc.nat(), fc.nat(3), fc.constantFrom('', '}', '"', ',"fieldsV1":1', '9007199254740993', '.0', '-'))
  .map(([text, at, cut, junk]) => {
    const start = at % text.length;
    return text.slice(0, start) + junk + text.slice(start + cut);
  });

holds(
  t,
  'the fast parser gives what the plain one does, and refuses what it refuses',
  fc.property(fc.oneof(reviewText, damaged), (text) =>
    assert.deepEqual(outcomeOf(parser.parse.bind(parser), Buffer.from(text)), outcomeOf(parseJson, text)),
  ),
  { numRuns: 3000 },
);

holds(
  t,
  'so does the parser of long reviews',
  fc.property(fc.oneof(reviewText, damaged), (text) =>
    assert.deepEqual(outcomeOf(parseUnlessDense, text), outcomeOf(parseJson, text)),
  ),
);

t.test('a review with two maps of 4,000 short keys is not too dense', async (t) => {
  const mapOfValues = (valueOf) =>
    Object.fromEntries(Array.from({ length: 4000 }, (_, index) => [`tenant-${index}`, valueOf(index)]));
  const [object, oldObject] = ['new', 'old'].map((side) => ({
    owned: mapOfValues(() => ({})),
    data: mapOfValues((index) => `${side}-value-${index}`),
  }));
  const text = JSON.stringify({ request: { object, oldObject } });
  t.equal(JSON.stringify(parser.parse(Buffer.from(text))), text);
});

const operation = fc.record({
  op: fc.constant('add'),
  path: fc.constantFrom('/metadata/managedFields', '/spec'),
  value: fc.oneof(fc.array(fc.oneof(entry, tangle, fc.constant({ fieldsV1: { big: 2n ** 60n } }))), tangle),
});

holds(
  t,
  "a patch's text says what the plain one does, the second time too",
  fc.property(fc.array(operation, { maxLength: 3 }), (patch) =>
    assert.deepEqual(
      [textOfPatch(patch), textOfPatch(patch)].map(parseJson),
      Array(2).fill(parseJson(stringifyJson(patch))),
    ),
  ),
);

const numeral = fc.constantFrom(
  ...['1', '-0.5', '1e15', '-1E+15', '1000000000000001', '1000000000000000.0', '0.30000000000000004', '1e999'],
  ...['9007199254740993', '-9007199254740993', '09007199254740993', '9007199254740993.', '1.e16', '--1e16'],
  ...['"9007199254740993"', String.raw`"\\"`, String.raw`"\":9007199254740993"`, 'true', '{1e15:1}', '{"a": 1e15}'],
);

const exactly = (digits) => (/^-?\d+$/.test(digits) && !Number.isSafeInteger(+digits) ? BigInt(digits) : +digits);

holds(
  t,
  'large numbers are read as a lossless parser reads them',
  fc.property(fc.array(numeral, { maxLength: 5 }), (numerals) => {
    const text = `[${numerals.join()}]`;
    assert.deepEqual(
      outcomeOf(parseJson, text),
      outcomeOf(() => parseLossless(text, null, exactly)),
    );
  }),
);

holds(
  t,
  'on ordinary reviews the field sets are shared and give the same verdicts, and the engine changes nothing that is shared',
  fc.property(fc.noShrink(fc.nat()), (index) => {
    const history = historyOf(1, index);
    const [sets, plain, sharing] = [new FieldSets(), newReviewer(history.spec), newReviewer(history.spec)];
    for (const { review, now } of callsOf(history).slice(0, 100)) {
      const text = JSON.stringify(review);
      const { response } = respond(plain, parseJson(text), now);
      assert.deepEqual(respond(sharing, freeze(sets.parseReview(text)), now).response, response);
    }
  }),
  { numRuns: 10 },
);
