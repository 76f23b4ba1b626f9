// Public bug reports, in the order that a search gave them. Each is rebuilt from its thread or from its fix.
// Their paces are guesses. `write(client, object, stage)` is one reconcile.
import { condition, containerOf, deployment, edited, widget } from '../support/objects.js';

const stamped = (type, status = 'True') =>
  condition(type, { status, lastTransitionTime: new Date().toISOString().replace(/\.\d+/, '') });
const setStatus = (client, object, status) => client.edit(object, (stored) => (stored.status = status), '/status');
const claims = (annotations) => [
  {
    metadata: { name: 'data', annotations },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  },
];
const ENV = [{ name: 'NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } }];

/** Those with no `finds` are not named. */
export const REPORTED_LOOPS = {
  // https://github.com/OT-CONTAINER-KIT/redis-operator/issues/1321
  immutableClaims: {
    title: "an operator copies a new annotation into a StatefulSet's volumeClaimTemplates",
    object: edited({ ...deployment(), kind: 'StatefulSet' }, ({ spec }) => (spec.volumeClaimTemplates = claims())),
    everyMs: 5000,
    write: (client, object) => client.edit(object, ({ spec }) => (spec.volumeClaimTemplates = claims({ note: 'a' }))),
    // Validation comes after the webhook.
    finds: { rule: 'rejected', likelyFix: /422 Invalid/, onlyInLog: true },
  },
  // https://github.com/operator-framework/operator-sdk/issues/4258 looped where such a patch moved a managedFields time.
  emptyStatus: {
    title: 'each run of a playbook patches in an empty status, which is only waste',
    object: widget(),
    everyMs: 5000,
    write: (client, object) => client.merge(object, { spec: { colour: 'red' }, status: { conditions: [] } }),
  },
  // https://github.com/mattermost/mattermost-cloud/pull/276
  droppedProbe: {
    title: 'an operator keeps sending a probe that the server drops',
    object: deployment(),
    everyMs: 500,
    write: (client, object) => client.edit(object, (stored) => (containerOf(stored).newProbe = { periodSeconds: 10 })),
    finds: { rule: 'wasted' },
  },
  // https://github.com/knative/operator/pull/205
  noObservedGeneration: {
    title: 'with no observedGeneration, each reconcile starts its conditions afresh',
    object: widget(),
    everyMs: 1000,
    write: (client, object) => setStatus(client, object, { conditions: [stamped('Ready')] }),
    finds: { rule: 'redundant' },
  },
  // https://github.com/keikoproj/instance-manager/issues/235
  sameStatus: {
    title: 'each reconcile sends the same status',
    object: widget(),
    everyMs: 1000,
    write: (client, object) => setStatus(client, object, { phase: 'Ready' }),
    finds: { rule: 'wasted' },
  },
  // https://github.com/kiegroup/kie-cloud-operator/pull/615
  fieldRef: {
    title: 'a variable lacks a field that the server fills in',
    object: deployment({ container: { env: ENV } }),
    everyMs: 500,
    write: (client, object) => client.edit(object, (stored) => (containerOf(stored).env = ENV)),
    finds: { rule: 'wasted' },
  },
  // https://github.com/red-hat-data-services/rhods-operator/pull/128
  ownResource: {
    title: 'each reconcile resends its own resource, and takes a condition through Unknown',
    object: widget(),
    everyMs: 1000,
    async write(client, object) {
      await client.edit(object, () => {});
      for (const status of ['Unknown', 'True'])
        await setStatus(client, object, { conditions: [stamped('Ready', status)] });
    },
    finds: { rule: 'oscillation' },
  },
  // https://github.com/halkyonio/operator/issues/130
  onlyReads: {
    title: 'an operator keeps looking for an object that is gone, and writes nothing',
    object: widget(),
    everyMs: 1000,
    write: (client) => client.send('GET', '/api/v1/namespaces/gone/configmaps/subject'),
  },
  // https://github.com/pulp/pulp-operator/issues/403
  pullSecrets: {
    title: "each run of a playbook replaces a ServiceAccount's pull secrets, and OpenShift adds its own again",
    object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'subject' } },
    everyMs: 15_000,
    async write(client, object, { cluster }) {
      await client.merge(object, { imagePullSecrets: [{ name: 'own' }] });
      await cluster.as('openshift').merge(object, { imagePullSecrets: [{ name: 'own' }, { name: 'dockercfg' }] });
    },
    finds: { rule: 'oscillation' },
  },
  // https://github.com/goharbor/harbor-operator/issues/303
  revision: {
    title: "a status has the clock's time as its revision",
    object: widget(),
    everyMs: 500,
    write: (client, object) =>
      setStatus(client, object, { free: { revision: 1000 * Date.now() }, conditions: [stamped('Ready')] }),
    finds: { rule: 'churn' },
  },
};

export const PATCH_THAT_REMOVES_NOTHING = {
  title: 'a patch leaves out the annotation that it was meant to remove',
  object: deployment({ metadata: { annotations: { kept: 'a', unwanted: 'b' } } }),
  everyMs: 500,
  write: (client, object) => client.merge(object, { metadata: { annotations: { kept: 'a' } } }),
  finds: { rule: 'wasted', likelyFix: /removes? a key.* to null/ },
};
