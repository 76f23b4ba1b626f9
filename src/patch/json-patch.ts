import jsonPatch, { type Operation } from 'fast-json-patch';
import { escapeSegment } from '../diff/path.js';
import { identical, isObject, keysIn, member, objectAt, type JsonObject, type Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';

export type Patch = Operation[];

/** fast-json-patch won't follow these keys, so the map that holds one is replaced whole. */
const UNADDRESSABLE = ['__proto__', 'constructor'];

const differsAtUnaddressableKey = (from: JsonObject, to: JsonObject): boolean =>
  UNADDRESSABLE.some((key) => !identical(member(from, key), member(to, key)));

function addOperations(from: Value, to: Value, path: string, patch: Patch): void {
  if (from === to) return;
  if (isObject(from) && isObject(to) && !differsAtUnaddressableKey(from, to)) {
    const added = keysIn(to).filter((key) => !Object.hasOwn(from, key));
    for (const key of [...keysIn(from), ...added]) {
      const before = member(from, key);
      const after = member(to, key);
      if (before !== after) addOperations(before, after, `${path}/${escapeSegment(key)}`, patch);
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

const STEPS_PER_OPERATION = 100;

/** A copy that the patch may change. Only the maps on its paths are copied, since it never reaches into a list. */
function copyForPatching(original: JsonObject, patch: Patch): JsonObject {
  const root = { ...original };
  const copies = new Set([root]);
  for (const { path } of patch) {
    spend(STEPS_PER_OPERATION + path.length);
    let parent = root;
    for (const key of path.split('/').slice(1, -1).map(jsonPatch.unescapePathComponent)) {
      const child = objectAt(parent, key);
      const copy = copies.has(child) ? child : { ...child };
      if (child === parent[key]) parent[key] = copy;
      copies.add(copy);
      parent = copy;
    }
  }
  return root;
}

function tryApply(patch: Patch, object: JsonObject): JsonObject | undefined {
  try {
    // An `add` is not validated, since that would walk its whole value.
    // A bad one still throws, or gives a wrong result.
    return patch.reduce((result, step) => jsonPatch.applyPatch(result, [step], step.op !== 'add').newDocument, object);
  } catch {
    return undefined;
  }
}

/** A patch that doesn't apply fails the write even with `failurePolicy: Ignore`, so none is sent unchecked. */
export function patchGives(patch: Patch, from: JsonObject, intended: JsonObject): boolean {
  return identical(tryApply(patch, copyForPatching(from, patch)), intended);
}
