// Reports on a real API server, over minutes. The reviews go straight to the replicas, so that their pace is known.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { CULPRITS } from '../cases/operator-storm.js';
import { isWithinAQuarter, startPaced } from '../cases/paced-writers.js';
import { REPORTS } from '../cases/storm.js';
import { accountOf } from '../support/api-client.js';
import { startFleet } from '../support/fleet.js';
import { leaderFirst, startGuardedCluster } from '../support/guarded-cluster.js';
import { edited, inNamespace, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { admissionReview } from '../support/reviews.js';
import { required } from '../support/tools.js';

const TRUE_AGAIN_MS = 30_000;

const cluster = await required(t, () => startGuardedCluster({ replicas: 2 }));
t.teardown(() => cluster.stop());

/** The LoopReports, and then the CulpritReports, of the writers whose names have this word. */
async function reportsOf(word) {
  const lists = await Promise.all([REPORTS, CULPRITS].map((path) => cluster.admin.list(path)));
  return lists.flat().filter(({ metadata }) => metadata.name.includes(word));
}

/** Gives the reviews of a writer that stores a new time in one object, again and again. */
function stamping(namespace, name) {
  let stored = inNamespace(namespace, widget({ metadata: { name, resourceVersion: '1' }, status: {} }));
  return () => {
    const written = edited(stored, ({ status }) => (status.refreshTime = new Date().toISOString()));
    const review = admissionReview(stored, written, { userInfo: { username: accountOf(name) }, subResource: 'status' });
    stored = edited(
      written,
      ({ metadata }) => (metadata.resourceVersion = String(Number(metadata.resourceVersion) + 1)),
    );
    return review;
  };
}

t.test('reports stay true while replicas are replaced', async (t) => {
  const [fleet, namespace] = [await startFleet(cluster), await cluster.namespace()];
  const nextStamp = stamping(namespace, 'steady');
  // A review that is under way dies with its replica, and the API server would let that write pass.
  const write = () => fleet.post(nextStamp()).catch(() => {});
  const writer = startPaced(write, { perMinute: 480 });
  t.teardown(() => writer.stop().then(fleet.stop));
  await until('both reports', async () => (await reportsOf('steady')).length === 2, TRUE_AGAIN_MS);

  for (const [title, signals] of [
    ['a clean restart', ['SIGTERM']],
    ['four more, of which three are kills', ['SIGKILL', 'SIGKILL', 'SIGTERM', 'SIGKILL']],
  ]) {
    for (const signal of signals) await fleet.replaceOldest(signal);
    await sleep(TRUE_AGAIN_MS);
    const [reports, truth] = [await reportsOf('steady'), writer.rate()];
    t.same(
      reports.map(({ state, ratePerMinute, replicas }) => [
        state,
        isWithinAQuarter(ratePerMinute, truth),
        replicas.length,
      ]),
      Array(2).fill(['Looping', true, 1]),
      `30 s after ${title}: ${reports.map(({ ratePerMinute }) => ratePerMinute).join(' and ')}, for ${truth}`,
    );
  }

  await writer.stop();
  await (await leaderFirst(fleet.replicas))[0].stop('SIGKILL');
  const haveEnded = async () =>
    (await reportsOf('steady')).filter(({ state, ratePerMinute }) => state === 'Ended' && !ratePerMinute).length === 2;
  t.ok(await until('the end', haveEnded, TRUE_AGAIN_MS), 'a leader that dies as the loop ends keeps nothing Looping');
});
