// The Dockerfile's image, run as the chart's pod: read-only, as its own user, with only a service account.
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { labelFight } from '../cases/loops.js';
import { runLoop } from '../cases/running.js';
import { failedOpenCalls, helmClient, RELEASE, releaseObject, webhookConfiguration } from '../support/chart.js';
import { attachTo, policy } from '../support/deadband.js';
import { probeFor, startTestCluster } from '../support/guarded-cluster.js';
import { buildImage, imageTools, startContainer } from '../support/image.js';
import { freePort, scratch, until } from '../support/processes.js';
import { startForwarder } from '../support/relays.js';
import { helm, kubernetesTool, required } from '../support/tools.js';

await required(t, () => [imageTools(), helm(4), kubernetesTool('kube-apiserver')]);

/** The API server trusts a token for 10 s after it last checked it, and a watch lasts 20 s. */
const [TOKEN_CACHE_MS, WATCH_MS] = [10_000, 20_000];

const image = await buildImage();
const cluster = await startTestCluster();
t.teardown(() => cluster.stop());
const { admin } = cluster;

// The pod shares this machine's network, so it gets free ports on loopback.
const ports = { webhook: await freePort(), metrics: await freePort() };
const values = { ports, extraEnv: [{ name: 'DEADBAND_HOST', value: '127.0.0.1' }], shutdownDelaySeconds: 1 };
await helmClient(4, cluster.kubeconfig).release('install', values, '--create-namespace');
const { spec: podSpec } = (await admin.get(releaseObject('apps/v1', 'Deployment'))).spec.template;
const { spec: serviceSpec } = await admin.get(releaseObject('v1', 'Service'));
const service = await startForwarder(serviceSpec.clusterIP, serviceSpec.ports[0].port, () => ports.webhook);
t.teardown(service.stop);

const account = scratch();
chmodSync(account, 0o755);
for (const name of ['token', 'ca.crt', 'namespace']) symlinkSync(`..data/${name}`, join(account, name));

/** Swaps in a new token as the kubelet does. Resolves to a function that revokes it. */
async function mountToken(name) {
  const holder = await admin.create(releaseObject('v1', 'Secret', name));
  const binding = ['--bound-object-kind=Secret', `--bound-object-name=${name}`, '-n', RELEASE.namespace];
  const token = (await cluster.kubectl(['create', 'token', podSpec.serviceAccountName, ...binding])).trim();
  mkdirSync(join(account, name));
  for (const [file, content] of Object.entries({ token, 'ca.crt': cluster.ca, namespace: RELEASE.namespace }))
    writeFileSync(join(account, name, file), content);
  symlinkSync(name, join(account, '..next'));
  renameSync(join(account, '..next'), join(account, '..data'));
  return async function revoke() {
    await admin.remove(holder);
    const isRefused = () =>
      cluster.kubectl([`--token=${token}`, 'get', '--raw=/api']).then(
        () => sleep(1000),
        ({ message }) => message.includes('must be logged in'),
      );
    await until('the token to be refused', isRefused, 3 * TOKEN_CACHE_MS);
  };
}

async function startPod(user) {
  const [{ args, env: variables }] = podSpec.containers;
  const fields = { 'metadata.name': 'replica-1', 'status.podIP': '127.0.0.1' };
  const valueOf = ({ value, valueFrom }) => value ?? fields[valueFrom.fieldRef.fieldPath];
  const env = {
    ...Object.fromEntries(variables.map((variable) => [variable.name, valueOf(variable)])),
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(cluster.port),
  };
  const pod = await attachTo(startContainer(image, args, { env, account, user }));
  await pod.ready();
  return pod;
}

async function namesAndEndsAFight(t) {
  const namespace = await cluster.namespace();
  const loop = labelFight('merge patch', 'Hold', { window: '10m' });
  const fight = await runLoop(cluster, loop, namespace);
  t.teardown(() => fight.stop());
  const reports = `/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports`;
  t.ok(
    await until('a report', async () => (await admin.list(reports)).some(({ rule }) => rule === 'overwrite'), 60_000),
  );
  await admin.create(policy(loop.policy, namespace));
  t.ok(await until('the fight to end', () => Date.now() - fight.stored.at(-1).at > 3000, 60_000));
}

const revokeFirst = await mountToken('first');
const pod = await startPod();
const warns = await probeFor(cluster, await cluster.namespace());

await t.test("it runs read-only, as the chart's user, and holds no compiler", async (t) => {
  const { runAsUser, runAsGroup } = podSpec.securityContext;
  const about = (file) => readFileSync(`/proc/${pod.innerPid()}/${file}`, 'utf8');
  t.equal(image.config.User, `${runAsUser}:${runAsGroup}`);
  t.match(about('status'), new RegExp(String.raw`^Uid:\s+${runAsUser}\s[^]*^NSpid:.*\s1$[^]*^CapEff:\s+0+$`, 'm'));
  t.match(about('mounts'), /^\S+ \/ \S+ ro,/m);
  t.notOk(existsSync(join(image.root, 'app/node_modules/typescript')));
});

await t.test('it makes its certificate, which the API server trusts', async (t) => {
  await until('the API server to call it', () => warns(/deadband/));
  const { data } = await admin.get(releaseObject('v1', 'Secret', `${RELEASE.name}-tls`));
  t.equal((await admin.get(webhookConfiguration())).webhooks[0].clientConfig.caBundle, data['ca.crt']);
});

await t.test('it names and ends a fight', namesAndEndsAFight);

await t.test('it goes on after its token is rotated', async (t) => {
  const failedBefore = await failedOpenCalls(cluster);
  await mountToken('second');
  await revokeFirst();
  // Every watch that the old token opened ends meanwhile.
  await sleep(WATCH_MS);
  await namesAndEndsAFight(t);
  t.same(
    pod.logs().filter(({ task }) => task),
    [],
    'no call of its own failed',
  );
  t.equal(await failedOpenCalls(cluster), failedBefore, 'and it missed none');
});

await t.test('it ends cleanly on SIGTERM, and also runs under an id that OpenShift would assign', async (t) => {
  t.match(await pod.stop(), { code: 0 });
  const next = await startPod('1000650000:0');
  t.ok(await until('the API server to call it', () => warns(/deadband/)));
  t.match(await next.stop(), { code: 0 });
});
