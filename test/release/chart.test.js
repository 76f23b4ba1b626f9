import { readFileSync } from 'node:fs';
import t from 'tap';
import { NOT_A_CREDENTIAL, UNREVIEWED_NAMESPACES, unreviewedResources } from '../../dist/policy/unreviewed.js';
import { generatedFiles } from '../../scripts/crds.js';
import { CHART, helmClient } from '../support/chart.js';
import { fileWith, inRepo, startServe } from '../support/deadband.js';
import { scratch, start, untilStarted } from '../support/processes.js';
import { prometheus, required } from '../support/tools.js';

const [helms] = await required(t, () => [[3, 4].map((major) => helmClient(major)), prometheus()]);

const EXTRAS = Object.fromEntries(
  ['networkPolicy', 'serviceMonitor', 'prometheusRule', 'dashboard', 'policy'].map((name) => [name, { enabled: true }]),
);

async function rendered(values) {
  const objects = await helms[1].render(values);
  const ofKind = (kind) => objects.find((object) => object.kind.endsWith(kind));
  return {
    objects,
    ofKind,
    pod: ofKind('Deployment').spec.template.spec,
    webhook: ofKind('WebhookConfiguration').webhooks[0],
  };
}

t.test('the CRDs are current', async (t) => {
  for (const { path, content } of generatedFiles()) t.equal(readFileSync(inRepo(path), 'utf8'), content, path);
});

t.test('it lints, and renders the same every time, under Helm 3 and 4', async (t) => {
  for (const helm of helms) t.match(await helm.run('lint', '--strict', CHART), '0 chart(s) failed');
  t.equal(await helms[0].release('template', EXTRAS), await helms[0].release('template', EXTRAS));
  const [third, fourth] = await Promise.all(helms.map((helm) => helm.render(EXTRAS)));
  t.same(...[third, fourth].map((objects) => objects.map((object) => JSON.stringify(object)).sort()));
});

t.test('the defaults', async (t) => {
  const { objects, ofKind, pod, webhook } = await rendered();
  t.match(webhook, {
    failurePolicy: 'Ignore',
    timeoutSeconds: 2,
    sideEffects: 'NoneOnDryRun',
    rules: [{ operations: ['UPDATE'] }],
  });
  t.match(pod, { enableServiceLinks: false, topologySpreadConstraints: [{ topologyKey: 'kubernetes.io/hostname' }] });
  t.same([ofKind('Deployment').spec.replicas, ofKind('PodDisruptionBudget').spec.maxUnavailable], [2, 1]);
  t.notMatch(
    JSON.stringify(objects),
    /caBundle|"kind":"Secret"|helm.sh\/hook/,
    'nothing that changes at run time, and no hook',
  );
});

t.test('the knobs', async (t) => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const passedOn = {
    imagePullSecrets: [{ name: 'login' }],
    tolerations: [{ operator: 'Exists' }],
    priorityClassName: 'high',
    hostNetwork: true,
  };
  const narrowing = { namespaceSelector: { matchLabels: { a: 'b' } }, objectSelector: { matchLabels: { c: 'd' } } };
  const { objects, pod, webhook } = await rendered({
    ...passedOn,
    ...EXTRAS,
    image: { repository: 'example.com/deadband', digest },
    extraLabels: { team: 'sre' },
    extraEnv: [{ name: 'TZ', value: 'UTC' }],
    webhook: {
      ...narrowing,
      secrets: true,
      excludedNamespaces: ['vault'],
      resources: [{ apiGroups: ['apps'], resources: ['deployments'] }],
    },
  });
  t.match(pod, {
    ...passedOn,
    containers: [{ image: `example.com/deadband@${digest}`, env: [{}, {}, { name: 'TZ' }] }],
  });
  t.match(webhook, {
    ...narrowing,
    rules: [{ resources: ['deployments', 'deployments/status', 'deployments/scale'] }],
  });
  t.same(webhook.namespaceSelector.matchExpressions[0].values, ['kube-system', 'kube-node-lease', 'deadband', 'vault']);
  t.notMatch(webhook.matchConditions[0].expression, 'secrets');
  t.ok(objects.every(({ metadata }) => metadata.labels.team === 'sre'));
});

t.test("a probe's timings can be replaced one by one", async (t) => {
  const [container] = (await rendered({ livenessProbe: { timeoutSeconds: 20 } })).pod.containers;
  t.match(container, {
    livenessProbe: { httpGet: { path: '/healthz' }, periodSeconds: 10, timeoutSeconds: 20 },
    readinessProbe: { httpGet: { path: '/readyz' }, timeoutSeconds: 2 },
  });
  await t.rejects(rendered({ livenessProbe: { timeout: 20 } }), /timeout/);
});

t.test('the strictest NetworkPolicy lets the replicas reach each other', async (t) => {
  const server = [{ ipBlock: { cidr: '192.0.2.1/32' } }];
  const { objects } = await rendered({
    networkPolicy: { enabled: true, webhookFrom: server, egress: [{ to: server }] },
  });
  const { podSelector, ingress, egress } = objects.find(({ kind }) => kind === 'NetworkPolicy').spec;
  const ports = [{ port: 8443, protocol: 'TCP' }];
  t.same(ingress.at(-1), { ports, from: [{ podSelector }] });
  t.same(egress, [{ to: server }, { ports, to: [{ podSelector }] }]);
});

t.test('it leaves out what the code says is never reviewed', async (t) => {
  for (const switches of [{}, { secrets: true, nodes: false }]) {
    const { webhook } = await rendered({ webhook: switches });
    t.same(JSON.parse(webhook.matchConditions[0].expression.match(/\[.*\]/)), unreviewedResources(switches));
    t.same(webhook.namespaceSelector.matchExpressions[0].values, [...UNREVIEWED_NAMESPACES, 'deadband']);
  }
});

t.test('deletions and the watch of admission configurations can each be turned off, with their grants', async (t) => {
  const featuresOf = ({ webhook, pod, objects }) => [
    webhook.rules.some(({ operations }) => operations.includes('DELETE')),
    pod.containers[0].args.includes('--watch-admission-configs'),
    JSON.stringify(objects).includes('validatingadmissionpolicies'),
  ];
  t.same(featuresOf(await rendered()), [true, true, true]);
  t.same(featuresOf(await rendered({ webhook: { deletions: false }, watchAdmissionConfigs: false })), [
    false,
    false,
    false,
  ]);
});

t.test('creations can be turned off, and credentials are left out as `check` leaves them out', async (t) => {
  const operationsOf = ({ webhook }) => webhook.rules.flatMap(({ operations }) => operations);
  const defaults = await rendered();
  t.same(operationsOf(defaults), ['UPDATE', 'CREATE', 'DELETE']);
  t.same(operationsOf(await rendered({ webhook: { creations: false } })), ['UPDATE', 'DELETE']);
  t.same(operationsOf(await rendered({ webhook: { creations: false, deletions: false } })), ['UPDATE']);
  t.ok(defaults.webhook.matchConditions.some(({ expression }) => expression === NOT_A_CREDENTIAL));
});

t.test('with cert-manager it can read no Secret, and change no webhook', async (t) => {
  const { objects, ofKind, pod } = await rendered({ certificate: { mode: 'cert-manager' } });
  const { spec, metadata } = objects.find((object) => object.spec?.dnsNames);
  t.same([spec.dnsNames, spec.secretName], [['kube-deadband.deadband.svc'], pod.volumes[0].secret.secretName]);
  t.equal(
    ofKind('WebhookConfiguration').metadata.annotations['cert-manager.io/inject-ca-from'],
    `deadband/${metadata.name}`,
  );
  const grants = objects
    .flatMap(({ rules = [] }) => rules)
    .filter(({ resources }) => /secrets|webhookconfigurations/.test(resources));
  t.match(grants, {
    length: 1,
    0: { apiGroups: ['admissionregistration.k8s.io'], verbs: { length: 2, 0: 'list', 1: 'watch' } },
  });
});

t.test('bad values are refused', async (t) => {
  await t.rejects(rendered({ replicas: 3 }), /replicas/);
  await t.rejects(rendered({ webhook: { type: 'Both' } }), /Mutating/);
  await t.rejects(rendered({ policy: { enabled: true, spec: { reportonly: true } } }), /reportonly/);
  await t.rejects(rendered({ historyMiB: 128 }), /needs at least 544Mi/);
  const certificate = { mode: 'secret', secretName: 'own' };
  for (const annotations of [{}, { 'admissions.enforcer/disabled': 'true' }])
    await t.rejects(rendered({ certificate, webhook: { annotations } }), /needs certificate.caBundle/);
});

t.test('the alerts are valid, and they and the dashboard use metrics that exist', async (t) => {
  const { ofKind } = await rendered(EXTRAS);
  const rules = ofKind('PrometheusRule').spec;
  const config = fileWith({ rule_files: [fileWith(rules)] });
  const loader = start(prometheus(), [`--config.file=${config}`, '--web.listen-address=127.0.0.1:0'], {
    cwd: scratch(),
  });
  await untilStarted('Prometheus to load them', loader, () => loader.stderr.includes('ready to receive'));
  t.match(await loader.stop(), { code: 0, stderr: 'ready to receive' });
  const server = await startServe();
  const { text } = await server.plain('/metrics');
  await server.stop();
  const used = JSON.stringify([rules, JSON.parse(ofKind('ConfigMap').data['deadband.json'])]).match(/deadband_\w+/g);
  for (const name of new Set(used)) t.match(text, `# TYPE ${name.replace(/_bucket$/, '')} `, name);
});
