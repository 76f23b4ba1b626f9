// Counts a replica's requests to a real API server, before and while a proxy refuses them all. A slow fight goes on.
import { setTimeout as sleep } from 'node:timers/promises';
import { flip } from '../test/cases/running.js';
import { startGuardedCluster } from '../test/support/guarded-cluster.js';
import { configMap, inNamespace } from '../test/support/objects.js';
import { startApiProxy } from '../test/support/relays.js';

const MINUTE_MS = 60_000;

const REFUSALS = {
  '429, Retry-After: 1': [429, { 'retry-after': '1' }],
  '429, Retry-After: 20': [429, { 'retry-after': '20' }],
  500: 500,
};

const isList = ({ url }) => url.includes('limit=');
const isWrite = ({ method }) => method !== 'GET';

async function measure(cluster, refusal, name) {
  let [sent, isRefusing, isFighting] = [[], false, true];
  const proxy = await startApiProxy(cluster, (url, method) => (sent.push({ url, method }), isRefusing && refusal));
  const replica = await cluster.startReplica([`--kubeconfig=${proxy.kubeconfig}`]);
  const namespace = await (await cluster.guardedBy(name, [replica])).guarded();
  const object = await cluster.admin.create(inNamespace(namespace, configMap()));
  const fight = (async () => {
    while (isFighting) await flip(cluster, object, 2).then(() => sleep(1000));
  })();
  async function minute(refuses) {
    [sent, isRefusing] = [[], refuses];
    await sleep(MINUTE_MS);
    return `${sent.length} (${sent.filter(isList).length} lists, ${sent.filter(isWrite).length} writes)`;
  }
  await sleep(5000);
  const counts = {
    usual: await minute(false),
    'first minute': await minute(true),
    'second minute': await minute(true),
    'minute after': await minute(false),
  };
  isFighting = false;
  await fight;
  proxy.stop();
  return counts;
}

const cluster = await startGuardedCluster();
try {
  const rows = Object.entries(REFUSALS).map(async ([title, refusal], index) => [
    title,
    await measure(cluster, refusal, `refused-${index}`),
  ]);
  console.table(Object.fromEntries(await Promise.all(rows)));
} finally {
  await cluster.stop();
}
