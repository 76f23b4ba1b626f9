import jsonPatch, { type Operation } from 'fast-json-patch';
import { escapeSegment } from '../diff/path.js';
import { identical, isObject, member, type JsonObject, type Value } from '../schema/json.js';

export type Patch = Operation[];

/** fast-json-patch won't follow these keys, so the map that holds one is replaced whole. */
const UNADDRESSABLE = ['__proto__', 'constructor'];

const differsAtUnaddressableKey = (from: JsonObject, to: JsonObject): boolean =>
  UNADDRESSABLE.some((key) => !identical(member(from, key), member(to, key)));

function addOperations(from: Value, to: Value, path: string, patch: Patch): void {
  if (from === to) return;
  if (isObject(from) && isObject(to) && !differsAtUnaddressableKey(from, to)) {
    for (const key of new Set([...Object.keys(from), ...Object.keys(to)])) {
      addOperations(member(from, key), member(to, key), `${path}/${escapeSegment(key)}`, patch);
    }
  } else if (to === undefined) {
    patch.push({ op: 'remove', path });
  } else if (!identical(from, to)) {
    // On an object's member, `add` sets the value whether or not it was there. Lists are replaced whole.
    patch.push({ op: 'add', path, value: to });
  }
}

export function patchBetween(from: JsonObject, to: JsonObject): Patch {
  const patch: Patch = [];
  addOperations(from, to, '', patch);
  return patch;
}

/** A patch that doesn't apply fails the write even with `failurePolicy: Ignore`, so none is sent unchecked. */
export function patchGives(patch: Patch, from: JsonObject, intended: JsonObject): boolean {
  try {
    return identical(jsonPatch.applyPatch(structuredClone(from), patch, true).newDocument, intended);
  } catch {
    return false;
  }
}
