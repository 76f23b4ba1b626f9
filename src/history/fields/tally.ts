/** When something happened, oldest first. It is exact up to 32 events, and past that errs on the low side. */
export type Tally = [time: number, count: number][];

const MAX_ENTRIES = 32;

export const countSince = (tally: Tally, since: number): number =>
  tally.reduce((total, [time, count]) => (time > since ? total + count : total), 0);

/** Joins the two neighbours that hold the fewest events, at the time of the earlier. */
function joinSmallest(tally: Tally): void {
  const sumAt = (index: number): number => (tally[index]?.[1] ?? 0) + (tally[index + 1]?.[1] ?? 0);
  let least = 0;
  for (let index = 1; index < tally.length - 1; index++) if (sumAt(index) < sumAt(least)) least = index;
  tally.splice(least, 2, [tally[least]?.[0] ?? 0, sumAt(least)]);
}

export function addEvent(tally: Tally, time: number, count = 1): void {
  if (tally.length >= MAX_ENTRIES) joinSmallest(tally);
  tally.push([time, count]);
}

/** Forgets events up to `time`, but for the latest `spare` entries. */
export function forgetUntil(tally: Tally, time: number, spare = 0): void {
  while (tally.length > spare && (tally[0]?.[0] ?? Infinity) <= time) tally.shift();
}
