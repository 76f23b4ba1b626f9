import type { Change } from '../diff/change.js';
import { pointerOf, segmentOf, type Path } from '../diff/path.js';
import { isObject, member, type JsonObject, type Value } from '../schema/json.js';

function parentOf(root: JsonObject, path: Path): Value {
  let value: Value = root;
  for (const step of path.slice(0, -1)) {
    value = Array.isArray(value) ? value[Number(segmentOf(step))] : member(value, segmentOf(step));
  }
  return value;
}

function ancestorsOf(changes: readonly Change[]): Set<string> {
  return new Set(changes.flatMap(({ path }) => path.map((_, depth) => pointerOf(path.slice(0, depth)))));
}

/** Those of `redundant` that can be taken out on their own. A list that keeps a change keeps its new order. */
export function trimmable(object: JsonObject, all: readonly Change[], redundant: readonly Change[]): Change[] {
  const candidates = new Set(redundant.filter(({ path }) => isObject(parentOf(object, path))));
  const holdingKept = ancestorsOf(all.filter((change) => !candidates.has(change)));
  return [...candidates].filter(({ path }) => !holdingKept.has(pointerOf(path)));
}

/** `object` with `changes` taken back. */
export function trimmed(object: JsonObject, changes: readonly Change[]): JsonObject {
  const result = structuredClone(object);
  // Deepest first, since restoring a list's order moves the items that deeper paths point into.
  for (const { path, before } of changes.toSorted((a, b) => b.path.length - a.path.length)) {
    const parent = parentOf(result, path) as JsonObject;
    const key = segmentOf(path.at(-1) ?? '');
    if (before === undefined) Reflect.deleteProperty(parent, key);
    else Object.defineProperty(parent, key, { value: before, enumerable: true, writable: true, configurable: true });
  }
  return result;
}
