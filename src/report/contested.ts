// Cuts two values down to where they differ, so that a report shows nothing of a field's unchanged neighbours.
import type { Path } from '../diff/path.js';
import { canonical, identical, isObject, member, textAt } from '../schema/json.js';
import type { Json, JsonObject, Value } from '../schema/json.js';

/** What to show for a text or a number. */
export type Mask = (value: string | number | bigint, path: Path) => Json;

type Sides<T = Value> = readonly [before: T, after: T];

/** Stands for the items that both sides have. */
const UNCHANGED = '...';

const NAMING_FIELDS = ['name', 'type', 'key'];

const namingFieldOf = (item: Value): string | undefined =>
  NAMING_FIELDS.find((field) => textAt(item, field) !== undefined);

const nameOf = (item: Value): string | undefined => textAt(item, namingFieldOf(item) ?? '');

export function masked(value: Json, path: Path, mask: Mask): Json {
  if (value === null || typeof value === 'boolean') return value;
  if (Array.isArray(value)) return value.map((item, index) => masked(item, [...path, { index }], mask));
  if (!isObject(value)) return mask(value, path);
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, masked(child, [...path, key], mask)]));
}

function contestedMembers(sides: Sides<JsonObject>, path: Path, mask: Mask): Sides<JsonObject> {
  const keys = [...new Set(sides.flatMap((side) => Object.keys(side)))];
  const members = keys.flatMap((key) => {
    const before = member(sides[0], key);
    const after = member(sides[1], key);
    const isNeeded = key === namingFieldOf(sides[0]) || !identical(before, after);
    return isNeeded ? [{ key, values: contested([before, after], [...path, key], mask) }] : [];
  });
  const side = (index: 0 | 1): JsonObject =>
    Object.fromEntries(
      members.flatMap(({ key, values }) => (values[index] === undefined ? [] : [[key, values[index]]])),
    );
  return [side(0), side(1)];
}

/** Each item by its name. One that has none, or is hidden, goes by its old position. */
function orders([before, after]: Sides<Json[]>, path: Path, mask: Mask): Sides<Json[]> {
  const labels = new Map(
    before.map((item, index) => {
      const field = namingFieldOf(item);
      const name = field === undefined ? item : (member(item, field) ?? null);
      const place = [...path, { index }, ...(field === undefined ? [] : [field])];
      const isShown = typeof name !== 'object' && masked(name, place, mask) === name;
      return [canonical(item), isShown ? name : `#${index + 1}`];
    }),
  );
  const labelled = (items: Json[]): Json[] => items.map((item) => labels.get(canonical(item)) ?? null);
  return [labelled(before), labelled(after)];
}

function without(items: Json[], others: Json[]): Json[] {
  const shared = new Set(others.map(canonical));
  return items.filter((item) => !shared.has(canonical(item)));
}

/** A change to more items than this is too long to read in any case. */
const MAX_ITEMS = 20;

function contestedItems([before, after]: Sides<Json[]>, path: Path, mask: Mask): Sides<Json[]> {
  const gone = without(before, after);
  const come = without(after, before);
  if (gone.length + come.length === 0) return orders([before, after], path, mask);
  const side = (all: Json[], own: Json[], others: Json[]): Json[] => [
    ...(own.length < all.length ? [UNCHANGED] : []),
    ...own.slice(0, MAX_ITEMS).map((item, index) => {
      const name = nameOf(item);
      const counterpart = name === undefined ? others[index] : others.find((other) => nameOf(other) === name);
      return contested([item, counterpart], [...path, { index }], mask)[0] ?? null;
    }),
  ];
  return [side(before, gone, come), side(after, come, gone)];
}

export function contested([before, after]: Sides, path: Path, mask: Mask): Sides {
  if (isObject(before) && isObject(after)) return contestedMembers([before, after], path, mask);
  if (Array.isArray(before) && Array.isArray(after)) return contestedItems([before, after], path, mask);
  const shown = (value: Value): Value => (value === undefined ? value : masked(value, path, mask));
  return [shown(before), shown(after)];
}
