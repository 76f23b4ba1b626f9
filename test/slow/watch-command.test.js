import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { LOOPS, WATCH_ONLY_LOOPS } from '../cases/loops.js';
import { flip, runLoopUntil } from '../cases/running.js';
import { watching } from '../support/commands.js';
import { deadband, fileWith } from '../support/deadband.js';
import { condition, configMap, containerOf, deployment, inNamespace, secret, widget } from '../support/objects.js';
import { scratch, until } from '../support/processes.js';
import { startApiProxy, startDeadEnd } from '../support/relays.js';
import { sharedOpenCluster } from '../support/shared.js';
import { isRolledOut, ROLLOUT_MS, startFakeKubelet } from '../support/workloads.js';

const cluster = await sharedOpenCluster(t);
const { admin } = cluster;
/** A loop is hot after 10 s of repeats with no pause over 2 s. Its first few writes are no repeats yet. */
const [HOT_MS, PAUSE_MS] = [12_000, 1800];

function isHot({ stored }) {
  const run = stored.slice(
    stored.findLastIndex(({ at }, index) => index === 0 || at - stored[index - 1].at > PAUSE_MS),
  );
  return run.length > 30 && run.at(-1).at - run[0].at > HOT_MS;
}

/** So that all of them can run at once for that long. */
const slowed = (loop) => ({
  ...loop,
  writers: Object.fromEntries(Object.entries(loop.writers).map(([user, writer]) => [user, { ...writer, paceMs: 250 }])),
});

const env = { KUBECONFIG: cluster.kubeconfig };

t.test('watch names every loop that stores writes', async (t) => {
  const { declaredEmpty: _needsPolicy, ...stored } = { ...LOOPS, ...WATCH_ONLY_LOOPS };
  const cases = Object.values(stored).filter(({ finds }) => finds.rule !== 'wasted');
  const page = join(scratch(), 'loops.html');
  let runs;
  const { code, stderr, result } = await watching(cluster, ['-A', '-o', 'json', '--html', page], async () => {
    runs = await Promise.all(
      cases.map(async (loop) => runLoopUntil(cluster, slowed(loop), await cluster.namespace(), isHot)),
    );
    return runs.map(({ object }) => object);
  });
  t.equal(code, 0);
  t.notMatch(stderr, 'Warning');
  for (const [index, loop] of cases.entries()) {
    const { kind, metadata } = runs[index].object;
    const entry = result.looping.find(({ object }) => object.kind === kind && object.namespace === metadata.namespace);
    // With no policy to say that it is JSON, a new key order is a flip like any other.
    const { rule, path, writers } = { ...loop.finds, ...(loop === LOOPS.jsonOrder && { rule: 'oscillation' }) };
    const found = entry?.loops.find((candidate) => candidate.rule === rule);
    t.same(
      [found?.paths[0]?.path, writers && found?.writers],
      [path, writers?.filter((writer) => writer !== 'unknown')],
      loop.title,
    );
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

t.test('it cannot tell who removes a field, and says so', async (t) => {
  const object = await admin.create(inNamespace(await cluster.namespace(), configMap()));
  const page = join(scratch(), 'loops.html');
  const { stdout } = await watching(cluster, ['cm', '-n', object.metadata.namespace, '--html', page], async () => {
    for (let turn = 0, end = Date.now() + HOT_MS; Date.now() < end; turn++) {
      await cluster.as('operator').merge(object, { data: { extra: turn % 2 ? null : 'on' } });
      await sleep(100);
    }
    return [object];
  });
  t.match(stdout, /path +\/data\/extra[^]*writers +operator\n[^]*cannot tell whether one controller does this or two/);
  t.match(stdout, '1 looping object and 0 culprits');
  t.notMatch(stdout + readFileSync(page, 'utf8'), /unknown|one owner|One writer removes/);
});

t.test('a rollout, a scale-up and a heartbeat are no loop', async (t) => {
  const namespace = await cluster.namespace();
  t.teardown(startFakeKubelet(cluster, [namespace]));
  const web = await admin.create(inNamespace(namespace, deployment({ replicas: 6 })));
  const agent = await admin.create(inNamespace(namespace, widget()));
  const rolledOut = () => until('the rollout', async () => isRolledOut(await admin.get(web)), ROLLOUT_MS);
  await rolledOut();
  const { result } = await watching(cluster, ['-n', namespace, '-o', 'json'], async () => {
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
    return [web, agent];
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
  const { stdout } = await watching(cluster, ['widgets', '-n', namespace], async () => {
    for (let progress = 0; progress < 24; progress++) await admin.merge(child, { status: { progress } }, '/status');
    await admin.merge(child, { spec: { colour: 'blue' } });
    return [child];
  });
  t.match(stdout, 'Widget: 24 of 25 updates (96%) are status-only, and wake ConfigMap');
  t.match(stdout, /generation predicate[^]*cannot see writes that store nothing.*deadband check/);
  t.notMatch(stdout, '\x1b', 'no colour in a pipe');
});

t.test('Secrets are watched only when named, and their values are hidden', async (t) => {
  const namespace = await cluster.namespace();
  const object = await admin.create(inNamespace(namespace, secret({ data: { mode: '' } })));
  const other = await admin.create(inNamespace(namespace, configMap()));
  const flipBoth = () => flip(cluster, object).then(() => flip(cluster, other, 1));
  t.match((await watching(cluster, ['-n', namespace], flipBoth)).stdout, /^No loop found/);
  const page = join(scratch(), 'loops.html');
  const { stdout } = await watching(cluster, ['secret', '-n', namespace, '-o', 'json', '--html', page], () =>
    flip(cluster, object),
  );
  t.match(stdout, '/data/mode');
  t.notMatch(stdout + readFileSync(page, 'utf8'), btoa('canary'));
});

t.test('it says which kinds it was refused', async (t) => {
  const namespace = await cluster.namespace();
  const inNs = (...args) => cluster.kubectl([...args, '-n', namespace]);
  await inNs('create', 'serviceaccount', 'viewer');
  await inNs('create', 'role', 'viewer', '--verb=list,watch', '--resource=configmaps');
  await inNs('create', 'rolebinding', 'viewer', '--role=viewer', `--serviceaccount=${namespace}:viewer`);
  const token = (await inNs('create', 'token', 'viewer')).trim();
  const object = await admin.create(inNamespace(namespace, configMap()));
  const { stdout } = await watching(cluster, ['-n', namespace], () => flip(cluster, object), token);
  t.match(stdout, /1\. ConfigMap [^]*Not allowed to watch .*deployments\.apps/);
  t.match(await deadband(['watch', 'deploy', '-n', namespace, '--kubeconfig', cluster.kubeconfigFor(token)]), {
    code: 2,
    stderr: 'Not allowed to watch deployments.apps',
  });
});

t.test('it pages a long list, and misses nothing of what is written while its connection is down', async (t) => {
  const namespace = await cluster.namespace();
  const create = (index) => admin.create(inNamespace(namespace, configMap({ metadata: { name: `item-${index}` } })));
  const objects = [];
  for (let index = 100; index < 360; index++) objects.push(await create(index));
  const { result, stderr } = await watching(cluster, ['cm', '-n', namespace, '-o', 'json'], async ({ proxy }) => {
    await proxy.outage(() => flip(cluster, objects[0]));
    return flip(cluster, objects.at(-1), 12);
  });
  // kube-controller-manager adds one of its own.
  t.match(stderr, /Watching 26[01] objects of 1 kind/);
  t.same(
    result.looping.map(({ object, writes }) => `${object.name}: ${writes}`),
    ['item-359: 12', 'item-100: 10'],
  );
});

t.test('it waits out a brief 429, and gives up on one that lasts', async (t) => {
  async function watchRefused(times) {
    const proxy = await startApiProxy(cluster, (url) => url.includes('watch=true') && times-- > 0 && 429);
    t.teardown(() => proxy.stop());
    return deadband(['watch', 'widgets', '--for=0s', '--kubeconfig', proxy.kubeconfig]);
  }
  const [brief, lasting] = await Promise.all([2, Infinity].map(watchRefused));
  t.match(brief, { code: 0, stderr: 'of 1 kind' });
  t.match(lasting, { code: 2, stderr: 'Lost sight of widgets' });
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
  const deadEnd = await startDeadEnd();
  t.teardown(deadEnd.stop);
  const nowhere = cluster.kubeconfigFor(cluster.adminToken, deadEnd.url);
  t.match(await watch('--kubeconfig', nowhere), { code: 2, stderr: 'cannot reach the API server' });
});
