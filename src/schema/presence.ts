// Which fields of a struct mean something by being there, so that empty is not absent.
import type { OpenApiSchema } from './openapi.js';

/** `required` anywhere in a `oneOf` or its like makes the field a switch between alternatives. */
function requiredIn(schema: OpenApiSchema): string[] {
  const branches = [schema.allOf, schema.anyOf, schema.oneOf, schema.not].flat();
  return [...(schema.required ?? []), ...branches.flatMap((branch) => (branch ? requiredIn(branch) : []))];
}

/** An empty value would be invalid, and its writer should hear that from the API server. */
const refusesEmpty = (field: OpenApiSchema): boolean => Boolean(field.minItems) || Boolean(field.minProperties);

export function significantFields(struct: OpenApiSchema): string[] {
  const required = new Set(requiredIn(struct));
  return Object.entries(struct.properties ?? {})
    .filter(([name, field]) => required.has(name) || refusesEmpty(field))
    .map(([name]) => name);
}
