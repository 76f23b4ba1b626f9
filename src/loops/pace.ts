import { MINUTE } from '../history/memory.js';

const SLOT_MS = 5000;

/** A rate follows a change within this long, if there are enough events to tell. */
const RECENT_MS = 15_000;
const ENOUGH_TO_TELL = 10;

/** Nothing that is quiet for less has ended, nor what is quiet for less than three of its usual gaps. */
export const MIN_QUIET_MS = 15_000;

/** How often something happens now. */
export class Pace {
  total = 0;
  firstAt = NaN;
  lastAt = NaN;
  /** About the longest of the last few gaps. */
  private gapMs = 0;
  private readonly slots: { readonly start: number; count: number }[] = [];

  add(now: number, count = 1): void {
    const slot = this.slots.at(-1);
    if (slot && now - slot.start < SLOT_MS) slot.count += count;
    else this.slots.push({ start: now, count });
    while (now - (this.slots[0]?.start ?? now) > MINUTE) this.slots.shift();
    this.gapMs = Math.max(now - this.lastAt || 0, this.gapMs / 2);
    this.total += count;
    this.firstAt ||= now;
    this.lastAt = now;
  }

  inLastMinute(now: number): number {
    return this.since(now - MINUTE).count;
  }

  hasEnded(now: number): boolean {
    return !(now - this.lastAt <= Math.max(MIN_QUIET_MS, 3 * this.gapMs));
  }

  perMinute(now: number): number {
    if (this.hasEnded(now)) return 0;
    const [recent, whole] = [this.since(now - RECENT_MS), this.since(now - MINUTE)];
    const isBusy = Math.max(recent.count, (whole.count * RECENT_MS) / MINUTE) >= ENOUGH_TO_TELL;
    const age = now - this.firstAt;
    // The time since the first of a few events is no measure of their pace, until it is long enough.
    const [count, elapsed] = isBusy
      ? [recent.count, Math.max(now - (recent.start ?? 0), 1000)]
      : [whole.count, age < RECENT_MS ? MINUTE : Math.min(age, MINUTE)];
    return Math.max(Math.round((count * MINUTE) / elapsed), 1);
  }

  private since(time: number): { count: number; start?: number } {
    const slots = this.slots.filter(({ start }) => start >= time);
    return { count: slots.reduce((sum, { count }) => sum + count, 0), start: slots[0]?.start };
  }
}
