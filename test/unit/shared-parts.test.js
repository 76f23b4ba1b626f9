import t from 'tap';
import { SharedParts } from '../../dist/sources/audit/shared-parts.js';

const managedFields = [{ fieldsV1: { 'f:spec': {} }, manager: 'operator' }];
const statuses = {
  'a count': (count) => ({ count }),
  'other objects': (count) => ({ items: [{ metadata: { managedFields }, spec: { count }, status: {} }] }),
};

for (const [content, statusWith] of Object.entries(statuses)) {
  t.test(`versions that differ in a status with ${content} share their other parts`, async (t) => {
    const parts = new SharedParts();
    const versions = [1, 2].map((count) => ({
      metadata: { managedFields },
      spec: { replicas: 1 },
      status: statusWith(count),
    }));
    const [first, second] = versions.map((version) => parts.parse(JSON.stringify(version)));
    t.strictSame([first, second], versions);
    t.equal(first.spec, second.spec);
    t.equal(first.metadata.managedFields[0].fieldsV1, second.metadata.managedFields[0].fieldsV1);
  });
}
