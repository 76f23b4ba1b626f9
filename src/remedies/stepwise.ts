// A search for a remedy takes many replayed reviews. It pauses after each, so that real reviews need not wait for all.

export type Stepwise<Result> = Generator<undefined, Result, undefined>;

/** Runs it to its end, with no pause. */
export function atOnce<Result>(steps: Stepwise<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
