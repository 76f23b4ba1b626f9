// Suites under envtest, where the specs and the operator write through one client.
import { stringify } from 'yaml';
import { urlOf } from '../support/api-client.js';
import { configMap, deployment, inNamespace, widget } from '../support/objects.js';
import { label, repeat } from './suites.js';

export const PASSWORD = 'hunter2';

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid }];

/** Each spec has a fixture of the same name, changes what the operator made, and sees that put right. */
const driftTests = (client, namespace) =>
  repeat(4, async () => {
    const fixture = await client.create(inNamespace(namespace, widget()));
    const child = inNamespace(namespace, configMap({ metadata: { ownerReferences: ownedBy(fixture) } }));
    await client.create(child);
    await repeat(12, (turn) => label(client, child, turn % 2 ? 'drifted' : 'shop'));
    // The operator deletes its child, and so does AfterEach.
    for (const object of [fixture, child, child]) await client.remove(object);
  });

export const SUITES = {
  healthy: driftTests,

  /** The operator has a pointer to a nil map. */
  async nilMap(client, namespace) {
    await driftTests(client, namespace);
    const object = await client.create(inNamespace(namespace, widget()));
    await repeat(3, () => client.merge(object, { spec: { nodeSelector: null } }));
  },

  /** It keeps applying a manifest as YAML. */
  async yamlApplies(client, namespace) {
    const object = inNamespace(namespace, configMap());
    const url = `${urlOf(object)}?fieldManager=operator`;
    await repeat(6, () => client.send('PATCH', url, stringify(object), 'application/apply-patch+yaml'));
  },

  /** It builds a Deployment's spec from scratch. */
  async noDefaults(client, namespace) {
    const desired = inNamespace(
      namespace,
      deployment({ container: { resources: {}, env: [{ name: 'DB', value: PASSWORD }] } }),
    );
    await client.create(desired);
    await repeat(3, () =>
      client.merge(desired, { spec: { revisionHistoryLimit: null, template: { spec: desired.spec.template.spec } } }),
    );
  },
};
