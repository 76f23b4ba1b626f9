// A platform team applies whatever the reports suggest. The chart is installed as it is, with its own roles.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { parse } from 'yaml';
import { wants } from '../cases/loops.js';
import { CALM_MS, reportsOn } from '../cases/new-user.js';
import { HOT_PACE_MS, LOOP_MS, runLoop } from '../cases/running.js';
import { accountOf } from '../support/api-client.js';
import { auditing } from '../support/audit.js';
import { helmClient, standInForNodes } from '../support/chart.js';
import { startController } from '../support/controller.js';
import { deadband, policy } from '../support/deadband.js';
import { probeFor, startTestCluster } from '../support/guarded-cluster.js';
import { condition, configMap, containerOf, deployment, inNamespace, service, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';

const log = auditing([
  { level: 'Metadata', verbs: ['update', 'patch'] },
  { level: 'Metadata', verbs: ['get'], resources: [{ group: '', resources: ['namespaces'] }] },
]);
const cluster = await required(t, () => helm(4) && startTestCluster({ apiServerFlags: log.apiServerFlags }));
const { admin } = cluster;
await helmClient(4, cluster.kubeconfig).release('install', { shutdownDelaySeconds: 1 }, '--create-namespace');
const nodes = await standInForNodes(cluster);
t.teardown(() => nodes.stop().then(cluster.stop));
const pods = await Promise.all([nodes.startPod(), nodes.startPod()]);
const warns = await probeFor(cluster, await cluster.namespace());
await until('the API server to call the webhook', () => warns(/deadband/));

async function start(t, loop, namespace) {
  const run = await runLoop(cluster, { paceMs: HOT_PACE_MS, ...loop }, namespace ?? (await cluster.namespace()));
  t.teardown(() => run.stop());
  return run;
}

async function reportWhere(what, { object }, test) {
  const reports = () => reportsOn(cluster, object);
  return until(what, async () => (await reports()).find(test), LOOP_MS).catch(async ({ message }) => {
    throw new Error(`${message}, with these reports: ${JSON.stringify(await reports())}`);
  });
}

const culpritsNamed = async (name) =>
  (await admin.list('/apis/deadband.dev/v1alpha1/culpritreports')).filter(
    ({ writer }) => writer.user === accountOf(name),
  );

async function apply({ suggestedPolicy }) {
  await cluster.kubectl(['apply', '-f', '-'], { input: suggestedPolicy });
  return parse(suggestedPolicy);
}

const applyForLoop = async (run) => apply(await reportWhere('a suggestion', run, (one) => one.suggestedPolicy));

const applyForCulprit = async (name) =>
  apply(await until('a culprit', async () => (await culpritsNamed(name)).find((one) => one.suggestedPolicy), LOOP_MS));

const isStopped = (run) => run.messages().some((message) => /held|dropped/.test(message));
const calm = (run) => until('calm', () => isStopped(run) && Date.now() - run.stored.at(-1).at > CALM_MS, LOOP_MS);
const release = (...args) => deadband(['release', '--kubeconfig', cluster.kubeconfig, ...args]);

/** The API server may move to the other replica. A call on a connection that has just been cut would pass unreviewed. */
async function reconnect() {
  nodes.cutConnections();
  await sleep(200);
  await until('a new connection', () => warns(/deadband/));
}

let held;

await t.test('suggestions', async (t) => {
  t.jobs = 8;

  t.test('a lock that is renewed twice a second is never six seconds old', async (t) => {
    const object = await admin.create(inNamespace(await cluster.namespace(), configMap()));
    const beats = [];
    let isHolding = true;
    const holder = (async () => {
      for (; isHolding; await sleep(500)) {
        const renewed = new Date().toISOString();
        const { body } = await cluster.as('holder').merge(object, { metadata: { annotations: { renewed } } });
        beats.push(body.metadata.annotations.renewed === renewed ? 'x' : '-');
      }
    })();
    t.teardown(() => {
      isHolding = false;
      return holder;
    });
    await Promise.all([applyForLoop({ object }), applyForCulprit('holder')]);
    const before = beats.length;
    await until('twenty more beats', () => beats.length > before + 20, LOOP_MS);
    t.match(beats.join(''), '-', 'the policy is in force');
    t.notMatch(beats.join(''), '-----');
  });

  t.test('an account that fought an autoscaler can still scale the others', async (t) => {
    const scaler = {
      reconcile: (object, client) =>
        object.spec.replicas !== 3 && client.merge(object, { spec: { replicas: 3 } }, '/scale'),
    };
    const writers = { gitops: wants(({ spec }) => (spec.replicas = 1)), autoscaler: scaler };
    const run = await start(t, { object: deployment({ replicas: 1 }), writers });
    await Promise.all([applyForLoop(run), applyForCulprit('gitops')]);
    await calm(run);
    const others = [
      inNamespace(run.object.metadata.namespace, deployment({ metadata: { name: 'other' } })),
      inNamespace(await cluster.namespace(), deployment()),
    ];
    for (const other of others) {
      const { body } = await cluster.as('gitops').merge(await admin.create(other), { spec: { replicas: 6 } });
      t.equal(body.spec.replicas, 6);
    }
  });

  t.test('an operator that resends its children on each edit is left in peace', async (t) => {
    const namespace = await cluster.namespace();
    const [parent, ...children] = await Promise.all(
      [widget(), configMap(), service(), deployment()].map((one) => admin.create(inNamespace(namespace, one))),
    );
    const reconcile = (_, client) => Promise.all([...children, ...children].map((child) => client.put(child)));
    const operator = await startController(cluster.as('resender'), parent, { reconcile });
    for (let edit = 0; edit < 10; edit++) {
      await cluster.person('pat').merge(parent, { spec: { colour: `shade-${edit}` } });
      await sleep(4000);
    }
    await operator.stop();
    t.ok(operator.responses.length >= 60);
    t.same(
      operator.responses.flatMap(({ warnings }) => warnings),
      [],
    );
    t.same(await admin.list(`/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports`), []);
    t.same(await admin.list(`/api/v1/namespaces/${namespace}/events`), []);
    t.same(
      (await culpritsNamed('resender')).filter((one) => one.suggestedPolicy ?? one.state === 'Looping'),
      [],
    );
  });

  t.test('a held fight says whose image stands, and what its policy has stopped', async (t) => {
    const image = (tag) => wants((object) => (containerOf(object).image = `app:${tag}`));
    const run = await runLoop(cluster, { object: deployment(), writers: {} }, await cluster.namespace());
    const operators = Object.fromEntries(
      await Promise.all(
        ['old', 'new'].map(async (tag) => [
          tag,
          await startController(cluster.as(tag), run.object, { ...image(tag), paceMs: HOT_PACE_MS }),
        ]),
      ),
    );
    const applied = await applyForLoop(run);
    const report = await reportWhere('Held', run, ({ state }) => state === 'Held');
    const winner = containerOf(await admin.get(run.object)).image.slice('app:'.length);
    const loser = winner === 'old' ? 'new' : 'old';
    t.match(report.held, { writer: accountOf(loser), standing: accountOf(winner), paths: [/\/image$/] });
    t.match(report.suggestedPolicy, `The value of ${accountOf(winner)} stands`);
    t.match(await cluster.kubectl(['get', 'loops', '-A']), /Deployment\/subject .* Hold +Held/);
    t.ok(await until('the metric', () => pods[0].metric('deadband_held_objects')));

    const status = await until('a count', async () => (await admin.get(applied)).status.stopped && admin.get(applied));
    t.match(status.status, { lastStoppedAt: /^20/, topWriters: [{ user: accountOf(loser), wouldStop: 0 }] });
    t.match(
      await cluster.kubectl(['get', 'looppolicies', '-n', applied.metadata.namespace]),
      /STOPPED[^]* [1-9]\d* +0 /,
    );
    const annotations = (await log.lines(admin)).map((line) => JSON.parse(line).annotations ?? {});
    t.ok(
      annotations.some((all) => all['loops.deadband.dev/policy']?.endsWith(applied.metadata.name)),
      'the audit log too',
    );
    await operators[winner].stop();
    held = { run, applied, report, loser, stop: () => Promise.all([operators[loser].stop(), run.stop()]) };
  });

  t.test('under reportOnly, the status says what would be stopped, over both replicas', async (t) => {
    const namespace = await cluster.namespace();
    const trial = await admin.create(policy({ reportOnly: true, redundant: { action: 'Drop' } }, namespace));
    const object = await admin.create(inNamespace(namespace, widget({ spec: { size: '1Gi' } })));
    await until('its status', async () => (await admin.get(trial)).status);
    await sleep(1000);
    for (let turn = 0; turn < 6; turn++) {
      await cluster.as('speller').merge(object, { spec: { size: turn % 2 ? '1Gi' : '1024Mi' } });
      if (turn === 2) await reconnect();
    }
    const writes = [];
    t.teardown(await admin.watch(trial, (event) => writes.push(event)));
    await until('all six', async () => (await admin.get(trial)).status.wouldStop === 6, LOOP_MS);
    t.match((await admin.get(trial)).status, {
      stopped: 0,
      topWriters: [{ user: accountOf('speller'), wouldStop: 6 }],
    });
    t.ok(writes.length <= 2, 'the leader writes at once, and then after 30 s');
  });

  for (const type of ['Installed', 'FailoverReady', 'NotificationsReady']) {
    t.test(`a condition called ${type} rests at True`, async (t) => {
      const reconcile = async (object, client) => {
        const report = (status) =>
          client.merge(object, { status: { conditions: [condition(type, { status })] } }, '/status');
        return [await report('False'), await report('True')];
      };
      const run = await start(t, { object: widget(), writers: { [type.toLowerCase()]: { reconcile } }, paceMs: 400 });
      await applyForLoop(run);
      await calm(run);
      t.equal((await admin.get(run.object)).status.conditions[0].status, 'True');
    });
  }
});

t.test('Held outlives the policy and the replicas, until the object is released', async (t) => {
  const { run, applied, report, loser, stop } = held;
  const { namespace } = run.object.metadata;
  const image = async () => containerOf(await admin.get(run.object)).image;
  t.teardown(stop);
  await admin.remove(applied);
  await Promise.all(pods.map((pod) => nodes.stopPod(pod, 'SIGKILL')));
  await nodes.startPod();
  t.match(await reportWhere('no action', run, ({ action }) => action === 'Warn'), { state: 'Held', policy: undefined });

  const line = `Deployment ${namespace}/subject released`;
  t.match(await release('-n', namespace, '--dry-run'), { code: 0, stdout: `${line} (dry run)\n` });
  t.match(await release('-A', '-l', 'deadband.dev/kind=Secret'), {
    code: 0,
    stdout: 'Nothing is held in any namespace.',
  });
  t.match(await release('-n', namespace, 'nothing'), { code: 2, stderr: 'there is no LoopReport "nothing"' });
  t.match(await release('-n', namespace, '--as=nobody'), { code: 2, stderr: /forbidden/ });
  t.not(await image(), `app:${loser}`);

  t.match(await release('-n', namespace, report.metadata.name), { code: 0, stdout: `${line}\n` });
  t.ok(await until('the other image', async () => (await image()) === `app:${loser}`));
  t.ok(await reportWhere('the hold to end', run, ({ state, held }) => state !== 'Held' && !held));
});
