// The table of defaults, against what a real API server makes of whole manifests.
import t from 'tap';
import { bundledCatalog } from '../../dist/cli/files/schemas.js';
import { PROBED_KINDS } from '../../dist/schema/default-table.js';
import { withDefaults } from '../../dist/schema/defaults.js';
import { kindNameOf } from '../../dist/schema/shape.js';
import { FEATURE_GATES } from '../../scripts/server-defaults.js';
import { MANIFESTS } from '../cases/undefaulted.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { required } from '../support/tools.js';

const cluster = await required(t, () => startTestCluster({ apiServerFlags: FEATURE_GATES }));
t.teardown(cluster.stop);
const namespace = await cluster.namespace();
const catalog = bundledCatalog([]);

/** What the server allocates or generates, or an admission plugin adds. These are no defaults. */
const ASSIGNED = {
  Service: ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy', 'nodePort'],
  Job: ['selector'],
  Pod: ['tolerations', 'priority', 'preemptionPolicy'],
};

function contentOf({ status: _status, ...object }) {
  const skipped = ['metadata', ...(ASSIGNED[object.kind] ?? [])];
  return JSON.parse(JSON.stringify(object, (key, value) => (skipped.includes(key) ? undefined : value)));
}

t.test('the table gives what the server stores', async (t) => {
  t.same([...new Set(MANIFESTS.map(({ kind }) => kind))].sort(), PROBED_KINDS, 'each kind in the table is tried');

  for (const manifest of MANIFESTS) {
    const { apiVersion, kind } = manifest;
    const schema = catalog.ofKind(kindNameOf(apiVersion, kind));
    const group = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`;
    const url = `${group}${schema.namespaced ? `/namespaces/${namespace}` : ''}/${schema.resource}?dryRun=All`;
    const sent = { metadata: { name: 'subject' }, ...manifest };
    const { status, body } = await cluster.admin.send('POST', url, sent);
    if (status === 404) t.pass(kind, { skip: 'this release of Kubernetes lacks the kind' });
    else t.strictSame(contentOf(withDefaults(sent, schema).object), contentOf(body), kind);
  }
});
