// One cluster through every upgrade: it gets each release's CRDs and what that release stored, and then today's CRDs.
import { X509Certificate } from 'node:crypto';
import { join } from 'node:path';
import t from 'tap';
import { collectionOf } from '../support/api-client.js';
import { audited, auditing } from '../support/audit.js';
import { checking, watching } from '../support/commands.js';
import { deadband, fileWith, inRepo, startServe } from '../support/deadband.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { edited, WIDGET_CRD } from '../support/objects.js';
import { scratch, until } from '../support/processes.js';
import { required } from '../support/tools.js';
import {
  AUDIT_RULES,
  COUNTING,
  idleConfiguration,
  keysOf,
  loopsIn,
  lost,
  lostKeys,
  RELEASES,
  respelling,
  SECRETS,
  trusting,
  WAYS,
} from './subjects.js';

const log = auditing(AUDIT_RULES);
const cluster = await required(t, () => startTestCluster({ apiServerFlags: log.apiServerFlags }));
t.teardown(() => cluster.stop());
const { admin } = cluster;

/** A report that has been quiet for an hour is deleted, so it is made a minute old. */
const recent = (object) =>
  edited(object, (report) => {
    const lastSeen = new Date(Date.now() - 60_000).toISOString().replace(/\.\d+/, '');
    if (report.replicas) for (const part of [report, ...report.replicas]) part.lastSeen = lastSeen;
  });

const contentOf = ({ metadata: _metadata, ...content }) => content;
const ofKind = (objects, pattern) => objects.filter(({ kind }) => pattern.test(kind));

const pathOf = (object) =>
  object.kind === 'CulpritReport' ? `/apis/${object.apiVersion}/culpritreports` : collectionOf(object);
const read = async (object) => (await admin.send('GET', `${pathOf(object)}/${object.metadata.name}`)).body;
const isTaken = async (object, query = '') =>
  (await admin.send('POST', `${pathOf(object)}?fieldValidation=Strict${query}`, object)).status === 201;

const applyCrds = (folder) => cluster.kubectl(['apply', '--server-side', '--force-conflicts', '-f', folder]);

async function install({ path, folder }) {
  await applyCrds(path('crds'));
  const objects = folder('stored').map(recent);
  for (const object of objects) {
    await until(`its CRD to take ${object.metadata.name}`, () => isTaken(object));
    if (object.status) await admin.merge(object, { status: object.status }, '/status');
  }
  return objects;
}

const labels = { team: 'shop', tier: 'web' };
await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop', labels } });
const STORED_BY_RELEASE = [];
for (const release of RELEASES) STORED_BY_RELEASE.push(await install(release));
await applyCrds(inRepo('charts/kube-deadband/crds'));
await admin.create(COUNTING);

const STORED = STORED_BY_RELEASE.flat();
const POLICIES = ofKind(STORED, /Policy$/);

t.test("today's CRDs keep every stored field, and take the same objects anew", async (t) => {
  for (const object of ofKind(STORED, /Policy$|Report$/)) {
    t.same(contentOf(await read(object)), contentOf(object), `${object.kind} ${object.metadata.name}`);
    t.ok(
      await isTaken(
        edited(object, ({ metadata }) => (metadata.name = 'copy')),
        '&dryRun=All',
      ),
    );
  }
  const listed = await cluster.kubectl(['get', 'loops,culprits', '-n', 'shop']);
  t.same(
    lost(
      ofKind(STORED, /Report$/).map(({ metadata }) => metadata.name),
      listed,
    ),
    [],
  );
});

async function startReplica(t, way, secret, lifetime) {
  const configuration = await admin.create(idleConfiguration(way));
  const replica = await startServe(
    ...WAYS[way]({
      kubeconfig: cluster.kubeconfig,
      namespace: 'shop',
      replica: `by-${way}`,
      service: 'test-fixture',
      'cert-secret': secret.metadata.name,
      'cert-lifetime': lifetime,
      'webhook-config': `mutatingwebhookconfigurations/${way}`,
      'max-reports': 50,
    }),
  );
  t.teardown(() => replica.stop());
  const caBundle = await until(
    'a caBundle',
    async () => (await admin.get(configuration)).webhooks[0].clientConfig.caBundle,
  );
  return { replica, caBundle };
}

async function joins(t, stored, name) {
  const report = await until(`its entry in ${stored.metadata.name}`, async () => {
    const current = await read(stored);
    return current.replicas.some((entry) => entry.name === name) && current;
  });
  t.has(report, { object: stored.object, writer: stored.writer }, `the same loop goes on in ${stored.metadata.name}`);
  t.equal(report.replicas.length, 1);
  // A report tells of the loop as it is now, and this one has a single writer.
  const alone = ({ opponents, ...rest }) => ({ ...rest, ...(opponents && { opponents: [] }) });
  t.same(lost(keysOf({ ...alone(stored), replicas: stored.replicas.map(alone) }), keysOf(report)), []);
}

/** One release at a time, since a culprit's report names only the policy of its latest writes. */
async function joinsTheReports(t, replica, name, trust) {
  for (const objects of STORED_BY_RELEASE.toReversed()) {
    const report = ofKind(objects, /LoopReport/).find(({ rule }) => rule === 'redundant');
    const [subject] = report.metadata.ownerReferences;
    for (let turn = 0; turn < 4; turn++) await replica.post(respelling({}, subject), '/mutate', trust);
    for (const stored of [report, ...ofKind(objects, /CulpritReport/)]) await joins(t, stored, name);
  }
}

t.test('a replica takes over the stored certificate, policies and reports', async (t) => {
  const secret = SECRETS.lasting;
  for (const object of POLICIES) await admin.merge(object, { status: null }, '/status');
  const { replica, caBundle } = await startReplica(t, 'flags', secret, '876000h');
  t.equal(caBundle, secret.data['ca.crt']);
  await joinsTheReports(t, replica, 'by-flags', trusting(secret));

  for (const object of POLICIES) {
    const status = await until('a status', async () => (await admin.get(object)).status);
    const { conditions, ...unmatched } = object.status;
    t.has(status, unmatched);
    t.match(status.conditions, [{ type: 'InForce', status: 'True', reason: conditions[0].reason }]);
    t.same(lost(keysOf(object.status), keysOf(status)), []);
  }
  const selected = edited(respelling({ dryRun: true }), ({ request }) => {
    request.object.metadata.labels = request.oldObject.metadata.labels = { app: 'shop', tier: 'web' };
  });
  t.match((await replica.post(selected, '/mutate', trusting(secret))).body.response.warnings, [/dropped/]);
  t.same((await admin.get(secret)).data, secret.data, 'the Secret is left as it was');
});

t.test('a stored certificate that has expired is replaced', async (t) => {
  const { replica, caBundle } = await startReplica(t, 'variables', SECRETS.expired, '48h');
  const secret = await admin.get(SECRETS.expired);
  t.same(lost(keysOf(SECRETS.expired), keysOf(secret)), []);
  t.equal(caBundle, secret.data['ca.crt']);
  const { validTo } = new X509Certificate(atob(secret.data['tls.crt']));
  t.equal(Math.round((Date.parse(validTo) - Date.now()) / 3_600_000), 48);
  await joinsTheReports(t, replica, 'by-variables', trusting(secret));
});

const COUNTS = ['--policy', fileWith(COUNTING)];
const surveyFlags = (namespace) => ['--context=test', '-n', namespace, ...COUNTS, '-o', 'json'];

t.test('watch: its JSON and exit codes', async (t) => {
  const namespace = await cluster.namespace();
  const flags = ['widgets', ...surveyFlags(namespace), '--html', join(scratch(), 'loops.html')];
  const { code, result } = await watching(cluster, flags, () => loopsIn(cluster, namespace));
  t.equal(code, 0);
  t.same(lostKeys('watch', result), []);
  t.match(await deadband(['watch', '-A', '--kubeconfig', cluster.kubeconfigFor('wrong')]), { code: 2 });
});

t.test('audit: its JSON', async (t) => {
  const since = new Date().toISOString();
  await loopsIn(cluster, await cluster.namespace());
  const flags = [...COUNTS, '--crd', fileWith(WIDGET_CRD), '--since', since, '--html', join(scratch(), 'loops.html')];
  t.same(lostKeys('audit', await audited(await log.lines(admin), ...flags)), []);
});

t.test('check: its JSON, baseline and exit codes', async (t) => {
  const namespace = await cluster.namespace();
  const failOn = '--fail-on=redundant,overwrite,oscillation,churn,wasted,recreate,growth';
  const flags = [...surveyFlags(namespace), failOn, '--secrets', '--junit', join(scratch(), 'loops.xml')];
  const { code, result } = await checking(cluster, flags, () => loopsIn(cluster, namespace), 7);
  t.same([code, result.exitCode], [1, 1], 'a loop, even if the command failed');

  const { path, fixture } = RELEASES.find(({ commit }) => commit === 'a5ed64c');
  const { accepted } = fixture('baseline.json');
  const baseline = ['--baseline', path('baseline.json')];
  const another = await cluster.namespace();
  const looping = await checking(cluster, [...surveyFlags(another), ...baseline], () => loopsIn(cluster, another));
  t.equal(looping.code, 0, 'the stored baseline accepts the same loops');
  t.same([looping.result.failing, looping.result.gone], [[], []], 'all of them, and with each of its entries');

  const check = (...args) => deadband(['check', '--kubeconfig', cluster.kubeconfig, '-n', namespace, ...args]);
  const quiet = await check('--for=0s', '--host=127.0.0.1', '--port=0', ...baseline, '--output=json');
  t.equal(quiet.code, 0);
  t.same(JSON.parse(quiet.stdout).gone, accepted, 'without the loops, its entries are gone');
  t.same(lostKeys('check', result, looping.result, JSON.parse(quiet.stdout)), []);
  t.match(await check('--fail-on=nothing'), { code: 2 });
  t.match(await check('--', 'false'), { code: 3 });
});
