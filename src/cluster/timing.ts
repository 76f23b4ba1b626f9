import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Stepwise } from '../remedies/stepwise.js';
import type { Link } from './link.js';

/** Where the publishers read the time, so that a test can move it. Both readings are in milliseconds. */
export interface Clock {
  /** The time of day, for what is stored or compared with a stored time. It can jump. */
  readonly now: () => number;
  /** A time that never jumps, for waits and rate limits. */
  readonly monotonic: () => number;
}

export const SYSTEM_CLOCK: Clock = { now: () => Date.now(), monotonic: () => performance.now() };

export interface ClockedLink extends Link {
  readonly clock: Clock;
}

/** An AbortController for many requests and watches. Node doesn't warn about the number of listeners on its signal. */
export function sharedAbort(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Resolves after that long, or at the abort if that comes first. */
export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => undefined);

/** Runs `step` until the abort, with a pause between runs. `step` handles its own failures. */
export async function repeat(intervalMs: number, signal: AbortSignal, step: () => Promise<void> | void): Promise<void> {
  while (!signal.aborted) {
    await step();
    await pause(intervalMs, signal);
  }
}

/** Runs all the steps. It yields to the event loop after each one, so that waiting reviews are answered. */
export async function inSlices<Result>(steps: Stepwise<Result>): Promise<Result> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    await nextTurn();
  }
}

const SLICE_MS = 5;

/** Iterates over the items. It yields to the event loop every few milliseconds, so that waiting reviews are answered. */
export async function* sliced<Item>(items: readonly Item[]): AsyncGenerator<Item> {
  let since = performance.now();
  for (const item of items) {
    yield item;
    if (performance.now() - since < SLICE_MS) continue;
    await nextTurn();
    since = performance.now();
  }
}

/** A token bucket: it lets `burst` through at once, and then one every `intervalMs`. */
export class RateLimit {
  private tokens: number;
  private refilledAt: number;

  constructor(
    private readonly rate: { readonly burst: number; readonly intervalMs: number },
    private readonly clock: Clock,
  ) {
    this.tokens = rate.burst;
    this.refilledAt = clock.monotonic();
  }

  get hasToken(): boolean {
    const now = this.clock.monotonic();
    this.tokens = Math.min(this.rate.burst, this.tokens + (now - this.refilledAt) / this.rate.intervalMs);
    this.refilledAt = now;
    return this.tokens >= 1;
  }

  take(): boolean {
    if (!this.hasToken) return false;
    this.tokens--;
    return true;
  }
}

/** Runs at most `size` tasks at a time, in the order that they came. */
export class Pool {
  private readonly waiting: (() => void)[] = [];

  constructor(private size: number) {}

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (--this.size < 0) await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await task();
    } finally {
      this.size++;
      this.waiting.shift()?.();
    }
  }
}
