import t from 'tap';
import { Story } from '../support/engine.js';
import { configMap, pod, secret, widget } from '../support/objects.js';

const HOLD = { oscillation: { action: 'Hold' }, overwrite: { action: 'Allow' } };

const note = ({ metadata }, side) => (metadata.annotations = { ...metadata.annotations, note: `side-${side}` });
const label = ({ metadata }, side) => (metadata.labels = { role: `side-${side}` });
const inSpec =
  (field, values) =>
  ({ spec }, side) =>
    (spec[field] = values[side]);

/** What comes of the last flip of a hot loop. */
function afterFlips({ object = widget(), flip = note, spec, users = ['a', 'b'], ...request }) {
  const story = new Story(object, { ...HOLD, ...spec }, 0.5);
  return Array.from({ length: 23 }, (_, turn) =>
    story.write(users[turn % users.length], (copy) => flip(copy, turn % 2), request),
  ).at(-1);
}

const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'reader' } };
const naming = (kind) => ({ match: { kinds: [{ kind }] } });
const held = /^oscillation Hold/;

const CASES = [
  ['an ordinary flip', {}, held],
  ['an ignored object', { object: widget({ metadata: { annotations: { 'deadband.dev/ignore': 'true' } } }) }, 'clean'],
  [
    'our own kinds',
    { object: { apiVersion: 'deadband.dev/v1alpha1', kind: 'LoopReport', metadata: { name: 'a' } } },
    'clean',
  ],
  [
    'a kind with no schema',
    { object: { apiVersion: 'other.io/v1', kind: 'Unknown', metadata: { name: 'a' } } },
    'clean',
  ],
  ['one writer scaling', { flip: inSpec('replicas', [1, 2]), users: ['a'] }, 'clean'],
  ['two writers scaling', { flip: inSpec('replicas', [1, 2]) }, '(protected-path)'],
  ['spec.suspend', { flip: inSpec('suspend', [true, false]) }, '(protected-path)'],
  ['finalizers', { flip: ({ metadata }, side) => (metadata.finalizers = [`f${side}`]) }, '(protected-path)'],
  ['an exempt path', { spec: { exempt: { paths: ['/metadata/annotations/n*'] } } }, '(protected-path)'],
  [
    'an object being deleted',
    { object: widget({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } }) },
    '(deleting)',
  ],
  ['a node', { users: ['system:node:a'] }, '(exempt-writer)'],
  ['the control plane', { users: ['system:kube-scheduler'] }, '(exempt-writer)'],
  ['a built-in controller', { users: ['system:serviceaccount:kube-system:job-controller'] }, '(exempt-writer)'],
  ['Argo CD in kube-system', { users: ['system:serviceaccount:kube-system:argocd-manager'] }, held],
  ['system:admin', { users: ['system:admin'] }, '(person)'],
  ...['autoscaling.keda.sh/paused-replicas', 'autoscaling.keda.sh/force-activation', 'crossplane.io/paused'].map(
    (name) => [name, { flip: ({ metadata }, side) => (metadata.annotations = { [name]: `${side}` }) }, 'clean'],
  ),
  [
    'an exempt group',
    { spec: { exempt: { groups: ['sre'] } }, userInfo: { username: 'a', groups: ['sre'] } },
    '(exempt-writer)',
  ],
  ["a Pod's label", { object: pod(), flip: label }, '(sensitive-kind)'],
  ["a Pod's label, where the policy names Pod", { object: pod(), flip: label, spec: naming('Pod') }, held],
  ['a Role', { object: role }, '(sensitive-kind)'],
  ['a Role, where the policy names Role', { object: role, spec: naming('Role') }, held],
  ['a Secret', { object: secret() }, '(secret)'],
  ['reportOnly', { object: configMap(), spec: { reportOnly: true } }, '(report-only)'],
  ['/validate', { stage: 'validate' }, '(cannot-patch)'],
  ['dry runs', { dryRun: true }, 'clean'],
];

for (const [title, situation, expected] of CASES) t.match(afterFlips(situation), expected, title);
