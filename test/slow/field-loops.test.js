// Each kind of loop that people report, through the chart's own registration.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { parse } from 'yaml';
import { FIELD_LOOPS } from '../cases/field-loops.js';
import { CALM_MS, nameAndEnd, reportsOn } from '../cases/new-user.js';
import { HOT_PACE_MS, LOOP_MS, runLoop } from '../cases/running.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { containerOf } from '../support/objects.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';

const cluster = await required(
  t,
  () =>
    helm(4) && startGuardedCluster({ chart: { webhook: { secrets: true } }, serveArgs: ['--watch-admission-configs'] }),
);
t.teardown(() => cluster.stop());
const { admin } = cluster;

t.jobs = 10;

const { autoscaler, ...others } = FIELD_LOOPS;

t.test(autoscaler.title, async (t) => {
  const { object } = await nameAndEnd(t, cluster, autoscaler);
  const { body } = await cluster.as('deployer').edit(object, (copy) => {
    delete copy.spec.replicas;
    containerOf(copy).image = 'app:2';
  });
  t.same([body.spec.replicas, containerOf(body).image], [2, 'app:2'], "the operator's other changes are stored");
  const owners = body.metadata.managedFields.filter(({ fieldsV1 }) => fieldsV1['f:spec']?.['f:replicas']);
  t.same(
    owners.map(({ subresource }) => subresource),
    ['scale'],
    "and the count stays the autoscaler's",
  );
  const applied = await cluster
    .as('deployer')
    .apply({ ...autoscaler.object, metadata: { name: 'subject', namespace: object.metadata.namespace } });
  const scaled = await cluster.as('deployer').merge(object, { spec: { replicas: 5 } }, '/scale');
  t.same([applied.body.spec.replicas, scaled.body.spec.replicas], [2, 2], 'by a forced apply and by /scale too');
});

for (const loop of Object.values(others)) t.test(loop.title, (t) => nameAndEnd(t, cluster, loop));

t.test('two fights on one object are two reports, and their remedies work together', async (t) => {
  const painter = (field, colour) => ({
    reconcile: (object, client) => object.data[field] !== colour && client.merge(object, { data: { [field]: colour } }),
  });
  const writers = {
    a: painter('wall', 'red'),
    b: painter('wall', 'blue'),
    c: painter('door', 'red'),
    d: painter('door', 'blue'),
  };
  const run = await runLoop(
    cluster,
    { object: FIELD_LOOPS.lines.object, writers, paceMs: HOT_PACE_MS },
    await cluster.guarded(),
  );
  t.teardown(() => run.stop());
  const withPolicies = async () =>
    (await reportsOn(cluster, run.object)).filter(({ suggestedPolicy }) => suggestedPolicy);
  await until('both reports', async () => (await withPolicies()).length === 2, LOOP_MS);
  const policies = (await withPolicies()).map(({ suggestedPolicy }) => parse(suggestedPolicy));
  t.same(policies.map(({ spec }) => spec.oscillation.paths).sort(), [['/data/door'], ['/data/wall']]);
  for (const policy of policies) await admin.create(policy);
  await sleep(CALM_MS);
  t.ok(await until('calm', () => Date.now() - run.stored.at(-1).at > CALM_MS, LOOP_MS));
});
