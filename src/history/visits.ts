// How often each writer has stored each value at a path, and in place of which others.
import type { Path } from '../diff/path.js';
import { HORIZON_MS, type Attempt, type Fingerprint, type Visit } from './memory.js';
import type { Comparison } from './scene.js';
import { noteRace, seemsStored } from './standing.js';
import { addEvent, forgetUntil } from './tally.js';
import { areDifferent } from './writer.js';

/** What is kept from before the window: enough to tell a slow fight. */
const SPARE_EVENTS = 2;
const SPARE_VISITS = 4;

const MAX_REPLACED = 3;

/** A sign can mislead, so it takes two to say what one sight of the stored value does. */
const CERTAINTY = { sign: 1, sight: 2 };

function confirm(visit: Visit, certainty: number): void {
  if (!visit.pending) return;
  const { at, from } = visit.pending;
  const [, earlier = 0] = visit.replaced.find(([value]) => value === from.value) ?? [];
  const others = visit.replaced.filter(([value]) => value !== from.value).slice(1 - MAX_REPLACED);
  visit.replaced = [...others, [from.value, Math.min(earlier + certainty, CERTAINTY.sight)]];
  addEvent(visit.stored, at);
  visit.pending = undefined;
}

/** Whether the writer is known to have stored its value in place of this one. */
export const hasReplaced = ({ replaced }: Visit, value: Fingerprint): boolean =>
  replaced.some(([other, certainty]) => other === value && certainty >= CERTAINTY.sight);

/** The value is in `oldObject`, so the last attempt to set it was stored. */
export function confirmSeen(visits: readonly Visit[], value: Fingerprint, comparison: Comparison): void {
  const pending = visits.filter((visit) => visit.pending && visit.value === value);
  const last = pending.pop();
  // Of two writers that tried for one value, the earlier may have failed.
  if (last) confirm(last, pending.length > 0 ? CERTAINTY.sign : CERTAINTY.sight);
  for (const visit of pending) visit.pending = undefined;
  for (const visit of visits) noteRace(visit.pending?.from, comparison);
}

const visitBy = (visits: readonly Visit[], value: Fingerprint, { writer }: Comparison): Visit | undefined =>
  visits.find((visit) => visit.value === value && !areDifferent(visit.by, writer));

/** This writer's earlier visit to the value that it is setting, with its last attempt counted if that was stored. */
export function revisit(visits: readonly Visit[], attempt: Attempt, path: Path, comparison: Comparison) {
  const visit = visitBy(visits, attempt.value, comparison);
  if (visit?.pending && seemsStored(visit.pending, attempt.from, path, comparison)) {
    confirm(visit, CERTAINTY.sign);
  }
  return visit;
}

/** When it was last stored, or stopped. */
export const lastUseOf = ({ stored, stoppedAt = 0 }: Visit): number => Math.max(stored.at(-1)?.[0] ?? 0, stoppedAt);

interface Retention {
  readonly since: number;
  readonly limit: number;
}

/** `visits` with an attempt that passed, and without what is too old or too much. */
export function withAttempt(visits: Visit[], attempt: Attempt, comparison: Comparison, retention: Retention): Visit[] {
  const [{ value, from }, { writer, now, write }, { since, limit }] = [attempt, comparison, retention];
  const visit = visitBy(visits, value, comparison) ?? { value, by: writer, stored: [], replaced: [] };
  if (lastUseOf(visit) <= since) visit.replaced = [];
  visit.pending = { at: now, from };
  if (write.source.certain) confirm(visit, CERTAINTY.sight);
  forgetUntil(visit.stored, since, SPARE_EVENTS);
  const kept = [...visits.filter((other) => other !== visit), visit].filter(
    (other, index, all) =>
      (other.pending?.at ?? lastUseOf(other)) > (index < all.length - SPARE_VISITS ? since : now - HORIZON_MS),
  );
  // The oldest values stay, so that a cycle longer than the limit still comes back to one that is remembered.
  if (kept.length > limit) kept.splice(limit >> 1, kept.length - limit);
  return kept;
}
