import fc from 'fast-check';
import { historyOf } from './histories.js';
import { PROMISES } from './promises.js';
import { simulate } from './simulator.js';

/** Checks every promise at every review. It throws with a shrunk history, or tells how often each was put to the test. */
export function checkPromises({ seed, histories, steps }) {
  const tested = Object.fromEntries(Object.keys(PROMISES).map((name) => [name, 0]));
  let reviews = 0;
  const observe = (review) => {
    reviews++;
    for (const [name, check] of Object.entries(PROMISES)) tested[name] += Number(check(review));
  };
  fc.assert(
    fc.property(historyOf({ steps }), (history) => simulate(history, observe)),
    { seed, numRuns: histories, unbiased: true, includeErrorInReport: true },
  );
  return { reviews, tested };
}
