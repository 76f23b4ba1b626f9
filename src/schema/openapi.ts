// The parts of an OpenAPI v3 document that we read.
import type { Json } from './json.js';
import type { KindName } from './shape.js';

export interface OpenApiSchema {
  $ref?: string;
  type?: string;
  format?: string;
  pattern?: string;
  enum?: Json[];
  description?: string;
  default?: Json;
  required?: string[];
  minItems?: number;
  minProperties?: number;
  properties?: Record<string, OpenApiSchema>;
  additionalProperties?: OpenApiSchema | boolean;
  items?: OpenApiSchema;
  allOf?: OpenApiSchema[];
  anyOf?: OpenApiSchema[];
  oneOf?: OpenApiSchema[];
  not?: OpenApiSchema;
  'x-kubernetes-group-version-kind'?: KindName[];
  'x-kubernetes-list-type'?: string;
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-patch-merge-key'?: string;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-validations'?: { rule: string }[];
}

export interface OpenApiDocument {
  paths?: Record<string, { put?: { 'x-kubernetes-group-version-kind'?: KindName } }>;
  components?: { schemas?: Record<string, OpenApiSchema> };
}

/** A kind that can be updated, and the name of its type. */
interface KindEntry extends KindName {
  resource: string;
  namespaced: boolean;
  hasStatusSubresource: boolean;
  type: string;
}

/** The common form of schemas from every source: the cluster, CRD files and the bundled table. */
export interface SchemaTable {
  kinds: KindEntry[];
  types: Record<string, OpenApiSchema>;
}

/** The name that the API server gives to a CRD's type. An aggregated API names its types after its Go packages. */
export const crdTypeOf = ({ group, version, kind }: KindName): string =>
  [...group.split('.').reverse(), version, kind].join('.');

const nameOf = ({ group, version, kind }: KindName): string => `${group}/${version}/${kind}`;

export function tableOfOpenApi({ paths = {}, components }: OpenApiDocument): SchemaTable {
  const types = components?.schemas ?? {};
  const typeOfKind = new Map<string, string>();
  for (const [type, schema] of Object.entries(types)) {
    for (const kind of schema['x-kubernetes-group-version-kind'] ?? []) typeOfKind.set(nameOf(kind), type);
  }

  const kinds = Object.entries(paths).flatMap(([path, { put }]) => {
    const resource = /([^/]+)\/\{name\}$/.exec(path)?.[1];
    const name = put?.['x-kubernetes-group-version-kind'];
    const type = name && typeOfKind.get(nameOf(name));
    if (!resource || !type) return [];
    const namespaced = path.includes('{namespace}');
    const hasStatusSubresource = `${path}/status` in paths;
    return [{ ...name, resource, namespaced, hasStatusSubresource, type }];
  });
  return { kinds, types };
}
