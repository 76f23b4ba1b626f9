import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { labelFight } from '../cases/loops.js';
import { runLoop } from '../cases/running.js';
import {
  failedOpenCalls,
  helmClient,
  RELEASE,
  releaseObject,
  standInForNodes,
  webhookConfiguration,
} from '../support/chart.js';
import { inRepo } from '../support/deadband.js';
import { probeFor, startSteadyWrites, startTestCluster } from '../support/guarded-cluster.js';
import { configMap, inNamespace, secret } from '../support/objects.js';
import { until } from '../support/processes.js';
import { helm as findHelm, kubernetesTool, required } from '../support/tools.js';

await required(t, () => [findHelm(3), findHelm(4), kubernetesTool('kube-apiserver')]);

const ACCOUNT = `system:serviceaccount:${RELEASE.namespace}:${RELEASE.name}`;

async function namesAndEndsAFight(t, cluster) {
  const namespace = await cluster.namespace();
  const fight = await runLoop(cluster, labelFight('merge patch'), namespace);
  t.teardown(() => fight.stop());
  const storedInTwoSeconds = async () => {
    const before = fight.stored.length;
    await sleep(2000);
    return fight.stored.length - before;
  };
  const row =
    /ConfigMap\/subject +overwrite +\/metadata\/labels\/team +\S+:blue-operator \(blue-operator\), \S+:red-operator \(red-operator\) +\d+ +Warn/;
  t.ok(
    await until('the report', async () => row.test(await cluster.kubectl(['get', 'loops', '-A']))),
    'kubectl get loops names both writers',
  );
  t.match(
    await cluster.kubectl(['describe', 'loops', '-n', namespace]),
    /Likely Fix: +Give the field one owner[^]*Suggested Policy/,
  );
  t.match(await cluster.kubectl(['describe', 'configmap', 'subject', '-n', namespace]), /Warning +LoopOverwrite/);

  const reports = await cluster.admin.list(`/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports`);
  await cluster.kubectl(['apply', '-f', '-'], {
    input: reports.find(({ rule }) => rule === 'overwrite').suggestedPolicy,
  });
  t.ok(await until('the fight to end', async () => (await storedInTwoSeconds()) === 0), 'the suggested policy ends it');
  await cluster.kubectl(['apply', '-f', inRepo('examples/policies/off-switch.yaml')]);
  t.ok(
    await until('the fight to resume', async () => (await storedInTwoSeconds()) > 5),
    'the off switch lets it go on',
  );
}

async function hasLeastPrivilege(t, cluster) {
  const may = async (verb, resource, ...where) =>
    (
      await cluster.kubectl(['auth', 'can-i', verb, resource, ...where, `--as=${ACCOUNT}`]).catch(() => 'no')
    ).startsWith('yes');
  t.ok(await may('patch', `mutatingwebhookconfigurations/zzz-${RELEASE.name}`));
  t.ok(await may('get', `secrets/${RELEASE.name}-tls`, '-n', RELEASE.namespace));
  t.ok(await may('update', `leases/${RELEASE.name}`, '-n', RELEASE.namespace));
  const forbidden = [
    ['update', 'leases/other', '-n', RELEASE.namespace],
    ['list', 'leases', '-n', RELEASE.namespace],
    ['create', 'leases', '-n', 'kube-system'],
    ['get', 'secrets', '-n', 'default'],
    ['get', 'secrets/other', '-n', RELEASE.namespace],
    ['list', 'secrets', '-n', RELEASE.namespace],
    ['patch', 'deployments', '-n', RELEASE.namespace],
    ['create', 'pods', '-n', 'default'],
    ['patch', 'mutatingwebhookconfigurations/other'],
    ['create', 'mutatingwebhookconfigurations'],
    ['patch', 'clusterlooppolicies'],
  ];
  for (const request of forbidden) t.notOk(await may(...request), `it cannot ${request.join(' ')}`);
}

async function leavesOutWhatItShould(t, cluster, pods) {
  const reviews = async () =>
    (await Promise.all(pods.map((pod) => pod.metric('deadband_reviews_total')))).reduce((a, b) => a + b);
  const isReviewed = async (object, user) => {
    const [stored, before] = [await cluster.admin.create(object), await reviews()];
    await cluster.as(user).merge(stored, { metadata: { labels: { touched: 'yes' } } });
    return (await reviews()) > before;
  };
  const named = (name) => inNamespace('default', configMap({ metadata: { name } }));
  const metadata = { name: 'subject', namespace: 'default' };
  const node = (name) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name } });
  t.ok(await isReviewed(named('a'), 'operator'));
  t.ok(await isReviewed(node('labelled'), 'operator'));
  t.ok(await isReviewed(named('b'), 'system:serviceaccount:kube-system:add-on'));
  const leftOut = [
    [inNamespace('kube-system', configMap())],
    [inNamespace('kube-node-lease', configMap())],
    [inNamespace(RELEASE.namespace, configMap())],
    [inNamespace('default', secret())],
    [{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata }],
    [{ apiVersion: 'v1', kind: 'Event', metadata, involvedObject: metadata }],
    [node('worker'), 'system:node:worker'],
    [named('c'), 'system:node:worker'],
    [named('d'), 'system:kube-controller-manager'],
    [named('e'), 'system:serviceaccount:kube-system:deployment-controller'],
  ];
  for (const [object, user = 'operator'] of leftOut)
    t.notOk(await isReviewed(object, user), `${object.kind} in ${object.metadata.namespace} by ${user}`);
}

for (const major of [3, 4]) {
  await t.test(`Helm ${major}`, async (t) => {
    const cluster = await startTestCluster();
    t.teardown(() => cluster.stop());
    const helm = helmClient(major, cluster.kubeconfig);
    await helm.release('install', {}, '--create-namespace', '--no-hooks');
    const nodes = await standInForNodes(cluster);
    t.teardown(() => nodes.stop());
    let pods = await Promise.all([nodes.startPod(), nodes.startPod()]);
    const warns = await probeFor(cluster, await cluster.namespace());
    const isCalled = () => until('the API server to call the webhook', () => warns(/deadband/));
    const caBundle = async () => (await cluster.admin.get(webhookConfiguration())).webhooks[0].clientConfig.caBundle;
    await isCalled();

    await t.test('two replicas that start together agree on one certificate', async (t) => {
      const { data } = await cluster.admin.get(releaseObject('v1', 'Secret', `${RELEASE.name}-tls`));
      const trusting = { ca: atob(await caBundle()), servername: `${RELEASE.name}.${RELEASE.namespace}.svc` };
      t.equal(await caBundle(), data['ca.crt']);
      for (const pod of pods) t.equal((await pod.post({}, '/mutate', trusting)).status, 400);
    });

    await t.test('the pods meet the restricted level', async (t) => {
      const { spec } = (await cluster.admin.get(releaseObject('apps/v1', 'Deployment'))).spec.template;
      const namespace = await cluster.namespace({ 'pod-security.kubernetes.io/enforce': 'restricted' });
      await t.resolves(
        cluster.admin.create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'replica', namespace }, spec }),
      );
    });

    await t.test('the service account has least privilege', (t) => hasLeastPrivilege(t, cluster));
    await t.test('the exclusions hold', (t) => leavesOutWhatItShould(t, cluster, pods));
    await t.test('a label fight is named, ended and let go again', (t) => namesAndEndsAFight(t, cluster));

    await t.test('an upgrade, and the loss of one replica and then both, fail no write', async (t) => {
      const apiErrors = pods.flatMap((pod) => pod.logs().filter(({ task }) => task));
      t.same(apiErrors, [], 'so far no call of theirs has failed');
      const [bundle, failedBefore] = [await caBundle(), await failedOpenCalls(cluster)];
      const stopWrites = await startSteadyWrites(cluster, 'default');
      await helm.release('upgrade', { historyMiB: 8, extraLabels: { team: 'sre' } });
      t.equal(await caBundle(), bundle, 'the upgrade keeps the caBundle');
      const old = pods;
      pods = await Promise.all([nodes.startPod(), nodes.startPod()]);
      t.match(await Promise.all(old.map((pod) => nodes.stopPod(pod))), [{ code: 0 }, { code: 0 }]);
      t.equal(await failedOpenCalls(cluster), failedBefore, 'and the rollout misses no call');
      await nodes.stopPod(pods[0], 'SIGKILL');
      await isCalled();
      await nodes.stopPod(pods[1], 'SIGKILL');
      await until('calls to fail open', async () => (await failedOpenCalls(cluster)) > failedBefore + 10);
      t.same((await stopWrites()).failures, []);
    });

    await t.test('one value switches to a validating webhook', async (t) => {
      await helm.release('upgrade', {
        webhook: { type: 'Validating' },
        policy: { enabled: true, spec: { redundant: { action: 'Drop' } } },
      });
      await cluster.kubectl(['delete', 'clusterlooppolicy', 'off-switch']);
      await nodes.startPod();
      t.ok(await until('its warning', () => warns(/a validating webhook cannot patch/)));
    });

    await helm.run('uninstall', RELEASE.name, '-n', RELEASE.namespace);
    t.equal(
      await cluster.kubectl(['get', 'mutatingwebhookconfigurations,validatingwebhookconfigurations', '-o', 'name']),
      '',
      'no webhook is left',
    );
  });
}
