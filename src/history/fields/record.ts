// Notes, in each field's record, whether its change was stopped or let through.
import { isUnderStatus } from '../../diff/path.js';
import type { ReviewContext, TrackedChange } from '../context.js';
import { resultOf } from './evidence.js';
import { HORIZON_MS, type Series, type StoredValue } from '../memory.js';
import { MINUTE } from '../../diff/time-units.js';
import { changesInARow } from '../pace.js';
import { noteChange, recordPass, recordStop } from './stops.js';
import { addEvent, forgetUntil } from './tally.js';
import { MAX_FIELDS } from './track.js';
import { isBy, lastStored, observe, ownValueOf, undoesRival } from './values.js';
import { generationOf } from '../version.js';

/** How many values are remembered for one field, by what it holds, and for all the fields of an object. */
const MAX_VALUES = { field: 64, status: 16, noise: 3, object: 1024 };

/** Once they are older than any window, only a few times and values are kept: enough to tell a fight. */
const SPARE = { times: 2, values: 4, afterMs: 2 * MINUTE };

const MAX_WRITERS = 4;

/** Beside the fields, the whole status and each writer's idle writes have a record. */
const MAX_RECORDS = MAX_FIELDS + 1 + MAX_WRITERS;

/** The series with this write counted for its writer, and no mark of a stop or a retry. A retry is in it already. */
export function withPass(series: Series, { writer, now, settings }: ReviewContext, wasNoise?: true): Series {
  const own = series.writers.find((one) => isBy(one, writer)) ?? { by: writer, times: [] };
  const times = [...own.times];
  if (!series.isRetry) addEvent(times, now);
  forgetUntil(times, now - settings.longestWindowMs, SPARE.times);
  const writers = [...series.writers.filter((one) => one !== own), { by: own.by, times, wasNoise }].slice(-MAX_WRITERS);
  const { since, last, count, generation } = series;
  return { since, last, count, generation, writers };
}

function keptValues(
  { change, field }: TrackedChange,
  { memory, tracked, now, settings }: ReviewContext,
): StoredValue[] {
  const usedAt = (one: StoredValue): number => Math.max(one.attempt?.at ?? 0, one.shownAt ?? 0, lastStored(one));
  const recentMs = Math.max(settings.longestWindowMs, SPARE.afterMs);
  const kept = field.values.filter(
    (one, index, all) => now - usedAt(one) < (index < all.length - SPARE.values ? recentMs : HORIZON_MS),
  );
  const mostOfRealValues = isUnderStatus(change.path) ? MAX_VALUES.status : MAX_VALUES.field;
  const most = change.noise ? MAX_VALUES.noise : mostOfRealValues;
  const limit = Math.min(most, Math.floor(MAX_VALUES.object / Math.max(memory.fields.length, tracked.length, 1)));
  // The oldest values stay, so that a cycle longer than the limit still comes back to one that is remembered.
  if (kept.length > limit) kept.splice(change.noise ? 0 : limit >> 1, kept.length - limit);
  return kept;
}

function recordAttempt(tracked: TrackedChange, context: ReviewContext): void {
  const { change, field, to, managedAt, isReturn } = tracked;
  const { writer, now, write, settings } = context;
  const known = ownValueOf(tracked, writer);
  const own: StoredValue = known ?? { value: to, by: writer, times: [] };
  const isAgain = known !== undefined && !write.source.certain;
  own.attempt = {
    at: now,
    from: field.current?.value ?? 0,
    undoesRival: ((isReturn || isAgain) && undoesRival(tracked, context)) || undefined,
    generation: isAgain ? generationOf(context) : undefined,
    managedAt: isAgain ? managedAt : undefined,
    result: isAgain ? resultOf(change.path, context) : undefined,
  };
  forgetUntil(own.times, now - settings.longestWindowMs, SPARE.times);
  field.values = [...field.values.filter((one) => one !== own), own];
  field.values = keptValues(tracked, context);
  field.isUnmoved = true;
  if (write.source.certain) noteChange(field, to, observe(field, { value: to }, context));
}

/** `stoppedBy` is the rule that keeps this change from being stored. */
export function recordChange(tracked: TrackedChange, stoppedBy: string | undefined, context: ReviewContext): void {
  const { change, field, seriesName, series, trends, returns } = tracked;
  const { memory, now } = context;
  field.inARow = changesInARow(field, now) + 1;
  field.at = now;
  memory.fields = [...memory.fields.filter((other) => other !== field), field];
  if (stoppedBy) {
    field[seriesName] = { ...series, wasStopped: true, isRetry: undefined };
    field.isUnmoved = undefined;
    // If this value shows later, it came by a later write than the one that was let through here.
    const own = ownValueOf(tracked, context.writer);
    if (own) own.attempt = undefined;
    recordStop(tracked, stoppedBy, context);
    return;
  }
  // Once any write to the field has passed, a pause is no longer one that we caused.
  if (field.repeats?.wasStopped) field.repeats = { ...field.repeats, wasStopped: undefined };
  field[seriesName] = withPass(series, context, change.noise);
  field.trends = trends?.map((trend) => ({ ...trend, series: withPass(trend.series, context) }));
  field.returns = returns;
  recordPass(tracked, context);
  if (change.path.length > 0) recordAttempt(tracked, context);
  else noteChange(field, NaN, now);
}

/** Forgets the fields that were written longest ago. Those where someone is stopped are the last to go. */
export function forgetOldFields({ memory, now }: ReviewContext): void {
  const fields = memory.fields.filter(({ at }) => now - at < HORIZON_MS);
  const priorityOf = ({ at, stops }: (typeof fields)[number]): number => (at === now ? 2 : Number(Boolean(stops)));
  if (fields.length > MAX_RECORDS) fields.sort((a, b) => priorityOf(a) - priorityOf(b));
  memory.fields = fields.slice(-MAX_RECORDS);
}
