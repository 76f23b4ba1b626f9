// Under steady writes, no fault fails a write, and policies take effect again afterwards.
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { DROP } from '../cases/loops.js';
import { helmClient } from '../support/chart.js';
import { fileWith, policy } from '../support/deadband.js';
import { installCrd, probeFor, register, startGuardedCluster, startSteadyWrites } from '../support/guarded-cluster.js';
import { crdOf, inNamespace } from '../support/objects.js';
import { START_MS, until } from '../support/processes.js';
import { startApiProxy, startForwarder } from '../support/relays.js';
import { helm, required } from '../support/tools.js';

/** A stalled watch is given up after 25 s, and enforcement ends when the policies have been out of reach for 30 s. */
const NOTICE_MS = 50_000;

let relay;

/** The replica has only the chart's permissions, and reaches the API server through a relay that can be broken. */
async function kubeconfigOf(cluster) {
  const grants = (await helmClient(4).render()).filter(({ kind }) =>
    /^(ServiceAccount|ClusterRole|ClusterRoleBinding)$/.test(kind),
  );
  await cluster.kubectl(['create', 'namespace', 'deadband']);
  for (const object of grants) await cluster.admin.create(object);
  await cluster.kubectl(['create', 'role', 'lease', '--verb=get,list,watch,create,update', '--resource=leases']);
  await cluster.kubectl(['create', 'rolebinding', 'lease', '--role=lease', '--serviceaccount=deadband:kube-deadband']);
  relay = await startForwarder('127.0.0.1', 0, () => cluster.port);
  const token = await cluster.kubectl(['create', 'token', 'kube-deadband', '-n', 'deadband']);
  return cluster.kubeconfigFor(token.trim(), `https://127.0.0.1:${relay.port}`);
}

const cluster = await required(t, () => helm(4) && startGuardedCluster({ kubeconfigOf }));
t.teardown(() => cluster.stop().then(() => relay.stop()));
const { admin } = cluster;
const [replica] = cluster.replicas;
const replacements = [];
t.afterEach(() => Promise.all(replacements.splice(0).map((started) => started.stop('SIGKILL'))));

/** `fault` is given the namespace and its probe. With `breaksServer`, writes may fail for reasons other than us. */
function survives(title, fault, { breaksServer, guard } = {}) {
  t.test(title, async (t) => {
    const namespace = await cluster.guarded(
      { ...DROP, oscillation: { action: 'Hold' }, churn: { action: 'Hold' } },
      guard,
    );
    const warns = await probeFor(cluster, namespace);
    const stopWrites = await startSteadyWrites(cluster, namespace);
    t.teardown(stopWrites);
    await fault({ t, namespace, warns });
    await admin.apply(policy({ redundant: { action: 'Allow' } }, namespace));
    await until('a new policy to take effect', () => warns(/^$/), NOTICE_MS);
    await admin.apply(policy(DROP, namespace));
    t.ok(await until('and the next one', () => warns(/dropped/)), 'policies catch up');
    const { writes, failures } = await stopWrites();
    t.same(
      breaksServer ? failures.filter((text) => /deadband|webhook|"data"/.test(text)) : failures,
      [],
      `of ${writes} writes, we failed none`,
    );
  });
}

for (const part of ['apiServer', 'etcd']) {
  const restart = async () => {
    await cluster[part].stop();
    cluster[part].start();
    await cluster.ready();
    await until(
      'custom resources to be served',
      () => admin.list('/apis/deadband.dev/v1alpha1/looppolicies'),
      START_MS,
    );
  };
  survives(`${part} restarts`, restart, { breaksServer: true });
}

survives('every watch is cut', async () => relay.cut());

survives('every watch stalls', async () => relay.stall());

survives('a CRD comes and goes', async ({ namespace }) => {
  const crd = crdOf('Gadget', { dial: { type: 'string' } });
  const known = await replica.metric('deadband_schemas');
  await installCrd(cluster, crd);
  await admin.create(
    inNamespace(namespace, { apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { name: 'subject' } }),
  );
  await until('its schema', async () => (await replica.metric('deadband_schemas')) === known + 1);
  await admin.remove(crd);
  await until('its schema to go', async () => (await replica.metric('deadband_schemas')) === known);
});

survives('permissions are revoked', async ({ t, warns }) => {
  const binding = await admin.get({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name: 'kube-deadband' },
  });
  await admin.merge(binding, { subjects: [] });
  relay.cut();
  t.ok(
    await until('enforcement to end', () => warns(/policies .* cannot be read/), NOTICE_MS),
    'it only reports while it might miss the off switch',
  );
  t.equal(await replica.metric('deadband_policies_stale'), 1);
  await admin.merge(binding, { subjects: binding.subjects });
});

/** Each SIGUSR2 moves the process's clock: three hours ahead, then six back. */
const JUMPING_CLOCK = `const { now } = Date;
let offset = 0;
process.on('SIGUSR2', () => (offset = offset > 0 ? -offset : 3 * 3_600_000));
Date.now = () => now() + offset;`;

async function replicaBehind(guard, warns, options) {
  const started = await cluster.startReplica([], options);
  replacements.push(started);
  await register(cluster, started, { name: guard });
  await until('the API server to call it', () => warns(/dropped/));
  return started;
}

survives(
  'the clock jumps',
  async ({ t, warns }) => {
    const jumping = await replicaBehind('clock', warns, {
      node: [`--import=${pathToFileURL(fileWith(JUMPING_CLOCK, 'clock.mjs'))}`],
    });
    for (const direction of ['ahead', 'back']) {
      const reviews = await jumping.metric('deadband_reviews_total');
      jumping.signal('SIGUSR2');
      await until('more reviews', async () => (await jumping.metric('deadband_reviews_total')) > reviews + 30);
      t.equal(await jumping.metric('deadband_unjudged_total'), 0, direction);
    }
  },
  { guard: 'clock' },
);

survives(
  'OpenAPI is unavailable for a group',
  async ({ t, warns }) => {
    let isOut = true;
    const proxy = await startApiProxy(cluster, (url) => isOut && url.startsWith('/openapi/v3/apis/example.com') && 503);
    t.teardown(() => proxy.stop());
    const started = await cluster.startReplica([`--kubeconfig=${proxy.kubeconfig}`]);
    replacements.push(started);
    await register(cluster, started, { name: 'outage' });
    await until(
      'its kinds to pass unjudged',
      async () => (await warns(/^$/)) && started.metric('deadband_reviews_total'),
    );
    t.ok(
      await started.metric('deadband_api_errors_total', 'schemas'),
      'it gets ready all the same, and counts the failure',
    );
    isOut = false;
  },
  { guard: 'outage' },
);

for (const signal of ['SIGTERM', 'SIGKILL']) {
  const guard = signal.toLowerCase();
  const replace = async ({ warns }) => {
    await (await replicaBehind(guard, warns)).stop(signal);
    await replicaBehind(guard, warns);
  };
  survives(`a replica gets ${signal}`, replace, { guard });
}
