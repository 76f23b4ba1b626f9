// The limits on a policy's size, as a real API server keeps them.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { inRepo, policy } from '../support/deadband.js';
import { probeFor, startGuardedCluster } from '../support/guarded-cluster.js';
import { until } from '../support/processes.js';

const cluster = await startGuardedCluster();
t.teardown(() => cluster.stop());
const namespace = await cluster.guarded();

const policyWith = (name, ...counts) => {
  const paths = (count) => Array.from({ length: count }, (_, index) => `/data/key-${index}`);
  return policy({ equivalences: counts.map((count) => ({ as: 'JSON', paths: paths(count) })) }, namespace, name);
};

async function useCrd(folder) {
  const crd = parse(readFileSync(inRepo(`${folder}/looppolicies.yaml`), 'utf8'));
  await cluster.admin.merge(crd, { spec: crd.spec });
}

const LABELLED = { metadata: { labels: { guard: 'restarted' } } };

const refusalOf = (resource) => cluster.admin.create(resource).then(() => undefined, String);

t.test('the CRD refuses a policy past the limits, and says why', async (t) => {
  t.equal(await refusalOf(policyWith('largest', 500, 500)), undefined);
  t.match(await refusalOf(policyWith('many', 500, 501)), 'must have at most 1000 paths in all');
  t.match(await refusalOf(policyWith('long', 20_000)), 'must have at most 1000 items');
});

t.test('one that was stored under the released CRD stays in force', async (t) => {
  const huge = policyWith('huge', 20_000);
  huge.spec.redundant = { action: 'Drop' };
  await useCrd('test/released/d8911b6/crds');
  await until('the released CRD to take it', async () => !(await refusalOf(huge)));
  await useCrd('charts/kube-deadband/crds');
  await until('the limits to be back', () =>
    refusalOf(policyWith('again', 1001)).then((why) => why?.includes('at most')),
  );
  const restarted = await cluster.guardedBy('restarted', [await cluster.startReplica()]);
  await cluster.admin.merge({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, LABELLED);
  const warns = await probeFor(restarted, namespace);
  await cluster.replicas[0].stop();
  t.ok(await until('it to drop a write', () => warns(/dropped, by LoopPolicy \S*huge/)), 'on a new replica too');
  const { status, text } = await cluster.admin.merge(huge, { status: null }, '/status');
  // Kubernetes 1.30 holds an unchanged spec to the CRD's rules when only the status is written.
  if (status === 422) return t.match(text, 'must have at most 1000 paths in all');
  const { conditions } = await until('its status', async () => (await cluster.admin.get(huge)).status);
  t.match(conditions, [{ type: 'InForce', status: 'True' }]);
});
