// Work is counted, so that no shape of input can cost more than its size allows. A step is worth about a visit to one
// value. Steps are spent where work can run away: in the walks of json.ts, where one input multiplies another, and where
// a byte is costly. A change pays once for all the fixed work that follows from it.
// Counted work is synchronous, so one counter serves all of it, and none need be passed around.

class OutOfStepsError extends Error {}

/** Made once, since a stack trace would cost as much as a review. */
const OUT_OF_STEPS = new OutOfStepsError('the work is past its allowance');

const UNLIMITED = Number.MAX_SAFE_INTEGER;

/** A field, since V8 would allocate a number for each new value of a variable. */
const steps = { left: UNLIMITED };

/** Call it before the work where its size is known. */
export function spend(count: number): void {
  if (count > steps.left) throw OUT_OF_STEPS;
  steps.left -= count;
}

/** The task's result, or nothing if it needs more steps than that. They count against any allowance around it too. */
export function within<T>(allowance: number, task: () => T): T | undefined {
  const around = steps.left;
  const given = (steps.left = Math.min(Math.floor(allowance), around));
  try {
    return task();
  } catch (error) {
    if (error === OUT_OF_STEPS) return undefined;
    throw error;
  } finally {
    steps.left = around - (given - steps.left);
  }
}

/** For a task that can be done without: it may use an eighth of the steps that are left. */
export const ifAffordable = <T>(task: () => T): T | undefined => within(steps.left / 8, task);

export function stepsOf(task: () => void): number {
  const before = steps.left;
  task();
  return before - steps.left;
}
