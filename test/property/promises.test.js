import t from 'tap';
import { checkPromises } from '../simulation/run.js';
import { respond } from '../support/engine.js';

t.test('the engine', async (t) => {
  const { tested, faults } = checkPromises({ seed: 1, reviews: 7000 });
  for (const { fault, tell } of faults) t.fail(fault, { story: tell() });
  for (const [promise, count] of Object.entries(tested))
    t.ok(count >= 10, `${promise}, in each of ${count} reviews that tested it`);
});

const faultsOf = (answer) =>
  checkPromises({ seed: 1, reviews: 1500, answer })
    .faults.map(({ fault }) => fault)
    .join('\n');

t.test('the checks fail an engine that stops nothing', async (t) => {
  const faults = faultsOf((_reviewer, { request }) => ({
    outcome: { findings: [] },
    response: { uid: request.uid, allowed: true },
  }));
  t.match(faults, /a loop ends.*it goes on/);
});

t.test('the checks fail an engine that takes everybody for one controller, and all for one moment', async (t) => {
  const userInfo = { username: 'system:serviceaccount:operators:anybody' };
  const faults = faultsOf((reviewer, { request }) => respond(reviewer, { request: { ...request, userInfo } }, 0));
  t.match(faults, /a meant write.*it is lost/);
  t.match(faults, /only a repeat is held/);
  t.match(faults, /nobody is stranded/);
});
