// Controllers that follow an outside input. Each sends a change once, believes a 200, and never resyncs.
// Under a policy that sets a count they look like loops, and their intent is `unclear`.
import { condition } from '../../support/objects.js';
import { keysOf } from '../fields.js';
import { annotation } from '../subjects.js';
import { SECOND, timeOf } from './habits.js';
import { doubtfulChange } from './meant.js';

/** `pauses` gives the wait before each write. */
function* follow(part, { pauses, valueFor, ...write }) {
  const [writer, verb] = [part.controller(), part.random.pick('put', 'merge')];
  for (const [turn, pause] of pauses.entries()) {
    yield pause;
    yield* part.world.send({ writer, verb, isPaced: true, ...write, edits: { [part.field]: valueFor(turn) } });
  }
}

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function inTurn({ random }) {
  const values = random.pick(['db-0', 'db-1'], ['db-0', 'db-1', 'db-2'], ['busy', undefined]);
  return (turn) => values[turn % values.length];
}

const steadily = ({ random }, gap = random.pick(2.2, 3, 4, 15) * SECOND) =>
  many(random.between(7, 25), () => random.between(gap, 1.3 * gap));

/** Work comes in batches of up to 8 s, with a rest after each. */
function inBatches({ random }) {
  const gap = random.pick(20, 100, 250);
  const batch = () => [
    random.pick(3, 5, 20) * SECOND,
    ...many(random.between(5, Math.min(40, (8 * SECOND) / gap / 1.2)), () => random.between(gap, 1.2 * gap)),
  ];
  return many(random.between(1, 4), batch).flat();
}

const intentUnder = ({ hasThreshold }) => (hasThreshold ? 'unclear' : 'meant');

/** A primary that flaps, a backend in a crash loop, or an upgrade that is rolled back again and again. */
export const flappingInput = (part) => [
  follow(part, { pauses: steadily(part), valueFor: inTurn(part), intent: intentUnder(part.policy.oscillation) }),
];

/** A mark that is set and removed for each item. */
export const batchWorker = (part) => [
  follow(part, { pauses: inBatches(part), valueFor: inTurn(part), intent: intentUnder(part.policy.oscillation) }),
];

/** Its input flaps as fast as a loop, and as long. Only a policy that leaves flips alone can be sure to store it all. */
export const restlessInput = (part) => [
  follow(part, {
    pauses: many(80, () => part.random.between(200, 400)),
    valueFor: inTurn(part),
    intent: ['Hold', 'Deny'].includes(part.policy.oscillation.action) ? 'unclear' : 'meant',
  }),
];

/** It gives an empty value or an order, and takes that back. */
export const emptier = (part) => [
  follow(part, {
    pauses: part.random.pick(steadily, inBatches)(part),
    valueFor: () => doubtfulChange(part),
    intent: intentUnder(part.policy.redundant),
  }),
];

const renewing = (part, period, write) => [
  follow(part, { pauses: many(70, () => period), valueFor: () => timeOf(part.world), ...write }),
];

/** A heartbeat or a lock that is renewed at a beat of a second or slower. */
export function steadyHeartbeat(part) {
  // In a Secret each value has a canary beside it, so the field holds more than a time.
  const isHealthy = !part.policy.churn.hasThreshold && part.world.history.kind !== 'Secret';
  return renewing(part, part.random.pick(SECOND, SECOND, 1800), { intent: isHealthy ? 'meant' : 'unclear', isHealthy });
}

/** One that is renewed more often looks like a loop. */
export const quickHeartbeat = (part) =>
  renewing(part, part.random.pick(300, 500), { intent: part.policy.churn.hasThreshold ? 'unclear' : 'heartbeat' });

/** A message names each revision that has been applied, as fast as a loop. No policy here names the field. */
export function revisionReporter(part) {
  const valueFor = () => [condition('Ready', { message: `Applied revision ${part.random.hex(40)}` })];
  return [follow(part, { pauses: many(75, () => 200), valueFor, intent: 'meant', isPaced: false })];
}

/** An admission policy refuses its value each time, while the key's owner edits another key. */
export function refusedWriter(part) {
  const { field, random, world } = part;
  const [owner, gap] = [part.controller({ isAlone: true }), random.pick(150, 400, SECOND)];
  const neighbour = field.startsWith('/metadata/') ? annotation(`${keysOf(field).at(-1)}-note`) : `${field}-note`;
  function* edit() {
    yield* world.send({ writer: owner, verb: 'merge', intent: 'meant', edits: { [field]: 'lawful' } });
    for (let left = 40; left > 0; left--) {
      yield random.between(gap, 3 * gap);
      yield* world.send({ writer: owner, verb: 'merge', intent: 'meant', edits: { [neighbour]: random.hex(12) } });
    }
  }
  const pauses = many(80, () => random.between(gap / 2, gap));
  return [edit(), follow(part, { pauses, valueFor: () => 'forbidden', intent: 'refused', isPaced: false })];
}
