// Whatever its shape, a review takes no more work than its size allows, and leaves little behind.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { haveSameItems } from '../../dist/diff/lists.js';
import { PatternTree } from '../../dist/diff/pattern-tree.js';
import { compilePattern, covers, names } from '../../dist/diff/pattern.js';
import { Ledger } from '../../dist/incidents/ledger.js';
import { Advisor } from '../../dist/remedies/advisor.js';
import { atOnce } from '../../dist/remedies/stepwise.js';
import { canonical } from '../../dist/schema/json.js';
import { stepsOf } from '../../dist/schema/step-budget.js';
import { answer } from '../../dist/server/answer.js';
import { ReviewParser } from '../../dist/server/parsing/review-parser.js';
import { holds, json } from '../support/arbitraries.js';
import { flipsOf, SHAPES } from '../support/awkward.js';
import { newReviewer, START } from '../support/engine.js';

const POLICY = {
  oscillation: { action: 'Hold', after: 3 },
  churn: { action: 'Hold', after: 20 },
  redundant: { action: 'Drop', admitOnAttempt: 3 },
};

/** What docs/caps.md allows for judging a review and for noting it in the ledger, and for one search for a remedy. */
const stepsFor = (body) => 400_000 + body.length + 250_000;
const REMEDY_STEPS = 3_000_000;

/**
 * Counts each look at a parsed value, apart from the product's own count. A walk that spends no steps shows up here.
 */
function watched(value, looks, known = new WeakMap()) {
  if (typeof value !== 'object' || value === null) return value;
  if (!known.has(value)) {
    const get = (target, key) => (looks.count++, watched(target[key], looks, known));
    const ownKeys = (target) => ((looks.count += Object.keys(target).length), Reflect.ownKeys(target));
    const proxy = new Proxy(value, { get, ownKeys });
    known.set(value, proxy).set(proxy, proxy);
  }
  return known.get(value);
}

/** Two shapes in one object, since one may multiply the other. */
function joinedShapes([first, second], bytes, side) {
  const [a, b] = [first, second].map((name) => SHAPES[name](bytes / 2, side));
  const spec = {
    ...b.spec,
    ...a.spec,
    ...(a.spec?.free && b.spec?.free && { free: { a: a.spec.free, b: b.spec.free } }),
  };
  return { ...b, ...a, metadata: { ...b.metadata, ...a.metadata }, spec };
}

const shape = fc.constantFrom(...Object.keys(SHAPES));

holds(
  t,
  'the work of a review follows its size, and nothing that it leaves is long',
  fc.property(fc.noShrink(fc.tuple(shape, shape)), fc.constantFrom(20_000, 120_000), (shapes, bytes) => {
    const bodies = flipsOf((side) => joinedShapes(shapes, bytes, side));
    const advisor = new Advisor(2 ** 22);
    const [reviewer, ledger] = [newReviewer(POLICY), new Ledger({ loops: 9, loopsOfOneWriter: 9 })];
    for (let turn = 0; turn < 6; turn++) {
      const [body, looks] = [bodies[turn % 2], { count: 0 }];
      const parse = (text) => new ReviewParser().parse(text);
      const parser = { parse: turn === 5 ? (text) => watched(parse(text), looks) : parse };
      const steps = stepsOf(() => {
        const { write, outcome, response, error } = answer({ bytes: body, shed: false }, 'mutate', reviewer, parser);
        assert.ifError(error);
        advisor.observe(ledger.record(write, outcome, START + turn));
        assert.ok(response.length < 2 * body.length && JSON.stringify(outcome.findings).length < 64_000);
        if (outcome.doubt) assert.deepEqual(Object.keys(JSON.parse(response).response), ['uid', 'allowed']);
      });
      assert.ok(steps <= stepsFor(body), `${steps} steps`);
      assert.ok(looks.count <= 4 * stepsFor(body), `${looks.count} looks`);
    }
    assert.ok(reviewer.history.bytes < 66_000);
    for (const loop of ledger.roots()) {
      assert.ok(JSON.stringify([loop.paths, loop.footprint, loop.fields]).length < 64_000);
      assert.ok(stepsOf(() => atOnce(advisor.onLoop(loop))) <= REMEDY_STEPS);
    }
  }),
  { numRuns: 24 },
);

holds(
  t,
  'a tree of patterns takes in what a list of them does',
  fc.property(
    fc.array(fc.array(fc.constantFrom('a', 'ab', '0', '*', 'a*'), { minLength: 1, maxLength: 3 }), { maxLength: 4 }),
    fc.array(fc.constantFrom('a', 'ab', '*', { index: 0 }), { maxLength: 4 }),
    fc.constantFrom(covers, names),
    (pointers, path, takesIn) => {
      const [patterns, tree] = [
        pointers.map((segments) => compilePattern(`/${segments.join('/')}`)),
        new PatternTree(),
      ];
      for (const pattern of patterns) tree.add(pattern);
      return tree.some(path, takesIn) === patterns.some((pattern) => takesIn(pattern, path));
    },
  ),
);

const items = fc.array(fc.oneof(json, fc.constantFrom('1', 'null', '[]', '{}', '"x"', '"[]"', [], {})), {
  maxLength: 2,
});

holds(
  t,
  'two lists have the same items exactly if they sort alike',
  fc.property(items, items, (a, b) => {
    const sorted = (list) => list.map(canonical).sort().join();
    return haveSameItems(a, b) === (sorted(a) === sorted(b)) && haveSameItems([...a, ...b], [...b, ...a]);
  }),
  { numRuns: 3000 },
);
