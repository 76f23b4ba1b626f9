import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { CHART, helmClient } from '../support/chart.js';
import { scratch } from '../support/processes.js';
import { required } from '../support/tools.js';
import { keysOf, lost, RELEASES, SECRETS } from './subjects.js';

/** `helm upgrade --reuse-values` renders today's templates from the old release's values, with none of today's. */
function reusing({ path }) {
  const chart = scratch();
  cpSync(CHART, chart, { recursive: true });
  cpSync(path('values.yaml'), join(chart, 'values.yaml'));
  return helmClient(4, '', chart);
}

const today = await required(t, () => helmClient(4));

/** All the values that there were in a release, set. */
function everyValueOf(release) {
  const added = RELEASES.slice(0, RELEASES.indexOf(release) + 1).map(({ fixture }) => fixture('added-values.yaml'));
  const merged = (a, b) =>
    a?.constructor === Object
      ? { ...a, ...Object.fromEntries(Object.entries(b).map(([key, value]) => [key, merged(a[key], value)])) }
      : b;
  const values = added.reduce(merged);
  values.policy.spec = release.fixture('stored/policy.yaml').spec;
  return values;
}

/** What the values that are no marks must give, in the objects as JSON. */
const EFFECTS = [
  '"imagePullPolicy":"Never"',
  '"kind":"ValidatingWebhookConfiguration"',
  '"timeoutSeconds":7',
  '"duration":"720h"',
  '"replicas":5',
  '--history-mib=21',
  '--max-reports=77',
  '--log-level=error',
  '--shutdown-delay=9s',
  '"cpu":"123m"',
  '"memory":"200Mi"',
  '"memory":"456Mi"',
  '"containerPort":9443',
  '"containerPort":9080',
  '"port":4443',
  '"hostNetwork":true',
  '"maxUnavailable":3',
  '"runAsUser":1234',
  '"runAsGroup":4321',
  '"type":"Unconfined"',
  '"interval":"45s"',
];

/** An upgrade deletes an object whose name has changed. */
const OBJECTS = [
  ...['ServiceAccount', 'ClusterRole', 'ClusterRoleBinding', 'Service', 'Deployment', 'PodDisruptionBudget'].map(
    (kind) => `${kind}/kube-deadband`,
  ),
  'MutatingWebhookConfiguration/zzz-kube-deadband',
];

/** The values that turn something off, and whether the objects as JSON have that thing. */
const SWITCHES = {
  '.webhook.deletions: boolean': (text) => /"operations":\[[^\]]*"DELETE"/.test(text),
  '.webhook.nodes: boolean': (text) => !text.includes('/nodes'),
  '.watchAdmissionConfigs: boolean': (text) => text.includes('--watch-admission-configs'),
};

const turnedOnIn = (text) => Object.keys(SWITCHES).filter((key) => SWITCHES[key](text));

async function rendersTheDefaults(t, helm, defaults) {
  const objects = await helm.render(defaults);
  const names = objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  const { selector, template } = objects.find(({ kind }) => kind === 'Deployment').spec;
  t.same(lost(OBJECTS, names), []);
  t.same(
    selector,
    { matchLabels: { 'app.kubernetes.io/name': 'kube-deadband', 'app.kubernetes.io/instance': 'kube-deadband' } },
    'a selector cannot be changed',
  );
  t.same(lost(['--cert-secret=kube-deadband-tls', '--cert-lifetime=8760h'], template.spec.containers[0].args), []);
  t.same(turnedOnIn(JSON.stringify(objects)), Object.keys(SWITCHES));
  t.notMatch(JSON.stringify(objects), /<no value>|<nil>|%!|"--[\w-]+="|:null/, 'no template misses a value');
}

async function heedsEveryValue(t, helm, values) {
  const objects = await helm.render(values);
  const text = JSON.stringify(objects);
  t.same(lost([...JSON.stringify(values).match(/mark-[\w-]+/g), ...EFFECTS], text), []);
  t.notMatch(text, /aggregate-to|\/secrets/);
  t.same(turnedOnIn(text), lost(Object.keys(SWITCHES), keysOf(values)), 'only a switch that is not set is on');
  t.same(objects.find(({ kind }) => kind === 'ClusterLoopPolicy').spec, values.policy.spec);

  const digest = `sha256:${'a'.repeat(64)}`;
  const authority = SECRETS.lasting.data['ca.crt'];
  const others = await helm.release('template', {
    image: { digest },
    certificate: { mode: 'secret', secretName: 'own', caBundle: atob(authority) },
    podDisruptionBudget: { enabled: false },
  });
  t.same(lost([`@${digest}`, authority], others), []);
  t.notMatch(others, 'PodDisruptionBudget');
}

for (const release of RELEASES) {
  const [defaults, everyValue] = [release.fixture('values.yaml'), everyValueOf(release)];

  t.test(`values.yaml has every value of ${release.commit}`, async (t) => {
    const current = parse(readFileSync(join(CHART, 'values.yaml'), 'utf8'));
    t.same(lost(keysOf(defaults), keysOf(current)), []);
    t.same(lost(keysOf(defaults), keysOf(everyValue)), [], 'and so have the fixtures that set them');
  });

  for (const [way, helm] of Object.entries({
    "over today's defaults": today,
    'with --reuse-values': reusing(release),
  })) {
    t.test(`the defaults of ${release.commit}, ${way}`, (t) => rendersTheDefaults(t, helm, defaults));
    t.test(`every value of ${release.commit} takes effect, ${way}`, (t) => heedsEveryValue(t, helm, everyValue));
  }
}
