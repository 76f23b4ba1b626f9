// Writers that mean every write. Most send it once, and believe the answer.
// `isPaced` marks a write that only the time since the last sets apart from a loop, and `goesBack` one that may return
// to an earlier value, which a policy is free to Deny.
import { valueAt } from '../fields.js';
import {
  DOUBT_LASTS,
  has,
  insist,
  MINUTE,
  NOVELTIES,
  noveltyFor,
  SECOND,
  serviceAccount,
  timeOf,
  FOREVER,
  writerOf,
} from './habits.js';
import { reordered } from './loops.js';

/** Sends `count` values, each after a pause. */
function* series(part, { count, pause, valueFor, ...write }) {
  const { field, random, world } = part;
  const verb = random.pick('put', 'merge', write.applies ? 'apply' : 'put');
  const writer = write.writer ?? part.controller();
  for (let turn = 0; turn < count; turn++) {
    yield pause();
    yield* world.send({ intent: 'meant', ...write, writer, verb, edits: { [field]: valueFor(turn) } });
  }
}

function anyPace({ random }) {
  const pace = random.pick(20, 400, 1500, 10 * SECOND);
  return () => random.between(pace, 2 * pace);
}

/** A controller with something new to say each time, however fast. */
export function reporter(part) {
  const novelty = noveltyFor(part);
  return [
    series(part, { count: part.random.pick(3, 30, 60), pause: anyPace(part), valueFor: () => novelty(part.random) }),
  ];
}

/** A third controller's own values, on a field that others may be fighting over. */
export function newcomer(part) {
  const writer = part.controller({ isAlone: true });
  return [
    series(part, {
      writer,
      applies: true,
      count: 4,
      pause: () => part.random.between(1, MINUTE),
      valueFor: (turn) => `new-${turn}`,
    }),
  ];
}

/** It beats too slowly for `churn`, though perhaps only just. */
export function heartbeat(part) {
  const { after, window } = part.policy.churn;
  const period = Math.ceil((window / (after - 1)) * part.random.pick(1.05, 1.5, 4)) + SECOND;
  return [series(part, { count: 30, pause: () => period, valueFor: () => timeOf(part.world), isPaced: true })];
}

/** As a guest in a loop, it puts its one value back each time. */
export function slowToggler(part) {
  const pause = () => part.policy.oscillation.window + part.random.pick(50, SECOND, MINUTE);
  return [
    series(part, {
      count: 10,
      pause,
      // Two such parts in one controller would add up to a quick one.
      writer: part.controller({ isAlone: part.isGuest }),
      valueFor: (turn) => ['day', 'night'][part.isGuest ? 0 : turn % 2],
      isPaced: true,
    }),
  ];
}

/** Back and forth at any pace, where that is a controller's job: scaling, a state, a lock, a Pod's role. */
export const switcher = (values) => (part) => [
  series(part, { count: 16, pause: anyPace(part), valueFor: (turn) => values[turn % values.length] }),
];

/** One controller asks for work with a new token, and another removes it to say that the work is done. */
export function requestAndAcknowledgement(part) {
  const { field, random, world } = part;
  const token = random.pick(...NOVELTIES, () => timeOf(world));
  function* act(isDue, valueNow) {
    const [writer, verb, pause] = [part.controller(), random.pick('put', 'merge'), anyPace(part)];
    for (let round = 0; round < 12; round++) {
      while (!isDue()) yield { watchFor: FOREVER };
      yield pause();
      yield* world.send({ writer, verb, intent: 'meant', edits: { [field]: valueNow() } });
    }
  }
  const isIdle = () => has(world, field, undefined);
  return [
    act(isIdle, () => token(random)),
    act(
      () => !isIdle(),
      () => undefined,
    ),
  ];
}

const EMPTIES = { '/spec/nodeSelector': {}, '/spec/args': [] };

export function doubtfulChange(part) {
  if (part.field === '/spec/tags') return reordered(part);
  return has(part.world, part.field, undefined) ? EMPTIES[part.field] : undefined;
}

/** It wants an empty value or an order, and tries until it has it. It takes that back, and much later starts over. */
export function strictController(part) {
  const { field, random } = part;
  const [writer, verb] = [part.controller(), random.pick('put', 'merge')];
  function* life() {
    for (let turn = 0; turn < 4; turn++) {
      yield random.pick(10, 2 * SECOND, MINUTE) + (turn === 2 ? DOUBT_LASTS : 0);
      yield* insist(part, {
        writer,
        verb,
        intent: 'doubtful',
        isPaced: turn >= 2,
        edits: { [field]: doubtfulChange(part) },
      });
    }
  }
  return [life()];
}

const KUBECTL = ['kubectl-edit', 'kubectl-label', 'kubectl-patch', 'kubectl-client-side-apply'];

function* byHand(part, writers) {
  const { field, random, world } = part;
  const pause = anyPace(part);
  const values = ['one', 'two', ...(random.oneIn(3) ? [undefined] : [])];
  const other = () => random.pick(...values.filter((value) => value !== valueAt(world.stored, field)));
  const next = field in EMPTIES || field === '/spec/tags' ? () => doubtfulChange(part) : other;
  for (let left = random.between(4, 16); left > 0; left--) {
    yield part.isGuest ? 5 * pause() : pause();
    const [writer, verb] = [{ ...random.pick(...writers), sendsOnce: true }, random.pick('put', 'merge')];
    yield* world.send({ writer, verb, intent: 'meant', goesBack: true, edits: { [field]: next() } });
  }
}

/** Goes back and forth with kubectl, or with a client that nobody has heard of. */
export function person(part) {
  const user = part.random.pick('alice', 'bob@example.com', 'oidc:carol');
  const kubectl = KUBECTL.map((manager) => writerOf(user, manager, { namesManager: true }));
  return [byHand(part, part.random.pick(kubectl, [writerOf(user, 'OpenAPI-Generator')], [writerOf(user, 'manager')]))];
}

/** The same from a pipeline, where only the field manager tells it from a controller. */
export function oneShotTool(part) {
  const managers = part.random.pick(['helm'], ['helm'], KUBECTL, ['Terraform'], ['pulumi-kubernetes']);
  return [
    byHand(
      part,
      managers.map((manager) => writerOf(serviceAccount('pipeline'), manager, { namesManager: true })),
    ),
  ];
}

/** Its name is only in its User-Agent, and so in managedFields. */
export function unannouncedTool(part) {
  const writer = writerOf(serviceAccount('pipeline'), part.random.pick('helm', 'k9s'), { sendsOnce: true });
  return [
    series(part, { writer, count: 10, pause: anyPace(part), valueFor: (turn) => `v${turn % 2}`, goesBack: true }),
  ];
}
