// Who has been stopped at a field, and what has happened there since.
import type { ReviewContext, TrackedChange } from '../context.js';
import { HORIZON_MS, type FieldRecord, type Fingerprint, type Stop } from '../memory.js';
import { SECOND } from '../../diff/time-units.js';
import { stopTimeoutOf } from '../pace.js';
import { isBy } from './values.js';

const MAX_STOPS = 32;

export const lastStopOf = ({ field }: TrackedChange, { writer }: ReviewContext): Stop | undefined =>
  field.stops?.find((stop) => isBy(stop, writer));

/**
 * The writer's stop, unless it is over. Another writer's change doesn't end it. If it did, each change to a busy field
 * would start the cooldown again, and the writer would never pass.
 */
export function openStopOf(tracked: TrackedChange, context: ReviewContext): Stop | undefined {
  const stop = lastStopOf(tracked, context);
  return stop && !stop.isOver && !(stop.hasMoved && context.now - stop.last > stopTimeoutOf(context))
    ? stop
    : undefined;
}

/** A stop that can't be recorded would have no cooldown, so such a write must pass. */
export const hasRoomForStop = (tracked: TrackedChange, context: ReviewContext): boolean =>
  (tracked.field.stops?.length ?? 0) < MAX_STOPS || lastStopOf(tracked, context) !== undefined;

/** How many cooldowns in a row the writer's loop has outlasted. */
export function lapsesOf(tracked: TrackedChange, context: ReviewContext): number {
  const stop = lastStopOf(tracked, context);
  if (!stop || context.now - stop.last > stopTimeoutOf(context)) return 0;
  return stop.lapses + Number(stop.isOver === true && stop.isPassed === true);
}

/** Tells the field's stops that it now has `value`. `at` is the latest time at which it may have changed, if it has. */
export function noteChange({ stops = [] }: FieldRecord, value: Fingerprint, at = -Infinity): void {
  for (const stop of stops.filter(({ last }) => last <= at + SECOND)) {
    stop.hasMoved = true;
    if (stop.isPassed ?? stop.wanted === value) stop.isOver = true;
  }
}

export function recordPass(tracked: TrackedChange, context: ReviewContext): void {
  const stop = openStopOf(tracked, context);
  if (!stop) return;
  if (!stop.hasMoved) stop.resentAt = context.now;
  stop.passedAt = context.now;
  stop.isPassed = true;
}

export function recordStop(tracked: TrackedChange, rule: string, context: ReviewContext): void {
  const { field, to: wanted } = tracked;
  const { writer: by, now } = context;
  const last = lastStopOf(tracked, context);
  const open = openStopOf(tracked, context);
  const stop: Stop = {
    by,
    rule,
    since: open?.since ?? now,
    last: now,
    attempts: (open?.attempts ?? 0) + 1,
    wanted,
    wantedSince: open?.wanted === wanted ? open.wantedSince : now,
    lapses: lapsesOf(tracked, context),
    resentAt: open && !open.hasMoved ? now : last?.resentAt,
    passedAt: last?.passedAt,
  };
  const others = field.stops?.filter((other) => other !== last && now - other.last < HORIZON_MS) ?? [];
  field.stops = [...others, stop].slice(0, MAX_STOPS);
}
