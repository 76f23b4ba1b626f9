/** When something happened, oldest first. It is exact up to 32 events, and past that errs on the low side. */
export type Tally = [time: number, count: number][];

const EXACT_EVENTS = 32;

export const countSince = (tally: Tally, since: number): number =>
  tally.reduce((total, [time, count]) => (time > since ? total + count : total), 0);

export function addEvent(tally: Tally, time: number, windowMs: number): void {
  const last = tally.at(-1);
  if (last && tally.length >= EXACT_EVENTS && time - last[0] < windowMs / EXACT_EVENTS) last[1]++;
  else tally.push([time, 1]);
  if (tally.length > 2 * EXACT_EVENTS + 1) tally.shift();
}

/** Forgets events up to `time`, but for the latest `spare` entries. */
export function forgetUntil(tally: Tally, time: number, spare = 0): void {
  while (tally.length > spare && (tally[0]?.[0] ?? Infinity) <= time) tally.shift();
}
