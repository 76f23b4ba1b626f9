import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { parse } from 'yaml';
import { LOOPS } from '../cases/loops.js';
import { isWithinAQuarter, startPaced } from '../cases/paced-writers.js';
import { runLoopUntil } from '../cases/running.js';
import { findingOn, MAX_REPORTS, REPORTS, twoCappedReplicas } from '../cases/storm.js';
import { accountOf } from '../support/api-client.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { inNamespace, widget } from '../support/objects.js';
import { START_MS, until } from '../support/processes.js';
import { required } from '../support/tools.js';

/** The least time between two writes to one report. */
const REWRITE_MS = 5000;
const EVENT_INTERVAL_MS = 30 * 60_000;

const cluster = await required(t, () => startGuardedCluster({ ...twoCappedReplicas(), controllers: true }));
t.teardown(() => cluster.stop());
const { admin } = cluster;

const reportsIn = async (namespace) =>
  (await admin.list(REPORTS)).filter(({ metadata }) => metadata.namespace === namespace);

const reportIn = async (namespace) => (await reportsIn(namespace))[0];

t.test('reports', async (t) => {
  t.jobs = 6;

  t.test("a loop gives one report, with the leader's entry, and one Event", async (t) => {
    const namespace = await cluster.guarded();
    const loop = await runLoopUntil(cluster, LOOPS.transitionTime, namespace, () => reportIn(namespace));
    t.match(await reportsIn(namespace), {
      length: 1,
      0: {
        rule: 'redundant',
        action: 'Warn',
        writers: [{ user: accountOf('reporter'), manager: 'reporter' }],
        likelyFix: 'meta.SetStatusCondition',
        replicas: { length: 1, 0: { name: `:${cluster.replicas[0].pid}` } },
      },
    });

    // The Event is sent before the report is written. The loop may fall on either side of a half hour.
    const events = await admin.list(`/api/v1/namespaces/${namespace}/events`);
    const halfHours = new Set(
      events.map(({ firstTimestamp }) => Math.floor(Date.parse(firstTimestamp) / EVENT_INTERVAL_MS)),
    );
    t.match(
      events[0],
      { reason: 'LoopRedundant', involvedObject: { uid: loop.object.metadata.uid } },
      'it has an Event',
    );
    t.equal(events.length, halfHours.size, 'and no more');

    await admin.remove(loop.object);
    // kube-controller-manager may still be starting.
    const isGone = async () => (await reportsIn(namespace)).length === 0;
    t.ok(await until('the report to go', isGone, START_MS), 'it goes with its object');
  });

  t.test('a report is written again only when a rate has moved', async (t) => {
    const namespace = await cluster.namespace();
    const rate = async (name) => (await reportsIn(namespace)).find(({ object }) => object.name === name)?.ratePerMinute;
    async function find(name, times) {
      for (let turn = 0; turn < times; turn++) await cluster.replicas[0].post(findingOn(namespace, name));
    }
    const rates = () => Promise.all(['steady', 'rising'].map(rate));
    // The first write is no repeat.
    await Promise.all([find('steady', 3), find('rising', 3)]);
    await until('both reports', async () => (await rates()).join() === '2,2');
    await Promise.all([find('steady', 4), find('rising', 5)]);
    await until('a new rate', async () => (await rates()).join() !== '2,2', REWRITE_MS + 15_000);
    // Either report may have had the first turn.
    await sleep(2000);
    t.same(await rates(), [2, 7], 'from 2 to 7 is news, and from 2 to 6 is not');
  });

  t.test("dead replicas' entries neither keep the leader's out, nor count", async (t) => {
    const namespace = await cluster.namespace();
    const find = (turn) => cluster.replicas[turn % 2].post(findingOn(namespace, 'subject'));
    for (let turn = 0; turn < 3; turn++) await find(turn);
    const report = await until('its report', () => reportIn(namespace));
    const deadAs = (entry) => (_, index) => ({ ...entry, name: `dead-${index}`, ratePerMinute: 240 });
    await admin.edit(report, (full) => (full.replicas = Array.from({ length: 8 }, deadAs(report.replicas[0]))));
    const writer = startPaced(find, { perMinute: 120 });
    t.teardown(() => writer.stop());
    const isTrue = ({ replicas, ratePerMinute }) => replicas.length === 1 && isWithinAQuarter(ratePerMinute, 120);
    t.ok(await until('the true rate', async () => (await reportsIn(namespace)).some(isTrue), 30_000));
  });

  t.test("a dead replica's report ends, and another release's is left alone", async (t) => {
    const namespace = await cluster.namespace();
    const seen = { action: 'Warn', paths: [], writers: [], ratePerMinute: 240, lastSeen: new Date().toISOString() };
    const left = (name, annotations) =>
      admin.create({
        apiVersion: 'deadband.dev/v1alpha1',
        kind: 'LoopReport',
        metadata: { name, namespace, annotations },
        state: 'Looping',
        ...seen,
        replicas: [{ name: 'dead', ...seen }],
      });
    const others = await left('others', { 'deadband.dev/publisher': 'elsewhere/kube-deadband' });
    const ours = await left('ours');
    await until('it to end', async () => (await admin.get(ours)).state === 'Ended', 30_000);
    t.match(await admin.get(ours), { ratePerMinute: 0, replicas: [{ ratePerMinute: 0 }] });
    t.same(await admin.get(others), others);
  });

  t.test('a one-off finding gives no report, and a GitOps writer gets its ignore rule', async (t) => {
    const namespace = await cluster.guarded({ redundant: { admitOnAttempt: 3 } });
    const [once, often] = await Promise.all(
      ['once', 'often'].map((name) => admin.create(inNamespace(namespace, widget({ metadata: { name } })))),
    );
    await cluster.as('operator').merge(once, { spec: { nodeSelector: {} } });
    const argo = cluster.as('system:serviceaccount:argocd:argocd-application-controller', 'argocd-controller');
    for (let turn = 0; turn < 8; turn++) await argo.merge(often, { spec: { nodeSelector: turn % 2 ? null : {} } });
    const reports = await until(
      'a report',
      async () => (await reportsIn(namespace)).length > 0 && reportsIn(namespace),
    );
    t.same(
      reports.map(({ object }) => object.name),
      ['often'],
    );
    t.match(parse(reports[0].gitOpsRule).spec.ignoreDifferences, [
      { kind: 'Widget', jsonPointers: ['/spec/nodeSelector'] },
    ]);
  });

  t.test('a report that has been quiet for an hour goes', async (t) => {
    const lastSeen = new Date(Date.now() - 70 * 60_000).toISOString();
    await admin.create({
      apiVersion: 'deadband.dev/v1alpha1',
      kind: 'LoopReport',
      metadata: { name: 'old', namespace: 'default' },
      lastSeen,
    });
    t.ok(await until('it to go', async () => (await reportsIn('default')).length === 0));
  });

  t.test('a report gives its place to a live loop once it has been idle for ten minutes', async (t) => {
    const namespace = await cluster.namespace();
    const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
    const report = (index) => ({
      apiVersion: 'deadband.dev/v1alpha1',
      kind: 'LoopReport',
      metadata: { name: `earlier-${index}`, namespace },
      lastSeen: ago(8),
    });
    for (let index = 0; index < MAX_REPORTS / 5; index++) await admin.create(report(index));
    const earlier = async () => (await reportsIn(namespace)).filter(({ rule }) => !rule).length;
    for (let turn = 0; turn < 3; turn++) await cluster.replicas[0].post(findingOn(namespace, 'subject'));
    await sleep(2000);
    t.same([await earlier(), (await reportsIn(namespace)).length], [MAX_REPORTS / 5, MAX_REPORTS / 5], 'not before');

    await admin.merge(report(0), { lastSeen: ago(11) });
    await until('its report', async () => (await reportsIn(namespace)).some(({ rule }) => rule === 'redundant'));
    t.equal(await earlier(), MAX_REPORTS / 5 - 1);
  });
});
