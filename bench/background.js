// How long a replica's background work keeps a review waiting: the search for remedies, and the rounds of reports.
import { setTimeout as sleep } from 'node:timers/promises';
import { CULPRITS } from '../test/cases/operator-storm.js';
import { REPORTS } from '../test/cases/storm.js';
import { accountOf } from '../test/support/api-client.js';
import { fileWith, policy, startServe } from '../test/support/deadband.js';
import { startPaced } from '../test/cases/paced-writers.js';
import { postTo } from '../test/support/fleet.js';
import { configMap, inNamespace } from '../test/support/objects.js';
import { until } from '../test/support/processes.js';
import { admissionReview } from '../test/support/reviews.js';
import { cpuSecondsOf, rounded } from './measure.js';

/** In the replica: the longest turn of its event loop, without the time that it waited for a core. SIGUSR2 prints it. */
const WATCH_TURNS = `import { openSync, readSync } from 'node:fs';
const [file, text] = [openSync('/proc/self/schedstat'), Buffer.alloc(64)];
const spentMs = () => Number.parseInt(text.toString('latin1', 0, readSync(file, text, 0, 64, 0))) / 1e6;
let [last, longestMs] = [spentMs(), 0];
setInterval(() => ([last, longestMs] = [spentMs(), Math.max(longestMs, spentMs() - last)]), 1).unref();
process.on('SIGUSR2', () => (console.log(JSON.stringify({ longestMs })), (longestMs = 0)));`;

/** A loop is found by count. Its writer is exempt, so that each policy is tried to the end, and none works. */
const POLICY = policy(
  { oscillation: { after: 2, window: '10m' }, exempt: { users: [accountOf('unstoppable-*')] } },
  undefined,
  'background',
);

const LOADS = {
  'one loop that no policy ends': { writers: 1, objects: 1, fields: 1, name: 'unstoppable' },
  'the same, over 200 fields': { writers: 1, objects: 1, fields: 200, name: 'unstoppable' },
  '40 such loops': { writers: 40, objects: 40, fields: 20, name: 'unstoppable' },
  '2,000 loops of 200 writers': { writers: 200, objects: 2000, fields: 1, name: 'operator' },
};

const [ROUNDS, QUIET_MS] = [6, 10_000];

function flipOf({ writers, fields, name }, namespace, index, round) {
  const dataAt = (side) =>
    Object.fromEntries(Array.from({ length: fields }, (_, key) => [`key-${key}`, `${side % 2}`]));
  const [stored, written] = [round, round + 1].map((side) =>
    inNamespace(namespace, configMap({ metadata: { name: `item-${index}` }, data: dataAt(side) })),
  );
  return admissionReview(stored, written, { userInfo: { username: accountOf(`${name}-${index % writers}`) } });
}

async function longestTurnMs(replica) {
  replica.signal('SIGUSR2');
  await sleep(200);
  return rounded(replica.logs().findLast(({ longestMs }) => longestMs !== undefined).longestMs, 0);
}

export async function background({ cluster }) {
  const [rows, node] = [{}, [`--import=${fileWith(WATCH_TURNS, 'turns.mjs')}`]];
  for (const [title, load] of Object.entries(LOADS)) {
    const namespace = await cluster.namespace();
    const replica = await cluster.startReplica(['--policy', fileWith(POLICY)], { node });
    await sleep(2000);
    await longestTurnMs(replica);
    for (let round = 0; round < ROUNDS; round++) {
      const reviews = Array.from({ length: load.objects }, (_, index) => flipOf(load, namespace, index, round));
      for (const review of reviews) await postTo(replica, review);
    }
    const withReviewsMs = await longestTurnMs(replica);
    const before = cpuSecondsOf(replica);
    await sleep(QUIET_MS);
    const reports = (await cluster.admin.list(REPORTS)).filter(({ metadata }) => metadata.namespace === namespace);
    rows[title] = {
      'longest turn with reviews, ms': withReviewsMs,
      'longest turn afterwards, ms': await longestTurnMs(replica),
      '% of a core afterwards': rounded((1e5 * (cpuSecondsOf(replica) - before)) / QUIET_MS, 0),
      reports: reports.length,
      'with no remedy': reports.filter(({ noRemedy }) => noRemedy?.startsWith('No policy ends')).length,
    };
    await replica.stop('SIGKILL');
    await cluster.admin.send('DELETE', CULPRITS);
  }
  return rows;
}

const ENDLESS = { writers: 80, objects: 400, fields: 20, name: 'unstoppable' };

/** One namespace may have a fifth of the reports. */
const NAMESPACES = 5;

/** Reports are written at one a second. */
const ALL_REPORTED_MS = 600_000;

const MEASURED_MS = 60_000;

/** Two replicas get the same 400 loops, each with a write in 4 s. One has no cluster to report to, and so only judges. */
export async function endlessLoops({ cluster }) {
  const namespaces = await Promise.all(Array.from({ length: NAMESPACES }, () => cluster.namespace()));
  const args = ['--policy', fileWith(POLICY)];
  const options = { node: [`--import=${fileWith(WATCH_TURNS, 'turns.mjs')}`] };
  const reporting = await cluster.startReplica(args, options);
  const judging = await startServe(args, options);
  function send(turn) {
    const index = turn % ENDLESS.objects;
    const review = flipOf(ENDLESS, namespaces[index % NAMESPACES], index, Math.floor(turn / ENDLESS.objects));
    return Promise.all([reporting, judging].map((replica) => postTo(replica, review)));
  }
  const writer = startPaced(send, { perMinute: 15 * ENDLESS.objects });
  const reports = async () =>
    (await cluster.admin.list(REPORTS)).filter(({ metadata }) => namespaces.includes(metadata.namespace));
  await until(
    'every report',
    async () => (await sleep(5000)) ?? (await reports()).length === ENDLESS.objects,
    ALL_REPORTED_MS,
  );
  const replicas = { 'with reports': reporting, 'the reviews alone': judging };
  await Promise.all(Object.values(replicas).map(longestTurnMs));
  const before = new Map(Object.values(replicas).map((replica) => [replica, cpuSecondsOf(replica)]));
  await sleep(MEASURED_MS);
  const rows = {};
  for (const [title, replica] of Object.entries(replicas)) {
    const percent = (1e5 * (cpuSecondsOf(replica) - before.get(replica))) / MEASURED_MS;
    rows[title] = { '% of a core': rounded(percent, 1), 'longest turn, ms': await longestTurnMs(replica) };
  }
  await writer.stop();
  await Promise.all(Object.values(replicas).map((replica) => replica.stop('SIGKILL')));
  return rows;
}
