// Healthy controllers that rewrite one field as fast and as long as a loop, because they have that much work.
// A history has one object, so each piece of work is a new annotation on it.
import { keysOf } from '../fields.js';
import { annotation } from '../subjects.js';
import { SECOND, timeOf } from './habits.js';

/** After each item it writes `field` once or twice. A policy that sets a count takes that for a loop. */
function* workOff(part, valueFor) {
  const { field, random, world, policy } = part;
  const sender = { writer: part.controller({ isAlone: true }), verb: random.pick('put', 'merge') };
  const gap = random.pick(150, 400, SECOND);
  const writesForEach = random.between(1, 2);
  const isHealthy = !policy.oscillation.hasThreshold;
  const summary = { ...sender, intent: isHealthy ? 'meant' : 'unclear', isHealthy, isPaced: true };
  for (let turn = 0; turn * gap < 18 * SECOND; turn++) {
    if (turn % writesForEach === 0) {
      const item = annotation(`${keysOf(field).slice(-2).join('-')}-item-${turn}`);
      yield random.between(5, 20);
      yield* world.send({ ...sender, intent: 'meant', edits: { [item]: 'admitted' } });
    }
    yield random.between(gap / 2, gap);
    yield* world.send({ ...summary, edits: { [field]: valueFor(turn) } });
  }
}

/** A count of what is waiting goes up and down. */
export function busyQueue(part) {
  const lengthAt = (turn) => [1, 2, 3, 2][turn % 4];
  return [workOff(part, (turn) => (part.field === '/status/progress' ? lengthAt(turn) : `queued-${lengthAt(turn)}`))];
}

/** A status says when the last item was done. */
export const busyStamper = (part) => [workOff(part, () => timeOf(part.world))];
