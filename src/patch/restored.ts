// What the API server's code for a built-in kind puts back or takes out, after admission.
import {
  adopting,
  isObject,
  listAt,
  member,
  objectAt,
  withMember,
  type Json,
  type JsonObject,
} from '../schema/json.js';

type Restore = (object: JsonObject, oldObject: JsonObject) => JsonObject;

function withNodePorts(ports: Json[], oldPorts: Json[]): Json[] {
  const taken = new Set(ports.map((port) => member(port, 'nodePort')));
  const oldByName = new Map(oldPorts.map((port) => [member(port, 'name'), member(port, 'nodePort')]));
  return ports.map((port) => {
    const nodePort = oldByName.get(member(port, 'name'));
    const kept = isObject(port) && !port.nodePort && nodePort && !taken.has(nodePort);
    return kept ? { ...port, nodePort } : port;
  });
}

const allocatesNodePorts = (spec: JsonObject): boolean =>
  spec.type === 'NodePort' || (spec.type === 'LoadBalancer' && spec.allocateLoadBalancerNodePorts !== false);

function allocatedFields(spec: JsonObject): string[] {
  if (spec.type === 'ExternalName') return [];
  const checksHealth = spec.type === 'LoadBalancer' && spec.externalTrafficPolicy === 'Local';
  return ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy', ...(checksHealth ? ['healthCheckNodePort'] : [])];
}

/** A Service keeps the addresses and ports that it was given, when an update leaves them out. */
function withAllocations(service: JsonObject, oldService: JsonObject): JsonObject {
  const sent = objectAt(service, 'spec');
  const old = objectAt(oldService, 'spec');
  const missing = allocatedFields(sent).filter((key) => sent[key] === undefined);
  const spec = adopting(sent, old, missing);
  if (!allocatesNodePorts(spec) || !Array.isArray(spec.ports)) return { ...service, spec };
  return { ...service, spec: { ...spec, ports: withNodePorts(spec.ports, listAt(old, 'ports')) } };
}

function withOldValue(object: JsonObject, old: JsonObject, [key = '', ...rest]: readonly string[]): JsonObject {
  if (rest.length === 0) return adopting(object, old, [key]);
  const restored = withOldValue(objectAt(object, key), objectAt(old, key), rest);
  return member(object, key) === undefined && Object.keys(restored).length === 0
    ? object
    : withMember(object, key, restored);
}

const keepingOldValue =
  (...path: string[]): Restore =>
  (object, old) =>
    withOldValue(object, old, path);

/** A PersistentVolume keeps its `lastPhaseTransitionTime` until the phase changes, or the update sets another. */
function withPhaseTime(volume: JsonObject, old: JsonObject): JsonObject {
  const { phase, lastPhaseTransitionTime } = objectAt(volume, 'status');
  const keepsTime = phase === member(old.status, 'phase') && lastPhaseTransitionTime === undefined;
  return keepsTime ? withOldValue(volume, old, ['status', 'lastPhaseTransitionTime']) : volume;
}

/** A ServiceAccount's references to Secrets are cut down to their names. */
const withSecretNames: Restore = (account) =>
  Array.isArray(account.secrets)
    ? { ...account, secrets: account.secrets.map((reference) => withMember({}, 'name', member(reference, 'name'))) }
    : account;

const withTemplateGeneration = keepingOldValue('metadata', 'annotations', 'deprecated.daemonset.template.generation');

const RESTORES = new Map<string, Restore>([
  ['Service', withAllocations],
  ['ServiceAccount', withSecretNames],
  ['Namespace', keepingOldValue('spec', 'finalizers')],
  ['DaemonSet', withTemplateGeneration],
  ['DaemonSet/status', withTemplateGeneration],
  ['PersistentVolume/status', withPhaseTime],
]);

export const withRestored = (object: JsonObject, oldObject: JsonObject, kind: string, subresource?: string) =>
  RESTORES.get(subresource ? `${kind}/${subresource}` : kind)?.(object, oldObject) ?? object;
