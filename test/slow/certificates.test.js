import { writeFileSync } from 'node:fs';
import t from 'tap';
import { issueDisposable } from '../../dist/cluster/certificates/issue.js';
import {
  failedOpenCalls,
  helmClient,
  RELEASE,
  releaseObject,
  standInForNodes,
  webhookConfiguration,
} from '../support/chart.js';
import { fileWith } from '../support/deadband.js';
import { installOwnCrds, probeFor, startSteadyWrites, startTestCluster } from '../support/guarded-cluster.js';
import { until } from '../support/processes.js';
import { helm as findHelm, required } from '../support/tools.js';

const cluster = await required(t, () => findHelm(4) && startTestCluster());
t.teardown(() => cluster.stop());
const helm = helmClient(4);
const SECRET = releaseObject('v1', 'Secret', `${RELEASE.name}-tls`);

const applyChart = async (values, ...flags) =>
  cluster.kubectl(['apply', '-f', '-', ...flags], { input: await helm.release('template', values) });
const caBundle = async () => (await cluster.admin.get(webhookConfiguration())).webhooks[0].clientConfig.caBundle;

const LIFETIME_MS = 12_000;
/** An authority lasts four lifetimes, and leaves the bundle within one more. */
const AUTHORITY_MS = 5 * LIFETIME_MS;
const SHORT_LIVED = { certificate: { lifetime: `${LIFETIME_MS / 1000}s` } };
await installOwnCrds(cluster);
await cluster.kubectl(['create', 'namespace', RELEASE.namespace]);
await applyChart(SHORT_LIVED);
const nodes = await standInForNodes(cluster);
t.teardown(() => nodes.stop());
const pods = await Promise.all([nodes.startPod(), nodes.startPod()]);
const warns = await probeFor(cluster, await cluster.namespace());
const isCalled = () => until('the API server to call the webhook', () => warns(/deadband/));
await isCalled();

/** A kept-alive connection would hide a certificate that the API server can't trust. */
async function keepsBeingTrusted(t, what, isDone) {
  let failures = 0;
  const connectAnew = async () => {
    nodes.cutConnections();
    await warns(/./);
    if (!(await warns(/deadband/))) failures++;
    return isDone();
  };
  await until(what, connectAnew, AUTHORITY_MS, 50);
  t.equal(failures, 0, `no new connection fails until ${what}`);
}

t.test('applying the render again changes nothing that the replicas keep', async (t) => {
  const before = await cluster.admin.get(webhookConfiguration());
  await applyChart(SHORT_LIVED);
  t.same(await cluster.admin.get(webhookConfiguration()), before);
});

t.test('a renewal under steady writes fails no call', async (t) => {
  const [failedBefore, stopWrites] = [await failedOpenCalls(cluster), await startSteadyWrites(cluster, 'default')];
  const expiries = () => Promise.all(pods.map((pod) => pod.metric('deadband_certificate_expiry')));
  const first = Math.max(...(await expiries()));
  await until(
    'the first certificate to have expired',
    async () => Date.now() > 1000 * first && Math.min(...(await expiries())) > first,
    2 * LIFETIME_MS,
  );
  t.same((await stopWrites()).failures, []);
  t.equal(await failedOpenCalls(cluster), failedBefore);
});

const total = async (...parts) => (await Promise.all(pods.map((pod) => pod.metric(...parts)))).reduce((a, b) => a + b);

t.test('the authority is replaced, and trust never breaks', async (t) => {
  const [first] = atob(await caBundle())
    .match(/-----BEGIN[^]*?END CERTIFICATE-----/g)
    .slice(-1);
  await keepsBeingTrusted(
    t,
    'the first authority has left the bundle',
    async () => !atob(await caBundle()).includes(first),
  );
  t.ok(await total('deadband_forwards_total', 'answered'));
  t.equal(await total('deadband_forwards_total', 'failed'), 0, 'no renewal has failed a forward');
});

t.test('a deleted Secret is made again, and trust never breaks', async (t) => {
  const served = () => pods.map((pod) => pod.logs().filter(({ msg }) => msg === 'serving a certificate').length);
  const before = served();
  await cluster.admin.remove(SECRET);
  await keepsBeingTrusted(t, 'both serve a new certificate', () =>
    served().every((count, index) => count > before[index]),
  );
});

t.test('a wiped caBundle is put back', async (t) => {
  const wipe = '[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]';
  await cluster.kubectl(['patch', 'mutatingwebhookconfiguration', `zzz-${RELEASE.name}`, '--type=json', '-p', wipe]);
  t.ok(await until('the caBundle', caBundle));
  await isCalled();
});

t.test("the user's own certificate is served, and replaced without a restart", async (t) => {
  await Promise.all(pods.map((pod) => nodes.stopPod(pod, 'SIGKILL')));
  const issue = () => issueDisposable([`${RELEASE.name}.${RELEASE.namespace}.svc`], 3_600_000);
  const trust = ({ ca }) => applyChart({ certificate: { mode: 'secret', secretName: 'own', caBundle: ca } });
  const [first, second] = [await issue(), await issue()];
  const files = { cert: fileWith(first.cert), key: fileWith(first.key) };
  await trust(first);
  await nodes.startPod(`--tls-cert=${files.cert}`, `--tls-key=${files.key}`);
  await isCalled();
  await trust(second);
  await until('the first to be distrusted', async () => !(await warns(/deadband/)));
  writeFileSync(files.cert, second.cert);
  writeFileSync(files.key, second.key);
  t.ok(await isCalled());
});
