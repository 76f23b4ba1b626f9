// From each release's chart and code to these, under steady writes, as docs/install.md describes it.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { labelFight } from '../cases/loops.js';
import { runLoop } from '../cases/running.js';
import { CHART, failedOpenCalls, helmClient, RELEASE, releaseObject, webhookConfiguration } from '../support/chart.js';
import { attachTo, inRepo, policy } from '../support/deadband.js';
import { probeFor, startSteadyWrites, startTestCluster } from '../support/guarded-cluster.js';
import { configMap, inNamespace } from '../support/objects.js';
import { start, until } from '../support/processes.js';
import { startForwarder } from '../support/relays.js';
import { buildReleased } from '../support/released.js';
import { helm, kubernetesTool, required } from '../support/tools.js';

await required(t, () => [helm(4), kubernetesTool('kube-apiserver')]);

const REPORT_MS = 60_000;

/** Runs the Deployment as it now stands, with the code in `root`. */
async function startReplica(cluster, root) {
  const { serviceAccountName, containers } = (await cluster.admin.get(releaseObject('apps/v1', 'Deployment'))).spec
    .template.spec;
  const token = await cluster.kubectl(['create', 'token', serviceAccountName, '-n', RELEASE.namespace]);
  const own = ['--port=0', '--metrics-port=0', `--kubeconfig=${cluster.kubeconfigFor(token.trim())}`];
  const replica = await attachTo(
    start(process.execPath, [join(root, 'dist/cli/main.js'), ...containers[0].args, ...own]),
  );
  await replica.ready();
  return replica;
}

/** The new registration sends the old replicas deletions and Nodes, which they never got before. */
async function passesNewRequests(t, cluster) {
  const operator = cluster.as('operator');
  const doomed = await operator.create(inNamespace('default', configMap({ metadata: { name: 'doomed' } })));
  t.match(await operator.remove(doomed), { status: 200 });
  const node = await operator.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'worker' } });
  t.match(await operator.merge(node, { metadata: { labels: { a: 'b' } } }), {
    body: { metadata: { labels: { a: 'b' } } },
  });
}

/** A watch that is older than the CRD prunes the new field, so the policy is written until a later watch has seen it. */
async function onlyReportsUnderANewField(t, cluster) {
  const namespace = await cluster.namespace();
  const warns = await probeFor(cluster, namespace);
  t.ok(await warns(/dropped/));
  let seconds = 600;
  async function stopsEnforcing() {
    await cluster.admin.apply(policy({ maxCooldown: `${seconds++}s` }, namespace));
    await sleep(1000);
    return warns(/reportOnly is in force/);
  }
  t.ok(await until('an old replica to stop enforcing', stopsEnforcing, REPORT_MS));
}

const builds = {};
for (const commit of ['d8911b6', 'a5ed64c', '04e2e36']) builds[commit] = await buildReleased(commit);

const UPGRADES = [
  { commit: 'd8911b6', hasNewCrds: true, onNewCrds: onlyReportsUnderANewField },
  { commit: 'd8911b6', hasNewCrds: false },
  { commit: 'a5ed64c', hasNewCrds: true },
  { commit: 'a5ed64c', hasNewCrds: false },
  { commit: '04e2e36', hasNewCrds: true },
];

for (const { commit, hasNewCrds, onNewCrds } of UPGRADES) {
  await t.test(`from ${commit}, with the ${hasNewCrds ? 'new CRDs' : 'old CRDs left in place'}`, async (t) => {
    const released = builds[commit];
    const cluster = await startTestCluster();
    const { admin, kubeconfig } = cluster;
    const values = { shutdownDelaySeconds: 1, policy: { enabled: true, spec: { redundant: { action: 'Drop' } } } };
    await helmClient(4, kubeconfig, join(released, 'charts/kube-deadband')).release(
      'install',
      values,
      '--create-namespace',
    );
    const replicas = await Promise.all([startReplica(cluster, released), startReplica(cluster, released)]);
    const { spec } = await admin.get(releaseObject('v1', 'Service'));
    let calls = 0;
    const service = await startForwarder(
      spec.clusterIP,
      spec.ports[0].port,
      () => replicas[calls++ % replicas.length].port,
    );
    const warns = await probeFor(cluster, await cluster.namespace());
    await until('the API server to call the webhook', () => warns(/deadband/));

    const [namespace, loop] = [
      await cluster.namespace(),
      labelFight('merge patch', 'Hold', { window: '10m', paceMs: 200 }),
    ];
    const storedPolicy = await admin.create(policy(loop.policy, namespace));
    const fight = await runLoop(cluster, loop, namespace);
    t.teardown(async () => {
      await fight.stop();
      service.stop();
      await Promise.all([...replicas.map((replica) => replica.stop('SIGKILL')), cluster.stop()]);
    });
    const report = async () =>
      (await admin.list(`/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports`)).find(
        ({ rule }) => rule === 'overwrite',
      );
    const certificate = async () => [
      (await admin.get(releaseObject('v1', 'Secret', `${RELEASE.name}-tls`))).data,
      (await admin.get(webhookConfiguration())).webhooks[0].clientConfig.caBundle,
    ];
    const before = {
      report: await until('a report', report, REPORT_MS),
      certificate: await certificate(),
      failed: await failedOpenCalls(cluster),
    };

    const stopWrites = await startSteadyWrites(cluster, 'default');
    t.teardown(stopWrites);
    if (hasNewCrds) {
      await cluster.kubectl(['apply', '--server-side', '--force-conflicts', '-f', join(CHART, 'crds')]);
      await onNewCrds?.(t, cluster);
    }
    await helmClient(4, kubeconfig).release('upgrade', {}, '--reset-then-reuse-values');
    for (const replaced of [0, 1]) {
      replicas.push(await startReplica(cluster, inRepo('')));
      if (replaced === 0) await passesNewRequests(t, cluster);
      t.match(await replicas.shift().stop(), { code: 0 });
    }
    const [upgradedAt, { writes, failures }] = [Date.now(), await stopWrites()];

    t.same(failures, [], `none of ${writes} writes failed or was lost`);
    t.equal(await failedOpenCalls(cluster), before.failed, 'every call was answered');
    t.same(await certificate(), before.certificate, 'the certificate stays');
    t.same((await admin.get(storedPolicy)).spec, storedPolicy.spec, 'and so does the policy');
    t.ok(await warns(/dropped/), "the release's values still count");
    const isHeld = () => Date.now() - Math.max(upgradedAt, fight.stored.at(-1).at) > 3000;
    t.ok(await until('the new replicas to hold the fight', isHeld, REPORT_MS));
    const isCarriedOn = async () =>
      (await report()).replicas.some(({ name }) => replicas.some(({ pid }) => name.endsWith(`:${pid}`)));
    await until('them to write the report', isCarriedOn, REPORT_MS);
    t.equal((await report()).metadata.uid, before.report.metadata.uid, 'it is the same report');
    if (commit === '04e2e36') t.match([before.report, await report()], [{ state: 'Held' }, { state: 'Held' }]);
    for (const replica of replicas) {
      t.same(
        replica.logs().filter(({ task }) => task),
        [],
        'no call of its own failed',
      );
      t.equal(replica.logs().filter(({ msg }) => msg.includes('out of date')).length, hasNewCrds ? 0 : 1);
    }
  });
}
