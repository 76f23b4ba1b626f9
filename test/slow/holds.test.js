// No hold without a record, and one release reaches every held object. HELD_OBJECTS sets how many the first test holds.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { BY_COUNT, findingOn, REPORTS } from '../cases/storm.js';
import { deadband, fileWith, inRepo } from '../support/deadband.js';
import { postTo } from '../support/fleet.js';
import { electing, leads, startGuardedCluster } from '../support/guarded-cluster.js';
import { configMap, inNamespace } from '../support/objects.js';
import { START_MS, until } from '../support/processes.js';
import { startApiProxy } from '../support/relays.js';
import { helm, required } from '../support/tools.js';

const MANY = Number(process.env.HELD_OBJECTS ?? 300);
const MAX_REPORTS = 30;
const RECORDED_WITHIN_MS = 10_000;

const GUARD_LABELS = { overwrite: { action: 'Hold', window: '1h' } };
const serveArgs = [`--max-reports=${MAX_REPORTS}`, `--policy=${fileWith(BY_COUNT)}`];

const cluster = await required(
  t,
  () => helm(4) && startGuardedCluster({ replicas: 2, chart: {}, controllers: true, serveArgs }),
);
t.teardown(() => cluster.stop());
const { admin } = cluster;
const owner = cluster.as('owner');
const rival = cluster.as('rival');

const release = (...args) => deadband(['release', '--kubeconfig', cluster.kubeconfig, ...args]);
const released = async (...args) => JSON.parse((await release('-o', 'json', ...args)).stdout);
const listedIn = async (namespace) =>
  (await released('-n', namespace, '--dry-run')).releases.map(({ object }) => object.name);

const pagesIn = (namespace) =>
  admin.list(`/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports?labelSelector=deadband.dev/held-objects`);

const relabel = (object) => rival.merge(object, { metadata: { labels: { team: 'blue' } } });

const labelled = (namespace, name, metadata) =>
  owner.create(inNamespace(namespace, configMap({ metadata: { name, labels: { team: 'red' }, ...metadata } })));

async function held(namespace, name, metadata) {
  const object = await labelled(namespace, name, metadata);
  const { body, warnings } = await relabel(object);
  if (body.metadata.labels.team !== 'red') throw new Error(`${name} was not held: ${warnings}`);
  return object;
}

/** A namespace with held objects of these names, once the list has them. */
async function namespaceHolding(...names) {
  const namespace = await cluster.guarded(GUARD_LABELS);
  const objects = await Promise.all(names.map((name) => held(namespace, name)));
  await until('the list', async () => (await listedIn(namespace)).length === names.length, RECORDED_WITHIN_MS);
  return { namespace, objects };
}

const isReleased = ({ metadata }) => metadata.annotations?.['deadband.dev/released-at'] !== undefined;

await t.test('the list', async (t) => {
  t.jobs = 4;

  t.test('an object stays on it until its writer has written again', async (t) => {
    const { namespace, objects } = await namespaceHolding('asleep', 'awake');
    const releasing = release('-n', namespace, '--wait=8s');
    await until('the annotation', async () => isReleased(await admin.get(objects[1])));
    await rival.merge(objects[1], { data: { woken: 'yes' } });
    const { code, stdout, stderr } = await releasing;
    t.equal(code, 0);
    t.match(stderr, 'Some operators copy annotations into their pods');
    t.match(stdout, `ConfigMap ${namespace}/asleep released (its writer has not written since)\n`);
    t.match(stdout, `ConfigMap ${namespace}/awake released\n`);
    t.match(stdout, 'Found 2 objects.\nNot written since by the held writer: 1.');
    t.same(await listedIn(namespace), ['asleep']);
    t.match(await release('-n', namespace, '--forget'), { code: 0, stdout: 'asleep forgotten' });
    t.ok(await until('its page to go', async () => (await pagesIn(namespace)).length === 0));
    t.ok(await until('its report to say so', async () => (await listedIn(namespace)).length === 0));
  });

  t.test('an object that was made again under its name is left alone', async (t) => {
    const { namespace, objects } = await namespaceHolding('again');
    const unreviewed = cluster.as('system:kube-controller-manager');
    await unreviewed.remove(objects[0]);
    const successor = await unreviewed.create(inNamespace(namespace, configMap({ metadata: { name: 'again' } })));
    const { releases } = await released('-n', namespace);
    t.same(
      releases.filter(({ result }) => result !== 'gone'),
      [],
    );
    t.same(await admin.get(successor), successor);
  });

  t.test('an object that the garbage collector deletes leaves it', async (t) => {
    const { namespace, objects } = await namespaceHolding('parent', 'staying');
    const { name, uid } = objects[0].metadata;
    await held(namespace, 'child', { ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid }] });
    await until('the child', async () => (await listedIn(namespace)).includes('child'));
    await admin.remove(objects[0]);
    // kube-controller-manager may still be starting.
    t.ok(await until('both to go', async () => (await listedIn(namespace)).join() === 'staying', START_MS));
  });

  t.test('a page that is deleted is written again, and one that is spoilt makes release exit 2', async (t) => {
    const { namespace } = await namespaceHolding('subject');
    await cluster.kubectl(['delete', 'loops', '-n', namespace, '--all']);
    const page = await until('the page', async () => (await pagesIn(namespace))[0]);
    await admin.merge(page, { metadata: { annotations: { 'deadband.dev/held-objects': '[{' } } });
    await until('another page', async () => (await pagesIn(namespace)).length === 2);
    t.match(await release('-n', namespace, '--dry-run'), {
      code: 2,
      stdout: 'subject released (dry run)\nFound 1 object, and there may be more.',
      stderr: 'held-objects-1 lists held objects, and cannot be read',
    });
    await admin.remove(page);
  });

  t.test('a page that has lost its label is replaced', async (t) => {
    const { namespace } = await namespaceHolding('subject');
    await admin.merge((await pagesIn(namespace))[0], { metadata: { labels: null } });
    t.match(await until('another page', async () => (await pagesIn(namespace))[0]), {
      metadata: { name: 'held-objects-2' },
    });
  });

  t.test("a namespace's own user needs only to list reports there, and to patch the objects", async (t) => {
    const { namespace } = await namespaceHolding('subject');
    for (const [name, verb, resource] of [
      ['reader', 'list', 'loopreports'],
      ['patcher', 'patch', 'configmaps'],
    ]) {
      await cluster.kubectl(['create', 'role', name, '-n', namespace, `--verb=${verb}`, `--resource=${resource}`]);
      await cluster.kubectl(['create', 'rolebinding', name, '-n', namespace, `--role=${name}`, '--user=tenant']);
    }
    t.match(await release('-n', namespace, '--as=tenant', '--wait=0s'), { code: 0, stdout: 'subject released' });
    t.match(await release('-A', '--as=tenant'), { code: 2, stderr: 'forbidden' });
  });

  t.test('a Held report from a release that kept no list is released, and goes on the list', async (t) => {
    const namespace = await cluster.guarded();
    const object = await labelled(namespace, 'subject');
    const paths = ['/metadata/labels/team'];
    const report = await admin.create({
      apiVersion: 'deadband.dev/v1alpha1',
      kind: 'LoopReport',
      metadata: {
        name: 'earlier',
        namespace,
        ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'subject', uid: object.metadata.uid }],
      },
      object: { apiVersion: 'v1', kind: 'ConfigMap', name: 'subject', namespace },
      rule: 'overwrite',
      paths,
      state: 'Held',
      held: {
        writer: `${rival.user} (rival)`,
        standing: owner.user,
        paths,
        since: '2026-01-01T00:00:00Z',
        resourceVersion: '1',
      },
    });
    await until('its page', async () => (await pagesIn(namespace))[0]);
    t.match(await released('-n', namespace, '--wait=0s'), {
      releases: [{ report: 'earlier', result: 'released', untouched: true }],
    });
    t.equal((await admin.get(report)).state, 'Held');
    await relabel(object);
    t.ok(await until('the hold to end', async () => (await listedIn(namespace)).length === 0));
  });

  t.test('a write passes while its hold cannot be recorded', async (t) => {
    let isRefused = true;
    const proxy = await startApiProxy(
      cluster,
      (url, method) => isRefused && method !== 'GET' && /loopreports/.test(url) && 403,
    );
    t.teardown(() => proxy.stop());
    const replica = await cluster.startReplica([
      ...electing('refused'),
      `--kubeconfig=${proxy.kubeconfig}`,
      '--max-reports=2000',
    ]);
    t.teardown(() => replica.stop());
    const namespace = await (await cluster.guardedBy('refused', [replica], { chart: {} })).guarded(GUARD_LABELS);
    let count = 0;
    const tryToRelabel = async () => relabel(await labelled(namespace, `item-${++count}`));
    t.match(await tryToRelabel(), {
      body: { metadata: { labels: { team: 'blue' } } },
      warnings: [/allowed despite Hold: the list of held objects cannot take it/],
    });
    t.equal(await replica.metric('deadband_unrecorded_holds_total'), 1);
    isRefused = false;
    await until('a hold', async () => (await tryToRelabel()).body.metadata.labels.team === 'red', 30_000);
    t.ok(await until('its record', async () => (await listedIn(namespace)).includes(`item-${count}`)));
  });
});

await t.test('ten objects are held while the table of loops is full', async (t) => {
  const [leader] = cluster.replicas;
  const crowded = await cluster.namespace();
  for (let index = 0; index < 2100; index++) {
    const review = findingOn(crowded, `item-${index}`, `writer-${index % 30}`);
    await Promise.all([postTo(leader, review), postTo(leader, review)]);
  }
  t.ok(await leader.metric('deadband_table_full_total', 'loops'));
  const { namespace } = await namespaceHolding(...'abcdefghij');
  t.match(await released('-n', namespace, '--wait=0s'), { found: 10, whole: true });
});

await t.test(`${MANY} objects are held, the leader is killed, and one release reaches them all`, async (t) => {
  const namespaces = await Promise.all(Array.from({ length: 20 }, () => cluster.guarded(GUARD_LABELS)));
  let next = 0;
  async function holdMore() {
    for (let index = next++; index < MANY; index = next++) await held(namespaces[index % 20], `many-${index}`);
  }
  await Promise.all(Array.from({ length: 8 }, holdMore));
  await sleep(RECORDED_WITHIN_MS);
  const [leader, standby] = cluster.replicas;
  await leader.stop('SIGKILL');
  await cluster.kubectl(['apply', '-f', inRepo('examples/policies/off-switch.yaml')]);
  t.match(await release('-A', '--wait=0s'), { code: 0 });
  const objects = (await admin.list('/api/v1/configmaps')).filter(({ metadata }) => metadata.name.startsWith('many-'));
  t.equal(objects.filter(isReleased).length, MANY);

  await until('the standby to lead', () => leads(standby), 20_000);
  t.ok((await standby.metric('deadband_held_objects')) >= MANY, 'they stay on the list, since no writer has woken');
  t.ok((await admin.list(`${REPORTS}?labelSelector=!deadband.dev/held-objects`)).length <= MAX_REPORTS);
});
