// Which fields of a patch that stored nothing were sent in vain, and why.
import t from 'tap';
import { pointerOf } from '../../dist/diff/path.js';
import { vainFields } from '../../dist/diff/vain.js';
import { withDefaults } from '../../dist/schema/defaults.js';
import { catalog } from '../support/engine.js';
import { configMap, deployment, secret, service, widget } from '../support/objects.js';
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
