// What the API server fills into a built-in object before it compares or stores it. Few of these are in its schemas.
import { DEFAULT_ROWS, PROBED_KINDS, type DefaultRow } from './default-table.js';
import { dependentsOf, type Surroundings } from './dependent-defaults.js';
import { identical, isObject, member, objectAt, withMember, type Json, type JsonObject, type Value } from './json.js';
import { OPAQUE, type KindSchema, type Shape } from './shape.js';

/** A place in an object of some kind. */
export interface Spot extends Surroundings {
  readonly shape: Shape;
}

/** A field that has its default. The path has a list's items as `{ index }`. */
export interface Defaulted {
  readonly path: readonly (string | { readonly index: number })[];
  readonly value: Json;
}

const ROWS_AT = new Map<string | undefined, DefaultRow[]>();
for (const row of DEFAULT_ROWS) ROWS_AT.set(row.at, [...(ROWS_AT.get(row.at) ?? []), row]);

export const hasKnownDefaults = ({ custom, kind }: KindSchema): boolean => !custom && PROBED_KINDS.includes(kind);

export const rootSpot = ({ kind, shape }: KindSchema, root?: JsonObject): Spot => ({
  kind,
  root,
  shape,
  at: shape.builtIn,
});

export const fieldSpot = ({ kind, root, shape }: Spot, name: string): Spot => ({
  kind,
  root,
  shape: (shape.type === 'map' ? shape.of : shape.fields?.get(name)) ?? OPAQUE,
  at: shape.builtIn && `${shape.builtIn}.${name}`,
});

export const itemSpot = (list: Spot): Spot => ({ ...list, shape: list.shape.of ?? OPAQUE });

const rowsFor = (struct: JsonObject, { at, kind }: Spot): DefaultRow[] =>
  (ROWS_AT.get(at) ?? []).filter(
    ({ kinds, when }) => (kinds?.includes(kind) ?? true) && (!when || member(struct, when[0]) === when[1]),
  );

/** What each field of this struct gets if it is left out. */
function defaultsFor(struct: JsonObject, spot: Spot): Map<string, Json> {
  const listed = rowsFor(struct, spot).flatMap(({ fields }) => Object.entries(fields));
  const dependent = dependentsOf(spot.shape.builtIn).map(([name, of]) => [name, of(struct, spot) ?? null] as const);
  return new Map([...new Map([...listed, ...dependent])].filter(([, value]) => value !== null));
}

/** Go sends these as 0 or "" if nobody set them. */
const NEVER_OMITTED = ['targetPort', 'apiGroup'];

const isUnset = (name: string, value: Value): boolean =>
  (value ?? null) === null || (NEVER_OMITTED.includes(name) && !value);

function filled(value: Json, spot: Spot, path: Defaulted['path'], found: Defaulted[]): Json {
  if (Array.isArray(value))
    return value.map((item, index) => filled(item, itemSpot(spot), [...path, { index }], found));
  if (!isObject(value) || !spot.shape.builtIn) return value;
  const members = new Map(Object.entries(value));
  const structs = rowsFor(value, spot).flatMap((row) => row.structs ?? []);
  for (const name of structs) members.set(name, members.get(name) ?? {});
  for (const [name, child] of members) members.set(name, filled(child, fieldSpot(spot, name), [...path, name], found));
  for (const [name, fallback] of defaultsFor(value, spot)) {
    const sent = members.get(name);
    if (isUnset(name, sent)) {
      members.set(name, fallback);
      found.push({ path: [...path, name], value: fallback });
    } else if (fieldSpot(spot, name).shape.type === 'map' && isObject(sent) && isObject(fallback)) {
      const missing = Object.entries(fallback).filter(([key]) => member(sent, key) === undefined);
      members.set(name, { ...fallback, ...sent });
      found.push(...missing.map(([key, value]) => ({ path: [...path, name, key], value })));
    }
  }
  return Object.fromEntries(members);
}

/** The object as admission would see it, and the fields that were filled in. */
export function withDefaults(object: JsonObject, schema: KindSchema): { object: JsonObject; defaulted: Defaulted[] } {
  const defaulted: Defaulted[] = [];
  if (!hasKnownDefaults(schema)) return { object, defaulted };
  return { object: filled(object, rootSpot(schema, object), [], defaulted) as JsonObject, defaulted };
}

/** Whether a stored struct's field has the value that it would get if it were left out, by the table or the schema. */
export function isDefault(struct: JsonObject, name: string, spot: Spot): boolean {
  const value = member(struct, name);
  const rest = withMember(struct, name, undefined);
  // Some come only if a neighbour is left out too, as a StatefulSet's rollingUpdate does with its type.
  const fallback =
    defaultsFor(rest, spot).get(name) ?? defaultsFor({}, spot).get(name) ?? fieldSpot(spot, name).shape.default;
  if (value === undefined || fallback === undefined || spot.shape.type !== 'struct') return false;
  // An older server stores a default struct without the fields that it doesn't have yet.
  return identical(value, fallback) || identical(filled(value, fieldSpot(spot, name), [], []), fallback);
}

/** The same for one key of a map, such as a request that follows its limit. */
export function isDefaultKey(struct: JsonObject, name: string, key: string, spot: Spot): boolean {
  const fallback = member(defaultsFor(withMember(struct, name, undefined), spot).get(name), key);
  return fallback !== undefined && identical(member(objectAt(struct, name), key), fallback);
}

/** The fields of a stored object that have their defaults. */
export function* defaultsIn(value: Json, spot: Spot, path: Defaulted['path'] = []): Generator<Defaulted> {
  if (spot.shape.type === 'list' && Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* defaultsIn(item, itemSpot(spot), [...path, { index }]);
  } else if (spot.shape.type === 'struct' && isObject(value)) {
    for (const [name, child] of Object.entries(value)) {
      if (isDefault(value, name, spot)) yield { path: [...path, name], value: child };
      else yield* defaultsIn(child, fieldSpot(spot, name), [...path, name]);
    }
  }
}
