// Which fields of a patch that stored nothing were sent in vain, and why.
import t from 'tap';
import { pointerOf } from '../../dist/diff/path.js';
import { vainFields } from '../../dist/diff/vain.js';
import { withDefaults } from '../../dist/schema/defaults.js';
import { catalog } from '../support/engine.js';
import { configMap, deployment, pod, secret, service, widget } from '../support/objects.js';
import { kindOf } from '../support/reviews.js';

function vain(object, patch, subresource) {
  const schema = catalog.ofKind(kindOf(object));
  const fields = vainFields({ patch, stored: withDefaults(object, schema).object, subresource }, schema);
  return Object.fromEntries(fields.map(({ path, why }) => [pointerOf(path), why]));
}

const inPodSpec = (spec) => ({ spec: { template: { spec } } });
const MAIN = '/spec/template/spec/containers/0';

t.test('each field has its reason', async (t) => {
  t.same(vain(widget(), { spec: { nodeSelector: null, color: 'red' } }), {
    '/spec/nodeSelector': 'nil',
    '/spec/color': 'pruned',
  });
  t.same(vain(widget({ spec: { size: '1Gi' } }), { spec: { size: '1024Mi' } }), { '/spec/size': 'spelling' });
  t.same(vain(widget(), { status: { phase: 'Ready' } }), { '/status': 'subresource' });
  t.same(vain(widget(), { spec: { colour: 'blue' } }, 'status'), { '/spec/colour': 'subresource' });
  t.same(vain(widget(), { spec: { colour: 'blue' } }), { '/spec/colour': 'restored' });
  t.same(vain(widget(), { spec: { colour: null } }), { '/spec/colour': 'refilled' }, 'it may be an unknown default');
  t.same(vain(secret({ data: { a: 'Yg==' } }), { stringData: { a: 'b' } }), { '/stringData': 'write-only' });
});

t.test('a merge patch replaces a list, so its items lack their defaults', async (t) => {
  t.same(vain(deployment(), inPodSpec({ containers: [{ name: 'main', image: 'app:1', resources: {} }] })), {
    [`${MAIN}/imagePullPolicy`]: 'default',
    [`${MAIN}/terminationMessagePath`]: 'default',
    [`${MAIN}/terminationMessagePolicy`]: 'default',
  });
  t.same(vain(service(), { spec: { ports: [{ port: 80, protocol: 'TCP', targetPort: 0 }] } }), {
    '/spec/ports/0/targetPort': 'default',
  });
});

t.test('a strategic patch and a JSON patch name their fields too', async (t) => {
  const strategic = {
    '$setElementOrder/containers': [{ name: 'main' }],
    containers: [{ name: 'main', imagePullPolicy: null }],
  };
  t.same(vain(deployment(), inPodSpec(strategic)), { [`${MAIN}/imagePullPolicy`]: 'default' });
  t.same(vain(deployment(), [{ op: 'remove', path: '/spec/revisionHistoryLimit' }]), {
    '/spec/revisionHistoryLimit': 'default',
  });
});

t.test('defaults that follow other fields are known too', async (t) => {
  const resources = { limits: { cpu: '1', memory: '1Gi' }, requests: { cpu: '100m' } };
  const container = { name: 'main', image: 'app:1', ports: [{ containerPort: 80 }], resources };
  const onHost = { ...pod(), spec: { hostNetwork: true, containers: [container] } };
  const removals = ['ports/0/hostPort', 'resources/requests/memory'].map((path) => `/spec/containers/0/${path}`);
  t.same(
    vain(
      onHost,
      removals.map((path) => ({ op: 'remove', path })),
    ),
    Object.fromEntries(removals.map((path) => [path, 'default'])),
  );
  const roleRef = { apiGroup: '', kind: 'Role', name: 'view' };
  const subjects = [{ kind: 'User', name: 'web' }];
  const binding = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'RoleBinding', metadata: {}, roleRef, subjects };
  t.same(vain(binding, { roleRef: { apiGroup: '' }, subjects }), {
    '/roleRef/apiGroup': 'default',
    '/subjects/0/apiGroup': 'default',
  });
});

t.test("a StatefulSet's default strategy is known as old and new servers store it", async (t) => {
  const schema = catalog.ofKind({ group: 'apps', version: 'v1', kind: 'StatefulSet' });
  for (const rollingUpdate of [{ partition: 0 }, { partition: 0, maxUnavailable: 1 }]) {
    const stored = { spec: { updateStrategy: { type: 'RollingUpdate', rollingUpdate } } };
    const patch = { spec: { updateStrategy: { type: null, rollingUpdate: null } } };
    t.same(
      vainFields({ patch, stored }, schema).map(({ why }) => why),
      ['default', 'default'],
    );
  }
});

t.test('a null status is blamed only if the patch has nothing else', async (t) => {
  const object = { ...widget(), status: { phase: 'Ready' } };
  t.same(vain(object, { spec: { nodeSelector: {} }, status: null }), { '/spec/nodeSelector': 'nil' });
  t.same(vain(object, { status: null }), { '/status': 'subresource' });
});

t.test('the kind in a patch is no restated value', async (t) => {
  const patch = { apiVersion: 'example.com/v1', kind: 'Widget', spec: { nodeSelector: null } };
  t.same(vain(widget(), patch), { '/spec/nodeSelector': 'nil' });
});

t.test('a patch that asks for no change shows no wrong comparison', async (t) => {
  const patches = {
    'an empty one': {},
    'a precondition': { metadata: { resourceVersion: '7' } },
    'what is stored': { spec: { colour: 'red' } },
    'what is stored, with its empty fields': { spec: { colour: 'red', args: [] } },
    'the removal of finalizers that are gone': { metadata: { finalizers: null } },
  };
  for (const [what, patch] of Object.entries(patches)) t.same(vain(widget(), patch), {}, what);
  t.same(vain(configMap(), { data: { gone: null } }), {}, 'the removal of a key that is gone');
});
