// A budget for CPU work, so that no input can stall the webhook. Work is counted in steps, and a step is about one
// visit to a value. Code calls `spend` wherever its cost depends on the input: when it walks JSON, when it compares
// each of one input with each of another, and when it scans a string. Fixed costs are charged once for each change.
// All counted work is synchronous, so one global counter is enough.

class OutOfStepsError extends Error {}

/** Made once, since a stack trace would cost as much as a review. */
const OUT_OF_STEPS = new OutOfStepsError('the work is past its allowance');

const UNLIMITED = Number.MAX_SAFE_INTEGER;

/** The count is a property, because V8 would allocate a heap number for each new value of a module's variable. */
const steps = { left: UNLIMITED };

/** Throws if the budget is used up, which `within` catches. Call it before the work, if the size is known by then. */
export function spend(count: number): void {
  if (count > steps.left) throw OUT_OF_STEPS;
  steps.left -= count;
}

/**
 * Runs the task with a budget, and returns undefined if that runs out.
 * Its steps also count against an outer budget.
 */
export function within<T>(allowance: number, task: () => T): T | undefined {
  const outer = steps.left;
  const given = Math.min(Math.floor(allowance), outer);
  steps.left = given;
  try {
    return task();
  } catch (error) {
    if (error === OUT_OF_STEPS) return undefined;
    throw error;
  } finally {
    const spent = given - steps.left;
    steps.left = outer - spent;
  }
}

/** Runs an optional task, which may use an eighth of the steps that are left. */
export const ifAffordable = <T>(task: () => T): T | undefined => within(steps.left / 8, task);

/** Runs the task, and returns the steps that it spent. */
export function stepsOf(task: () => void): number {
  const before = steps.left;
  task();
  return before - steps.left;
}
