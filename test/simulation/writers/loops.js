// Controllers that loop. None of these writes is meant, so all may be stopped, and in the end they must be.
// A write's `loop` says which rule should end it, and at which field.
import { condition } from '../../support/objects.js';
import { keysOf, valueAt } from '../fields.js';
import { wholeSeconds } from '../model-server.js';
import { annotation } from '../subjects.js';
import { has, MINUTE, NOVELTIES, SECOND, serviceAccount, timeOf, FOREVER, writerOf } from './habits.js';

/** Sends what `reconcile` gives after each change of the object, and perhaps on a timer too, until it is fixed. */
function* controlLoop({ world, random }, reconcile, lags = [60, 150, 300, 600, 1200]) {
  const lag = random.pick(...lags);
  const requeue = random.pick(FOREVER, FOREVER, 700, 3 * SECOND, 11 * SECOND);
  const fixedAt = world.now + random.pick(1, 5, 15, 40) * MINUTE;
  for (let left = 50 + (35 * SECOND) / lag; left > 0 && world.now < fixedAt;) {
    const [seen, write] = [world.stored, reconcile()];
    if (write) {
      left--;
      yield* world.send({ intent: 'loop', ...write });
    }
    if (world.stored === seen) yield { watchFor: write ? requeue : FOREVER };
    yield random.between(lag, 2 * lag);
  }
}

function inTurn({ world, field }, values) {
  let turn = 0;
  return () => {
    if (has(world, field, values[++turn % values.length])) turn++;
    return values[turn % values.length];
  };
}

/** An annotation that only the writer of `field` uses. */
const beside = (field, name) => annotation([...keysOf(field).slice(-2), name].join('-'));

const STAMPS = [timeOf, ({ now }) => wholeSeconds(now), ({ now }) => String(Math.floor(now / SECOND))];

function flipOf(part) {
  const { field, random, world } = part;
  const parents = ['north', 'south', 'east'].slice(0, random.between(2, 3));
  const [next, writer, stamp] = [inTurn(part, parents), part.controller(), random.oneIn(3) && random.pick(...STAMPS)];
  const stampField = beside(field, 'seen-at');
  const loop = { rule: 'oscillation', field };
  const verb = random.pick('put', 'merge');
  return () => ({ writer, verb, loop, edits: { [field]: next(), ...(stamp && { [stampField]: stamp(world) }) } });
}

/** One controller gives a shared child to each of its parents in turn, and may stamp the time too. */
export const flipper = (part) => [controlLoop(part, flipOf(part))];

/** The same, but now and then it has news, which comes with a flip or alone. */
export function flipperWithNews(part) {
  const { random, world, policy } = part;
  const flip = flipOf(part);
  const isDeadline = random.oneIn(4);
  const novelty = isDeadline ? () => wholeSeconds(world.now + 90 * MINUTE) : random.pick(...NOVELTIES);
  const field = beside(part.field, isDeadline ? 'expires-at' : 'revision');
  function* news() {
    for (let left = random.between(3, 25); left > 0; left--) {
      yield isDeadline ? 2 * SECOND + Math.max(policy.oscillation.window, policy.churn.window) : 0;
      yield random.pick(20, 400, 5 * SECOND);
      const { writer, verb, edits } = flip();
      const all = { ...(random.oneIn(3) ? {} : edits), [field]: novelty(random) };
      yield* world.send({ writer, verb, edits: all, intent: 'meant', goesBack: true, isPaced: isDeadline });
    }
  }
  return [controlLoop(part, flip), news()];
}

/** The loop is fixed, and from then on the same controller changes the field on purpose, more than a window apart. */
export function reformedFlipper(part) {
  const { field, random, world, policy } = part;
  const flip = flipOf(part);
  function* life() {
    yield* controlLoop(part, flip);
    for (let left = 6; left > 0; left--) {
      yield policy.oscillation.window + random.pick(50, SECOND, MINUTE);
      const { writer, verb, edits } = flip();
      yield* world.send({ writer, verb, edits: { [field]: edits[field] }, intent: 'meant', isPaced: true });
    }
  }
  return [life()];
}

function side(part, value, write) {
  const { field, world, random } = part;
  const writer = write.writer ?? part.controller({ isAlone: true });
  const verb = random.pick('put', 'merge', value === undefined || field === '/spec/tags' ? 'put' : 'apply');
  return controlLoop(part, () => !has(world, field, value) && { ...write, writer, verb, edits: { [field]: value } });
}

const fightOver = (rule, values) => (part) =>
  values.map((value) => side(part, value, { loop: { rule, field: part.field } }));

/** Two controllers want different values. */
export const fight = fightOver('oscillation', ['ours', 'theirs']);
export const emptyMapFight = fightOver('redundant', [{}, undefined]);
export const emptyListFight = fightOver('redundant', [[], undefined]);
export const spellingFight = fightOver('redundant', ['1Gi', '1024Mi']);
export const orderFight = fightOver('redundant', [[...'abcd'], [...'dcba']]);

/** One controller strips what another puts back. Only the remover can be stopped, and that ends both. */
export function addAndRemove(part) {
  const builtIn = part.random.oneIn(3) && writerOf(serviceAccount('deployment-controller', 'kube-system'), 'kcm');
  return [
    side(part, 'kept', builtIn ? { writer: builtIn } : {}),
    side(part, undefined, { loop: { rule: 'oscillation', field: part.field } }),
  ];
}

function renewing(part, rule, valueNow, lags) {
  const [writer, verb] = [part.controller(), part.random.pick('put', 'merge')];
  const loop = { rule, field: part.field };
  return [controlLoop(part, () => ({ writer, verb, loop, edits: { [part.field]: valueNow() } }), lags)];
}

export function reordered({ world, random, field }) {
  const members = [...valueAt(world.stored, field)];
  return [...members.splice(random.between(1, members.length - 1), 1), ...members];
}

/** A set comes out of a Go map in a new order each time. */
export const shuffler = (part) => renewing(part, 'redundant', () => reordered(part));

/** Each pass writes the time, which wakes the next. At a slower pace it would be a heartbeat. */
export const timeChurn = (part) => renewing(part, 'churn', () => timeOf(part.world), [60, 150, 300]);

export const transitionChurn = (part) =>
  renewing(part, 'redundant', () => [condition('Ready', { lastTransitionTime: timeOf(part.world) })]);
