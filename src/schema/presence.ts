// Finds the fields of a struct for which an empty value means something else than no value.
import type { OpenApiSchema } from './openapi.js';

/** Includes `required` inside `oneOf`, `anyOf`, `allOf` and `not`, where a field's presence chooses an alternative. */
function requiredIn(schema: OpenApiSchema): string[] {
  const branches = [schema.allOf, schema.anyOf, schema.oneOf, schema.not].flat();
  return [...(schema.required ?? []), ...branches.flatMap((branch) => (branch ? requiredIn(branch) : []))];
}

/** The fields whose presence a validation rule asks about. */
const testedIn = (schema: OpenApiSchema): string[] =>
  (schema['x-kubernetes-validations'] ?? []).flatMap(({ rule }) => rule.match(/(?<=has\(self\.)\w+(?=\))/g) ?? []);

/** An empty value is invalid here. If the write were dropped, its writer would not get the API server's error. */
const refusesEmpty = (field: OpenApiSchema): boolean => Boolean(field.minItems) || Boolean(field.minProperties);

/** An empty allow list can allow nothing, while an absent one allows everything. */
const ALLOW_LIST = /white_?list|allow_?list|^allowed/i;

/** Phrases in a field's description which say that an empty value has a meaning of its own. */
const DELIBERATE_EMPTY = new RegExp(
  [
    String.raw`\b(?:set|setting|specify|specifying|provide|pass|use)\b(?: \w+){0,3} (?:an? )?empty (?:list|slice|array|map|set|object)`,
    String.raw`\bexplicit(?:ly)?(?: \w+){0,3} empty`,
    String.raw`\b(?:present|set|specified|defined|non-nil) but (?:is )?empty`,
    String.raw`\bempty\b[^.]{0,60}\b(?:disables?|overrides?|clears?|denies|differ\w*|distinct)\b`,
    String.raw`\b(?:nil|null|unset|omitted|absent|not set|not specified)\b[^.]{0,120}[.;,]\s+(?:an?|if|when|while)(?: \w+){0,3} empty\b`,
    String.raw`\bempty\b[^.]{0,120}[.;,]\s+(?:an?|if|when|while)(?: \w+){0,3} (?:nil|null|unset|omitted|absent|not set|not specified)\b`,
  ].join('|'),
  'i',
);

const isCollection = ({ type, properties }: OpenApiSchema): boolean =>
  type === 'array' || (type === 'object' && !properties);

const hasDeliberateEmpty = (name: string, field: OpenApiSchema): boolean =>
  isCollection(field) && (ALLOW_LIST.test(name) || DELIBERATE_EMPTY.test(field.description ?? ''));

/** A built-in kind is stored as protobuf, which keeps no empty list or map, whatever a description says. */
export function significantFields(struct: OpenApiSchema, inBuiltIn: boolean): string[] {
  const named = new Set([...requiredIn(struct), ...testedIn(struct)]);
  return Object.entries(struct.properties ?? {})
    .filter(
      ([name, field]) => named.has(name) || refusesEmpty(field) || (!inBuiltIn && hasDeliberateEmpty(name, field)),
    )
    .map(([name]) => name);
}
