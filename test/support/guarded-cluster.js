// A real control plane with the webhook in the write path of some of its namespaces.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { renderedRegistration } from './chart.js';
import { startControlPlane } from './control-plane.js';
import { inRepo, policy, startServe } from './deadband.js';
import { ACCESS_POLICY_CRD, configMap, inNamespace, WIDGET_CRD, widget } from './objects.js';
import { START_MS, until } from './processes.js';
import { startSpreader } from './relays.js';

export async function installCrd({ admin }, crd) {
  await admin.create(crd);
  const { group, names, versions } = crd.spec;
  const isPublished = async () =>
    (await admin.send('GET', `/openapi/v3/apis/${group}/${versions[0].name}`)).text.includes(`/${names.plural}/`);
  await until(`the schema of ${names.kind}`, isPublished, START_MS);
}

/** A control plane with the tests' custom kinds, and a maker of namespaces. */
export async function startTestCluster({ prepare, ...options } = {}) {
  const installCrds = (plane) =>
    Promise.all([installCrd(plane, WIDGET_CRD), installCrd(plane, ACCESS_POLICY_CRD), prepare?.(plane)]);
  const plane = await startControlPlane({ ...options, prepare: installCrds });
  let namespaces = 0;
  async function namespace(labels) {
    const name = `ns-${++namespaces}`;
    await plane.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    return name;
  }
  return { ...plane, namespace };
}

/** Wider than the chart's: it also sends Secrets, and the writes of built-in controllers' accounts. */
const plainRegistration = (type, failurePolicy) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: `${type}WebhookConfiguration`,
  webhooks: [
    {
      name: 'loops.deadband.dev',
      admissionReviewVersions: ['v1'],
      sideEffects: 'NoneOnDryRun',
      failurePolicy,
      // A call that times out lets its write pass, so a stall of a busy machine would look like a wrong verdict.
      timeoutSeconds: 10,
      rules: [
        { operations: ['UPDATE'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*', '*/status', '*/scale'] },
      ],
      matchConditions: [{ name: 'writer', expression: "!request.userInfo.username.startsWith('system:kube-')" }],
    },
  ],
});

/**
 * Sends the updates in namespaces labelled `guard: NAME` to `target`, a replica or a relay. With `chart`, a set of
 * values, the registration is the chart's own but for that label and the address.
 */
export async function register(
  cluster,
  target,
  { name = 'deadband', type = 'Mutating', failurePolicy = 'Ignore', chart } = {},
) {
  const base = chart ? await renderedRegistration(chart) : plainRegistration(type, failurePolicy);
  const clientConfig = {
    url: `${target.url}/${base.kind.startsWith('Mutating') ? 'mutate' : 'validate'}`,
    caBundle: btoa(target.ca()),
  };
  const webhooks = base.webhooks.map(({ namespaceSelector = {}, ...webhook }) => ({
    ...webhook,
    clientConfig,
    namespaceSelector: { ...namespaceSelector, matchLabels: { ...namespaceSelector.matchLabels, guard: name } },
  }));
  await cluster.admin.apply({ ...base, metadata: { name }, webhooks });
}

/** Whether a write that means nothing now gets a warning that matches. It is a dry run, and so leaves no trace. */
export async function probeFor(cluster, namespace) {
  const prober = cluster.as('prober');
  const probe = await prober.create(
    inNamespace(namespace, widget({ metadata: { name: 'probe' }, spec: { size: '1Gi' } })),
  );
  return async (pattern) => {
    const { warnings } = await prober.merge(probe, { spec: { size: '1024Mi' } }, '?dryRun=All');
    return pattern.test(warnings.join());
  };
}

export async function installOwnCrds(cluster, crdFolder = 'charts/kube-deadband/crds') {
  const folder = inRepo(crdFolder);
  const crds = readdirSync(folder).map((name) => parse(readFileSync(join(folder, name), 'utf8')));
  await Promise.all(crds.map((crd) => installCrd(cluster, crd)));
}

/** Resolves once the leader says that the policy is in force. */
async function setPolicy({ admin }, namespace, spec) {
  const { body } = await admin.apply(policy(spec, namespace));
  const isSeen = async () => (await admin.get(body)).status?.observedGeneration === body.metadata.generation;
  await until('the policy to be in force', isSeen);
}

const LEASE_NAMESPACE = 'default';

/** The flags of the replicas that elect a leader with this Lease. */
export const electing = (lease = 'kube-deadband') => [`--namespace=${LEASE_NAMESPACE}`, `--lease=${lease}`];

export const leaseNamed = (name) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name, namespace: LEASE_NAMESPACE },
});

export const leads = async (replica) => (await replica.metric('deadband_leader')) === 1;

/** The replicas, once one of them leads, with that one first. */
export function leaderFirst(replicas, timeoutMs) {
  async function sorted() {
    const flags = await Promise.all(replicas.map(leads));
    const leaders = replicas.filter((_, index) => flags[index]);
    return leaders.length === 1 && [...new Set([...leaders, ...replicas])];
  }
  return until('one leader', sorted, timeoutMs);
}

/**
 * Its replicas have elected a leader, which is the first of them. `startReplica(electing())` adds a standby, and
 * `startReplica()` one that judges alone. `kubeconfigOf(cluster)` puts something between them and the API server.
 */
export async function startGuardedCluster({
  replicas: count = 1,
  serveArgs = [],
  kubeconfigOf,
  chart,
  crds,
  ...options
} = {}) {
  const cluster = await startTestCluster({ ...options, prepare: (plane) => installOwnCrds(plane, crds) });
  const kubeconfig = (await kubeconfigOf?.(cluster)) ?? cluster.kubeconfig;
  const stops = [];

  async function startReplica(args = [], more = undefined) {
    const replica = await startServe([`--kubeconfig=${kubeconfig}`, ...serveArgs, ...args], more);
    stops.push(() => replica.stop('SIGKILL'));
    return replica;
  }

  /**
   * The same cluster, with one more registration: `guarded(spec)` of the result gives a namespace whose writes go to
   * these replicas. A replica may serve several. `registration` is as for `register`.
   */
  async function guardedBy(name, replicas, registration) {
    const spreader = replicas.length > 1 ? await startSpreader(replicas) : undefined;
    stops.push(() => spreader?.stop());
    await register(cluster, spreader ?? replicas[0], { name, ...registration });
    const warns = await probeFor(cluster, await cluster.namespace({ guard: name }));
    await until('the API server to call the webhook', () => warns(/deadband/));
    return {
      ...cluster,
      replicas,
      startReplica,
      guardedBy,
      setPolicy: (namespace, spec) => setPolicy(cluster, namespace, spec),
      async guarded(spec, guard = name) {
        const namespace = await cluster.namespace({ guard });
        if (spec) await setPolicy(cluster, namespace, spec);
        return namespace;
      },
      stop: () => Promise.all(stops.map((stop) => stop())).then(() => cluster.stop()),
    };
  }

  const replicas = await Promise.all(Array.from({ length: count }, () => startReplica(electing())));
  return guardedBy('deadband', await leaderFirst(replicas), { chart });
}

/** Writes a counter without pause until it is stopped, and then tells which writes failed or were lost. */
export async function startSteadyWrites(cluster, namespace, name = 'steady') {
  const counter = cluster.as('counter');
  const object = await counter.create(inNamespace(namespace, configMap({ metadata: { name } })));
  const result = { writes: 0, failures: [] };
  let running = true;
  const done = (async () => {
    while (running) {
      const data = { count: String(++result.writes) };
      const response = await counter.merge(object, { data }).catch((error) => ({ text: error.message }));
      if (response.body?.data?.count !== data.count) result.failures.push(response.text);
      await sleep(20);
    }
  })();
  return async () => {
    running = false;
    await done;
    return result;
  };
}
