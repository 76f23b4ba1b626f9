import { parseJson } from '../schema/json-text.js';
import { member, type JsonObject, type Value } from '../schema/json.js';
import { fieldShape, OPAQUE, type Shape } from '../schema/shape.js';
import { spend } from '../schema/step-budget.js';

/** A list item. `key` is its identity in a keyed list, spelled as managedFields spells it. */
export interface Item {
  readonly index: number;
  readonly key?: string;
}

export type Step = string | Item;

/** Indices are those of the new object. */
export type Path = readonly Step[];

export function escapeSegment(segment: string): string {
  if (!segment.includes('~') && !segment.includes('/')) return segment;
  return segment.replaceAll('~', '~0').replaceAll('/', '~1');
}

export const segmentOf = (step: Step): string => (typeof step === 'string' ? step : String(step.index));

const lengthOfStep = (step: Step): number => 1 + (typeof step === 'string' ? step.length : (step.key?.length ?? 0));

export const lengthOfPath = (path: Path): number => path.reduce((length, step) => length + lengthOfStep(step), 0);

/** In characters. It is also the longest path that a policy can have. */
const MAX_SHORT_PATH = 1024;

/** Whether the path is short enough to keep in the history or in a report. */
export const isShort = (path: Path): boolean => lengthOfPath(path) <= MAX_SHORT_PATH;

/** The path, cut off after `MAX_SHORT_PATH` characters. */
export function clipped(path: Path): Path {
  if (isShort(path)) return path;
  let room = MAX_SHORT_PATH;
  return path.flatMap((step): Step[] => {
    const length = Math.max(room, 0);
    room -= 1 + segmentOf(step).length;
    if (length === 0) return [];
    // The clone is needed because a slice would keep the whole key in memory.
    return [room >= 0 ? step : structuredClone(`${segmentOf(step).slice(0, length)}...`)];
  });
}

export function pointerOf(path: Path): string {
  spend(3 * path.length + (lengthOfPath(path) >> 2));
  return path.map((step) => `/${escapeSegment(segmentOf(step))}`).join('');
}

/** The path as a policy names it, with `*` for each list item. */
export const patternOf = (path: Path): string => pointerOf(path.map((step) => (typeof step === 'string' ? step : '*')));

export const isUnderStatus = (path: Path): boolean => path[0] === 'status';

/** A name for the path that stays the same when items move. `valueAtId` reads it back. */
export const idOf = (path: Path): string =>
  JSON.stringify(path.map((step) => (typeof step === 'string' ? step : [step.key ?? step.index])));

export function valueAtId(root: JsonObject, id: string): Value {
  let value: Value = root;
  for (const step of JSON.parse(id) as (string | [string | number])[]) {
    value = typeof step === 'string' ? member(value, step) : itemAt(value, step[0]);
  }
  return value;
}

function itemAt(list: Value, key: string | number): Value {
  if (!Array.isArray(list)) return undefined;
  if (typeof key === 'number') return list[key];
  const identity = Object.entries(parseJson(key) as JsonObject);
  return list.find((item) => identity.every(([name, value]) => member(item, name) === value));
}

export const shapeAt = (root: Shape, path: Path): Shape =>
  path.reduce((shape, step) => (typeof step === 'string' ? fieldShape(shape, step) : (shape.of ?? OPAQUE)), root);
