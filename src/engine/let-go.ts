// Decides when a stopped writer is let through again, so that none is stopped for ever.
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { MINUTE } from '../diff/time-units.js';
import { HOT } from '../history/pace.js';
import { hasRoomForStop, lapsesOf, lastStopOf, openStopOf } from '../history/fields/stops.js';
import { countSince } from '../history/fields/tally.js';
import { isBy } from '../history/fields/values.js';
import { namesPath } from '../policy/naming.js';
import type { RuleSettings } from '../policy/settings.js';
import type { Found, SkipReason } from '../rules/rule.js';
import { goesByCount } from '../rules/trigger.js';

export const COOLDOWN: SkipReason = { code: 'cooldown', why: 'the cooldown is over' };
export const TIMER: SkipReason = { code: 'timer', why: 'the writer still wants it, after a pause' };
export const ADMITTED: SkipReason = { code: 'admitted', why: 'the change may matter, so it passes once' };

/** A writer counts as a timer for this long, and a value that is retried is admitted once in this time. */
const REMEMBERED_MS = 30 * MINUTE;

/** The cooldown. With `maxCooldown` set, it doubles each time that the loop resumes after one. */
export function cooldownOf({ stoppable = [] }: Found, context: ReviewContext): number {
  const { cooldownMs, maxCooldownMs } = context.settings;
  if (maxCooldownMs <= cooldownMs) return cooldownMs;
  return Math.min(cooldownMs * 2 ** Math.min(...stoppable.map((one) => lapsesOf(one, context))), maxCooldownMs);
}

/** When the writer's cooldown ends, if it is stopped now. After that its writes pass until the field has changed. */
export function cooldownEnd(found: Found, stopped: readonly TrackedChange[], context: ReviewContext): number {
  const { now } = context;
  const cooldownMs = cooldownOf(found, context);
  const ends = stopped.map((one) => {
    const stop = openStopOf(one, context);
    return stop?.isPassed === true || !hasRoomForStop(one, context) ? now : (stop?.since ?? now) + cooldownMs;
  });
  return Math.min(now + cooldownMs, ...ends);
}

/**
 * Whether `timers: Pass` is in force. It applies only to Hold and Drop: a refused writer always sends again, so there
 * a timer can't be told from a loop.
 */
export function passesTimers({ stoppable = [], needsNoLoop }: Found, config: RuleSettings): boolean {
  if (needsNoLoop === true || (config.action !== 'Hold' && config.action !== 'Drop')) return false;
  const isAskedFor = goesByCount(config) || stoppable.some(({ change }) => namesPath(config, change.path));
  return (config.spec.timers ?? (isAskedFor ? 'Hold' : 'Pass')) === 'Pass';
}

/**
 * A loop goes quiet when it is held, and a timer sends again. So a writer passes once the stored value is older than a
 * hot loop's longest pause. Under a count, it must also have been seen to send again with nothing stored in between.
 */
function isTimersTurn(tracked: TrackedChange, config: RuleSettings, context: ReviewContext): boolean {
  const { now } = context;
  if (now - (tracked.field.current?.since ?? 0) < HOT.pauseMs) return false;
  const stop = openStopOf(tracked, context);
  const resentAt = stop && !stop.hasMoved ? now : (lastStopOf(tracked, context)?.resentAt ?? -Infinity);
  return !goesByCount(config) || now - resentAt < REMEMBERED_MS;
}

/**
 * Some controllers retry until their `{}` or their order is stored, and then settle. Admit the value at attempt
 * `admitOnAttempt`, once in 30 minutes. An order is admitted twice, so that it can be taken back.
 */
function hasRetriedEnough(tracked: TrackedChange, config: RuleSettings, context: ReviewContext): boolean {
  const { change, field, to } = tracked;
  const { writer, now, memory } = context;
  const isOrder = change.redundancy === 'order';
  const stored = field.values
    .filter((one) => isBy(one, writer) && (isOrder || one.value === to))
    .reduce((sum, { times }) => sum + countSince(times, now - REMEMBERED_MS), 0);
  const attempt = (openStopOf(tracked, context)?.attempts ?? 0) + 1;
  return memory.wasLost ?? (stored < (isOrder ? 2 : 1) && attempt >= (config.spec.admitOnAttempt ?? 1));
}

/**
 * Admit a value that is still sent after 60 s: Git may have that order, or something may read that transition time.
 * A new order may restart pods, so it is admitted at most once in 30 minutes.
 */
function hasWaitedEnough(tracked: TrackedChange, context: ReviewContext): boolean {
  const stop = openStopOf(tracked, context);
  const { now } = context;
  if (!stop) return false;
  if (tracked.change.redundancy === 'transition-time') return stop.isPassed ?? now - stop.since >= MINUTE;
  const isDue = now - stop.wantedSince >= MINUTE && now - (stop.passedAt ?? 0) >= REMEMBERED_MS;
  return stop.wanted === tracked.to && (stop.isPassed ?? isDue);
}

function isAdmitted({ changes, stoppable = [] }: Found, config: RuleSettings, context: ReviewContext): boolean {
  const mayMatter = ({ doubtful, redundancy }: (typeof changes)[number]): boolean => doubtful ?? redundancy === 'empty';
  const retried = stoppable.filter(({ change }) => mayMatter(change));
  // The attempts at a change that isn't tracked can't be counted, so it would never be admitted later.
  if (retried.length < changes.filter(mayMatter).length) return true;
  if (retried.length > 0) return retried.some((one) => hasRetriedEnough(one, config, context));
  return stoppable.some((one) => hasWaitedEnough(one, context));
}

/** Why the writer is let through now. `stopped` are all the changes that would not be stored. */
export function whyLetGo(
  found: Found,
  config: RuleSettings,
  stopped: readonly TrackedChange[],
  context: ReviewContext,
): SkipReason | undefined {
  if (config.action === 'Drop' && found.needsNoLoop) return isAdmitted(found, config, context) ? ADMITTED : undefined;
  if (passesTimers(found, config) && found.stoppable?.some((one) => isTimersTurn(one, config, context))) return TIMER;
  return cooldownEnd(found, stopped, context) <= context.now ? COOLDOWN : undefined;
}
