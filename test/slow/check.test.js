import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { labelFight, LOOPS } from '../cases/loops.js';
import { runLoopUntil } from '../cases/running.js';
import { accountOf } from '../support/api-client.js';
import { checking, startCheck } from '../support/commands.js';
import { deadband } from '../support/deadband.js';
import { inNamespace, widget } from '../support/objects.js';
import { scratch } from '../support/processes.js';
import { startDeadEnd } from '../support/relays.js';
import { sharedOpenCluster } from '../support/shared.js';

const cluster = await sharedOpenCluster(t);
const env = { KUBECONFIG: cluster.kubeconfig };

const CASES = [LOOPS.nullPatch, LOOPS.resentService, LOOPS.resentDeployment, labelFight('PUT')];

const registrations = () =>
  cluster.admin.list(
    '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?labelSelector=deadband.dev/check',
  );
const node = (script) => ['--', process.execPath, '-e', script];

const running = async (loop, requests) =>
  runLoopUntil(cluster, loop, await cluster.namespace(), (run) => run.responses().length >= requests);

/** Runs the loops for long enough to be hot. */
async function runningHot(loops) {
  const slowed = (writers) => Object.entries(writers).map(([name, writer]) => [name, { ...writer, paceMs: 250 }]);
  const isHot = (since) => () => performance.now() - since > 13_000;
  return Promise.all(
    loops.map(async ({ writers, ...loop }) =>
      runLoopUntil(
        cluster,
        { ...loop, writers: Object.fromEntries(slowed(writers)) },
        await cluster.namespace(),
        isHot(performance.now()),
      ),
    ),
  );
}

/** The same controllers, once they no longer requeue after a write, or have a label each. */
function fixed(loop) {
  const ownLabel = (name) => ({
    reconcile: (object, client) => client.merge(object, { metadata: { labels: { [name]: 'set' } } }),
  });
  const writers = Object.entries(loop.writers).map(([name, { reconcile }]) => [
    name,
    loop.finds.rule === 'wasted' ? { reconcile } : ownLabel(name),
  ]);
  return { ...loop, writers: Object.fromEntries(writers) };
}

function test(title, body) {
  t.test(title, async (t) => {
    await body(t);
    t.same(await registrations(), [], 'no registration is left');
  });
}

test('check names each loop, as JSON and for JUnit', async (t) => {
  const junit = join(scratch(), 'loops.xml');
  let runs;
  const { code, result } = await checking(cluster, ['-o', 'json', '--junit', junit], async () => {
    runs = await runningHot(CASES);
  });
  t.equal(code, 1);
  for (const [index, { title, finds }] of CASES.entries()) {
    const { loops } = result.looping.find(({ object }) => object.uid === runs[index].object.metadata.uid);
    const { writers, policy } = loops.find(({ rule }) => rule === finds.rule);
    t.match(policy, /action: (Drop|Hold|Throttle)/, 'with the remedy that the webhook would give');
    // A write that stores nothing leaves no sign of its field manager.
    const named = (name) => (finds.rule === 'wasted' ? accountOf(name) : `${accountOf(name)} (${name})`);
    t.same(writers, finds.writers.map(named), title);
  }
  const report = readFileSync(junit, 'utf8');
  t.match(report, `failures="${CASES.length}"`, 'each root cause is one case');
  t.match(report, /name="wasted by \S+:patcher on Widget.example.com"><failure [^]*Widget ns-\d+\/subject/);
  t.notMatch(report, 'ClusterLoopPolicy');
  t.notMatch(report, 'name="no churn loop"><failure');
});

test('it passes the same controllers once they are fixed', async (t) => {
  const activity = () => Promise.all(CASES.map((loop) => running(fixed(loop), Object.keys(loop.writers).length)));
  t.match(await checking(cluster, [], activity), {
    code: 0,
    stdout: /^No finding fails the check.\n\nNo loop found, in [1-9]/,
  });
});

test('a one-off finding is no loop, and -n leaves out the other namespaces', async (t) => {
  const namespace = await cluster.namespace();
  const object = await cluster.admin.create(inNamespace(namespace, widget()));
  const activity = async () => {
    await cluster.as('operator').merge(object, { spec: { nodeSelector: {} } });
    await running(LOOPS.nullPatch, 70);
  };
  t.match(await checking(cluster, ['-n', namespace], activity), { code: 0, stdout: /in 1 write request / });
});

test('--fail-on lets other loops pass', async (t) => {
  const check = await checking(cluster, ['--fail-on', 'churn,redundant'], () => running(LOOPS.nullPatch, 70));
  t.match(check, { code: 0, stdout: /Left out by --fail-on\n +wasted/ });
});

test('a command that makes no write here proves nothing', async (t) => {
  const elsewhere = ['-n', await cluster.namespace()];
  t.match(await checking(cluster, elsewhere, () => {}), { code: 2, stderr: 'made no write' });
});

test('a failing command fails the check, and its words reach no shell', async (t) => {
  const { code, stdout, stderr } = await deadband(
    ['check', '-o', 'json', ...node('console.log(process.argv[1]); process.exit(7)'), '$(echo a) *'],
    { env },
  );
  t.match(
    { code, stderr, result: JSON.parse(stdout) },
    { code: 3, stderr: '$(echo a) *', result: { troubles: [/exited with 7/] } },
  );
  t.match(await deadband(['check', '--', 'no-such-program'], { env }), { code: 3, stderr: 'could not be started' });
});

test('it does not trust a quiet result when the API server cannot reach it', async (t) => {
  const elsewhere = await startDeadEnd();
  t.teardown(elsewhere.stop);
  const unregister = async () => {
    const isReachable = ({ webhooks }) => !webhooks[0].clientConfig.url.startsWith(elsewhere.url);
    const { metadata } = (await registrations()).find(isReachable);
    await cluster.kubectl(['delete', 'validatingwebhookconfiguration', metadata.name]);
    // The API server goes on calling a webhook for a moment after its registration has gone.
    await sleep(1000);
  };
  // Each tries for five seconds, so they do it together.
  const [never, lost] = await Promise.all([
    deadband(['check', '--port=0', `--url=${elsewhere.url}`, ...node('console.log("ran")')], { env }),
    checking(cluster, [], unregister),
  ]);
  t.match(never, { code: 2, stdout: /^$/, stderr: 'does not reach' });
  t.match(lost, { code: 2, stderr: 'does not reach' });
});

test("a signal ends it cleanly; it clears a killed run's registration, and leaves live ones alone", async (t) => {
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  const live = await Promise.all(signals.map(() => startCheck(cluster, ['--', 'sleep', '600'])));
  await (await startCheck(cluster, [])).stop('SIGKILL');
  const failurePolicies = (await registrations()).flatMap(({ webhooks }) =>
    webhooks.map(({ failurePolicy }) => failurePolicy),
  );
  t.same([...new Set(failurePolicies)], ['Ignore']);
  t.match(await deadband(['check', '--for=0s'], { env }), { code: 0, stderr: 'which a killed run left' });
  t.same(
    (await registrations()).map(({ metadata }) => metadata.annotations['deadband.dev/pid']).sort(),
    live.map(({ pid }) => String(pid)).sort(),
  );
  for (const [index, signal] of signals.entries())
    t.match(await live[index].stop(signal), { code: 2, stderr: `cut short by ${signal}` });
});
