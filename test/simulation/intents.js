// Both sides of the bargain, judged by what the writers intend and by what ends up stored. The checks have the form of
// those in promises.js.
import assert from 'node:assert/strict';
import { isSame, valueAt } from './fields.js';
import { PRODUCTION } from './histories.js';
import { isLabel } from './subjects.js';
import { enforces, entryIn, isDenied, isStopped, isThrottled, substantial } from './witness.js';
import { SECOND } from './writers/habits.js';

/** A replica whose clock was set back can't know a writer's pace. */
const isJudged = ({ write, counts, changes, replica }, intent) =>
  write.intent === intent && counts && changes.length > 0 && !(write.isPaced && replica.setBack > 0);

/** `overwrite` stops a first write by design, and Deny may refuse a repeat, since the writer is told. */
function mayBeStopped(call, witness) {
  const { overwrite, oscillation } = witness.policy;
  const { write, changes } = call;
  const isContested = (change) => witness.isContested(call, change);
  if (!isDenied(call)) return overwrite.action === 'Hold' && !write.writer.sendsOnce && changes.every(isContested);
  if (overwrite.action === 'Deny' && changes.some(isContested)) return true;
  return oscillation.action === 'Deny' && write.goesBack && changes.some((change) => witness.isRepeat(call, change));
}

export const INTENTS = {
  'a meant write is stored when it is sent'(call, witness) {
    if (!isJudged(call, 'meant')) return false;
    const isStored = call.response.allowed && call.undone.length === 0;
    assert.ok(isStored || mayBeStopped(call, witness), call.response.allowed ? 'it is lost' : 'it is refused');
    return isStored;
  },

  /** Replicas that judge apart share nothing, so each may drop it one time less than `admitOnAttempt`. */
  'a doubtful change is stored by its last attempt'(call, witness) {
    if (!isJudged(call, 'doubtful') || isThrottled(call)) return false;
    const { action, admitOnAttempt = 1 } = witness.policy.redundant;
    if (!isStopped(call)) return action === 'Drop';
    const drops = witness.notesOn(call.replica, 'drops');
    drops.set(call.write, (drops.get(call.write) ?? 0) + 1);
    assert.ok(drops.get(call.write) < admitOnAttempt, 'one replica drops it too often');
    return true;
  },

  'a write that is refused after admission gets its refusal'(call) {
    if (!isJudged(call, 'refused')) return false;
    assert.ok(!isStopped(call), 'we answer in its place');
    return true;
  },

  'a busy writer or a steady heartbeat is in no loop'(call) {
    // A replica that judges apart sees only a part of the work.
    if (!call.write.isHealthy || !isJudged(call, 'meant') || call.hasBeenApart) return false;
    assert.ok(!call.outcome.findings.some(({ loop }) => loop), 'it is accused');
    return true;
  },

  'production.yaml stores every time, id and message, but for a lone lastTransitionTime'(call, { history }) {
    if (history.spec !== PRODUCTION || !call.counts || substantial(call.changes).length === 0) return false;
    assert.ok(call.response.allowed && call.undone.length === 0, 'it is lost');
    return call.changes.some(({ meaning }) => meaning === 'noise');
  },

  'a stored heartbeat is never six seconds old'(call, witness) {
    if (!isJudged(call, 'heartbeat')) return false;
    const age = call.now - Date.parse(call.changes[0].from);
    assert.ok(!isStopped(call) || age < 6 * SECOND, 'it is');
    return isStopped(call) && witness.policy.churn.action === 'Hold';
  },
};

function canBeEnded({ rule, field }, { kind, policy }) {
  if (kind === 'Secret') return policy[rule].action === 'Deny';
  return enforces(policy[rule]) && !(kind === 'Pod' && isLabel(field));
}

const [ENDS_WITHIN, PAUSE] = [30 * SECOND, SECOND * 1.5];

/**
 * The time from which a loop has had to be stopped. A leader that has just started, or been reached again, gets its own
 * 30 s. A status may be answering a new spec.
 */
function dueSince({ write }, { calls }, run) {
  const { field } = write.loop;
  const disturbs = (call) =>
    call.isUpheaval ||
    (call.isStored && call.write.loop?.field !== field && field in call.write.edits) ||
    (call.isStored && field.startsWith('/status/') && call.after.metadata.generation > call.before.metadata.generation);
  return Math.max(run[0].now, calls.findLast(disturbs)?.now ?? 0);
}

/** Checks on a write that has reached etcd. */
export const ONCE_STORED = {
  'a loop ends within 30 s'(call, witness) {
    const { loop } = call.write;
    if (!loop || !call.changes.some(({ field }) => field === loop.field) || !canBeEnded(loop, witness)) return false;
    const run = entryIn(entryIn(witness.notes, 'runs'), loop.field, () => []);
    if (call.now - run.at(-1)?.now >= PAUSE) run.length = 0;
    run.push(call);
    if (call.now - run[0].now <= ENDS_WITHIN) return true;
    const since = dueSince(call, witness, run);
    // A policy that sets a count asks for that many writes of each value to pass.
    const { hasThreshold, after = 1 } = witness.policy[loop.rule];
    const askedFor = hasThreshold ? 3 * (after + 1) : 0;
    const writes = run.filter(({ now }) => now >= since);
    const isLate = call.now - since > ENDS_WITHIN && writes.length > askedFor;
    assert.ok(!isLate, 'it goes on');
    return true;
  },
};

/** Checks on a whole history. Each gives how many times it was put to the test. */
export const AT_THE_END = {
  "each writer's last wish is stored"({ calls }, stored) {
    const lastByField = new Map();
    for (const call of calls.filter(({ counts }) => counts))
      for (const field of Object.keys(call.write.edits)) lastByField.set(field, call);
    // Where writers share a field, only one can have its way.
    const isAlone = (field, { role }) =>
      calls.every((call) => call.role === role || !(field in call.write.edits)) && role.name !== 'flipperWithNews';
    const wishes = [...lastByField].filter(
      ([field, call]) => isJudged(call, 'meant') && !isDenied(call) && !isLabel(field) && isAlone(field, call),
    );
    for (const [field, { write, role }] of wishes)
      assert.ok(isSame(valueAt(stored, field), write.edits[field]), `that of ${role.name} is not`);
    return wishes.length;
  },
};
