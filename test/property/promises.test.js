import t from 'tap';
import { checkPromises } from '../simulation/run.js';
import { newReviewer, respond } from '../support/engine.js';

/** A stretch of histories that puts every check to the test. */
const SAMPLE = { seed: 1, first: 40 };

t.test('the engine', async (t) => {
  const { tested, faults } = checkPromises({ ...SAMPLE, reviews: 5400 });
  for (const { fault, tell } of faults) t.fail(fault, { story: tell() });
  for (const [promise, count] of Object.entries(tested))
    t.ok(count >= 10, `${promise}, in each of ${count} reviews that tested it`);
});

const faultsOf = (answer) =>
  checkPromises({ ...SAMPLE, reviews: 2500, answer })
    .faults.map(({ fault }) => fault)
    .join('\n');

t.test('the checks fail an engine that stops nothing', async (t) => {
  const faults = faultsOf((_reviewer, { request }) => ({
    outcome: { findings: [] },
    response: { uid: request.uid, allowed: true },
  }));
  t.match(faults, /a loop ends.*it goes on/);
});

t.test('the checks fail an engine that stops the third of a kind', async (t) => {
  const COUNTING = {
    redundant: { action: 'Drop', admitOnAttempt: 3 },
    oscillation: { action: 'Hold', after: 3 },
    churn: { action: 'Hold', after: 3, paths: ['/*'] },
  };
  const standIns = new WeakMap();
  const faults = faultsOf((reviewer, review, now) => {
    if (!standIns.has(reviewer)) standIns.set(reviewer, newReviewer(COUNTING));
    return respond(standIns.get(reviewer), review, now);
  });
  t.match(faults, /a meant write.*it is lost/);
  t.match(faults, /a busy writer.*it is accused/);
  t.match(faults, /production.yaml.*it is lost/);
  t.match(faults, /a doubtful change.*too often/);
});
