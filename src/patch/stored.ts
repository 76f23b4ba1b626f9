// Admission sees differences that the API server discards later. They are not changes, and are never patched.
import { isObject, listAt, member, objectAt, withMember, type Json, type JsonObject } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';

export interface Update {
  readonly object: JsonObject;
  readonly oldObject: JsonObject;
  readonly subresource?: string;
}

const SERVER_METADATA = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'selfLink', 'namespace'];

/** A copy of `target` whose `keys` are as they are in `source`, absent ones included. */
function adopting(target: JsonObject, source: JsonObject, keys: readonly string[]): JsonObject {
  let result = target;
  for (const key of keys) {
    if (member(result, key) !== member(source, key)) result = withMember(result, key, member(source, key));
  }
  return result;
}

const adoptingMetadata = (target: JsonObject, source: JsonObject, keys: readonly string[]): JsonObject => ({
  ...target,
  metadata: adopting(objectAt(target, 'metadata'), objectAt(source, 'metadata'), keys),
});

const keysOfBoth = (a: JsonObject, b: JsonObject): string[] => [...new Set([...Object.keys(a), ...Object.keys(b)])];

function discardedInStatusWrite({ object, oldObject }: Update, schema: KindSchema): Discarded {
  const fields = keysOfBoth(object, oldObject).filter((key) => key !== 'status' && key !== 'metadata');
  // Built-in kinds store the metadata that comes with a status, but for a Deployment's labels.
  if (!schema.custom)
    return { fields, metadata: [...SERVER_METADATA, ...(schema.kind === 'Deployment' ? ['labels'] : [])] };
  const metadata = keysOfBoth(objectAt(object, 'metadata'), objectAt(oldObject, 'metadata'));
  return { fields, metadata: metadata.filter((key) => key !== 'managedFields') };
}

interface Discarded {
  readonly fields: readonly string[];
  readonly metadata: readonly string[];
}

function discardedIn(update: Update, schema: KindSchema): Discarded {
  if (update.subresource === 'status') return discardedInStatusWrite(update, schema);
  const losesStatus = schema.hasStatusSubresource || update.subresource === 'scale';
  return { fields: losesStatus ? ['status'] : [], metadata: SERVER_METADATA };
}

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
  const [sent, old] = [objectAt(service, 'spec'), objectAt(oldService, 'spec')];
  const missing = allocatedFields(sent).filter((key) => sent[key] === undefined);
  const spec = adopting(sent, old, missing);
  if (!allocatesNodePorts(spec) || !Array.isArray(spec.ports)) return { ...service, spec };
  return { ...service, spec: { ...spec, ports: withNodePorts(spec.ports, listAt(old, 'ports')) } };
}

/** `object` with the metadata that the server maintains taken from `oldObject`, so that only content differs. */
export const withOldBookkeeping = (object: JsonObject, oldObject: JsonObject): JsonObject =>
  adoptingMetadata(object, oldObject, [...SERVER_METADATA, 'managedFields']);

/** The content that the server would store for this update. */
export function wouldStore(update: Update, schema: KindSchema): JsonObject {
  const { object, oldObject } = update;
  const { fields, metadata } = discardedIn(update, schema);
  const kept = adoptingMetadata(adopting(object, oldObject, fields), oldObject, [...metadata, 'managedFields']);
  const isService = schema.group === '' && schema.kind === 'Service' && !update.subresource;
  return isService ? withAllocations(kept, oldObject) : kept;
}

/** What `object` must become for the update to store nothing: the old state, managedFields included. */
export function undone(update: Update, schema: KindSchema): JsonObject {
  const { object, oldObject } = update;
  const { fields, metadata } = discardedIn(update, schema);
  return adoptingMetadata(adopting(oldObject, object, fields), object, metadata);
}
