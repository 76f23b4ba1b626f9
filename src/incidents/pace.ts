import { MINUTE, SECOND } from '../diff/time-units.js';

const SLOT_MS = 5 * SECOND;

/** A rate is taken over the longest of these that agrees with the shorter ones. So it is steady, and follows a change. */
const WINDOWS_MS = [15 * SECOND, 30 * SECOND, MINUTE, 2 * MINUTE];
const KEPT_MS = 3 * MINUTE;

/** Nothing that is quiet for less has ended. */
export const MIN_QUIET_MS = 15 * SECOND;

/** Fewer events, in less than the shortest window, are no measure of a pace. */
const ENOUGH_TO_TELL = 10;

interface Slot {
  readonly start: number;
  count: number;
  /** The pause before it, if that was longer than a slot. */
  readonly pauseMs: number;
}

const countIn = (slots: readonly Slot[]): number => slots.reduce((sum, { count }) => sum + count, 0);

interface Measure {
  readonly count: number;
  readonly ms: number;
}

/** The measures are over ever longer times. Gives the longest that agrees with all shorter ones, within 2.5 standard deviations. */
const longestAgreed = (measures: readonly Measure[]): Measure | undefined =>
  measures.findLast(({ count, ms }, index) =>
    measures.slice(0, index).every((shorter) => {
      const expected = (count * shorter.ms) / ms;
      return Math.abs(shorter.count - expected) <= 2.5 * Math.sqrt(expected);
    }),
  );

/** Beside a burst that is this many times as long, a pause changes the average by a fifth at most. */
const BURST_TO_PAUSE = 4;

/** Events a millisecond, over whole turns of a burst and its pause. Nothing if the latest burst has outlasted those. */
function rateOfBursts(slots: readonly Slot[], lastAt: number): number | undefined {
  const starts = slots.filter(({ pauseMs }) => pauseMs > 0);
  const first = starts[0];
  const last = starts.at(-1);
  if (!first || !last) return undefined;
  const from = first === last ? (slots[0] ?? first) : first;
  const turnMs = Math.max(...starts.map(({ start }, index) => start - (starts[index - 1] ?? from).start));
  const pauseMs = Math.max(...starts.map((slot) => slot.pauseMs));
  if (lastAt - last.start >= Math.min(turnMs, BURST_TO_PAUSE * pauseMs)) return undefined;
  const agreed = longestAgreed(
    WINDOWS_MS.map((windowMs) => starts.findLast(({ start }) => start <= last.start - windowMs) ?? from).map(
      (since) => ({
        count: countIn(slots.slice(slots.indexOf(since), slots.indexOf(last))),
        ms: last.start - since.start,
      }),
    ),
  );
  return agreed && agreed.count / agreed.ms;
}

function rateOfFlow(slots: readonly Slot[], now: number): number {
  const agreed = longestAgreed(
    WINDOWS_MS.map((windowMs) => slots.filter(({ start }) => start > now - windowMs))
      .filter(({ length }) => length > 0)
      .map((recent) => ({ count: countIn(recent), ms: Math.max(now - (recent[0]?.start ?? now), SECOND) })),
  );
  if (!agreed) return 0;
  return agreed.count / (agreed.count < ENOUGH_TO_TELL && agreed.ms < MIN_QUIET_MS ? MINUTE : agreed.ms);
}

/** How often something happens now. */
export class Pace {
  total = 0;
  firstAt = NaN;
  lastAt = NaN;
  private slots: Slot[] = [];

  add(now: number): void {
    const slot = this.slots.at(-1);
    if (slot && now - slot.start < SLOT_MS) {
      slot.count++;
    } else {
      const kept = this.slots.filter((other) => other === slot || now - other.start <= KEPT_MS);
      this.slots = [...kept, { start: now, count: 1, pauseMs: now - this.lastAt > SLOT_MS ? now - this.lastAt : 0 }];
    }
    this.total++;
    this.firstAt ||= now;
    this.lastAt = now;
  }

  inLastMinute(now: number): number {
    return this.slots.reduce((sum, { start, count }) => (start >= now - MINUTE ? sum + count : sum), 0);
  }

  /** It has been quiet for twice as long as it lately was. */
  hasEnded(now: number): boolean {
    return !(now - this.lastAt <= Math.max(MIN_QUIET_MS, ...this.slots.map(({ pauseMs }) => 2 * pauseMs)));
  }

  /** No rate is made from one event. */
  perMinute(now: number): number {
    if (this.total < 2 || this.hasEnded(now)) return 0;
    const { slots, lastAt } = this;
    const sincePause = slots.slice(
      Math.max(
        slots.findLastIndex(({ pauseMs }) => pauseMs > 0),
        0,
      ),
    );
    return Math.max(Math.round(MINUTE * (rateOfBursts(slots, lastAt) ?? rateOfFlow(sincePause, now))), 1);
  }
}
