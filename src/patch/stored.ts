// Admission sees differences that the API server discards later. They are not changes, and are never patched.
import { adopting, member, objectAt, type JsonObject } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { withRestored } from './restored.js';

export interface Update {
  readonly object: JsonObject;
  readonly oldObject: JsonObject;
  readonly subresource?: string;
}

const SERVER_METADATA = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'selfLink', 'namespace'];

const adoptingMetadata = (target: JsonObject, source: JsonObject, keys: readonly string[]): JsonObject => ({
  ...target,
  metadata: adopting(objectAt(target, 'metadata'), objectAt(source, 'metadata'), keys),
});

const keysOfBoth = (a: JsonObject, b: JsonObject): string[] => [...new Set([...Object.keys(a), ...Object.keys(b)])];

const USER_METADATA = ['labels', 'annotations', 'finalizers', 'ownerReferences'];

/** A write to a built-in kind's `/status` also stores its metadata, except for these fields. */
const METADATA_RESET_IN_STATUS_WRITE = new Map([
  ['Deployment', ['labels']],
  ['Pod', ['ownerReferences']],
  ['APIService', USER_METADATA],
  ['FlowSchema', USER_METADATA],
  ['PriorityLevelConfiguration', USER_METADATA],
  ['ResourceClaim', USER_METADATA],
  ['ServiceCIDR', USER_METADATA],
  ['VolumeAttachment', USER_METADATA],
]);

function discardedInStatusWrite({ object, oldObject }: Update, schema: KindSchema): Discarded {
  const fields = keysOfBoth(object, oldObject).filter((key) => key !== 'status' && key !== 'metadata');
  if (!schema.custom)
    return { fields, metadata: [...SERVER_METADATA, ...(METADATA_RESET_IN_STATUS_WRITE.get(schema.kind) ?? [])] };
  const metadata = keysOfBoth(objectAt(object, 'metadata'), objectAt(oldObject, 'metadata'));
  return { fields, metadata: metadata.filter((key) => key !== 'managedFields') };
}

interface Discarded {
  readonly fields: readonly string[];
  readonly metadata: readonly string[];
}

function discardedIn(update: Update, schema: KindSchema): Discarded {
  // An aggregated API decides in its own code what it keeps, so assume that it keeps everything else.
  if (schema.aggregated && update.subresource !== 'scale') return { fields: [], metadata: SERVER_METADATA };
  if (update.subresource === 'status') return discardedInStatusWrite(update, schema);
  const losesStatus = schema.hasStatusSubresource || update.subresource === 'scale';
  return { fields: losesStatus ? ['status'] : [], metadata: SERVER_METADATA };
}

/** `object` with the metadata that the server maintains taken from `oldObject`, so that only content differs. */
export const withOldBookkeeping = (object: JsonObject, oldObject: JsonObject): JsonObject =>
  adoptingMetadata(object, oldObject, [...SERVER_METADATA, 'managedFields']);

/** The server keeps an object's deletion marks when an update leaves them out. */
const deletionMarks = ({ object, oldObject }: Update): string[] =>
  member(oldObject.metadata, 'deletionTimestamp') === undefined
    ? []
    : ['deletionTimestamp', 'deletionGracePeriodSeconds'].filter((key) => member(object.metadata, key) === undefined);

/** The content that the server would store for this update. */
export function wouldStore(update: Update, schema: KindSchema): JsonObject {
  const { object, oldObject } = update;
  const { fields, metadata } = discardedIn(update, schema);
  const kept = adoptingMetadata(adopting(object, oldObject, fields), oldObject, [
    ...metadata,
    'managedFields',
    ...deletionMarks(update),
  ]);
  return schema.custom ? kept : withRestored(kept, oldObject, schema.kind, update.subresource);
}

/** What `object` must become for the update to store nothing: the old state, managedFields included. */
export function undone(update: Update, schema: KindSchema): JsonObject {
  const { object, oldObject } = update;
  const { fields, metadata } = discardedIn(update, schema);
  return adoptingMetadata(adopting(oldObject, object, fields), object, metadata);
}
