// A loop doesn't pause, and doesn't end.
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

/** The most writes in a row that are taken to have gone to other replicas, and how many of them count. */
const UNSEEN = { inARow: 10, counted: 4 };

const PAUSES_RECUR_MS = MINUTE;

const MAX_GAPS = 20;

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
  /** When the field was last written, if that may have been through another replica. It is cut to whole seconds. */
  readonly unseenAt?: number;
  /** In a fight one side may answer at once. So its pace goes by rounds: the time since this value was last stored. */
  readonly roundMs?: number;
  /** A new generation is a new input, so the run starts again, unless one input has been enough for a loop's repeats. */
  readonly followsSpec?: boolean;
}

type Rhythm = Pick<Series, 'gapMs' | 'gaps' | 'pausedAt'>;

function rhythmOf(series: Series, { unseenAt, roundMs }: Step, now: number): Rhythm {
  const [waited, sinceUnseen] = [now - series.last, now - (unseenAt ?? -Infinity)];
  const latestGap = roundMs === undefined ? Math.min(waited, sinceUnseen) : roundMs / 2;
  const isPause = unseenAt !== undefined && Math.min(waited, sinceUnseen - SECOND / 2) > HOT.pauseMs;
  return {
    gapMs: Math.max(Math.min(series.gapMs ?? HOT.pauseMs, latestGap), 0),
    gaps: Math.min((series.gaps ?? 0) + 1, MAX_GAPS),
    pausedAt: isPause && waited < PAUSES_RECUR_MS ? now : series.pausedAt,
  };
}

/**
 * How many writes a wait stands for, if they went to other replicas. A field that has lately paused, or has short gaps
 * and then a long wait, is written in bursts. This replica has only missed the first write of one.
 */
function writesIn(waited: number, rhythm: Rhythm, { unseenAt = -Infinity }: Step, now: number): number {
  const { gapMs = 0, gaps = 0, pausedAt = -Infinity } = rhythm;
  // Times are cut to whole seconds, so the shortest of a few gaps looks longer than it is.
  const isFilled = waited <= UNSEEN.inARow * (gapMs - SECOND / (gaps + 1)) && now - pausedAt > PAUSES_RECUR_MS;
  const isBridged = isFilled && now - unseenAt <= HOT.pauseMs && now - unseenAt < waited;
  return isBridged ? Math.min(Math.round(waited / SECOND), UNSEEN.counted) : 0;
}

/** The series with this write in its run. */
export function stepped(series: Series | undefined, step: Step, context: ReviewContext): Series {
  const { now } = context;
  const generation = step.followsSpec ? generationOf(context) : undefined;
  const first = { since: now, last: now, count: 1, generation, writers: series?.writers ?? [] };
  if (!series) return first;
  // A pause that we caused is none.
  const isSoon = now - series.last <= (series.wasStopped ? patienceOf(context) : HOT.pauseMs);
  if (isSoon && step.isRetry) return { ...series, isRetry: true };
  const rhythm = rhythmOf(series, step, now);
  const writes = writesIn(now - series.last, rhythm, step, now);
  const hasNewInput = generation !== series.generation && series.count < HOT.repeats;
  if (hasNewInput || (!isSoon && writes === 0)) return Object.assign(first, rhythm);
  return Object.assign(first, rhythm, { since: series.since, count: series.count + Math.max(writes, 1) });
}

/** How many of the series' earlier writes were let through after `since`: one writer's, or everybody's. */
export const passedSince = ({ writers }: Series, since: number, writer?: Writer): number =>
  writers.reduce((sum, one) => (!writer || isBy(one, writer) ? sum + countSince(one.times, since) : sum), 0);
