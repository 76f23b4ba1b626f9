// The test itself. Each step gives a sentence on what it saw, or throws.
import assert from 'node:assert/strict';
import { parseAllDocuments } from 'yaml';
import { addMissingCrds } from './footprint.js';
import { startFight, startLoop, SteadyWriter, workObjects } from './writers.js';

const API = '/apis/deadband.dev/v1alpha1';

/** A loop that stores five writes a second has ended once it has stored none for this long. */
const QUIET_MS = 10_000;

const sum = (controllers, count) => controllers.reduce((total, controller) => total + controller[count], 0);

async function culpritOf({ target }, writer) {
  const culprits = await target.list(`${API}/culpritreports`);
  return culprits.find((culprit) => culprit.writer.user === target.userOf(writer));
}

const loopReportsOf = ({ target }) => target.list(`${API}/namespaces/${target.workNamespace}/loopreports`);

/** Waits until the pods in `gone` have been replaced, and one pod leads. */
async function settle(run, gone) {
  run.roles = await run.target.until('a leader and a standby', () => run.release.roles(gone));
  const { leader, standby } = run.roles;
  for (const { name, restarts } of [leader, standby]) assert.equal(restarts, 0, `${name} has restarted`);
  return `${leader.name} leads, and ${standby.name} stands by.`;
}

/** Waits until a write has been stopped, and the controllers have stored nothing for a while. */
function untilEnded({ target }, controllers, stoppedBefore = 0) {
  const isQuiet = ({ lastStoredAt }) => performance.now() - lastStoredAt > QUIET_MS;
  const names = controllers.map(({ name }) => name).join(' and ');
  return target.until(
    `the writes of ${names} to be stopped`,
    () => sum(controllers, 'stopped') > stoppedBefore && controllers.every(isQuiet),
  );
}

async function setUp(run) {
  const { target } = run;
  const { added, found } = await addMissingCrds(target);
  const namespaces = [target.name, target.workNamespace];
  await target.create(namespaces.map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })));
  await target.create(workObjects(target));
  const client = await target.clientOf(SteadyWriter.NAME);
  const probe = `/api/v1/namespaces/${target.workNamespace}/configmaps/contested`;
  await target.until("the writers' role to take effect", () => client.get(probe));
  run.steady = await SteadyWriter.start(target);
  return `Added ${added} CRDs, and found ${found}.`;
}

async function install(run) {
  await run.release.install();
  return settle(run);
}

/** The API server reuses its connections, and each leads to one pod. Ever larger bursts make it use more of them. */
async function forward(run) {
  let burstSize = 1;
  const { leader, standby } = await run.target.until('the standby to forward a burst of writes', async () => {
    const before = await run.release.roles();
    await run.steady.burst(++burstSize);
    const after = await run.release.roles();
    const isSamePod = after.standby.name === before.standby.name;
    return isSamePod && after.standby.answered > before.standby.answered && after;
  });
  const counts = `${standby.answered} were answered, and ${standby.failed} failed`;
  return `The standby at ${standby.address} forwards reviews to the leader at ${leader.address}: ${counts}.`;
}

/** Starts controllers with a bug, and ends their loop with the policy that is suggested for one of them. */
async function findAndEnd(run, start, path) {
  const { target } = run;
  const controllers = await start(target);
  run.loops.push(controllers);
  const culprit = await target.until(`a report with a policy for ${path}`, async () => {
    const culprits = await Promise.all(controllers.map(({ name }) => culpritOf(run, name)));
    const found = culprits.find((one) => one?.state === 'Looping' && one.paths.includes(path) && one.suggestedPolicy);
    const { lastError } = controllers.find((controller) => controller.lastError) ?? {};
    if (!found && lastError) throw lastError;
    return found;
  });
  assert.equal(sum(controllers, 'stopped'), 0, 'a write was stopped with no policy');
  const policies = parseAllDocuments(culprit.suggestedPolicy).map((document) => document.toJS());
  await target.create(policies);
  await untilEnded(run, controllers);
  const { action } = await target.until('a report to name the policy', async () =>
    (await loopReportsOf(run)).find((report) =>
      policies.some(({ metadata }) => report.policy?.includes(metadata.name)),
    ),
  );
  const stored = sum(controllers, 'stored');
  return `A report named ${culprit.writer.manager} at ${path}. Its policy (${action}) ended that after ${stored} stored writes.`;
}

/** A new leader has no history. It must find each loop again, and end it with the policy that is there. */
async function endAgain(run) {
  const endings = run.loops.map((controllers) => {
    const stoppedBefore = sum(controllers, 'stopped');
    for (const controller of controllers) controller.resync();
    return untilEnded(run, controllers, stoppedBefore);
  });
  await Promise.all(endings);
  return 'The loop and the fight were woken, and the policies ended both again.';
}

async function deleteLeader(run) {
  const { leader } = await run.target.until('a leader and a standby', () => run.release.roles());
  await run.release.deletePod(leader.name);
  return settle(run, [leader.name]);
}

async function upgrade(run) {
  const uids = async () => (await loopReportsOf(run)).map(({ metadata }) => metadata.uid);
  const before = await uids();
  await run.release.upgrade();
  const roles = await settle(run, [run.roles.leader.name, run.roles.standby.name]);
  const after = await uids();
  const lost = before.filter((uid) => !after.includes(uid));
  assert.equal(lost.length, 0, `the upgrade lost ${lost.length} of ${before.length} LoopReports`);
  return `${roles} All ${before.length} LoopReports stayed.`;
}

async function checkSteadyWrites(run) {
  const { steady } = run;
  await steady.stop();
  const missing = await steady.missingKeys();
  assert.equal(missing.length, 0, `${missing.length} of ${steady.sent} steady writes are lost, such as ${missing[0]}`);
  assert.ok(!(await culpritOf(run, SteadyWriter.NAME)), 'the steady writer was reported as a culprit');
  return `All ${steady.sent} were stored, none failed, and their writer was not reported.`;
}

const STEPS = [
  ['Start a steady writer', setUp],
  ['Install the chart', install],
  ['Write through the standby', forward],
  ['End a loop', (run) => findAndEnd(run, startLoop, '/status/conditions/*/message')],
  ['End a fight', (run) => findAndEnd(run, startFight, '/metadata/labels/team')],
  ["Delete the leader's pod", deleteLeader],
  ['Write through the standby', forward],
  ['Wake the controllers', endAgain],
  ['Upgrade the release', upgrade],
  ['Write through the standby', forward],
  ['Wake the controllers', endAgain],
  ['Check the steady writes', checkSteadyWrites],
];

export async function runSteps(target, release) {
  const run = { target, release, loops: [] };
  try {
    for (const [index, [title, step]] of STEPS.entries()) {
      target.signal.throwIfAborted();
      console.log(`${index + 1}/${STEPS.length} ${title}`);
      const startedAt = performance.now();
      const seen = await step(run);
      const { failures } = run.steady;
      assert.equal(failures.length, 0, `${failures.length} steady writes failed, such as ${failures[0]}`);
      const seconds = Math.round((performance.now() - startedAt) / 1000);
      console.log(`     ${seen} (${seconds} s; slowest steady write ${run.steady.takeSlowestMs()} ms)`);
    }
  } finally {
    await Promise.all([run.steady, ...run.loops.flat()].map((writer) => writer?.stop()));
  }
}
