import t from 'tap';
import { attachTo, fileWith, kubeconfigAt, launchServe, policy, startDeadband } from '../support/deadband.js';
import { WIDGET_CRD } from '../support/objects.js';
import { until } from '../support/processes.js';
import { startDeadEnd } from '../support/relays.js';
import { lost, RELEASES, respelling, SECRETS, trusting, WAYS } from './subjects.js';

const SECRET = SECRETS.lasting;

const SETTINGS = {
  host: '127.0.0.2',
  port: 0,
  'metrics-port': 0,
  'tls-cert': fileWith(atob(SECRET.data['tls.crt'])),
  'tls-key': fileWith(atob(SECRET.data['tls.key'])),
  crd: fileWith(WIDGET_CRD),
  policy: [
    ...RELEASES.flatMap(({ path }) => [path('stored/policy.yaml'), path('stored/cluster-policy.yaml')]),
    fileWith(policy({ redundant: { action: 'Drop', admitOnAttempt: 3 }, wasted: { action: 'Throttle', after: 5 } })),
  ],
  'history-mib': 1,
  'log-level': 'info',
  'shutdown-delay': '500ms',
};

async function answersItsRoutes(t, server) {
  const post = (review, path) => server.post(review, path, trusting(SECRET));
  const review = respelling();
  t.match((await post(review, '/mutate')).body, {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: { uid: review.request.uid, allowed: true, patchType: 'JSONPatch', warnings: [/^deadband: redundant: /] },
  });
  for (let turn = 0; turn < 3; turn++) await post(respelling());
  t.match((await post(respelling(), '/validate')).body.response, { allowed: true, patch: undefined });
  for (const path of ['/healthz', '/readyz']) t.match(await server.plain(path), { status: 200, text: 'ok' });

  await post(respelling({ oldObject: null }));
  await post(respelling({ kind: { group: 'other.io', version: 'v1', kind: 'Widget' } }));
  await until('a throttle', async () => {
    const { response } = (await post(respelling({ object: review.request.oldObject }))).body;
    return response.status?.code === 429;
  });
}

async function hasItsMetrics(t, server) {
  const { status, headers, text } = await server.plain('/metrics');
  const lines = text.split('\n');
  t.match({ status, type: headers['content-type'] }, { status: 200, type: 'text/plain' });
  const isSampled = ([name, ...labels]) =>
    lines.some((line) => line.startsWith(name) && labels.every((label) => line.includes(label)));
  for (const { commit, fixture } of RELEASES) {
    const { types, samples } = fixture('added-metrics.yaml');
    const declarations = Object.entries(types).map(([name, type]) => `# TYPE deadband_${name} ${type}`);
    t.same(lost(declarations, lines), [], `the metrics of ${commit}`);
    t.same(
      samples.filter((sample) => !isSampled(sample)),
      [],
      'and their labels',
    );
  }
}

for (const [way, given] of Object.entries(WAYS)) {
  t.test(`with no cluster, set up by ${way}`, async (t) => {
    const [args, options] = given(SETTINGS);
    const server = await attachTo(startDeadband(['serve', ...args], options));
    t.teardown(() => server.stop('SIGKILL'));
    t.match(server.url, '//127.0.0.2:');
    await answersItsRoutes(t, server);
    await hasItsMetrics(t, server);
    const signalledAt = performance.now();
    t.match(await server.stop(), { code: 0 });
    t.ok(performance.now() - signalledAt > 490, 'it waits out the shutdown delay');
  });
}

t.test('with a cluster that is out of reach', async (t) => {
  const nowhere = await startDeadEnd();
  const server = await launchServe(['--kubeconfig', kubeconfigAt(nowhere.url)]);
  t.teardown(() => server.stop('SIGKILL').then(nowhere.stop));
  t.match(await server.plain('/readyz'), { status: 503 });
  for (const task of ['policies', 'schemas', 'reports'])
    t.ok(await until(`an error of ${task}`, () => server.metric('deadband_api_errors_total{', `task="${task}"`)));
});
