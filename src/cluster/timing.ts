import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Stepwise } from '../remedies/stepwise.js';

/** For ending many requests and watches at once, so that many listeners on its signal are no leak. */
export function sharedAbort(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Waits, but not past an abort. */
export const pause = (milliseconds: number, signal: AbortSignal): Promise<void> =>
  sleep(milliseconds, undefined, { signal }).catch(() => undefined);

/** Runs `step` until the abort, with a pause between runs. `step` handles its own failures. */
export async function repeat(intervalMs: number, signal: AbortSignal, step: () => Promise<void> | void): Promise<void> {
  while (!signal.aborted) {
    await step();
    await pause(intervalMs, signal);
  }
}

/** Runs it to its end, and lets waiting reviews go first after each step. */
export async function inSlices<Result>(steps: Stepwise<Result>): Promise<Result> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    await nextTurn();
  }
}

const SLICE_MS = 5;

/** Gives the items, and lets waiting reviews go first after each few milliseconds of work on them. */
export async function* sliced<Item>(items: readonly Item[]): AsyncGenerator<Item> {
  let since = performance.now();
  for (const item of items) {
    yield item;
    if (performance.now() - since < SLICE_MS) continue;
    await nextTurn();
    since = performance.now();
  }
}

/** Lets `burst` through at once, and then one every `intervalMs`. */
export class RateLimit {
  private tokens: number;
  private refilledAt = performance.now();

  constructor(
    private readonly burst: number,
    private readonly intervalMs: number,
  ) {
    this.tokens = burst;
  }

  get hasToken(): boolean {
    const now = performance.now();
    this.tokens = Math.min(this.burst, this.tokens + (now - this.refilledAt) / this.intervalMs);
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
