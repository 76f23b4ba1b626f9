import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { LOOPS, runLoop, WATCH_ONLY_LOOPS } from '../cases/loops.js';
import { deadband, fileWith, startDeadband } from '../support/deadband.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { condition, configMap, containerOf, deployment, inNamespace, secret, widget } from '../support/objects.js';
import { freePort, scratch, until } from '../support/processes.js';
import { startApiProxy } from '../support/relays.js';
import { required } from '../support/tools.js';
import { isRolledOut, startFakeKubelet } from '../support/workloads.js';

const cluster = await required(t, () => startTestCluster({ controllers: true }));
t.teardown(() => cluster.stop());
const { admin } = cluster;
const env = { KUBECONFIG: cluster.kubeconfig };

/** Watches while `activity` runs, and then ends it as Ctrl-C does. */
async function watching(args, activity) {
  const watch = startDeadband(['watch', '--for=10m', ...args], { env });
  await until('the watch to start', () => watch.stderr.includes('Watching') || watch.code !== undefined);
  await activity(watch);
  // Events arrive a moment after the writes that they tell of.
  await sleep(1500);
  const { code, stdout, stderr } = await watch.stop('SIGINT');
  return { code, stdout, stderr, result: args.includes('json') ? JSON.parse(stdout) : undefined };
}

async function flip(object, turns = 10) {
  for (let turn = 0; turn < turns; turn++)
    await cluster.as(`side-${turn % 2}`).merge(object, { data: { mode: btoa(`canary-${turn % 2}`) } });
}

t.test('it names every loop that stores writes', async (t) => {
  const { declaredEmpty: _needsPolicy, ...stored } = { ...LOOPS, ...WATCH_ONLY_LOOPS };
  const cases = Object.values(stored).filter(({ finds }) => finds.rule !== 'wasted');
  const page = join(scratch(), 'loops.html');
  let runs;
  const { code, stderr, result } = await watching(['-A', '-o', 'json', '--html', page], async () => {
    runs = await Promise.all(cases.map(async (loop) => runLoop(cluster, loop, await cluster.namespace())));
    await until('every loop to have run a while', () => runs.every((run) => run.stored.length > 30));
    await Promise.all(runs.map((run) => run.stop()));
  });
  t.equal(code, 0);
  t.notMatch(stderr, 'Warning');
  for (const [index, loop] of cases.entries()) {
    const { kind, metadata } = runs[index].object;
    const entry = result.looping.find(({ object }) => object.kind === kind && object.namespace === metadata.namespace);
    // With no policy to say that it is JSON, a new key order is a flip like any other.
    const { rule, path, writers } = { ...loop.finds, ...(loop === LOOPS.jsonOrder && { rule: 'oscillation' }) };
    const found = entry?.loops.find((candidate) => candidate.rule === rule);
    t.same([found?.paths[0]?.path, writers && found?.writers], [path, writers], loop.title);
  }
  const named = result.looping.filter(({ object }) => !/ReplicaSet|Endpoint/.test(object.kind));
  t.same(
    named.map(({ object }) => object.kind).sort(),
    cases.map(({ object }) => object.kind).sort(),
    'and nothing else, but what the control plane derives from those',
  );
  const rates = result.looping.map(({ writesPerMinute }) => writesPerMinute);
  t.same(
    rates,
    rates.toSorted((a, b) => b - a),
  );
  t.match(readFileSync(page, 'utf8'), '/spec/nodeSelector');
});

t.test('a rollout, a scale-up and a heartbeat are no loop', async (t) => {
  const namespace = await cluster.namespace();
  t.teardown(startFakeKubelet(cluster, [namespace]));
  const web = await admin.create(inNamespace(namespace, deployment({ replicas: 6 })));
  const agent = await admin.create(inNamespace(namespace, widget()));
  const rolledOut = () => until('the rollout', async () => isRolledOut(await admin.get(web)));
  await rolledOut();
  const { result } = await watching(['-n', namespace, '-o', 'json'], async () => {
    const changes = [
      (object) => (containerOf(object).image = 'app:2'),
      ...[9, 12, 15].map((replicas) => (object) => (object.spec.replicas = replicas)),
    ];
    for (const change of changes) {
      await admin.edit(web, change);
      await admin.merge(
        agent,
        { status: { conditions: [condition('Ready', { lastHeartbeatTime: new Date().toISOString() })] } },
        '/status',
      );
      await rolledOut();
    }
  });
  t.same(result.looping, []);
  t.ok(result.writes > 50, `in ${result.writes} writes`);
});

t.test('it gives the share of status-only updates, and whom they wake', async (t) => {
  const namespace = await cluster.namespace();
  const parent = await admin.create(inNamespace(namespace, configMap()));
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ConfigMap', name: 'subject', uid: parent.metadata.uid, controller: true },
  ];
  const child = await admin.create(inNamespace(namespace, widget({ metadata: { ownerReferences } })));
  const { stdout } = await watching(['widgets', '-n', namespace], async () => {
    for (let progress = 0; progress < 24; progress++) await admin.merge(child, { status: { progress } }, '/status');
    await admin.merge(child, { spec: { colour: 'blue' } });
  });
  t.match(stdout, 'Widget: 24 of 25 updates (96%) are status-only, and wake ConfigMap');
  t.match(stdout, /generation predicate[^]*cannot see writes that store nothing.*deadband check/);
  t.notMatch(stdout, '\x1b', 'no colour in a pipe');
});

t.test('Secrets are watched only when named, and their values are hidden', async (t) => {
  const namespace = await cluster.namespace();
  const object = await admin.create(inNamespace(namespace, secret({ data: { mode: '' } })));
  t.match((await watching(['-n', namespace], () => flip(object))).stdout, /^No loop found/);
  const page = join(scratch(), 'loops.html');
  const { stdout } = await watching(['secret', '-n', namespace, '-o', 'json', '--html', page], () => flip(object));
  t.match(stdout, '/data/mode');
  t.notMatch(stdout + readFileSync(page, 'utf8'), btoa('canary'));
});

t.test('it says which kinds it was refused', async (t) => {
  const namespace = await cluster.namespace();
  const inNs = (...args) => cluster.kubectl([...args, '-n', namespace]);
  await inNs('create', 'serviceaccount', 'viewer');
  await inNs('create', 'role', 'viewer', '--verb=list,watch', '--resource=configmaps');
  await inNs('create', 'rolebinding', 'viewer', '--role=viewer', `--serviceaccount=${namespace}:viewer`);
  const asViewer = [
    '--kubeconfig',
    cluster.kubeconfigFor((await inNs('create', 'token', 'viewer')).trim()),
    '-n',
    namespace,
  ];
  const object = await admin.create(inNamespace(namespace, configMap()));
  const { stdout } = await watching(asViewer, () => flip(object));
  t.match(stdout, /1\. ConfigMap [^]*Not allowed to watch .*deployments\.apps/);
  t.match(await deadband(['watch', 'deploy', ...asViewer]), {
    code: 2,
    stderr: 'Not allowed to watch deployments.apps',
  });
});

t.test('it pages a long list, and resumes after a dropped connection and a restart', async (t) => {
  const namespace = await cluster.namespace();
  const create = (index) => admin.create(inNamespace(namespace, configMap({ metadata: { name: `item-${index}` } })));
  const objects = [];
  for (let index = 0; index < 300; index++) objects.push(await create(index));
  const proxy = await startApiProxy(cluster);
  t.teardown(() => proxy.stop());
  async function caughtUp(marker) {
    await admin.merge(objects[1], { data: { marker } });
    await until(`the watch to see ${marker}`, () => proxy.hasRelayed(marker));
  }
  const { result, stderr } = await watching(
    ['cm', '-n', namespace, '--kubeconfig', proxy.kubeconfig, '-o', 'json'],
    async () => {
      proxy.cut();
      await flip(objects[0]);
      await caughtUp('after-the-cut');
      await cluster.apiServer.stop();
      cluster.apiServer.start();
      await cluster.ready();
      await caughtUp('after-the-restart');
      await flip(objects[299], 30);
      await caughtUp('after-the-flips');
    },
  );
  t.match(stderr, /Watching 30[01] objects of 1 kind/);
  t.same(
    result.looping.map(({ object }) => object.name),
    ['item-299', 'item-0'],
  );
});

t.test('it waits out a brief 429, and gives up on one that lasts', async (t) => {
  async function watchRefused(times) {
    const proxy = await startApiProxy(cluster, (url) => url.includes('watch=true') && times-- > 0 && 429);
    t.teardown(() => proxy.stop());
    return deadband(['watch', 'widgets', '--for=0s', '--kubeconfig', proxy.kubeconfig]);
  }
  t.match(await watchRefused(2), { code: 0, stderr: 'of 1 kind' });
  t.match(await watchRefused(Infinity), { code: 2, stderr: 'Lost sight of widgets' });
});

t.test("it follows kubectl's habits, and fails clearly", async (t) => {
  const watch = (...args) => deadband(['watch', '--for=0s', ...args], { env });
  t.match(await watch('deploy,svc', 'Widget', 'roles.rbac', 'jobs.v1.batch'), {
    code: 0,
    stderr: /of 5 kinds in namespace default/,
  });
  t.match(await watch('sprockets'), { code: 2, stderr: 'no kind "sprockets"' });
  t.match(await watch('--context', 'elsewhere'), { code: 2, stderr: 'no context "elsewhere"' });
  t.match(await watch('--html', join(scratch(), 'missing/page.html')), { code: 2, stderr: 'cannot write' });
  t.match(await watch('--kubeconfig', fileWith('a: [')), { code: 2, stderr: 'cannot read the kubeconfig' });
  t.match(await watch('--kubeconfig', cluster.kubeconfigFor('wrong')), { code: 2, stderr: 'Unauthorized' });
  const nowhere = cluster.kubeconfigFor(cluster.adminToken, `https://127.0.0.1:${await freePort()}`);
  t.match(await watch('--kubeconfig', nowhere), { code: 2, stderr: 'cannot reach the API server' });
});
