// Each platform's values on a plain API server. A condition that fails to evaluate would skip the webhook in silence.
import t from 'tap';
import { helmClient, standInForNodes } from '../support/chart.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { configMap, inNamespace } from '../support/objects.js';
import { platformValues } from '../support/platforms.js';
import { until } from '../support/processes.js';
import { helm as findHelm, required } from '../support/tools.js';

const cluster = await required(t, () => findHelm(4) && startTestCluster());
t.teardown(() => cluster.stop());
const helm = helmClient(4, cluster.kubeconfig);
await helm.release('install', {}, '--create-namespace');
const nodes = await standInForNodes(cluster);
t.teardown(() => nodes.stop());
const pod = await nodes.startPod();

const role = await cluster.admin.create({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name: 'subject' },
});
const inDefault = await cluster.admin.create(inNamespace('default', configMap()));

async function inNewNamespace(name, labels) {
  await cluster.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
  return cluster.admin.create(inNamespace(name, configMap()));
}

let writes = 0;

async function isReviewed(object, user = 'someone') {
  const before = await pod.metric('deadband_reviews_total');
  await cluster.person(user, 'test').merge(object, { metadata: { labels: { write: String(++writes) } } });
  return (await pod.metric('deadband_reviews_total')) > before;
}

const LEFT_OUT = {
  'gke-autopilot': [[await inNewNamespace('gke-managed-system')]],
  aks: [[inDefault, 'aksService'], [await inNewNamespace('add-on', { 'kubernetes.azure.com/managedby': 'aks' })]],
  eks: [
    [inDefault, 'eks:addon-manager'],
    [inDefault, 'arn:aws:sts::111122223333:assumed-role/AWSServiceRoleForAmazonEKS/a'],
  ],
  openshift: [[await inNewNamespace('openshift-etcd')]],
};

for (const [platform, leftOut] of Object.entries(LEFT_OUT)) {
  await t.test(platform, async (t) => {
    for (const write of leftOut) await until('the values before to review it', () => isReviewed(...write));
    await helm.release('upgrade', platformValues(platform));
    for (const write of leftOut) t.ok(await until('it to be left out', async () => !(await isReviewed(...write))));
    t.same([await isReviewed(inDefault), await isReviewed(role)], [true, true], "others' writes are reviewed");
    const before = await pod.metric('deadband_reviews_total');
    await cluster.as('operator').create(inNamespace('default', configMap({ metadata: { name: platform } })));
    t.equal(await pod.metric('deadband_reviews_total'), before + 1, 'and so is a creation');
  });
}
