import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { connect } from 'node:tls';
import t from 'tap';
import { deadband, fileWith, inRepo, kubeconfigAt, launchServe, policy, startServe } from '../support/deadband.js';
import { edited, inNamespace, WIDGET_CRD, widget } from '../support/objects.js';
import { scratch, until } from '../support/processes.js';
import { startDeadEnd } from '../support/relays.js';
import { admissionReview, patchIn } from '../support/reviews.js';

const ARGS = ['--policy', inRepo('examples/policies/drop-redundant.yaml'), '--crd', fileWith(WIDGET_CRD)];
const EXAMPLE = readFileSync(inRepo('examples/review.json'), 'utf8');

const server = await startServe(ARGS);
t.teardown(() => server.stop());

const reviewOf = (before, change, request) =>
  admissionReview(inNamespace('shop', before), edited(inNamespace('shop', before), change), request);
/** A controller gets no warning about a write that is only waste. */
const BY_PERSON = { userInfo: { username: 'alice' } };
const isUntouched = ({ status, body: { response } }) =>
  status === 200 && response.allowed && Object.keys(response).length === 2;

t.test('/mutate patches, and /validate only warns', async (t) => {
  const example = JSON.parse(EXAMPLE);
  const [mutated, validated] = [
    await server.post(EXAMPLE, '/mutate?timeout=2s'),
    await server.post({ ...example, request: { ...example.request, ...BY_PERSON } }, '/validate'),
  ];
  t.match(mutated.body, {
    apiVersion: 'admission.k8s.io/v1',
    response: { uid: example.request.uid, allowed: true, patchType: 'JSONPatch' },
  });
  t.match(patchIn(mutated.body), [{ path: '/spec/template/spec/containers' }]);
  t.match(validated.body.response, { allowed: true, patch: undefined, warnings: [/^deadband: redundant:/] });
});

t.test('what it does not or cannot judge is allowed untouched', async (t) => {
  const redundant = (request) => reviewOf(widget(), ({ spec }) => (spec.data = {}), request);
  for (const operation of ['CREATE', 'DELETE', 'CONNECT'])
    t.ok(isUntouched(await server.post(redundant({ operation }))), operation);
  const doubts = {
    incomplete: { oldObject: null },
    'no-schema': { kind: { group: 'other.io', version: 'v1', kind: 'Widget' } },
  };
  for (const [reason, request] of Object.entries(doubts)) {
    t.ok(isUntouched(await server.post(redundant(request))), reason);
    t.equal(await server.metric('deadband_unjudged_total', reason), 1);
    t.ok(await until('the log line', () => server.logs().find((line) => line.reason === reason)));
  }
});

t.test('what is no review gets a 4xx that says why', async (t) => {
  const bodies = [
    ['{"password": "canary', /^the body is not valid JSON$/],
    ['', /not valid JSON|empty/],
    ['[]', /kind must be AdmissionReview/],
    [{ kind: 'AdmissionReview', apiVersion: 'admission.k8s.io/v1beta1' }, /apiVersion must be/],
    [{ kind: 'AdmissionReview', apiVersion: 'admission.k8s.io/v1' }, /no request/],
    [{ kind: 'AdmissionReview', apiVersion: 'admission.k8s.io/v1', request: {} }, /uid/],
  ];
  for (const [body, message] of bodies) t.match(await server.post(body), { status: 400, body: { message } });
  t.equal((await server.post(EXAMPLE, '/mutate', { headers: { 'content-type': 'text/html' } })).status, 415);
});

t.test('a warning is one short line, whatever the key', async (t) => {
  const key = `line\nbreak\x1b[31m${'x'.repeat(500)}`;
  const spec = { equivalences: [{ paths: ['/spec/free'], as: 'EmptyIsAbsent' }] };
  const own = await startServe(['--policy', fileWith(policy(spec)), '--crd', fileWith(WIDGET_CRD)]);
  const { body } = await own.post(
    reviewOf(widget({ spec: { free: {} } }), ({ spec }) => (spec.free[key] = {}), BY_PERSON),
  );
  t.match(body.response.warnings, [/^deadband: redundant: [ -~]{1,235}$/]);
  await own.stop();
});

t.test('SIGTERM makes it unready, and it answers until the delay is over', async (t) => {
  const cwd = scratch();
  const own = await startServe(['--shutdown-delay=3s'], { cwd });
  const ca = own.ca();
  const unused = connect({ host: '127.0.0.1', port: own.port, ca }).on('error', () => {});
  await once(unused, 'secureConnect');
  own.signal('SIGTERM');
  await until('it to be unready', async () => (await own.plain('/readyz')).status === 503);
  t.match(await own.post(EXAMPLE, '/mutate', { agent: new Agent({ ca, keepAlive: true }) }), {
    status: 200,
    headers: { connection: 'close' },
  });
  t.match(await own.done, { code: 0, stdout: 'shutting down' }, 'an unused connection does not keep it');
  const again = await startServe([], { cwd });
  t.equal(again.ca(), ca, 'the next start keeps its certificate');
  await again.stop();
});

t.test('until its cluster answers, it is unready and allows', async (t) => {
  const nowhere = await startDeadEnd();
  t.teardown(nowhere.stop);
  const own = await launchServe([...ARGS, '--kubeconfig', kubeconfigAt(nowhere.url)]);
  t.match(await own.plain('/readyz'), { status: 503, text: 'policies, schemas' });
  t.match(await own.plain('/healthz'), { status: 200 });
  t.ok(isUntouched(await own.post(reviewOf(widget(), ({ spec }) => (spec.data = {})))));
  t.match(await own.stop(), { code: 0 });
});

t.test('a bad start names its cause', async (t) => {
  const mistakes = [
    [['--port=http'], /--port.*whole number/],
    [[`--port=${server.port}`], /address already in use/],
    [['--tls-cert=a'], /go together/],
    [['--tls-cert', fileWith('a'), '--tls-key', fileWith('b')], /not a PEM certificate/],
    [['--cert-secret=a'], /needs a cluster/],
    [['--kubeconfig=missing'], /cannot read the kubeconfig missing/],
    [
      ['--policy', fileWith(policy({ churn: { action: 'Deny' } }), 'p.json')],
      /p.json:1: spec.churn.action must be one of Allow, Warn, Hold/,
    ],
  ];
  for (const [args, stderr] of mistakes)
    t.match(await deadband(['serve', '--metrics-port=0', '--port=0', ...args], { cwd: scratch() }), {
      code: 2,
      stderr,
    });
});
