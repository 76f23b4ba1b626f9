// What really happened to the object, whichever replica saw it. The checks judge the engine's answers by this.
import { ownersOf } from './field-managers.js';
import { isSame, valueAt } from './fields.js';
import { isLabel } from './subjects.js';
import { SECOND } from './writers/habits.js';

export const isStopped = ({ response, changes, undone }) =>
  !response.allowed || (undone.length > 0 && undone.length === changes.length);

export const isDenied = ({ response }) => response.status?.code === 403;

export const isThrottled = ({ response }) => response.status?.code === 429;

/** The changes that no rule may take for redundant. */
export const substantial = (changes) => changes.filter(({ meaning }) => meaning === 'real' || meaning === 'noise');

export const enforces = ({ action }) => action !== 'Warn' && action !== 'Allow';

/** The entry at `key`, which is made on first use. */
export function entryIn(map, key, make = () => new Map()) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** All noise in a field is one value. */
const keyOf = ({ write }, { meaning, to }) =>
  `${write.writer.id} ${meaning === 'noise' ? meaning : JSON.stringify(to)}`;

export class Witness {
  /** By field, writer and value: when it was last stored or kept alive, and whether it was a repeat then. */
  evidence = new Map();
  /** By field: the call that last changed it. */
  lastChange = new Map();
  /** By field: the writes that were sent to it since its last pause. A pause after a stopped write is none. */
  runs = new Map();
  /** By field and writer: its last change that passed, until that is stored. */
  pending = new Map();
  /** Every call so far. */
  calls = [];
  /** What each check keeps for itself. */
  notes = new Map();

  constructor(history, policy) {
    Object.assign(this, { history, kind: history.kind, policy });
  }

  /** A check's notes on one replica, since it started or its clock jumped. */
  notesOn(replica, check) {
    return entryIn(entryIn(this.notes, check), replica);
  }

  /** The field's run, with this call in it. */
  runWith(call, field) {
    const { since, count, last } = this.runs.get(field) ?? {};
    const goesOn = last && (call.now - last.now <= 2 * SECOND || isStopped(last));
    return goesOn ? { since, count: count + 1, last: call } : { since: call.now, count: 1, last: call };
  }

  recordsAt(field) {
    return entryIn(this.evidence, field);
  }

  /** A replica whose clock was set back takes what it saw for that much younger. */
  reachOf({ replica }, { meaning }) {
    const { oscillation, churn } = this.policy;
    return Math.max(oscillation.window, meaning === 'noise' ? churn.window : 0) + replica.setBack;
  }

  /** Whether this writer has stored that value there within the window, or for noise, has moved that field. */
  isRepeat(call, change) {
    return call.now - this.recordsAt(change.field).get(keyOf(call, change))?.time <= this.reachOf(call, change);
  }

  /** Whether `overwrite` applies. managedFields has only whole seconds, and one time for all of a manager's fields. */
  isContested({ write: { writer }, before, now, replica }, { field, from }) {
    if (!isLabel(field) || from === undefined || this.kind === 'Pod') return false;
    const isRecent = (time) => now - time <= this.policy.overwrite.window + SECOND + replica.setBack;
    const recentOwners = ownersOf(before, field).filter(({ time }) => isRecent(Date.parse(time)));
    const last = this.lastChange.get(field);
    if (last.write.writer.id !== writer.id) return isRecent(last.now) || recentOwners.length > 0;
    if (recentOwners.some(({ manager }) => manager !== last.write.writer.manager)) return true;
    // Under a manager's name that two users share, nothing shows that a rival's value has since gone and come back.
    const isNamesake = ({ writer: other }) => other.manager === writer.manager && other.id !== writer.id;
    return this.calls.some(
      (call) => call.isStored && isRecent(call.now) && isNamesake(call.write) && call.write.edits[field] === from,
    );
  }

  /** A stopped loop that still sends keeps its evidence alive: this writer's values, and those that a rival repeated. */
  reviewed(call) {
    if (call.dryRun || call.isStale) return;
    for (const change of call.changes) {
      if (call.counts) this.runs.set(change.field, this.runWith(call, change.field));
      if (!isStopped(call)) {
        entryIn(this.pending, change.field).set(call.write.writer.id, { call, change });
        if (!call.counts) this.grant(change.field, valueAt(call.current, change.field), call.now);
        continue;
      }
      const since = call.now - this.reachOf(call, change);
      for (const record of this.recordsAt(change.field).values())
        if (record.time >= since && (record.wasRepeat || record.writer === call.write.writer.id))
          record.time = call.now;
    }
  }

  /** Whoever was let through with this value has got it, also if another's write overtook theirs. */
  grant(field, value, now) {
    const pending = entryIn(this.pending, field);
    for (const [writer, { call, change }] of pending) {
      if (!isSame(change.to, value) || now - call.now > this.reachOf(call, change)) continue;
      this.recordsAt(field).set(keyOf(call, change), {
        writer,
        time: call.now,
        wasRepeat: this.isRepeat(call, change),
      });
      pending.delete(writer);
    }
  }

  stored(call) {
    for (const change of call.changes) {
      const { field } = change;
      if (call.undone.some((undone) => undone.field === field)) continue;
      entryIn(this.pending, field).set(call.write.writer.id, { call, change });
      this.grant(field, change.to, call.now);
      this.lastChange.set(field, call);
    }
  }
}
