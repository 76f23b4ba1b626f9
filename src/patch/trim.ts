import type { Change } from '../diff/change.js';
import { pointerOf, segmentOf, type Path } from '../diff/path.js';
import { isObject, member, withMember, type JsonObject, type Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';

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

/**
 * The redundant changes that can be reverted while the others stay.
 * A list's new order is not reverted if a change inside that list stays.
 */
export function trimmable(object: JsonObject, all: readonly Change[], redundant: readonly Change[]): Change[] {
  const candidates = new Set(redundant.filter(({ path }) => isObject(parentOf(object, path))));
  const ancestorsOfKept = ancestorsOf(all.filter((change) => !candidates.has(change)));
  return [...candidates].filter(({ path }) => !ancestorsOfKept.has(pointerOf(path)));
}

/** A copy with `value` at `path`. A map that becomes empty is removed, unless `model` has a map at that place. */
export function withValueAt(root: Value, [step, ...rest]: Path, value: Value, model?: Value): Value {
  if (step === undefined) return value;
  if (typeof step !== 'string') {
    if (!Array.isArray(root) || step.index >= root.length) return root;
    spend(root.length >> 2);
    const modelItem = (Array.isArray(model) ? model[step.index] : undefined) ?? {};
    const item = withValueAt(root[step.index], rest, value, modelItem);
    return root.with(step.index, item ?? root[step.index] ?? null);
  }
  const child = withValueAt(member(root, step), rest, value, member(model, step));
  const result = withMember(isObject(root) ? root : {}, step, child);
  return Object.keys(result).length === 0 && !isObject(model) && value === undefined ? undefined : result;
}

/** `object` with `changes` reverted. */
export const trimmed = (object: JsonObject, changes: readonly Change[], oldObject: JsonObject): JsonObject =>
  // Deepest first, since restoring a list's order moves the items that deeper paths point into.
  changes
    .toSorted((a, b) => b.path.length - a.path.length)
    .reduce((result, { path, before }) => withValueAt(result, path, before, oldObject) as JsonObject, object);
