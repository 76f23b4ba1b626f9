// Reverts some of a write's changes, with their ownership in managedFields, and leaves the rest as it was sent.
import type { Change } from '../diff/change.js';
import type { Path } from '../diff/path.js';
import { isObject, listAt, member, objectAt, withMember, type JsonObject, type Value } from '../schema/json.js';
import { elementsOf, parseManagedFieldsEntry } from './managed-fields.js';
import { trimmed } from './trim.js';

/**
 * The field set `current`, with the claim at one path taken from `old`.
 * A set that becomes empty is removed, because in FieldsV1 an empty set claims its field.
 */
function withOldClaim(current: Value, old: Value, [element, ...rest]: readonly string[]): Value {
  if (element === undefined) return old;
  const child = withOldClaim(member(current, element), member(old, element), rest);
  if (child === member(current, element)) return current;
  const container = isObject(current) ? current : withMember({}, '.', member(old, '.'));
  const result = withMember(container, element, child);
  return Object.keys(result).length === 0 ? undefined : result;
}

function entriesById({ metadata }: JsonObject): Map<string, JsonObject> {
  const entries = listAt(metadata, 'managedFields').filter(isObject);
  return new Map(entries.map((entry) => [parseManagedFieldsEntry(entry).id, entry]));
}

function withOldOwners(object: JsonObject, oldObject: JsonObject, paths: readonly Path[]): JsonObject {
  const entries = entriesById(object);
  const oldEntries = entriesById(oldObject);
  const allEntries = new Map([...oldEntries, ...entries]);
  const managedFields = [...allEntries].flatMap(([id, entry]) => {
    let fieldsV1 = entries.get(id)?.fieldsV1;
    for (const path of paths) fieldsV1 = withOldClaim(fieldsV1, oldEntries.get(id)?.fieldsV1, elementsOf(path));
    return fieldsV1 === undefined ? [] : [{ ...entry, fieldsV1 }];
  });
  const metadata = withMember(
    objectAt(object, 'metadata'),
    'managedFields',
    managedFields.length > 0 ? managedFields : undefined,
  );
  return { ...object, metadata };
}

export function putBack(object: JsonObject, oldObject: JsonObject, changes: readonly Change[]): JsonObject {
  const restored = trimmed(object, changes, oldObject);
  const paths = changes.map(({ path }) => path);
  return withOldOwners(restored, oldObject, paths);
}
