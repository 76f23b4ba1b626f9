// Decides whether a field's writes form a hot loop. Every time here is from the judging replica's own clock.
import type { ReviewContext } from './context.js';
import { UNSCHEDULED_GAP_MS } from './lifecycle/origin.js';
import { MINUTE, SECOND } from '../diff/time-units.js';
import type { FieldRecord, Run, Series } from './memory.js';
import { countSince } from './fields/tally.js';
import { isBy } from './fields/values.js';
import { generationOf } from './version.js';
import { workSince } from './work/work-log.js';
import type { Writer } from './writer.js';

/** A hot loop has this many writes, over this long, with no pause that is longer than this. */
export const HOT = { repeats: 10, forMs: 10 * SECOND, pauseMs: 2 * SECOND };

/** The same for a slow loop, as of creations or refusals. Most resyncs are further apart than this pause. */
export const ENDLESS = { repeats: 10, forMs: MINUTE, pauseMs: 4 * MINUTE };

/** One writer that sets a spec back this soon, time after time, is not following a schedule. */
const SLOW_PAUSE_MS = 20 * SECOND;

/** Healthy operators were recorded with one repeat for each piece of work at most, and loops with eight or more. */
const REPEATS_PER_WORK = 3;

/** A timer's beat is a second or slower. A fifth is taken off, since a beat that is late brings the next one closer. */
const BEAT_MS = 0.8 * SECOND;

/** A change counts as work only this many times in a row, if each comes sooner than a schedule would make it. */
export const TIMES_NEW = 3;

/** How many writes in a row have changed the field, up to the number that matters. */
export const changesInARow = ({ at, inARow = 0 }: FieldRecord, now: number): number =>
  now - at <= UNSCHEDULED_GAP_MS ? Math.min(inARow, TIMES_NEW) : 0;

export const outruns = (repeats: number, work: number): boolean => repeats >= REPEATS_PER_WORK * work;

const outrunsWork = ({ since, count }: Run, { work }: ReviewContext): boolean => outruns(count, workSince(work, since));

/** A heartbeat only renews a time or a number, and no faster than a timer would. */
const isHeartbeat = ({ since, last, count }: Run, { isRenewal }: Step): boolean =>
  isRenewal === true && last - since >= (count - 1) * BEAT_MS;

export const isHot = ({ since, last, count }: Run): boolean => count >= HOT.repeats && last - since >= HOT.forMs;

export const isEndless = (run: Run | undefined): boolean =>
  run !== undefined && run.count >= ENDLESS.repeats && run.last - run.since >= ENDLESS.forMs;

export const gapIn = (run: Run | undefined): number => (run ? (run.last - run.since) / run.count : 0);

/** The run with one more write, or a new run after a pause. */
export const extendRun = (run: Run | undefined, now: number, pauseMs = HOT.pauseMs): Run =>
  run && now - run.last <= pauseMs
    ? { since: run.since, last: now, count: run.count + 1 }
    : { since: now, last: now, count: 1 };

/** A stop ends if its writer sends nothing for this long. */
export const stopTimeoutOf = ({ settings }: ReviewContext): number =>
  2 * Math.max(settings.cooldownMs, settings.maxCooldownMs);

/** What `extendSeries` needs to know of a write. */
export interface Step {
  /** The last write was let through and not stored, or was throttled. */
  readonly isRetry?: boolean;
  /** The field is in the status. A new generation then starts the run again, unless it has a hot loop's count already. */
  readonly followsSpec?: boolean;
  /** A timer could have sent it. */
  readonly isRenewal?: boolean;
  /** No work accounts for it: it undoes another controller's write, or only gives the same items a new order. */
  readonly isNeedless?: boolean;
}

/** Whether the run is a heartbeat, or its writer's work accounts for it. Neither counts if two writers take turns. */
function isExplained(run: Run, { writers }: Series, step: Step, context: ReviewContext): boolean {
  const previous = writers.at(-1);
  if (step.isNeedless === true || (previous && !isBy(previous, context.writer))) return false;
  return !outrunsWork(run, context) || isHeartbeat(run, step);
}

/** The series with this write in its run. The run starts again after a pause, and until it is hot, whenever it is explained. */
export function extendSeries(series: Series | undefined, step: Step, context: ReviewContext): Series {
  const { now } = context;
  const generation = step.followsSpec ? generationOf(context) : undefined;
  const first = { since: now, last: now, count: 1, generation, writers: series?.writers ?? [] };
  if (!series) return first;
  // A stopped loop goes quiet, so a hot series outlasts the pause after a stop. One that isn't hot does not.
  const pauseMs = series.wasStopped && isHot(series) ? stopTimeoutOf(context) : HOT.pauseMs;
  if (now - series.last > pauseMs) return first;
  if (step.isRetry) return { ...series, isRetry: true };
  const hasNewInput = generation !== series.generation && series.count < HOT.repeats;
  const longer = { ...first, since: series.since, count: series.count + 1 };
  return hasNewInput || (!isHot(series) && isExplained(longer, series, step, context)) ? first : longer;
}

/** One writer's slow returns, with one more. Until they are endless, they start again whenever its work explains them. */
export function withReturn(returns: Run | undefined, context: ReviewContext): Run {
  const longer = extendRun(returns, context.now, SLOW_PAUSE_MS);
  return isEndless(returns) || outrunsWork(longer, context) ? longer : extendRun(undefined, context.now);
}

/** How many of the series' earlier writes were let through after `since`: one writer's, or everybody's. */
export const passedSince = ({ writers }: Series, since: number, writer?: Writer): number =>
  writers.reduce((sum, one) => (!writer || isBy(one, writer) ? sum + countSince(one.times, since) : sum), 0);
