// `npm run bench -- [PART...]`. All of it runs on loopback, against a real control plane.
import { availableParallelism, cpus } from 'node:os';
import { startGuardedCluster } from '../test/support/guarded-cluster.js';
import { until } from '../test/support/processes.js';
import { awkward } from './awkward.js';
import { background, endlessLoops } from './background.js';
import { cpuInStorm, cpuPerReview } from './cpu.js';
import { memory, startUp, watchMemory } from './large-cluster.js';
import { creationLatency, policyLatency, writeLatency } from './latency.js';
import { looping } from './looping.js';
import { POLICY, startFloor } from './measure.js';
import { recordReviews } from './reviews.js';
import { scaling } from './scaling.js';
import { throughStandby } from './standby.js';

const PARTS = {
  cpu: ['Server CPU per review', cpuPerReview],
  storm: ['Server CPU per held write', cpuInStorm],
  looping: ['Objects that loop in turn', looping],
  awkward: ['Awkward reviews', awkward],
  background: ['Background work', background],
  endless: ['400 loops that no policy ends, once they are reported', endlessLoops],
  latency: ["A write's median time through the API server", writeLatency],
  standby: ['Through a standby', throughStandby],
  creation: ["A creation's median time through the API server", creationLatency],
  policy: ['Policies', policyLatency],
  scaling: ['Ten times the input', scaling],
  start: ['Start-up', startUp],
  memory: ['Resident MiB, with 300 CRDs', memory],
  watch: ['deadband watch', watchMemory],
};

/** Filling a cluster for `watch` takes longer than all the rest, so it runs only when it is named. */
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS).filter((name) => name !== 'watch');
const unknown = chosen.find((name) => !PARTS[name]);
if (unknown) throw new Error(`"${unknown}" is not one of ${Object.keys(PARTS).join(', ')}`);

const cluster = await startGuardedCluster();
await cluster.admin.create(POLICY);
await until('the policy', async () => (await cluster.admin.get(POLICY)).status);
const context = {
  cluster,
  deadband: cluster.replicas[0],
  floor: await startFloor(),
  reviews: await recordReviews(cluster),
};

const { gitVersion } = (await cluster.admin.send('GET', '/version')).body;
console.log(`Node ${process.version}, Kubernetes ${gitVersion}, ${availableParallelism()} cores of ${cpus()[0].model}`);
for (const [name, [title, measure]] of Object.entries(PARTS)) {
  if (!chosen.includes(name)) continue;
  console.log(`\n${title}`);
  console.table(await measure(context));
}
await Promise.all([context.floor.stop(), cluster.stop()]);
