import type { Json } from './json.js';

/** What the diff needs to know about one field. Equal shapes are shared, so none is ever changed. */
export interface Shape {
  /** `opaque` is a field of which the schema says nothing. */
  readonly type: 'struct' | 'map' | 'list' | 'scalar' | 'opaque';
  /** The name of a built-in Go type, such as `core.v1.Affinity`. */
  readonly builtIn?: string;
  readonly fields?: ReadonlyMap<string, Shape>;
  /** Fields for which an empty value means something else than no value. */
  readonly significant?: readonly string[];
  /** A struct that keeps fields which the schema doesn't list. */
  readonly open?: boolean;
  /** A list's items, or a map's values. */
  readonly of?: Shape;
  /** The fields that identify an item of a keyed list, sorted as in managedFields. */
  readonly keys?: readonly string[];
  readonly set?: boolean;
  readonly format?: 'quantity' | 'date-time' | 'duration';
  readonly default?: Json;
  /** The `enum` of a custom kind's field. */
  readonly choices?: readonly Json[];
}

export const OPAQUE: Shape = { type: 'opaque' };

export const fieldShape = (shape: Shape, name: string): Shape =>
  (shape.type === 'map' ? shape.of : shape.fields?.get(name)) ?? OPAQUE;

export interface KindName {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
}

export interface KindSchema extends KindName {
  readonly resource: string;
  readonly namespaced: boolean;
  /** From a CRD or an aggregated API. */
  readonly custom: boolean;
  /** Served by an aggregated API server, which need not default or prune by its schema. */
  readonly aggregated?: boolean;
  readonly hasStatusSubresource: boolean;
  readonly shape: Shape;
}

export const apiVersionOf = ({ group, version }: Omit<KindName, 'kind'>): string =>
  group ? `${group}/${version}` : version;

export function kindNameOf(apiVersion: string, kind: string): KindName {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1), kind };
}
