// The caps of docs/caps.md that the engine keeps, and its doubts. test/cli/limits.test.js has the server's.
import jsonPatch from 'fast-json-patch';
import t from 'tap';
import { describeProblem, problemInSpec, problemInStoredSpec } from '../../dist/validation/validate.js';
import { stepsOf } from '../../dist/schema/step-budget.js';
import { answer } from '../../dist/server/answer.js';
import { ReviewParser } from '../../dist/server/parsing/review-parser.js';
import { accountOf } from '../support/api-client.js';
import { flipsOf, SHAPES } from '../support/awkward.js';
import { newReviewer, respond, START, Story, unreadyReviewers } from '../support/engine.js';
import { edited, inNamespace, widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';

const [RED, BLUE] = ['red', 'blue'].map(accountOf);
const DENY = { overwrite: { action: 'Deny' } };

const labels = (count, value) => (object) => {
  object.metadata.labels = Object.fromEntries(Array.from({ length: count }, (_, index) => [`key-${index}`, value]));
};

function respelling() {
  const stored = inNamespace('shop', widget({ spec: { size: '1Gi' } }));
  const written = edited(stored, ({ spec }) => (spec.size = '1024Mi'));
  return admissionReview(stored, written, { userInfo: { username: RED } });
}

const isUntouched = ({ response }) => response.allowed && Object.keys(response).length === 2;

t.test('an object is judged to a depth of 200 levels', async (t) => {
  function doubtAt(levels) {
    // The value of spec.free is two levels down.
    const nested = (leaf) => JSON.parse(`${'{"a":'.repeat(levels - 2)}${leaf}${'}'.repeat(levels - 2)}`);
    const story = new Story(widget({ spec: { free: nested(1) } }));
    story.write(RED, ({ spec }) => (spec.free = nested(2)));
    return story.last.outcome.doubt;
  }
  t.same([doubtAt(200), doubtAt(201)], [undefined, 'too-deep']);
});

t.test('a write that changes over 256 paths is never held or denied', async (t) => {
  function isStopped(action, count) {
    const story = new Story(edited(widget(), labels(count, 'none')), { overwrite: { action } });
    story.write(RED, labels(count, 'red'));
    story.write(BLUE, labels(count, 'blue'));
    return story.stored.metadata.labels['key-0'] === 'red';
  }
  for (const action of ['Hold', 'Deny'])
    t.same([isStopped(action, 256), isStopped(action, 257)], [true, false], action);
});

t.test('the history keeps to its size, and forgets the objects written longest ago', async (t) => {
  const reviewer = newReviewer(DENY, 32 * 1024);
  const stories = Array.from({ length: 400 }, (_, index) =>
    Object.assign(new Story(widget({ metadata: { name: `item-${index}`, labels: { 'key-0': 'none' } } })), {
      reviewer,
    }),
  );
  for (const story of stories) story.write(RED, labels(1, 'red'));
  t.ok(reviewer.history.bytes > 30 * 1024 && reviewer.history.bytes <= 32 * 1024, `${reviewer.history.bytes} bytes`);
  t.same(
    [stories.at(-1), stories[0]].map((story) => story.write(BLUE, labels(1, 'blue'))),
    ['overwrite Deny', 'clean'],
  );
});

t.test('the history reaches back two hours', async (t) => {
  function fifthTurnAfter(minutes) {
    const story = new Story(widget());
    const turn = (index) => story.write([RED, BLUE][index % 2], ({ spec }) => (spec.colour = `shade-${index % 2}`));
    for (let index = 0; index < 4; index++) turn(index);
    story.wait(60 * minutes);
    return turn(4);
  }
  t.match(fifthTurnAfter(115), /^oscillation/);
  t.equal(fifthTurnAfter(121), 'clean');
});

t.test('doubt allows: a replica that has no schemas, or no policies, yet', async (t) => {
  const answers = unreadyReviewers().map((reviewer) => respond(reviewer, respelling(), START));
  t.same(
    answers.map((answer) => [isUntouched(answer), answer.outcome.doubt]),
    [
      [true, 'no-schema'],
      [true, 'no-policy'],
    ],
  );
});

t.test('doubt allows: a patch that would not apply is not sent', async (t) => {
  const answer = () => respond(newReviewer({ redundant: { action: 'Drop' } }), respelling(), START);
  t.ok(answer().response.patch);
  t.capture(jsonPatch, 'applyPatch', () => {
    throw new Error('no such path');
  });
  t.same([isUntouched(answer()), answer().outcome.doubt], [true, 'bad-patch']);
});

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** The outcomes of a flip that is sent back and forth as bytes, and the steps that the last took. */
function flipped(contentAt, spec = { oscillation: { action: 'Hold', after: 3 } }) {
  const [bodies, reviewer] = [flipsOf(contentAt), newReviewer(spec)];
  let outcome, steps;
  for (let turn = 0; turn < 6; turn++) {
    const body = { bytes: bodies[turn % 2], shed: false };
    steps = stepsOf(() => ({ outcome } = answer(body, 'mutate', reviewer, new ReviewParser())));
  }
  return { steps, result: outcome.doubt ?? outcome.verdict.type };
}

t.test('a small object has the steps to flip 256 paths, in its spec or its status', async (t) => {
  const fields = (side) => Object.fromEntries(many(256, (index) => [`field-${index}`, `value-${side}`]));
  t.equal(flipped((side) => ({ spec: { free: fields(side) } })).result, 'patch');
  const inStatus = { oscillation: { action: 'Hold', after: 3, paths: ['/status/free'] } };
  t.equal(flipped((side) => ({ status: { free: fields(side) } }), inStatus).result, 'patch');
});

t.test('a keyed list of 5,000 items has the steps to be reordered', async (t) => {
  const conditions = many(5000, (index) => ({ type: `T${index}`, status: 'True' }));
  const contentAt = (side) => ({ status: { conditions: side ? conditions.toReversed() : conditions } });
  t.equal(flipped(contentAt, { redundant: { action: 'Drop' } }).result, 'patch');
});

t.test('a write that would take too much work is allowed untouched', async (t) => {
  for (const name of ['fields under one long key', 'a list of numbers that all change', 'fields at depth 190']) {
    t.equal(flipped((side) => SHAPES[name](200_000, side)).result, 'too-costly', name);
  }
});

t.test('a path of over 1,024 characters is never held', async (t) => {
  const underKeyOf = (length) => flipped((side) => ({ spec: { free: { ['k'.repeat(length)]: side } } })).result;
  t.same([underKeyOf(1000), underKeyOf(1024)], ['patch', 'allow']);
});

t.test('digits in a string, or a big integer, change nothing else', async (t) => {
  for (const name of ['digits in a string', 'big integers']) {
    t.equal(flipped((side) => SHAPES[name](300_000, side)).result, 'patch', name);
  }
});

t.test('a policy past the limits is refused, but one that was stored is in force and cheap', async (t) => {
  const paths = (count, prefix) => many(count, (index) => `/spec/free/${prefix}${index}`);
  const spec = (...counts) => ({
    redundant: { action: 'Drop' },
    equivalences: counts.map((count, index) => ({ as: 'Quantity', paths: paths(count, 'ab'[index]) })),
  });
  t.equal(problemInSpec(spec(500, 500)), undefined);
  t.equal(describeProblem(problemInSpec(spec(500, 501))), 'spec.equivalences must have at most 1000 paths in all');
  t.equal(describeProblem(problemInSpec(spec(20_000))), 'spec.equivalences.0.paths must have at most 1000 items');
  t.equal(problemInStoredSpec(spec(20_000)), undefined);
  const [small, huge] = [10, 20_000].map((count) =>
    flipped((side) => ({ spec: { free: { a7: side ? '1Ki' : '1024' } } }), spec(count)),
  );
  t.same(huge, { result: 'patch', steps: small.steps });
});
