// Serializes a patch quickly. Most of a patch that undoes a write is the field sets in managedFields. The parser
// returns one object for equal sets, so each set's text is cached.
import { stringifyQuickly } from '../schema/json-text.js';
import { isObject, type Json, type JsonObject } from '../schema/json.js';
import type { Patch } from './json-patch.js';

const MANAGED_FIELDS = '/metadata/managedFields';

const setTexts = new WeakMap<JsonObject, string>();

function textOfSet(set: JsonObject): string {
  const text = setTexts.get(set) ?? stringifyQuickly(set);
  setTexts.set(set, text);
  return text;
}

function textOfEntry(entry: Json): string {
  if (!isObject(entry) || !isObject(entry.fieldsV1)) return stringifyQuickly(entry);
  const others = stringifyQuickly(Object.assign({ ...entry }, { fieldsV1: undefined }));
  return `{"fieldsV1":${textOfSet(entry.fieldsV1)}${others === '{}' ? '' : ','}${others.slice(1)}`;
}

function textOfOperation(operation: Patch[number]): string {
  const entries: unknown = operation.op === 'add' && operation.path === MANAGED_FIELDS && operation.value;
  if (!Array.isArray(entries)) return stringifyQuickly(operation);
  return `{"op":"add","path":"${MANAGED_FIELDS}","value":[${entries.map(textOfEntry).join()}]}`;
}

/** The same JSON as `stringifyJson` gives, except for the order of keys. */
export const textOfPatch = (patch: Patch): string => `[${patch.map(textOfOperation).join()}]`;
