// The promises, as checks on one call. Each throws if it is broken, and returns whether the call put it to the test.
import assert from 'node:assert/strict';
import { tracesOf } from '../support/engine.js';
import { ownersOf } from './field-managers.js';
import { isSame, valueAt } from './fields.js';
import { CANARY } from './subjects.js';
import { enforces, isStopped, isThrottled, substantial } from './witness.js';
import { SECOND } from './writers/habits.js';

/** Reading a call's log line costs more than the call, so only one in so many is read. */
const LOG_SAMPLE = 31;

const isTrimmed = (call, { policy }) => policy.redundant.mixedWrites === 'Trim' && !isStopped(call);

/** A replica may see only one side of a fight, so after a pass it takes any of these as a sign of change. */
const signsAt = (object, field) =>
  ownersOf(object, field)
    .map(({ time = '' }) => time)
    .sort()
    .at(-1) || object.metadata.generation;

/** Brings the replica's note on this writer and field up to date, and tells whether its cooldown is over. */
function isDueAt(field, call, witness) {
  const notes = witness.notesOn(call.replica, isDueAt);
  const [key, lastChange, signs] = [
    `${field} ${call.write.writer.id}`,
    witness.lastChange.get(field),
    signsAt(call.before, field),
  ];
  const note = notes.get(key);
  const stop = note && note.lastChange === lastChange && (note.passedAt ?? signs) === signs ? note : undefined;
  if (stop && !isStopped(call)) stop.passedAt = signs;
  if (!stop && isStopped(call)) notes.set(key, { lastChange, since: call.now });
  return stop !== undefined && call.now - stop.since >= witness.policy.cooldown;
}

export const PROMISES = {
  'an undone write is a true no-op'(call, witness) {
    if (!call.response.patch || isTrimmed(call, witness)) return false;
    assert.ok(isSame(call.patched, call.before), 'the patch does not give the stored object');
    assert.ok(call.after === call.before, 'etcd is written');
    return true;
  },

  'no write is torn'(call, witness) {
    if (!call.response.patch) return false;
    if (isTrimmed(call, witness)) assert.ok(substantial(call.undone).length === 0, 'a change of substance is trimmed');
    else assert.ok(isStopped(call), 'a part is stored');
    return true;
  },

  'nobody is stranded'(call, witness) {
    if (call.dryRun || call.isStale || call.isUnready) return false;
    // A replica may not know that its oldObject is stale, and then takes the call for an attempt that was overtaken.
    const attempted = substantial(call.changes).filter(({ field, from }) => from === valueAt(call.current, field));
    const due = attempted.filter(({ field }) => isDueAt(field, call, witness));
    if (due.length === 0 || !call.counts) return false;
    assert.ok(!isStopped(call), `it is still ${isThrottled(call) ? 'throttled' : 'stopped'} after the cooldown`);
    return true;
  },

  'doubt and failure allow'({ isUnready, isStale, response }) {
    if (!isUnready && !isStale) return false;
    assert.deepEqual(response, { uid: response.uid, allowed: true }, 'the answer is more than a yes');
    return true;
  },

  'nothing is silent'({ response, replica, outcome, dryRun, now }) {
    if (response.allowed && !response.patch) return false;
    const told = response.allowed ? response.warnings?.[0] : response.status.message;
    assert.match(told ?? '', /^deadband: \w+: .*(dropped|trimmed|held|denied|throttled)/, 'the client is not told');
    if (dryRun || now % LOG_SAMPLE > 0) return true;
    const { log } = JSON.parse(tracesOf(replica.reviewer, outcome));
    assert.match(log[0]?.action ?? '', /Drop|Hold|Deny|Throttle/, 'it is not logged');
    return true;
  },

  "a Secret's values never leave"({ response, replica, outcome }, { kind }) {
    if (kind !== 'Secret') return false;
    assert.ok(!response.patch, 'the answer has a patch');
    assert.ok(
      !(JSON.stringify(response) + tracesOf(replica.reviewer, outcome)).includes(CANARY),
      'a value is in a trace',
    );
    return !response.allowed || response.warnings !== undefined;
  },

  'only a repeat is held'(call, witness) {
    const held = substantial(call.undone);
    if (!call.counts || held.length === 0) return false;
    const { overwrite, oscillation, churn } = witness.policy;
    const isOwned = (change) => overwrite.action === 'Hold' && witness.isContested(call, change);
    const rest = held.some(isOwned) ? held.filter((change) => !isOwned(change) && change.meaning === 'real') : held;
    for (const change of rest) {
      const rules = change.meaning === 'real' ? [oscillation] : [oscillation, churn];
      assert.ok(
        rules.some(({ action }) => action === 'Hold'),
        'no rule is set to hold it',
      );
      const what = change.meaning === 'real' ? 'that value' : 'noise there';
      assert.ok(witness.isRepeat(call, change), `the writer has not stored ${what} within the window`);
    }
    return rest.length > 0;
  },

  'without a threshold, only a hot loop is stopped'(call, witness) {
    const { policy } = witness;
    const stopped = call.changes.filter(({ meaning }) => meaning !== 'spelling');
    if (!call.counts || !isStopped(call) || stopped.length === 0 || policy.oscillation.hasThreshold) return false;
    // A replica can't see a pause among writes that another has judged.
    if (call.hasBeenApart || call.replica.skew !== 0 || call.replica.setBack > 0) return false;
    if (enforces(policy.overwrite) && stopped.some((change) => witness.isContested(call, change))) return false;
    const isHot = ({ since, count }) => count >= 10 && call.now - since >= 10 * SECOND;
    assert.ok(
      stopped.some(({ field }) => isHot(witness.runWith(call, field))),
      'it has not gone on for 10 s',
    );
    return true;
  },
};
