// Replicas share nothing, and each sees only some of a loop's writes. That must neither hide a loop nor invent one.
import t from 'tap';
import { Ledger } from '../../dist/loops/ledger.js';
import { writeOf } from '../../dist/sources/admission.js';
import { Random } from '../simulation/random.js';
import { accountOf } from '../support/api-client.js';
import { catalog, flip, newReviewer, START, Story } from '../support/engine.js';
import { edited, inNamespace, widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';

const MINUTE = 60_000;

const wholeSeconds = (time) => new Date(time).toISOString().replace(/\.\d+/, '');

const owning = (section, field, now) => [
  { manager: 'operator', time: wholeSeconds(now), fieldsV1: { [`f:${section}`]: { [`f:${field}`]: {} } } },
];

const WRITES = {
  stamp: (object, now) => {
    object.status = { lastSync: wholeSeconds(now) };
    object.metadata.managedFields = owning('status', 'lastSync', now);
  },
  flip: (object, now) => {
    object.spec.colour = object.spec.colour === 'red' ? 'blue' : 'red';
    object.metadata.generation++;
    object.metadata.managedFields = owning('spec', 'colour', now);
  },
};

const SPREADS = {
  'in turn': (count) => (turn) => turn % count,
  'at random':
    (count, random = new Random(count)) =>
    () =>
      random.bits() % count,
};

/** The loops that the replicas have named after three minutes, and the rate that they give together. */
function namedBy(count, spread, kind, ...gaps) {
  const replicas = Array.from({ length: count }, () => ({
    reviewer: newReviewer(),
    ledger: new Ledger({ loops: 10, loopsOfOneWriter: 10, sampleBytes: 2 ** 20 }),
  }));
  const [pick, end] = [spread(count), START + 3 * MINUTE];
  let stored = inNamespace('shop', widget({ metadata: { resourceVersion: '1', generation: 1 }, spec: {}, status: {} }));
  for (let turn = 0, now = START; now <= end; turn++, now += gaps[turn % gaps.length]) {
    const written = edited(stored, (object) => WRITES[kind](object, now));
    const about = { userInfo: { username: accountOf('operator') }, subResource: kind === 'stamp' ? 'status' : '' };
    const write = writeOf(admissionReview(stored, written, about).request, 'mutate', catalog);
    const { reviewer, ledger } = replicas[pick(turn, now - START)];
    ledger.record(write, reviewer.review(write, now), now);
    stored = edited(written, ({ metadata }) => (metadata.resourceVersion = String(turn + 2)));
  }
  const loops = replicas.flatMap(({ ledger }) => ledger.roots());
  return {
    rules: [...new Set(loops.map(({ best }) => best.rule))],
    foundAfter: Math.min(...loops.map(({ pace }) => pace.firstAt - START)),
    perMinute: loops.reduce((sum, { writes }) => sum + writes.perMinute(end), 0),
  };
}

for (const count of [1, 3, 5]) {
  for (const [how, spread] of Object.entries(SPREADS)) {
    t.test(`${count} replicas, called ${how}`, async (t) => {
      for (const [kind, gapMs, rule] of [
        ['stamp', 1000, 'churn'],
        ['flip', 1000, 'oscillation'],
      ]) {
        const { rules, perMinute, foundAfter } = namedBy(count, spread, kind, gapMs);
        t.same(rules, [rule], `a ${kind} every ${gapMs / 1000} s is named`);
        if (count <= 3) t.ok(foundAfter <= 20_000, `after ${foundAfter} ms`);
        t.ok(Math.abs(perMinute / (MINUTE / gapMs) - 1) <= 1 / 3, `at ${perMinute} a minute`);
      }
      t.same(namedBy(count, spread, 'flip', 1000, 3000).rules, [], 'two writes every 4 s are no loop');
      for (const gapMs of [3000, 10_000]) {
        t.same(namedBy(count, spread, 'stamp', gapMs).rules, [], `a heartbeat every ${gapMs / 1000} s is not`);
        t.same(namedBy(count, spread, 'flip', gapMs).rules, [], 'nor is an input that flaps at that pace');
      }
    });
  }
}

for (const [count, stayMs] of [
  [2, 3500],
  [2, 6000],
  [3, 2500],
]) {
  t.test(`${count} replicas, on connections that keep to each for ${stayMs / 1000} s`, async (t) => {
    const spread = () => (_, elapsed) => Math.floor(elapsed / stayMs) % count;
    const { rules, foundAfter } = namedBy(count, spread, 'flip', 200);
    t.same(rules, ['oscillation']);
    t.ok(foundAfter <= 20_000, `after ${foundAfter} ms`);
    for (const writes of [15, 25, 35]) {
      const batches = [3000, ...Array(writes).fill(200)];
      t.same(namedBy(count, spread, 'flip', ...batches).rules, [], `batches of ${writes} with a pause are no loop`);
    }
  });
}

t.test('a loop has not ended while pauses only keep it from being hot again', async (t) => {
  const [story, ledger] = [
    new Story(widget(), {}, 0.5),
    new Ledger({ loops: 1, loopsOfOneWriter: 1, sampleBytes: 1e6 }),
  ];
  function flipFor(seconds) {
    for (let turn = 0; turn < 2 * seconds; turn++) {
      story.write('operator', flip(turn));
      ledger.record(story.last.write, story.last.outcome, story.now);
    }
    story.wait(2.5);
  }
  for (const seconds of [20, 8, 8]) flipFor(seconds);
  const [loop] = ledger.roots();
  t.same([loop.hasEnded(story.now), loop.hasEnded(story.now + 15_000)], [false, true]);
});
