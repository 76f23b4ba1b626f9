import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parse as parseLossless } from 'lossless-json';
import t from 'tap';
import { textOfPatch } from '../../dist/patch/patch-text.js';
import { parseJson, stringifyJson } from '../../dist/schema/json-text.js';
import { FieldSets } from '../../dist/server/parsing/field-sets.js';
import { ReviewParser } from '../../dist/server/parsing/review-parser.js';
import { Spans } from '../../dist/server/parsing/spans.js';
import { parseAsTwins } from '../../dist/server/parsing/twins.js';
import { historyOf } from '../simulation/histories.js';
import { callsOf } from '../simulation/simulator.js';
import { newReviewer, respond } from '../support/engine.js';
import { admissionReview } from '../support/reviews.js';
import { awkwardKey, holds, json, mapOf } from '../support/arbitraries.js';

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

/** Long enough to be read beside its twin, with quotes and backslashes near and far. */
const filler = fc
  .tuple(fc.integer({ min: 58, max: 70 }), fc.constantFrom('', '"', '\\', '\\"', '\\\\', 'é', '"}]'))
  .map(([length, end]) => ('x'.repeat(length) + end).repeat(7));

/** JSON as tokens, which may repeat a key. */
const { tokens } = fc.letrec((tie) => {
  const key = fc.oneof(awkwardKey, fc.constantFrom(...'cdefgh', 'oldObject')).map((name) => `${JSON.stringify(name)}:`);
  const within = ([open, close], child) =>
    fc.array(child, { maxLength: 4 }).map((all) => [open, ...all.flatMap((one) => [',', ...one]).slice(1), close]);
  return {
    tokens: fc.oneof(
      { maxDepth: 3, depthSize: 'xlarge' },
      fc
        .oneof(filler.map(JSON.stringify), fc.constantFrom('1', '12', 'null', '9007199254740993'))
        .map((text) => [text]),
      within('[]', tie('tokens')),
      within(
        '{}',
        fc.tuple(key, tie('tokens')).map((member) => member.flat()),
      ),
    ),
  };
});

const splice = fc.tuple(
  fc.nat(),
  fc.nat(3),
  fc.constantFrom('', '', '2', '"new"', ',3', ',"a":1', '"c":1,', '"__proto__":', '"\\u0061":', ' ', '{}', ']'),
);

const spliced = (all, splices) =>
  splices.reduce((rest, [at, cut, junk]) => rest.toSpliced(at % (rest.length + 1), cut, junk), all).join('');

const twinsText = (object, oldObject) =>
  `{"request":{"uid":"u","object":${object},"oldObject":${oldObject},"dryRun":false}}`;

holds(
  t,
  'an object that is read beside the old one is what the plain parser gives, in the same order',
  fc.property(tokens, fc.array(splice, { maxLength: 2 }), fc.boolean(), (all, splices, isSwapped) => {
    const sides = [spliced(all, splices), all.join('')];
    const text = twinsText(...(isSwapped ? sides.reverse() : sides));
    const [fast, plain] = [parseAsTwins(Buffer.from(text), parseJson), outcomeOf(parseJson, text)];
    if (fast === undefined) return;
    assert.deepEqual({ value: fast }, plain);
    assert.equal(stringifyJson(fast), stringifyJson(plain.value));
  }),
  { numRuns: 10_000 },
);

t.test('a run of backslashes is looked at once', async (t) => {
  const bytes = Buffer.from(`${JSON.stringify('\\'.repeat(20_000))},`);
  let looks = 0;
  const get = (target, key) => (looks++, key === 'indexOf' ? target.indexOf.bind(target) : target[key]);
  t.equal(new Spans(new Proxy(bytes, { get })).endOfValue(0), bytes.length - 1);
  t.ok(looks < 2 * bytes.length, `${looks} looks`);
});

t.test('a wide map with many new values is parsed, and the rest of its object is still shared', async (t) => {
  const mapOfValues = (valueOf) =>
    Object.fromEntries(Array.from({ length: 4000 }, (_, index) => [`tenant-${index}`, valueOf(index)]));
  const owned = mapOfValues(() => ({}));
  const sides = ['new', 'old'].map((side) =>
    JSON.stringify({ owned, data: mapOfValues((index) => `${side}-value-${index}`) }),
  );
  const { request } = parser.parse(Buffer.from(twinsText(...sides)));
  t.equal(JSON.stringify(request.object), sides[0]);
  t.equal(request.object.owned, request.oldObject.owned);
});

t.test('the objects of a long review share what is the same', async (t) => {
  const data = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`key-${index}`, ['"v"'.repeat(200)]]));
  const { 'key-9': _removed, ...rest } = data;
  const text = twinsText(JSON.stringify({ data: { new: 1, ...rest, 'key-7': [] } }), JSON.stringify({ data }));
  const { request } = parser.parse(Buffer.from(text));
  t.strictSame(request, JSON.parse(text).request);
  t.same(
    Object.keys(data).filter((key) => request.object.data[key] !== request.oldObject.data[key]),
    ['key-7', 'key-9'],
  );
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
  'on ordinary reviews each shortcut is taken and gives the same verdicts, and the engine changes nothing that is shared',
  fc.property(fc.noShrink(fc.nat()), (index) => {
    const history = historyOf(1, index);
    const [sets, plain] = [new FieldSets(), newReviewer(history.spec)];
    const shortcuts = [(text) => sets.parseReview(text), (text) => parseAsTwins(Buffer.from(text), parseJson)].map(
      (parse) => ({ parse, reviewer: newReviewer(history.spec) }),
    );
    for (const { review, now } of callsOf(history).slice(0, 100)) {
      const text = JSON.stringify(review);
      const { response } = respond(plain, parseJson(text), now);
      for (const { parse, reviewer } of shortcuts)
        assert.deepEqual(respond(reviewer, freeze(parse(text)), now).response, response);
    }
  }),
  { numRuns: 10 },
);
