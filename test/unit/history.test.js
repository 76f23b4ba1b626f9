// What the history keeps, and what it forgets when it is full.
import fc from 'fast-check';
import t from 'tap';
import { History } from '../../dist/history/history.js';
import { pack, unpack } from '../../dist/storage/packing.js';
import { STAGES } from '../../dist/sources/admission.js';
import { accountOf } from '../support/api-client.js';
import { newReviewer, START } from '../support/engine.js';
import { inNamespace, widget } from '../support/objects.js';
import { kindOf } from '../support/reviews.js';

/** By count, since that keeps the most for each object. */
const HOLD = {
  oscillation: { action: 'Hold', after: 3 },
  churn: { action: 'Hold', after: 20 },
  redundant: { action: 'Drop', admitOnAttempt: 3 },
};

/** A hundredth of the default history, for a hundredth of the 30,000 objects that it is meant for. */
const [BYTES, OBJECTS] = [(16 * 2 ** 20) / 100, 300];

/** Quick enough that no rule takes the writer for a timer, or for one that has waited. */
const ROUND_MS = 1000;

const LOOPS = {
  flips: ({ spec }) => {
    const colour = spec.colour === 'red' ? 'blue' : 'red';
    return { user: colour, change: { spec: { colour } } };
  },
  churn: (_, now) => ({ subresource: 'status', change: { status: { lastSync: new Date(now).toISOString() } } }),
  respellings: () => ({ change: { spec: { size: '1024Mi' } } }),
};

/** One replica, and the objects whose writes it sees. */
class Fleet {
  now = START;
  reviewer = newReviewer(HOLD, BYTES);
  stored = new Map();
  quiet = 0;

  /** Whether the write was stopped. */
  write(name, loop) {
    const oldObject =
      this.stored.get(name) ?? inNamespace('shop', widget({ metadata: { name }, spec: { size: '1Gi' } }));
    const { user = 'operator', change, subresource } = loop(oldObject, this.now);
    const object = { ...oldObject, ...change };
    const about = { verb: 'update', kind: kindOf(object), namespace: 'shop', name, source: STAGES.mutate };
    const { verdict } = this.reviewer.review(
      { ...about, object, oldObject, subresource, user: accountOf(user) },
      this.now,
    );
    if (verdict.type === 'allow') this.stored.set(name, object);
    return verdict.type !== 'allow';
  }

  /** The share of the last round's writes that was stopped. */
  loop(loop, { objects = OBJECTS, rounds, name = 'item', between }) {
    let stopped;
    for (let round = 0; round < rounds; round++) {
      this.now += ROUND_MS;
      stopped = 0;
      for (let index = 0; index < objects; index++) {
        stopped += Number(this.write(`${name}-${index}`, loop));
        between?.();
      }
    }
    return stopped / objects;
  }

  writeQuiet(count) {
    for (let index = 0; index < count; index++) {
      this.reviewer.history.store(`quiet-${this.quiet++}`, { at: this.now, fields: [] });
    }
  }
}

t.test('what is packed comes back the same', async (t) => {
  const number = fc.oneof(fc.nat(), fc.maxSafeInteger(), fc.double(), fc.integer({ min: START, max: START + 1e7 }));
  const leaf = fc.oneof(
    number.map((value) => value + 0),
    fc.string({ unit: fc.constantFrom('a', 'é', '"', '\ud800', '😀') }),
    fc.constantFrom(true, false, null, 'word', 2 ** 47, [START, 1], [START, 2]),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      leaf,
      fc.array(tie('value'), { maxLength: 6 }),
      fc.dictionary(fc.constantFrom('at', 'by', 'to'), tie('value'), { noNullPrototype: true }),
    ),
  }));
  for (const sample of fc
    .sample(value, { seed: 1, numRuns: 30 })
    .map((first, seed) => [first, fc.sample(value, { seed, numRuns: 30 })])) {
    const packed = pack(sample, (text) => (text === 'word' ? 7 : undefined));
    t.strictSame(
      unpack(packed, (id) => (id === 7 ? 'word' : undefined)),
      sample,
    );
  }
});

for (const [name, loop] of Object.entries(LOOPS)) {
  t.test(`objects that loop in turn are all held: ${name}`, async (t) => {
    const fleet = new Fleet();
    t.equal(fleet.loop(loop, { rounds: 45 }), 1);
    t.equal(fleet.reviewer.history.misses, 0);
  });
}

t.test('with three times too many, about a third is held, and the misses are counted', async (t) => {
  const fleet = new Fleet();
  const objects = 1500;
  const share = fleet.loop(LOOPS.flips, { objects, rounds: 14 });
  t.ok(share > 0.28 && share < 0.5, `${share} is held`);
  t.ok(fleet.reviewer.history.misses > objects);
  t.ok(fleet.reviewer.history.bytes <= BYTES);
});

t.test('quiet objects do not push out looping ones', async (t) => {
  const fleet = new Fleet();
  fleet.writeQuiet(10_000);
  t.equal(fleet.loop(LOOPS.flips, { rounds: 6 }), 1, 'a loop that starts in a full history');
  fleet.writeQuiet(10_000);
  t.equal(fleet.loop(LOOPS.flips, { rounds: 1 }), 1, 'one that has started');
  const share = fleet.loop(LOOPS.flips, { objects: 50, rounds: 15, name: 'late', between: () => fleet.writeQuiet(10) });
  t.ok(share > 0.9, `${share} of one that starts among them`);
});

t.test('loops that have ended give way to new ones', async (t) => {
  const fleet = new Fleet();
  fleet.loop(LOOPS.flips, { objects: 800, rounds: 8, name: 'earlier' });
  fleet.now += 7 * 60_000;
  // Until their third write they have half of the room, which these just fill.
  t.ok(fleet.loop(LOOPS.flips, { rounds: 6 }) > 0.95);
});

t.test('huge writes do not push out the others', async (t) => {
  const fleet = new Fleet();
  fleet.loop(LOOPS.flips, { objects: 100, rounds: 2 });
  const huge = (_, now) => {
    const entries = Array.from({ length: 250 }, (_, index) => [`${now}-${index}-${fleet.quiet++}`.padEnd(200, 'x'), 1]);
    return { change: { spec: { size: '1Gi', ...Object.fromEntries(entries) } } };
  };
  for (let index = 0; index < 20; index++) fleet.write(`huge-${index}`, huge);
  t.equal(fleet.loop(LOOPS.flips, { objects: 100, rounds: 3 }), 1);
});

t.test('a strict controller gets its way even if each of its tries is forgotten', async (t) => {
  const fleet = new Fleet();
  const tries = [1, 2].map(() => {
    const stopped = fleet.write('strict', () => ({ change: { spec: { size: '1Gi', tags: [] } } }));
    while (fleet.reviewer.history.entries().some(([, memory]) => memory.fields.length > 0)) fleet.writeQuiet(50);
    return stopped;
  });
  t.same(tries, [true, false]);
});

t.test('texts that two objects share are kept once, however many others there are', async (t) => {
  const history = new History(2 ** 22, 'salt');
  const store = (key, id) => history.store(key, { at: START, fields: [{ id }] });
  for (let index = 0; index < 5000; index++) store('one', `one-off-${index}`);
  const before = history.bytes;
  for (let index = 0; index < 100; index++) store(`object-${index}`, 'shared'.repeat(40));
  t.ok(history.bytes - before < 100 * 170, `${history.bytes - before} bytes`);
  t.equal(history.recall('object-99', START).fields[0].id, 'shared'.repeat(40));
});
