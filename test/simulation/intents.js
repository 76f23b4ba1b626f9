// Both sides of the bargain, judged by what the writers intend. The checks have the form of those in promises.js.
import assert from 'node:assert/strict';
import { isSame, valueAt } from './fields.js';
import { isLabel } from './subjects.js';
import { enforces, entryIn, isDenied, isStopped, isThrottled } from './witness.js';
import { DOUBT_LASTS, MINUTE, SECOND } from './writers/habits.js';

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

function canBeEnded({ loop: { rule, field }, isSlow }, { kind, policy }) {
  // A slow one that sends again when it is held can't be told from a timer, and is let go.
  if (rule === 'churn' && isSlow && !policy.churn.hasThreshold) return false;
  if (kind === 'Secret') return policy[rule].action === 'Deny';
  return enforces(policy[rule]) && !(kind === 'Pod' && isLabel(field));
}

/** How many of a loop's writes a replica may let through before it knows, within what time, and how often after that. */
function termsOf({ rule, field, values }, { policy }) {
  const { after, window } = policy[rule];
  const passes = field === '/spec/tags' ? 2 : 1;
  if (rule === 'redundant')
    return {
      grace: passes,
      window: DOUBT_LASTS,
      passes,
      period: field === '/status/conditions' ? MINUTE : DOUBT_LASTS,
    };
  // A fight that `overwrite` has slowed to one change in each of its windows may be too slow to be a cycle.
  const isSlowed = isLabel(field) && enforces(policy.overwrite);
  const period = Math.min(policy.cooldown, isSlowed ? policy.overwrite.window : Infinity);
  // A cycle must be seen to close, and in one of three a value can follow either of the others.
  const rounds = values > 2 ? Math.max(after, values) : after;
  // One write more, since the first may only add the field.
  return { grace: values * rounds + 1, window, passes: 1, period };
}

const valueOf = ({ write }) => write.edits[write.loop.field];

/**
 * A replica's account of one writer's loop. What it has let through counts for as long as it keeps stopping the loop,
 * and otherwise for a window. In a cycle of three that goes for each value, since two may take turns too slowly while the
 * third is held. The account starts over when somebody else has stepped in.
 */
function accountOf(call, witness, { window }) {
  const { writer, loop } = call.write;
  const account = entryIn(witness.notesOn(call.replica, accountOf), `${loop.field} ${writer.id}`, () => ({
    stored: [],
    stops: new Map(),
  }));
  const visit = witness.lastVisit.get(loop.field);
  if (account.visit !== visit) Object.assign(account, { stored: [], stoppedAt: undefined, visit });
  account.isKnown = call.now - account.stoppedAt < window;
  const isStillStopped = (earlier) =>
    loop.values > 2 ? call.now - account.stops.get(valueOf(earlier)) < window : account.isKnown;
  account.stored = account.stored.filter((earlier) => call.now - earlier.now < window || isStillStopped(earlier));
  return account;
}

const REPASSES = 5;

/**
 * Whether, for all that the replica has seen, the last write was overtaken and never stored. Within a second
 * managedFields can't tell it, so a flip is then no evidence. A doubtful value that comes again must pass again, a few
 * times, since its writer would otherwise wait for half an hour.
 */
function mayBeUnstored({ stored, excused }, call, witness) {
  const [earlier, { field, rule }] = [stored.at(-1), call.write.loop];
  if (!earlier || !(call.now - earlier.now < SECOND || (rule === 'redundant' && excused < REPASSES))) return false;
  const [was, is] = [earlier, call].map(({ changes }) => changes.find((change) => change.field === field));
  const isSeen = witness.callsTo(call.replica, earlier).some(({ before }) => isSame(valueAt(before, field), was.to));
  return !isSeen && (rule === 'oscillation' || isSame(was.to, is.to));
}

/**
 * A replica that let the last write through, and then hears nothing for longer than `churn` allows between two, sees a
 * heartbeat at a lawful pace. The writes in between may have gone to other replicas.
 */
function looksLikeHeartbeat({ write, now }, { passedAt, stoppedAt = -Infinity }, { policy: { churn } }) {
  return write.loop.rule === 'churn' && passedAt > stoppedAt && now - passedAt > churn.window / churn.after;
}

/**
 * Other replicas' holds space out the writes that this one lets through. If a quarter of those came after a pause, and
 * the writer sends again when it is held, this replica can't tell it from a timer.
 */
function looksLikeTimer({ write, now, replica }, { policy: { churn }, calls }) {
  if (write.loop.rule !== 'churn' || churn.hasThreshold) return false;
  const timeOf = (call) => call.now + call.replica.skew;
  const passes = calls.filter(
    (call) =>
      call.write.loop === write.loop &&
      call.replica.reviewer === replica.reviewer &&
      now + replica.skew - timeOf(call) < churn.window &&
      !(call.dryRun || call.isStale || call.isUnready || isStopped(call)),
  );
  // A review of a stale copy is one more write to a replica that doesn't get the next review too.
  const counted = passes.filter(({ counts }) => counts);
  // A clock that is set back takes a replica's memory, unless the object was quiet for as long.
  const sinceSetBack = passes.filter((call) => call.replica.setBack === replica.setBack);
  const views = [passes, counted, sinceSetBack].map((some) =>
    some.filter((call, index) => call.write !== some[index - 1]?.write).map(timeOf),
  );
  const isPaced = (times) =>
    times.filter((at, index) => at - times[index - 1] >= 1.5 * SECOND).length >= (times.length - 1) / 4;
  return views[0].length >= churn.after - 1 && views.some(isPaced);
}

/**
 * A replica that has heard nothing of a removal for five seconds can't tell that the value came back at once, since the
 * rounds in between went to others. So it sees a new request, and its acknowledgement.
 */
function looksLikeAcknowledgement({ write, changes, now, replica }, { passedAt, isKnown }) {
  const isRemoval = changes.some(({ field, to }) => field === write.loop.field && to === undefined);
  const seemsLate = now - passedAt + replica.setBack > 5 * SECOND;
  return write.loop.rule === 'oscillation' && isRemoval && !isKnown && seemsLate;
}

/** A status that repeats an annotation tells whoever set it that their request has been handled. A time can by chance. */
const echoesAnnotation = ({ changes, before }) =>
  changes.some(
    ({ field, to }) => field.startsWith('/status/') && Object.values(before.metadata.annotations).includes(to),
  );

const isLooping = ({ write, isUnready, changes }, witness) =>
  write.loop && !isUnready && changes.some(({ field }) => field === write.loop.field) && canBeEnded(write, witness);

export const INTENTS = {
  'a meant write is stored when it is sent'(call, witness) {
    if (!isJudged(call, 'meant')) return false;
    if (call.response.allowed && call.undone.length === 0) return true;
    assert.ok(mayBeStopped(call, witness), call.response.allowed ? 'it is lost' : 'it is refused');
    return false;
  },

  /** Replicas share nothing, so it is each replica that may drop it one time less than `admitOnAttempt`. */
  'a doubtful change is stored by its last attempt'(call, witness) {
    if (!isJudged(call, 'doubtful') || isThrottled(call)) return false;
    if (!isStopped(call)) return witness.policy.redundant.action === 'Drop';
    const drops = witness.notesOn(call.replica, 'drops');
    drops.set(call.write, (drops.get(call.write) ?? 0) + 1);
    assert.ok(drops.get(call.write) < witness.policy.redundant.admitOnAttempt, 'one replica drops it too often');
    return true;
  },

  'a loop ends, or falls to one write in each cooldown'(call, witness) {
    if (!isLooping(call, witness) || call.dryRun) return false;
    const account = accountOf(call, witness, termsOf(call.write.loop, witness));
    if (account.isTimer) return false;
    // To a replica, the review of a stale copy is a write like any other.
    account.isTimer = isStopped(call) && looksLikeTimer(call, witness);
    if (!call.counts) return false;
    if (isStopped(call)) {
      account.stoppedAt = call.now;
      account.stops.set(valueOf(call), call.now);
    }
    return true;
  },
};

/** The half of a check that waits until the write has reached etcd. */
export const ONCE_STORED = {
  'a loop ends, or falls to one write in each cooldown'(call, witness) {
    if (!isLooping(call, witness)) return;
    const terms = termsOf(call.write.loop, witness);
    const account = accountOf(call, witness, terms);
    const { stored, isKnown } = account;
    const isExcused =
      mayBeUnstored(account, call, witness) ||
      looksLikeHeartbeat(call, account, witness) ||
      looksLikeAcknowledgement(call, account) ||
      echoesAnnotation(call);
    const isLate = call.now - stored.at(-1)?.now >= SECOND;
    Object.assign(account, { passedAt: call.now, excused: isExcused ? account.excused + Number(isLate) : 0 });
    if (isExcused || account.isTimer) return;
    stored.push(call);
    const allowed = terms.grace + terms.passes * Math.floor((call.now - stored[0].now) / terms.period);
    assert.ok(
      stored.length <= allowed,
      isKnown ? 'a replica that has stopped it lets too many through' : 'it is not stopped',
    );
  },
};
