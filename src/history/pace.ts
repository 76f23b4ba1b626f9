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
  /** No other field has moved the generation during the run, so it counts this field's writes. */
  readonly ownsGeneration?: boolean;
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
 * Whether writes that went to other replicas can fill a wait. A field with short gaps and then a long wait is written in
 * bursts, and this replica has only missed the first write of one. But kept-alive connections can also take every write
 * away for seconds. Generations tell the two apart: at the field's quickest pace, they must leave no room for a pause.
 */
function isFilled(waited: number, series: Series, { gapMs = 0, gaps = 0 }: Rhythm, moved?: number): boolean {
  const { since, last, generations = 0 } = series;
  // Times are cut to whole seconds, so the shortest of a few gaps looks longer than it is.
  if (moved === undefined || generations < HOT.repeats) return waited <= UNSEEN.inARow * (gapMs - SECOND / (gaps + 1));
  const paceMs = Math.min(gapMs, (last - since) / generations);
  return waited <= HOT.forMs && waited - moved * paceMs <= HOT.pauseMs / 2;
}

const generationFor = (step: Step, context: ReviewContext): number | undefined =>
  step.followsSpec || step.ownsGeneration ? generationOf(context) : undefined;

/** How far the field's own writes have moved the generation since the last that this replica saw. */
function movedSince(series: Series, { ownsGeneration }: Step, context: ReviewContext): number | undefined {
  const generation = ownsGeneration ? generationOf(context) : undefined;
  return generation === undefined ? undefined : generation - (series.generation ?? generation);
}

/** How many writes the wait stands for. None, unless one has just gone elsewhere and the field has not lately paused. */
function writesIn(series: Series, rhythm: Rhythm, step: Step, context: ReviewContext): number {
  const [{ now }, { unseenAt = -Infinity }, { pausedAt = -Infinity }] = [context, step, rhythm];
  const waited = now - series.last;
  const goesOn = now - pausedAt > PAUSES_RECUR_MS && now - unseenAt <= HOT.pauseMs && now - unseenAt < waited;
  const isBridged = goesOn && isFilled(waited, series, rhythm, movedSince(series, step, context));
  return isBridged ? Math.min(Math.round(waited / SECOND), UNSEEN.counted) : 0;
}

/** The series with this write in its run. */
export function stepped(series: Series | undefined, step: Step, context: ReviewContext): Series {
  const [{ now }, generation] = [context, generationFor(step, context)];
  const first = { since: now, last: now, count: 1, generation, writers: series?.writers ?? [] };
  if (!series) return first;
  // A pause that we caused doesn't end a loop. Nor can it make one, of writes that are dropped now and then.
  const isSoon = now - series.last <= (series.wasStopped && isHot(series) ? patienceOf(context) : HOT.pauseMs);
  if (isSoon && step.isRetry) return { ...series, isRetry: true };
  const [rhythm, moved] = [rhythmOf(series, step, now), movedSince(series, step, context)];
  const writes = writesIn(series, rhythm, step, context);
  const hasNewInput = step.followsSpec && generation !== series.generation && series.count < HOT.repeats;
  if (hasNewInput || (!isSoon && writes === 0)) return Object.assign(first, rhythm);
  const generations = moved === undefined ? undefined : (series.generations ?? 0) + moved;
  return Object.assign(first, rhythm, { since: series.since, count: series.count + Math.max(writes, 1), generations });
}

/** How many of the series' earlier writes were let through after `since`: one writer's, or everybody's. */
export const passedSince = ({ writers }: Series, since: number, writer?: Writer): number =>
  writers.reduce((sum, one) => (!writer || isBy(one, writer) ? sum + countSince(one.times, since) : sum), 0);
