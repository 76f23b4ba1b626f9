// Plays a history: its writers run side by side against a model API server, whose calls go to replicas of the engine.
// The first replica leads, and judges what the others are sent, except while they are cut off from it.
import { newReviewer, respond, START, unreadyReviewers } from '../support/engine.js';
import { changesBetween, isLeaf } from './fields.js';
import { policyFrom } from './histories.js';
import { admitted, created, reviewOf, storedAfter, wholeSeconds } from './model-server.js';
import { Random } from './random.js';
import { meaningOf, SUBJECTS, withCanaries } from './subjects.js';
import { entryIn } from './witness.js';
import { MINUTE, SECOND, serviceAccount, writerOf } from './writers/habits.js';

/** Few, so that one controller often plays several parts. Two share a user, and two a field manager. */
const CONTROLLERS = [
  writerOf(serviceAccount('widgets'), 'manager'),
  writerOf(serviceAccount('widgets'), 'widget-sync'),
  writerOf(serviceAccount('gadgets'), 'manager'),
  writerOf(serviceAccount('mesh'), 'mesh-operator', { namesManager: true }),
];

function controllersOf(random) {
  return ({ isAlone } = {}) => {
    if (!isAlone) return random.pick(...CONTROLLERS);
    const name = `operator-${random.hex(4)}`;
    return writerOf(serviceAccount(name), name, { namesManager: random.oneIn(3) });
  };
}

const withMeanings = (changes) => changes.filter(isLeaf).map((change) => ({ ...change, meaning: meaningOf(change) }));

class World {
  now = START;
  /** The replica that the API server has a connection to. */
  connected = 0;
  /** By writer, the replica that its API server is connected to. */
  pins = new Map();
  /** Until then no replica reaches the leader, and each judges what it is sent. */
  partitionedUntil = 0;

  constructor(history, observer, answer) {
    Object.assign(this, {
      history,
      observer,
      answer,
      random: new Random(history.seed),
      router: new Random(history.seed, 1),
    });
    this.stored = this.previous = created(SUBJECTS[history.kind], START - 60 * MINUTE);
    this.replicas = Array.from({ length: history.replicas }, (_, index) => this.newReplica(index, []));
  }

  newReplica(index, unready) {
    return { index, reviewer: newReviewer(this.history.spec), unready, skew: 0, setBack: 0 };
  }

  suffers(mishap, oneIn) {
    return this.random.oneIn(oneIn) && this.history.mishaps.includes(mishap);
  }

  /** The replica that the API server calls. It has its own random numbers, so that routing changes nothing else. */
  indexFor({ id }) {
    const { router, history, pins } = this;
    if (history.spread === 'pinned') return entryIn(pins, id, () => pins.size % history.replicas);
    if (history.spread === 'at random' || router.oneIn(100)) this.connected = router.bits() % history.replicas;
    return this.connected;
  }

  /** A standby forgets what it has judged once it reaches the leader again, so each partition starts afresh. */
  isPartitioned() {
    if (this.now >= this.partitionedUntil && this.suffers('partitions', 300)) {
      this.partitionedUntil = this.now + this.random.pick(SECOND, 15 * SECOND, 2 * MINUTE);
      this.replicas = this.replicas.map((replica, index) => (index === 0 ? replica : this.newReplica(index, [])));
    }
    return this.now < this.partitionedUntil;
  }

  /** The one that judges. It is a new object after a restart or a jump of its clock, so that what was noted of it lapses. */
  nextReplica(called) {
    const { random, replicas } = this;
    const index = this.isApart ? called : 0;
    const usual = replicas[index];
    if (this.suffers('restarts', 400)) replicas[index] = this.newReplica(index, unreadyReviewers());
    if (this.suffers('clock jumps', 600)) {
      const [{ skew, setBack }, jump] = [
        replicas[index],
        random.pick(-10 * MINUTE, -5 * SECOND, 5 * SECOND, 10 * MINUTE),
      ];
      replicas[index] = { ...replicas[index], skew: skew + jump, setBack: setBack + Math.max(0, -jump) };
    }
    this.isUpheaval = this.isApart || replicas[index] !== usual;
    return replicas[index];
  }

  /** One call to the webhook. Unless it `counts`, nothing can come of it, whatever the answer. */
  review(write, { before = this.stored, read = before, dryRun = false } = {}) {
    const { now, stored } = this;
    const called = this.indexFor(write.writer);
    this.isApart = this.isPartitioned() && this.history.replicas > 1;
    const replica = this.nextReplica(called);
    const unready = replica.unready.shift();
    const { review, changes } = reviewOf(write, { before, read, dryRun, time: wholeSeconds(now) });
    const { outcome, response } = this.answer(unready ?? replica.reviewer, review, now + replica.skew);
    const [sent, patched] = [review.request.object, admitted(review, response)];
    const call = {
      write,
      role: this.role,
      now,
      called,
      replica,
      review,
      outcome,
      response,
      before,
      current: stored,
      patched,
      dryRun,
      isUpheaval: this.isUpheaval,
      hasBeenApart: this.partitionedUntil > 0 && this.history.replicas > 1,
      isUnready: unready !== undefined,
      isStale: read !== before,
      counts: !dryRun && read === stored,
      changes: withMeanings(changes),
      undone: response.patch ? withMeanings(changesBetween(patched, sent)) : [],
      after: response.allowed && write.intent !== 'refused' ? storedAfter(before, patched) : before,
    };
    this.observer.reviewed(call);
    return call;
  }

  /** A write, until it has an answer that is no conflict. The server retries a patch, and the client a PUT, after a pause. */
  *send(write) {
    if (this.history.kind === 'Secret') write = { ...write, edits: withCanaries(write.edits) };
    if (this.suffers('dry runs', 12)) this.review(write, { dryRun: true });
    // A PUT may come from a client's stale cache, and a patch is first tried on the server's.
    if (this.suffers('stale reads', 12) && this.previous !== this.stored)
      this.review(write, write.verb === 'put' ? { read: this.previous } : { before: this.previous });
    for (let tries = 1; ; tries++) {
      const call = this.review(write);
      if (call.after === call.before) return;
      if (this.suffers('overtaking', 2) && tries < 5) yield this.random.pick(2, 10, 45);
      if (this.stored === call.before) return this.commit(call);
      if (write.verb === 'put') yield this.random.pick(5, 20, 1500);
    }
  }

  commit(call) {
    [this.previous, this.stored] = [this.stored, call.after];
    this.observer.stored(call);
  }
}

function resume(task, world) {
  Object.assign(world, { now: task.wakeAt, role: task.role });
  const { done, value } = task.steps.next();
  task.isWatching = value?.watchFor !== undefined;
  task.wakeAt = done ? Infinity : world.now + Math.round(value.watchFor ?? value);
}

/**
 * Runs until every writer is done, or waits for a change that never comes. `observer.reviewed` is given each call, and
 * `observer.stored` each that reached etcd. `answer` stands in for the engine. It gives what is stored in the end.
 */
export function simulate(history, observer, answer = respond) {
  const world = new World(history, observer, answer);
  const policy = policyFrom(history.spec);
  const tasks = history.cast.flatMap(({ name, play, field, isGuest, seed }) => {
    const random = new Random(seed);
    const wakeAt = START + random.pick(0, 0, 3 * SECOND, 20 * SECOND);
    const part = { field, isGuest, random, policy, world, controller: controllersOf(random) };
    const role = { name, isGuest };
    return play(part).map((steps) => ({ steps, wakeAt, role }));
  });
  for (;;) {
    const next = tasks.reduce((first, task) => (task.wakeAt < first.wakeAt ? task : first));
    if (next.wakeAt === Infinity) return world.stored;
    const seen = world.stored;
    resume(next, world);
    if (world.stored === seen) continue;
    for (const task of tasks) if (task.isWatching && task !== next) task.wakeAt = world.now;
  }
}

/** Every call of a history, with no checks. */
export function callsOf(history) {
  const calls = [];
  simulate(history, { reviewed: (call) => calls.push(call), stored() {} });
  return calls;
}
