// Decides whether a field's writes form a hot loop. Every time here is from the judging replica's own clock.
import type { ReviewContext } from './context.js';
import { MINUTE, SECOND, type Run, type Series } from './memory.js';
import { countSince } from './tally.js';
import { isBy } from './values.js';
import { generationOf } from './version.js';
import type { Writer } from './writer.js';

/** The longest burst of ordinary work that was recorded from a real operator, on one object, took 4.4 s. */
export const HOT = { repeats: 10, forMs: 10 * SECOND, pauseMs: 2 * SECOND };

/** Creations and refusals need not be hot. Most resyncs are further apart than this pause. */
export const ENDLESS = { repeats: 10, forMs: MINUTE, pauseMs: 4 * MINUTE };

export const isHot = ({ since, last, count }: Run): boolean => count >= HOT.repeats && last - since >= HOT.forMs;

export const isEndless = (run: Run | undefined): boolean =>
  run !== undefined && run.count >= ENDLESS.repeats && run.last - run.since >= ENDLESS.forMs;

export const gapIn = (run: Run | undefined): number => (run ? (run.last - run.since) / run.count : 0);

/** The run with one more write, or a new run after a pause. */
export const extended = (run: Run | undefined, now: number, pauseMs = HOT.pauseMs): Run =>
  run && now - run.last <= pauseMs
    ? { since: run.since, last: now, count: run.count + 1 }
    : { since: now, last: now, count: 1 };

/** A stopped writer that stays away for this long has given up. */
export const patienceOf = ({ settings }: ReviewContext): number =>
  2 * Math.max(settings.cooldownMs, settings.maxCooldownMs);

export interface Step {
  /** The last write was let through and not stored, or was throttled. */
  readonly isRetry?: boolean;
  /** A new generation is a new input, so the run starts again, unless one input has been enough for a loop's repeats. */
  readonly followsSpec?: boolean;
}

/** The series with this write in its run. */
export function stepped(series: Series | undefined, step: Step, context: ReviewContext): Series {
  const { now } = context;
  const generation = step.followsSpec ? generationOf(context) : undefined;
  const first = { since: now, last: now, count: 1, generation, writers: series?.writers ?? [] };
  if (!series) return first;
  // A pause that we caused doesn't end a loop. Nor can it make one, of writes that are dropped now and then.
  const pauseMs = series.wasStopped && isHot(series) ? patienceOf(context) : HOT.pauseMs;
  if (now - series.last > pauseMs) return first;
  if (step.isRetry) return { ...series, isRetry: true };
  const hasNewInput = generation !== series.generation && series.count < HOT.repeats;
  return hasNewInput ? first : { ...first, since: series.since, count: series.count + 1 };
}

/** How many of the series' earlier writes were let through after `since`: one writer's, or everybody's. */
export const passedSince = ({ writers }: Series, since: number, writer?: Writer): number =>
  writers.reduce((sum, one) => (!writer || isBy(one, writer) ? sum + countSince(one.times, since) : sum), 0);
