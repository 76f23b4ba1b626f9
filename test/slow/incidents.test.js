// Reports on two replicas tell of the loops that run now, and what they or `audit` suggest works under the chart.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { shuffled, wants } from '../cases/loops.js';
import { CALM_MS, nameAndEnd, reportsOn } from '../cases/new-user.js';
import { CULPRITS } from '../cases/operator-storm.js';
import { HOT_PACE_MS, LOOP_MS, runLoop } from '../cases/running.js';
import { accountOf } from '../support/api-client.js';
import { audited, auditing } from '../support/audit.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { policiesIn } from '../support/leader.js';
import { configMap, inNamespace, secret, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';

const AUDITED = [{ group: '', resources: ['serviceaccounts'] }, { group: 'example.com' }];
const log = auditing([
  { level: 'Metadata', verbs: ['get'], resources: [{ group: '', resources: ['namespaces'] }] },
  { level: 'Metadata', verbs: ['update', 'patch'], resources: [{ group: '', resources: ['secrets'] }] },
  { level: 'RequestResponse', verbs: ['update', 'patch'], resources: AUDITED },
]);
const cluster = await required(
  t,
  () => helm(4) && startGuardedCluster({ replicas: 2, chart: {}, apiServerFlags: log.apiServerFlags }),
);
t.teardown(() => cluster.stop());
const { admin } = cluster;

t.jobs = 8;

async function start(t, loop, namespace) {
  const run = await runLoop(cluster, { paceMs: 2 * HOT_PACE_MS, ...loop }, namespace ?? (await cluster.guarded()));
  t.teardown(() => run.stop());
  return run;
}

const flipping = (writer, key) => ({
  object: configMap({ data: { [key]: 'on' } }),
  writers: { [writer]: wants(({ data }) => (data[key] = data[key] === 'on' ? 'off' : 'on')) },
});

const reportOn = async (name) => (await admin.list(CULPRITS)).find(({ writer }) => writer.user === accountOf(name));

const reportWhere = (what, name, test) =>
  until(what, async () => [await reportOn(name)].find((report) => report && test(report)), LOOP_MS);

const isCalm = (run) => Date.now() - run.stored.at(-1).at > CALM_MS;

const apply = (input) => cluster.kubectl(['apply', '-f', '-'], { input });

async function auditOf({ object }) {
  const lines = await log.lines(admin);
  return audited(lines.filter((line) => line.includes(`/namespaces/${object.metadata.namespace}/`)));
}

t.test('one writer has two loops, and the policy that is read is the one that is applied', async (t) => {
  const runs = [await start(t, flipping('double', 'wall')), await start(t, flipping('double', 'door'))];
  const read = await reportWhere('both policies', 'double', (one) => policiesIn(one.suggestedPolicy).length === 2);
  await sleep(12_000);
  t.equal((await reportOn('double')).suggestedPolicy, read.suggestedPolicy);
  t.match(read.metadata.name, /^operators-double-[\da-f]{10}$/);
  await apply(read.suggestedPolicy);
  t.ok(await until('both to end', () => runs.every(isCalm)));
});

t.test('a loop ends, and 20 s later the same writer starts another', async (t) => {
  const first = await start(t, flipping('serial', 'wall'));
  const { metadata } = await reportWhere('its policy', 'serial', ({ suggestedPolicy }) => suggestedPolicy);
  await first.stop();
  await sleep(20_000);
  await start(t, flipping('serial', 'door'));
  const report = await reportWhere(
    'the next',
    'serial',
    ({ state, paths }) => state === 'Looping' && paths.includes('/data/door'),
  );
  t.same([report.paths, report.metadata.uid], [['/data/door'], metadata.uid]);
  t.notMatch(report.suggestedPolicy, 'wall');
});

t.test('a loop stops for 30 s, and starts again', async (t) => {
  const loop = flipping('restless', 'wall');
  const { reconcile } = loop.writers.restless;
  let resumed;
  loop.writers.restless = { reconcile: async (...args) => (await resumed) ?? reconcile(...args) };
  const run = await start(t, loop);
  const both = async () => [await reportOn('restless'), ...(await reportsOn(cluster, run.object))];
  const bothSay = (state) =>
    until(state, async () => (await both()).filter((report) => report?.state === state).length === 2, LOOP_MS);
  await bothSay('Looping');
  resumed = sleep(30_000);
  await bothSay('Ended');
  t.match(await both(), [{ ratePerMinute: 0 }, { ratePerMinute: 0 }]);
  await resumed;
  t.ok(await bothSay('Looping'));
});

t.test('each pass sets the phase Restarting, and then Idle', async (t) => {
  const reconcile = async (object, client) => [
    await client.merge(object, { status: { phase: 'Restarting' } }, '/status'),
    await client.merge(object, { status: { phase: 'Idle' } }, '/status'),
  ];
  const loop = {
    object: widget(),
    writers: { restarter: { reconcile } },
    paceMs: 400,
    finds: { path: '/status/phase' },
  };
  await nameAndEnd(t, cluster, { ...loop, cannotEnd: /passing one/ });
  t.match(await reportWhere('its culprit', 'restarter', () => true), {
    suggestedPolicy: undefined,
    noRemedy: /passing one/,
  });
});

t.test('an Endpoints object gets its addresses in a new order, from a writer that always requeues', async (t) => {
  const addresses = [1, 2, 3, 4].map((host) => ({ ip: `192.0.2.${host}` }));
  const subsets = [{ addresses, ports: [{ port: 80, protocol: 'TCP' }] }];
  const reorder = wants(({ subsets: [subset] }) => (subset.addresses = shuffled(subset.addresses)));
  const object = { apiVersion: 'v1', kind: 'Endpoints', metadata: { name: 'subject' }, subsets };
  const run = await nameAndEnd(t, cluster, { object, writers: { mirror: { ...reorder, requeues: true } }, finds: {} });
  const stored = run.stored.length;
  await sleep(10_000);
  t.equal(run.stored.length, stored);
});

/** What `audit` suggests to the stripper, once the loop is hot. The chart hides the control plane from the webhook. */
async function adviceOnStripping(t, own) {
  const addToken = (account) =>
    account.secrets?.length === own?.length && (account.secrets = [...(own ?? []), { name: randomUUID() }]);
  const run = await start(t, {
    object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'subject' }, secrets: own },
    writers: {
      stripper: wants((account) => (own ? (account.secrets = own) : delete account.secrets)),
      'system:kube-controller-manager': wants(addToken),
    },
  });
  await until('a hot loop', () => run.stored.at(-1)?.at - run.stored[0]?.at > 15_000, LOOP_MS);
  const { looping, culprits } = await auditOf(run);
  return { run, advice: [looping[0].loops[0], culprits.find(({ user }) => user === accountOf('stripper'))] };
}

t.test("an operator strips a ServiceAccount's token, and the control plane adds another", async (t) => {
  const { advice } = await adviceOnStripping(t, undefined);
  const none = { policy: undefined, noRemedy: /does not send the other writer/ };
  t.match(advice, [none, none], 'with no managedFields, the webhook could not tell that the loop stores anything');
});

t.test('the same, where managedFields shows each new token', async (t) => {
  const { run, advice } = await adviceOnStripping(t, [{ name: 'own' }]);
  await apply(advice[1].policy);
  t.ok(await until('its policy to end it', () => isCalm(run), LOOP_MS));
});

t.test('a fight over a Secret makes a syncer stamp its own status', async (t) => {
  const namespace = await cluster.guarded();
  const source = await admin.create(inNamespace(namespace, widget()));
  const setting = (password) => wants(({ data }) => (data.password = btoa(password)));
  async function sync(object, client) {
    const written = await setting('synced').reconcile(object, client);
    return (
      written && [written, await client.merge(source, { status: { refreshTime: new Date().toISOString() } }, '/status')]
    );
  }
  const writers = { syncer: { reconcile: sync }, generator: setting('generated') };
  const run = await start(t, { object: secret({ data: { password: '' } }), writers, paceMs: HOT_PACE_MS }, namespace);
  const report = await reportWhere('its report', 'syncer', ({ suggestedPolicy }) => suggestedPolicy);
  t.match(report, { note: /Secrets are out of sight/, suggestedPolicy: /stops only these writes.*a Secret/ });
  const { looping, culprits } = await auditOf(run);
  const advice = [...looping.flatMap(({ loops }) => loops), ...culprits];
  t.same(
    advice.flatMap(({ policy }) => policy ?? []),
    [],
    'audit, which sees the fight, suggests no policy',
  );
  t.match(looping[0].loops, [{ noRemedy: /loop on a Secret/ }]);
});
