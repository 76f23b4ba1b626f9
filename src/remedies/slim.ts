// A large object is kept for a replay without the bulk that its write leaves alone.
import type { Write } from '../history/write.js';
import {
  identical,
  isObject,
  keysIn,
  member,
  objectAt,
  type Json,
  type JsonObject,
  type Value,
} from '../schema/json.js';

const LARGE_BYTES = 16 * 1024;

/** Short neighbours stay, since they name a list's items, and a rule may read them. */
const KEPT = { neighbours: 32, length: 256 };

const isShort = (value: Value): boolean =>
  typeof value === 'string' ? value.length <= KEPT.length : typeof value !== 'object';

/** `value` with only what differs from `other`, and its short neighbours. */
function slim(value: Json, other: Value): Json {
  if (Array.isArray(value) && Array.isArray(other) && value.length === other.length) {
    return value.map((item, index) => (isObject(item) && identical(item, other[index]) ? slim(item, item) : item));
  }
  if (!isObject(value) || !isObject(other)) return value;
  let neighbours = 0;
  const members = keysIn(value).flatMap((key): [string, Json][] => {
    const own = value[key] as Json;
    const others = member(other, key);
    if (!identical(own, others)) return [[key, slim(own, others)]];
    return isShort(own) && neighbours++ < KEPT.neighbours ? [[key, own]] : [];
  });
  return Object.fromEntries(members);
}

function slimObject(object: JsonObject, other: JsonObject): JsonObject {
  const metadata = objectAt(object, 'metadata');
  const annotations = metadata.annotations && slim(metadata.annotations, member(other.metadata, 'annotations'));
  return { ...(slim(object, other) as JsonObject), metadata: { ...metadata, ...(annotations && { annotations }) } };
}

export function slimmed(write: Write): Write {
  const { object, oldObject, bytes = 0 } = write;
  if (bytes <= LARGE_BYTES) return write;
  return { ...write, object: slimObject(object, oldObject), oldObject: slimObject(oldObject, object) };
}
