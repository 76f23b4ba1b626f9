// `npm run soak -- [MINUTES]`. Two replicas on a real control plane, under loops, ordinary work, rolling restarts and a
// minute of 429s. It fails if a report differs from what its writers sent.
// It reads memory from /proc, so it needs Linux.
import { setTimeout as sleep } from 'node:timers/promises';
import { CULPRITS } from '../test/cases/operator-storm.js';
import { REPORTS } from '../test/cases/storm.js';
import { startFleet } from '../test/support/fleet.js';
import { register, startGuardedCluster } from '../test/support/guarded-cluster.js';
import { memoryOf } from '../test/support/processes.js';
import { startApiProxy } from '../test/support/relays.js';
import { checkReports, startWriters } from './soak-writers.js';

const MINUTE = 60_000;
const minutes = Number(process.argv[2] ?? 20);
if (!(minutes >= 5)) {
  console.error('usage: npm run soak -- [MINUTES], with at least 5 minutes');
  process.exit(2);
}

/** How long the reports have to be right again. After the 429s, a replica may back off for 30 s more. */
const GRACE_MS = { start: MINUTE, restart: 30_000, overload: MINUTE };
const CHECK_MS = 5000;

let proxy;
let isOverloaded = false;
/** The time into the run from which the reports must be right. */
let calmAt = Infinity;
const noRequests = () => ({ lists: 0, watches: 0, writes: 0, others: 0, refused: 0 });
let requests = noRequests();

function sortOf(url, method) {
  if (method !== 'GET') return 'writes';
  if (url.includes('watch=true')) return 'watches';
  return url.includes('limit=') ? 'lists' : 'others';
}

async function kubeconfigOf(plane) {
  proxy = await startApiProxy(plane, (url, method) => {
    requests[sortOf(url, method)]++;
    requests.refused += Number(isOverloaded);
    return isOverloaded && [429, { 'retry-after': '5' }];
  });
  return proxy.kubeconfig;
}

const cluster = await startGuardedCluster({ replicas: 2, kubeconfigOf });
const fleet = await startFleet(cluster);
await register(cluster, fleet, { name: 'soak' });
const writers = await startWriters(cluster, () => cluster.namespace({ guard: 'soak' }), minutes * MINUTE);
const startedAt = Date.now();
const elapsedMs = () => Date.now() - startedAt;
const say = (text) => console.log(`${new Date(elapsedMs()).toISOString().slice(11, 19)}  ${text}`);

async function rollingRestart(signal) {
  await fleet.replaceOldest(signal);
  await sleep(10_000);
  await fleet.replaceOldest(signal);
}

async function overload() {
  isOverloaded = true;
  proxy.cut();
  await sleep(MINUTE);
  isOverloaded = false;
}

/** Each row: when it comes, as a share of the run; its title; what causes it; and its grace period. */
const FAULTS = [
  [0.2, 'a rolling restart', () => rollingRestart('SIGTERM'), GRACE_MS.restart],
  [0.35, 'both replicas are killed in turn', () => rollingRestart('SIGKILL'), GRACE_MS.restart],
  [0.5, 'a minute of 429s', overload, GRACE_MS.overload],
  [0.65, 'another rolling restart', () => rollingRestart('SIGTERM'), GRACE_MS.restart],
];

async function causeFaults() {
  calmAt = GRACE_MS.start;
  for (const [share, title, cause, graceMs] of FAULTS) {
    await sleep(Math.max(share * minutes * MINUTE - elapsedMs(), 0));
    say(title);
    calmAt = Infinity;
    await cause();
    calmAt = elapsedMs() + graceMs;
  }
}

const tally = {};
const names = new Set();

function count({ title, says, isRight, error = 0 }) {
  const row = (tally[title] ??= { checks: 0, wrong: 0, 'worst error %': 0 });
  row.checks++;
  row.wrong += Number(!isRight);
  row['worst error %'] = Math.max(row['worst error %'], Math.round(100 * error));
  if (!isRight) say(`WRONG ${title}: ${says}`);
}

async function check() {
  const [loops, culprits] = await Promise.all([REPORTS, CULPRITS].map((path) => cluster.admin.list(path)));
  const listed = [...loops, ...culprits].map(({ metadata }) => metadata.name);
  const gone = [...names].filter((name) => !listed.includes(name));
  count({ title: 'names stay', says: gone.join(), isRight: gone.length === 0 });
  names.clear();
  for (const name of listed) names.add(name);
  checkReports(writers, { loops, culprits }, elapsedMs() - calmAt).forEach(count);
}

/** The steady writer's longest gap in the last minute. After a gap of over two seconds, its loop is no longer hot. */
function longestStallMs() {
  const { sent } = writers[0];
  const now = Date.now();
  return Math.max(...[...sent.slice(1), now].map((at, index) => (at > now - MINUTE ? at - sent[index] : 0)));
}

requests = noRequests();
const faults = causeFaults();
for (let minute = 1; minute <= minutes; minute++) {
  for (let leftMs = MINUTE - CHECK_MS; leftMs >= 0; leftMs -= CHECK_MS) {
    await sleep(Math.max(minute * MINUTE - leftMs - elapsedMs(), 0));
    await check();
  }
  const sent = Object.entries(requests).map(([sort, number]) => `${number} ${sort}`);
  const memory = fleet.replicas.map((replica) => memoryOf(replica).now);
  say(`our requests: ${sent.join(', ')}; MiB: ${memory.join(', ')}; longest stall: ${longestStallMs()} ms`);
  requests = noRequests();
}
await Promise.all([faults, ...writers.map((writer) => writer.stop())]);
console.table(tally);
await cluster.stop();
for (const server of [fleet, proxy]) server.stop();
process.exitCode = Number(Object.values(tally).some(({ wrong }) => wrong > 0));
