// Nobody is stranded: when a stopped writer is let through again.
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { MINUTE } from '../history/memory.js';
import { HOT } from '../history/pace.js';
import { hasRoomForStop, lapsesOf, lastStopOf, openStopOf } from '../history/stops.js';
import { countSince } from '../history/tally.js';
import { isBy } from '../history/values.js';
import { namesPath } from '../policy/naming.js';
import type { RuleSettings } from '../policy/settings.js';
import type { Found, SkipReason } from '../rules/rule.js';

export const COOLDOWN: SkipReason = { code: 'cooldown', why: 'the cooldown is over' };
export const TIMER: SkipReason = { code: 'timer', why: 'the writer keeps sending, like a heartbeat' };
export const ADMITTED: SkipReason = { code: 'admitted', why: 'the change may matter, so it passes once' };

/** How long a writer counts as a timer, and how seldom one that insists on a spelling has its way. */
const REMEMBERED_MS = 30 * MINUTE;

/** Under `maxCooldown` it doubles each time that the loop outlasts it. */
export function cooldownOf({ stoppable = [] }: Found, context: ReviewContext): number {
  const { cooldownMs, maxCooldownMs } = context.settings;
  if (maxCooldownMs <= cooldownMs) return cooldownMs;
  return Math.min(cooldownMs * 2 ** Math.min(...stoppable.map((one) => lapsesOf(one, context))), maxCooldownMs);
}

/** When the writer's cooldown ends, were it stopped now. After that it passes until the field has changed. */
export function cooldownEnd(found: Found, stopped: readonly TrackedChange[], context: ReviewContext): number {
  const [{ now }, cooldownMs] = [context, cooldownOf(found, context)];
  const ends = stopped.map((one) => {
    const stop = openStopOf(one, context);
    return stop?.isPassed === true || !hasRoomForStop(one, context) ? now : (stop?.since ?? now) + cooldownMs;
  });
  return Math.min(now + cooldownMs, ...ends);
}

/** A refused writer always sends again, so only an answer of 200 is a test. */
export function passesTimers({ stoppable = [], needsNoLoop }: Found, own: RuleSettings): boolean {
  if (needsNoLoop === true || (own.action !== 'Hold' && own.action !== 'Drop')) return false;
  const isAskedFor = own.hasThreshold || stoppable.some(({ change }) => namesPath(own, change.path));
  return (own.spec.timers ?? (isAskedFor ? 'Hold' : 'Pass')) === 'Pass';
}

/** A loop goes quiet when it is held, and a timer sends again. A value that has stood through a pause is in no hot loop. */
function isTimersTurn(tracked: TrackedChange, own: RuleSettings, context: ReviewContext): boolean {
  const { now } = context;
  if (now - (tracked.field.current?.since ?? 0) < HOT.pauseMs) return false;
  const stop = openStopOf(tracked, context);
  const resentAt = stop && !stop.hasMoved ? now : (lastStopOf(tracked, context)?.resentAt ?? -Infinity);
  return !own.hasThreshold || now - resentAt < REMEMBERED_MS;
}

/** A strict controller retries until it has its `{}` or its order, and then settles. An order can also be taken back. */
function hasRetriedEnough(tracked: TrackedChange, own: RuleSettings, context: ReviewContext): boolean {
  const [{ change, field, to }, { writer, now, memory }] = [tracked, context];
  const isOrder = change.redundancy === 'order';
  const stored = field.values
    .filter((one) => isBy(one, writer) && (isOrder || one.value === to))
    .reduce((sum, { times }) => sum + countSince(times, now - REMEMBERED_MS), 0);
  const attempt = (openStopOf(tracked, context)?.attempts ?? 0) + 1;
  return memory.wasLost ?? (stored < (isOrder ? 2 : 1) && attempt >= (own.spec.admitOnAttempt ?? 1));
}

/**
 * A writer that still asks for the same a minute later has a settled wish: Git has that order, or something reads that
 * transition time as a clock. A new order may roll pods, so it is granted seldom.
 */
function hasWaitedEnough(tracked: TrackedChange, context: ReviewContext): boolean {
  const [stop, { now }] = [openStopOf(tracked, context), context];
  if (!stop) return false;
  if (tracked.change.redundancy === 'transition-time') return stop.isPassed ?? now - stop.since >= MINUTE;
  const isDue = now - stop.wantedSince >= MINUTE && now - (stop.passedAt ?? 0) >= REMEMBERED_MS;
  return stop.wanted === tracked.to && (stop.isPassed ?? isDue);
}

function isAdmitted({ changes, stoppable = [] }: Found, own: RuleSettings, context: ReviewContext): boolean {
  const isWish = ({ doubtful, redundancy }: (typeof changes)[number]): boolean => doubtful ?? redundancy === 'empty';
  const wishes = stoppable.filter(({ change }) => isWish(change));
  // An attempt that isn't followed would never come to its pass.
  if (wishes.length < changes.filter(isWish).length) return true;
  if (wishes.length > 0) return wishes.some((one) => hasRetriedEnough(one, own, context));
  return stoppable.some((one) => hasWaitedEnough(one, context));
}

/** Why the writer is let through now. `stopped` are all the changes that would not be stored. */
export function whyLetGo(
  found: Found,
  own: RuleSettings,
  stopped: readonly TrackedChange[],
  context: ReviewContext,
): SkipReason | undefined {
  if (own.action === 'Drop' && found.needsNoLoop) return isAdmitted(found, own, context) ? ADMITTED : undefined;
  if (passesTimers(found, own) && found.stoppable?.some((one) => isTimersTurn(one, own, context))) return TIMER;
  return cooldownEnd(found, stopped, context) <= context.now ? COOLDOWN : undefined;
}
