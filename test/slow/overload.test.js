// A proxy refuses some requests to a real API server. Only the least time between tries is checked, which a busy
// machine can't shorten.
import t from 'tap';
import { CertificateKeeper } from '../../dist/cluster/certificates/keeper.js';
import { runReflector } from '../../dist/cluster/informers/reflector.js';
import { LOOPS } from '../cases/loops.js';
import { LOOP_MS, runLoopUntil } from '../cases/running.js';
import { REPORTS } from '../cases/storm.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { configMap, inNamespace } from '../support/objects.js';
import { connect } from '../support/own-client.js';
import { until } from '../support/processes.js';
import { startApiProxy } from '../support/relays.js';
import { required } from '../support/tools.js';

const BUSY = [429, { 'retry-after': '3' }];

/** Refuses the first requests of each sort, with `refusals[sort]` in turn. `sorts` has a pattern for each. */
async function startRefusing(cluster, sorts, refusals) {
  const times = Object.fromEntries(Object.keys(sorts).map((sort) => [sort, []]));
  const proxy = await startApiProxy(cluster, (url, method) => {
    const sort = Object.keys(sorts).find((name) => sorts[name].test(`${method} ${url}`));
    return sort && refusals[sort]?.[times[sort].push(performance.now()) - 1];
  });
  const gaps = (sort) => times[sort].slice(1).map((time, index) => time - times[sort][index]);
  return { ...proxy, times, gaps };
}

function waited(t, proxy, sort, ...leastMs) {
  const gaps = proxy.gaps(sort);
  t.ok(
    leastMs.every((least, index) => gaps[index] >= least),
    `${sort}: it waits at least ${leastMs.join(', ')} ms`,
    { gaps },
  );
}

const TASKS = {
  'the index of schemas': /^GET \/openapi\/v3$/,
  'a schema': /^GET \/openapi\/v3\/apis\/batch\/v1\?/,
  "a policy's status": /^PATCH .*\/status$/,
  'a report': /^POST .*\/loopreports$/,
  'an Event': /^POST .*\/events$/,
};

let replicaProxy;
async function kubeconfigOf(cluster) {
  replicaProxy = await startRefusing(cluster, TASKS, Object.fromEntries(Object.keys(TASKS).map((s) => [s, [BUSY]])));
  return replicaProxy.kubeconfig;
}

const cluster = await required(t, () => startGuardedCluster({ kubeconfigOf }));
t.teardown(() => cluster.stop().then(() => replicaProxy.stop()));
const { admin } = cluster;
t.jobs = 6;
// The first connection loads a large library, which would stall the proxies of the tests beside it.
await connect([`--kubeconfig=${cluster.kubeconfig}`]);

async function linkThrough(t, sorts, refusals) {
  const [proxy, stop] = [await startRefusing(cluster, sorts, refusals), new AbortController()];
  t.teardown(() => (stop.abort(), proxy.stop()));
  const client = await connect([`--kubeconfig=${proxy.kubeconfig}`]);
  return { proxy, link: { cluster: client, signal: stop.signal, onError() {} } };
}

t.test('each task of a replica obeys Retry-After, and then does its work', async (t) => {
  const namespace = await cluster.guarded({ reportOnly: true });
  const isTold = async () =>
    (await admin.list(REPORTS)).length > 0 && (await admin.list(`/api/v1/namespaces/${namespace}/events`)).length > 0;
  await runLoopUntil(cluster, LOOPS.transitionTime, namespace, () => replicaProxy.times['a report'].length > 0);
  await until('the report and the Event, though the loop has ended', isTold, LOOP_MS);
  await until('a second try of each task', () => Object.values(replicaProxy.times).every(({ length }) => length > 1));
  for (const task of Object.keys(TASKS)) waited(t, replicaProxy, task, 3000);
});

/** Makes an object between the list and the watch, and gives all that the reflector tells until it has seen that. */
async function reflected(t, refusals) {
  const namespace = await cluster.namespace();
  const { proxy, link } = await linkThrough(t, { watch: /watch=true/ }, { watch: refusals });
  const told = [];
  const handler = {
    page: (items) => told.push('list', ...items.map(({ metadata }) => metadata.name)),
    event: (_, { metadata }) => told.push(metadata.name),
    failed() {},
  };
  runReflector(link.cluster, { path: `/api/v1/namespaces/${namespace}/configmaps` }, handler, link.signal);
  await until('the list', () => told.length > 0);
  await admin.create(inNamespace(namespace, configMap()));
  await until('the object', () => told.includes('subject') && proxy.times.watch.length > refusals.length, LOOP_MS);
  return { proxy, told };
}

for (const [title, refusals, leastMs] of [
  ['429 with Retry-After', [BUSY], [3000]],
  ['500 and 503', [500, 503], [800, 1600]],
  ['an empty answer', [200, 200], [800, 1600]],
]) {
  t.test(`after ${title}, a watch waits and resumes with no list`, async (t) => {
    const { proxy, told } = await reflected(t, refusals);
    t.same(told, ['list', 'subject']);
    waited(t, proxy, 'watch', ...leastMs);
  });
}

t.test('after 410, it lists again', async (t) => {
  const { told } = await reflected(t, [410]);
  t.same(told, ['list', 'list', 'subject']);
});

t.test('the keeper of certificates backs off, and then has its certificate', async (t) => {
  const { proxy, link } = await linkThrough(t, { secret: /^POST .*\/secrets$/ }, { secret: [BUSY, 500] });
  const names = { secret: 'tls', service: 'hook', webhookConfiguration: 'mutatingwebhookconfigurations/absent' };
  let served;
  const options = { ...names, namespace: await cluster.namespace(), lifetimeMs: 3_600_000 };
  new CertificateKeeper(link, options, (pair) => (served = pair)).start();
  await until('a certificate', () => served, LOOP_MS);
  waited(t, proxy, 'secret', 3000, 1600);
});
