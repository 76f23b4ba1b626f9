// However the API server spreads its calls, several replicas give the verdicts of one.
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { labelFight } from '../cases/loops.js';
import { startPaced } from '../cases/paced-writers.js';
import { runLoop } from '../cases/running.js';
import { fileWith } from '../support/deadband.js';
import { electing, leaderFirst, probeFor, register, startGuardedCluster } from '../support/guarded-cluster.js';
import { configMap, inNamespace, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { startSpreader } from '../support/relays.js';
import { helm, required } from '../support/tools.js';

const NAMED_WITHIN_MS = 20_000;
const HOLD_FLIPS = { oscillation: { action: 'Hold' } };

/** Every replica has this, so the API server's clock is 2 s ahead in all the cases. */
const SLOW_CLOCK = fileWith('const { now } = Date;\nDate.now = () => now() - 2000;', 'clock.mjs');

const cluster = await required(t, () => helm(4) && startGuardedCluster());
t.teardown(() => cluster.stop());
const { admin } = cluster;

/** Replicas with a Lease of their own, behind the chart's registration. */
async function startGroup(size) {
  const name = `group-of-${size}`;
  const start = () => cluster.startReplica(electing(name), { node: [`--import=${pathToFileURL(SLOW_CLOCK)}`] });
  const replicas = await leaderFirst(await Promise.all(Array.from({ length: size }, start)));
  const routes = new Map();
  const spreader = await startSpreader(replicas, (request) => routes.get(request.namespace)?.(request));
  t.teardown(() => spreader.stop());
  await register(cluster, spreader, { name, chart: {} });
  const warns = await probeFor(cluster, await cluster.guarded(undefined, name));
  await until('the API server to call the webhook', () => warns(/deadband/));
  /** A namespace whose calls go where `route(request)` says, or at random. */
  async function routed(route, spec) {
    const namespace = await cluster.guarded(spec, name);
    routes.set(namespace, route);
    return namespace;
  }
  return { size, replicas, routed };
}

const groups = [await startGroup(2), await startGroup(3)];

const reportsIn = (namespace) => admin.list(`/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports`);

const reportIn = (namespace, withinMs) => until('a report', async () => (await reportsIn(namespace))[0], withinMs);

const inTurns = (count) => Math.floor(Date.now() / 3500) % count;

async function stampsIn(t, namespace, perMinute) {
  const object = await admin.create(inNamespace(namespace, widget()));
  const stamp = () =>
    cluster.as(`stamper-${namespace}`).merge(object, { status: { refreshTime: new Date().toISOString() } }, '/status');
  const writer = startPaced(stamp, { perMinute });
  t.teardown(() => writer.stop());
}

const CASES = {
  async 'a status is stamped five times a second, and calls move every 3.5 s'(t, { size, routed }) {
    const namespace = await routed(() => inTurns(size));
    await stampsIn(t, namespace, 300);
    t.match(await reportIn(namespace, NAMED_WITHIN_MS), { rule: 'churn', state: 'Looping', replicas: { length: 1 } });
  },

  async 'each side of a fight keeps to one replica'(t, { size, routed }) {
    const namespace = await routed(({ userInfo }) => size - 1 - Number(userInfo.username.includes('red')), HOLD_FLIPS);
    const { object, writers } = labelFight('merge patch', 'Hold', { paceMs: 250 });
    // A writer that requeues itself would pass every 2 s, as a timer does.
    for (const writer of Object.values(writers)) writer.requeues = false;
    const fight = await runLoop(cluster, { object, writers }, namespace);
    t.teardown(() => fight.stop());
    const isHeld = () => fight.messages().some((message) => message.includes('held'));
    await until('a write to be held', isHeld, NAMED_WITHIN_MS);
    await until('calm', () => Date.now() - fight.stored.at(-1).at > 3000);
    t.ok(fight.stored.at(-1).at - fight.stored[0].at < NAMED_WITHIN_MS);
  },

  async 'batches of flips have pauses between them, and calls go at random'(t, { routed }) {
    const namespace = await routed(undefined, HOLD_FLIPS);
    const object = await admin.create(inNamespace(namespace, widget()));
    const lost = [];
    for (let turn = 1; turn <= 27; turn++) {
      const colour = turn % 2 ? 'red' : 'blue';
      const { body } = await cluster.as(`batcher-${namespace}`).merge(object, { spec: { colour } });
      if (body.spec.colour !== colour) lost.push(turn);
      await sleep(turn % 9 ? 900 : 2600);
    }
    t.same(lost, []);
    t.same(await reportsIn(namespace), []);
  },

  async 'an object is created through one replica and deleted through another'(t, { size, routed }) {
    const namespace = await routed(({ operation }) => size - 1 - Number(operation === 'CREATE'));
    const remaker = cluster.as(`remaker-${namespace}`);
    const remake = async () => remaker.remove(await remaker.create(inNamespace(namespace, configMap())));
    const writer = startPaced(remake, { perMinute: 60 });
    t.teardown(() => writer.stop());
    t.same((await reportIn(namespace, NAMED_WITHIN_MS)).rules, ['recreate']);
  },

  async 'a heartbeat comes every 3 s'(t, { routed }) {
    const namespace = await routed(undefined);
    await stampsIn(t, namespace, 20);
    await sleep(36_000);
    t.same(await reportsIn(namespace), []);
  },
};

await t.test('with a healthy leader', async (t) => {
  t.jobs = groups.length * Object.keys(CASES).length;
  for (const group of groups)
    for (const [title, play] of Object.entries(CASES))
      t.test(`${group.size} replicas: ${title}`, (t) => play(t, group));
});

t.test('only the leaders have judged', async (t) => {
  for (const standby of groups.flatMap(({ replicas }) => replicas.slice(1))) {
    t.ok(await standby.metric('deadband_forwards_total', 'answered'));
    t.equal(await standby.metric('deadband_reviews_total'), 0);
    t.equal(await standby.metric('deadband_history_objects'), 0);
  }
});

t.test('the leader is killed, and then a loop starts', async (t) => {
  t.jobs = groups.length;
  for (const { size, replicas, routed } of groups) {
    t.test(`${size} replicas`, async (t) => {
      const namespace = await routed(() => 1 + inTurns(size - 1));
      await replicas[0].stop('SIGKILL');
      await stampsIn(t, namespace, 300);
      t.match(await reportIn(namespace, 2 * NAMED_WITHIN_MS), { rule: 'churn', state: 'Looping' });
    });
  }
});
