// Start-up time and memory, in a cluster with many CRDs or many objects.
import { join } from 'node:path';
import { startDeadband } from '../test/support/deadband.js';
import { installCrd } from '../test/support/guarded-cluster.js';
import { crdOf, inNamespace } from '../test/support/objects.js';
import { memoryOf, until } from '../test/support/processes.js';
import { buildReleased } from '../test/support/released.js';
import { load, newObjects } from './load.js';
import { cpuSecondsOf, median, millisecondsOf, rounded } from './measure.js';
import { webDeployment } from './reviews.js';

const CRDS = 300;
const GROUPS = 30;

/** A hundred described fields, and a thousand in every tenth kind. No two kinds have a struct in common. */
function generatedCrd(index) {
  const description =
    'A sentence of the usual length, which says what this field is for and what happens when it is left out.';
  const leaves = [{ type: 'string' }, { type: 'integer' }, { type: 'array', items: { type: 'string' } }];
  const fields = (count, make) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`field${index}x${at}`, { description, ...make(at) }]));
  const struct = (salt) => ({
    type: 'object',
    properties: { ...fields(9, (at) => leaves[at % 3]), [`own${salt}`]: leaves[0] },
  });
  return crdOf(`Kind${index}`, fields(index % 10 === 0 ? 100 : 10, struct), {
    group: `g${Math.floor(index / (CRDS / GROUPS))}.example.com`,
  });
}

async function inBatches(count, size, task) {
  for (let first = 0; first < count; first += size)
    await Promise.all(Array.from({ length: size }, (_, offset) => task(first + offset)));
}

const installCrds = (context) =>
  (context.crdsInstalled ??= inBatches(CRDS, 10, (index) => installCrd(context.cluster, generatedCrd(index))));

const RELEASE = 'a5ed64c';

async function costOfStart(cluster, options) {
  let replica;
  const wallMs = await millisecondsOf(async () => (replica = await cluster.startReplica([], options)));
  const cost = { 'wall s': wallMs / 1000, 'CPU s': cpuSecondsOf(replica), 'peak MiB': memoryOf(replica).peak };
  await replica.stop();
  return cost;
}

const medianOf = (runs) =>
  Object.fromEntries(Object.keys(runs[0]).map((key) => [key, rounded(median(runs.map((run) => run[key])))]));

/** This code and the last release take turns. The release gets the size of young heap that its image has. */
export async function startUp(context) {
  const released = { main: join(await buildReleased(RELEASE), 'dist/cli/main.js'), node: ['--max-semi-space-size=8'] };
  const rows = {};
  for (const title of ['few CRDs', `${CRDS} CRDs`]) {
    if (Object.keys(rows).length > 0) await installCrds(context);
    const [ours, theirs] = [[], []];
    while (ours.length < 5) {
      ours.push(await costOfStart(context.cluster));
      theirs.push(await costOfStart(context.cluster, released));
    }
    Object.assign(rows, { [title]: medianOf(ours), [`${title}, ${RELEASE}`]: medianOf(theirs) });
  }
  return rows;
}

export async function memory(context) {
  await installCrds(context);
  const replica = await context.cluster.startReplica();
  const rows = { ready: memoryOf(replica) };
  for (let objects = 200_000; objects <= 1_000_000; objects += 200_000) {
    await load(replica, newObjects(context.reviews.single['Deployment update']), 200_000);
    rows[`${objects} objects`] = memoryOf(replica);
  }
  await replica.stop();
  return rows;
}

export async function watchMemory({ cluster }) {
  const namespace = await cluster.namespace();
  await inBatches(50_000, 20, (index) => cluster.admin.create(inNamespace(namespace, webDeployment(`web-${index}`))));
  const watch = startDeadband(['watch', 'deploy', '-n', namespace, '--for=10m', '--kubeconfig', cluster.kubeconfig]);
  const listing = await millisecondsOf(() => until('the list', () => watch.stderr.includes('Watching 50000'), 600_000));
  const { peak } = memoryOf(watch);
  await watch.stop('SIGINT');
  return { '50,000 Deployments': { 'peak MiB': peak, 'listed in, s': Math.round(listing / 1000) } };
}
