// Turns OpenAPI schemas into the shapes that the diff reads.
import { canonical, identical, type Json } from './json.js';
import { crdTypeOf, type OpenApiSchema, type SchemaTable } from './openapi.js';
import { significantFields } from './presence.js';
import { isTrueSet } from './sets.js';
import { OPAQUE, type KindSchema, type Shape } from './shape.js';

const BUILT_IN_TYPE = /^io\.k8s\.(?:api|apimachinery|apiextensions-apiserver|kube-aggregator)\.(?:pkg\.apis?\.)?(.+)/;

const FORMAT_OF_TYPE = new Map<string | undefined, Shape['format']>([
  ['resource.Quantity', 'quantity'],
  ['meta.v1.Duration', 'duration'],
]);

/** A CRD marks a quantity only by the pattern that controller-gen writes, which lists these suffixes. */
const QUANTITY_SUFFIXES = /\[KMGTPE\]i.*\[numkMGTPE\]/;

/** Built-in OpenAPI gives Go's zero values as defaults, though the server never fills them in. */
const GO_ZERO_VALUES: Json[] = ['', 0, false, {}];

function formatOf({ format, pattern }: OpenApiSchema): Shape['format'] {
  if (format === 'date-time' || format === 'duration') return format;
  return pattern && QUANTITY_SUFFIXES.test(pattern) ? 'quantity' : undefined;
}

const hasRealDefault = (schema: OpenApiSchema): boolean =>
  schema.default !== undefined && !GO_ZERO_VALUES.some((zero) => identical(zero, schema.default));

class Compiler {
  private readonly byTypeName = new Map<string, Shape>();
  private readonly bySignature = new Map<string, Shape>();
  private readonly ids = new Map<Shape | undefined, number>();

  /** With `aggregated`, it assumes neither defaulting nor pruning, because an aggregated API need not do them. */
  constructor(
    private readonly types: SchemaTable['types'],
    private readonly aggregated: boolean,
  ) {}

  type(name: string): Shape {
    const known = this.byTypeName.get(name);
    if (known) return known;
    // A type that contains itself (a CRD's own schema) is opaque from the second level on.
    this.byTypeName.set(name, OPAQUE);
    const builtIn = BUILT_IN_TYPE.exec(name)?.[1];
    const format = FORMAT_OF_TYPE.get(builtIn);
    const body: Shape = format ? { type: 'scalar', format } : this.body(this.types[name] ?? {}, builtIn !== undefined);
    const shape = this.intern({ ...body, builtIn });
    this.byTypeName.set(name, shape);
    return shape;
  }

  private field(schema: OpenApiSchema, inBuiltIn: boolean): Shape {
    const reference = schema.$ref ?? schema.allOf?.[0]?.$ref;
    const body = reference ? this.type(reference.slice(reference.lastIndexOf('/') + 1)) : this.body(schema, inBuiltIn);
    const isFilledIn = !this.aggregated && (!inBuiltIn || hasRealDefault(schema));
    if (isFilledIn && schema.default !== undefined) return this.intern({ ...body, default: schema.default });
    return reference && body !== OPAQUE ? body : this.intern(body);
  }

  private body(schema: OpenApiSchema, inBuiltIn: boolean): Shape {
    if (schema.type === 'array') return this.list(schema, inBuiltIn);
    if (schema.properties) return this.struct(schema, inBuiltIn);
    if (typeof schema.additionalProperties === 'object') {
      return { type: 'map', of: this.field(schema.additionalProperties, inBuiltIn) };
    }
    const format = formatOf(schema);
    const choices = inBuiltIn ? undefined : schema.enum;
    return format || (schema.type && schema.type !== 'object') ? { type: 'scalar', format, choices } : OPAQUE;
  }

  private list(schema: OpenApiSchema, inBuiltIn: boolean): Shape {
    const mergeKey = schema['x-kubernetes-patch-merge-key'];
    return {
      type: 'list',
      of: this.field(schema.items ?? {}, inBuiltIn),
      keys: schema['x-kubernetes-list-map-keys']?.toSorted() ?? (mergeKey ? [mergeKey] : undefined),
      set: isTrueSet(schema),
    };
  }

  private struct(schema: OpenApiSchema, inBuiltIn: boolean): Shape {
    const fields = Object.entries(schema.properties ?? {});
    const mayBeFilledIn = fields.filter(([, field]) => this.aggregated && hasRealDefault(field)).map(([name]) => name);
    return {
      type: 'struct',
      fields: new Map(fields.map(([name, field]) => [name, this.field(field, inBuiltIn)])),
      significant: [...significantFields(schema, inBuiltIn), ...mayBeFilledIn],
      open: (this.aggregated && !inBuiltIn) || schema['x-kubernetes-preserve-unknown-fields'],
    };
  }

  /**
   * Returns one shared object for all equal shapes, since large CRDs repeat whole pod specs many times.
   * Every shape gets the same properties in the same order, which keeps access to them fast in V8.
   */
  private intern(shape: Shape): Shape {
    const { type, builtIn, fields, significant, open, of, keys, set, format, choices } = shape;
    const children = fields && Array.from(fields, ([name, field]) => [name, this.ids.get(field)]);
    const traits = [
      type,
      builtIn,
      children,
      significant,
      open,
      this.ids.get(of),
      keys,
      set,
      format,
      choices?.map(canonical),
    ];
    const signature = JSON.stringify(traits) + canonical(shape.default);
    let kept = this.bySignature.get(signature);
    if (!kept) {
      kept = { type, builtIn, fields, significant, open, of, keys, set, format, choices, default: shape.default };
      this.bySignature.set(signature, kept);
      this.ids.set(kept, this.ids.size);
    }
    return kept;
  }
}

export function compileTable({ kinds, types }: SchemaTable): KindSchema[] {
  const standardCompiler = new Compiler(types, false);
  const aggregatedCompiler = new Compiler(types, true);
  return kinds.map(({ type, ...kind }) => {
    const custom = !BUILT_IN_TYPE.test(type);
    const aggregated = custom && type !== crdTypeOf(kind);
    const compiler = aggregated ? aggregatedCompiler : standardCompiler;
    return { ...kind, custom, aggregated, shape: compiler.type(type) };
  });
}
