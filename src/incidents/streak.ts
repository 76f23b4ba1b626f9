// One writer's repeats over all objects. Its client is rate limited, so a loop over many objects is slow on each.
import { MINUTE, SECOND } from '../diff/time-units.js';
import type { Run } from '../history/memory.js';
import { extendRun, HOT, outruns } from '../history/pace.js';

/** Repeats are a loop once they have kept their pace, and outrun their writer's work, for this long. */
export const STREAK_MS = 30 * SECOND;

export class Streak {
  hasLooped = false;
  private run?: Run;
  private workAtStart = 0;

  /** `perMinute` is the slowest pace that counts. */
  constructor(private readonly perMinute: number) {}

  /** Takes in a repeat, and tells whether it is part of a loop. `workDone` is its writer's work so far. */
  add(now: number, workDone: number): boolean {
    const run = extendRun(this.run, now);
    const lastedMs = now - run.since;
    const wasLoop = this.run !== undefined && this.run.last - run.since >= STREAK_MS;
    const keepsPace = run.count >= this.repeatsIn(lastedMs);
    if (run.count === 1 || !keepsPace || !(wasLoop || outruns(run.count, workDone - this.workAtStart))) {
      this.run = extendRun(undefined, now);
      this.workAtStart = workDone;
      return false;
    }
    const isLoop = lastedMs >= STREAK_MS;
    // A storm that is over must not make up for a slow pace after it.
    this.run = isLoop ? { ...run, count: Math.min(run.count, this.repeatsIn(lastedMs + HOT.forMs)) } : run;
    this.hasLooped ||= isLoop;
    return isLoop;
  }

  private repeatsIn(milliseconds: number): number {
    return (this.perMinute * milliseconds) / MINUTE;
  }
}
