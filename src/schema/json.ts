import { spend } from './step-budget.js';

/** An integer that a double can't hold exactly is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

/** A field's value, or undefined where the field is absent. */
export type Value = Json | undefined;

export const MAX_DEPTH = 200;

export class TooDeepError extends Error {
  constructor() {
    super(`the object is nested more than ${MAX_DEPTH} levels deep`);
  }
}

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Own members only, since `__proto__` and `constructor` are ordinary keys in a user's map. */
export function member(value: Value, key: string): Value {
  spend(1);
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** Past this many members V8 keeps an object as a hash table, which is several times slower to list. */
export const FEW_MEMBERS = 128;

const STEPS_PER_KEY_IN_TABLE = 20;

/** `Object.keys`, counted as work. */
export function keysIn(object: object): string[] {
  const keys = Object.keys(object);
  spend(1 + keys.length * (keys.length > FEW_MEMBERS ? STEPS_PER_KEY_IN_TABLE : 1));
  return keys;
}

export function objectAt(value: Value, key: string): JsonObject {
  const found = member(value, key);
  return isObject(found) ? found : {};
}

export function listAt(value: Value, key: string): Json[] {
  const found = member(value, key);
  return Array.isArray(found) ? found : [];
}

export function textAt(value: Value, key: string): string | undefined {
  const found = member(value, key);
  return typeof found === 'string' ? found : undefined;
}

/** A copy of `object` with `key` set, or left out if `value` is undefined. */
export function withMember(object: JsonObject, key: string, value: Value): JsonObject {
  spend(2 * keysIn(object).length);
  if (value !== undefined && Object.hasOwn(object, key)) {
    // V8 copies an object many times faster if the same expression sets nothing in it.
    const copy = { ...object };
    copy[key] = value;
    return copy;
  }
  if (value !== undefined) return { ...object, [key]: value };
  const { [key]: _removed, ...rest } = object;
  return rest;
}

/** A copy of `target` whose `keys` are copied from `source`. A key that `source` lacks is removed. */
export function adopting(target: JsonObject, source: JsonObject, keys: readonly string[]): JsonObject {
  let result = target;
  for (const key of keys) {
    if (member(result, key) !== member(source, key)) result = withMember(result, key, member(source, key));
  }
  return result;
}

/** Kubernetes reads a field that is null as absent. A YAML key with nothing under it is null. */
export function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter(([, child]) => child !== null);
  return Object.fromEntries(members.map(([key, child]) => [key, withoutNulls(child)]));
}

export function identical(a: Value, b: Value, depth = 0): boolean {
  if (a === b) return true;
  if (typeof a !== 'object' || typeof b !== 'object' || a === null || b === null) return false;
  if (depth > MAX_DEPTH) throw new TooDeepError();
  if (!Array.isArray(a)) return !Array.isArray(b) && identicalMembers(a, b, depth + 1);
  if (!Array.isArray(b) || a.length !== b.length) return false;
  spend(1 + (a.length >> 1));
  for (let index = 0; index < a.length; index++) if (!identical(a[index], b[index], depth + 1)) return false;
  return true;
}

function identicalMembers(a: JsonObject, b: JsonObject, depth: number): boolean {
  let unmatched = keysIn(b).length;
  for (const key in a) {
    unmatched--;
    const ours = a[key];
    const theirs = b[key];
    if (ours !== theirs && !(Object.hasOwn(b, key) && identical(ours, theirs, depth))) return false;
  }
  return unmatched === 0;
}

/** Throws if the value, which is itself at `depth`, is nested beyond `MAX_DEPTH`. */
export function assertShallow(value: Value, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_DEPTH) throw new TooDeepError();
  if (!Array.isArray(value)) {
    for (const key of keysIn(value)) assertShallow(value[key], depth + 1);
    return;
  }
  spend(1 + (value.length >> 2));
  for (const item of value) assertShallow(item, depth + 1);
}

const isStringOrNumber = (value: Json): boolean => typeof value === 'string' || Number.isFinite(value);

function stringifyFlatList(list: readonly Json[]): string {
  const text = JSON.stringify(list);
  spend(4 * list.length + (text.length >> 3));
  return text;
}

/** Text that is equal exactly when two values are identical. */
export function canonical(value: Value): string {
  spend(typeof value === 'string' ? 4 + (value.length >> 3) : 3);
  if (typeof value === 'string') return JSON.stringify(value);
  if (Array.isArray(value))
    return value.every(isStringOrNumber) ? stringifyFlatList(value) : `[${value.map(canonical).join()}]`;
  if (!isObject(value)) return String(value);
  const keys = keysIn(value).sort();
  return `{${keys.map((key) => `${canonical(key)}:${canonical(value[key])}`).join()}}`;
}
