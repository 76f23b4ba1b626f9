// Helm doesn't upgrade CRDs, so a replica may run on those of an earlier release. They prune what they don't know.
import type { Advice } from '../../remedies/advice.js';
import { GROUP, VERSION } from '../../policy/spec.js';
import type { LoopReport } from '../../report/loop-report.js';
import { OWN_KINDS, type OwnKind } from '../../report/own-kinds.js';
import type { StoredAdvice } from '../../report/report-resource.js';
import { policyText } from '../../report/suggestion.js';
import type { Catalog } from '../../schema/catalog.js';
import { isObject, member, type Value } from '../../schema/json.js';
import { fieldShape, OPAQUE, type Shape } from '../../schema/shape.js';

/** Whether the API server would store all of the value as it is. */
function keeps(shape: Shape, value: Value): boolean {
  if (Array.isArray(value)) return value.every((item) => keeps(shape.of ?? OPAQUE, item));
  if (!isObject(value)) return typeof value !== 'string' || (shape.choices?.includes(value) ?? true);
  const isKnown = (name: string): boolean => shape.type !== 'struct' || shape.fields?.has(name) === true;
  return Object.keys(value).every(
    (name) => value[name] === undefined || (isKnown(name) && keeps(fieldShape(shape, name), value[name])),
  );
}

/** A value that has every field of the schema. */
function fullest(schema: Value): Value {
  const items = member(schema, 'items');
  const properties = member(schema, 'properties');
  if (items) return [fullest(items) ?? null];
  if (!isObject(properties)) return null;
  return Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, fullest(field) ?? null]));
}

const FULLEST = Object.entries(OWN_KINDS).map(([kind, { plural, body }]) => ({
  kind: kind as OwnKind,
  name: `${plural}.${GROUP}`,
  object: fullest(body),
}));

export class OwnCrds {
  constructor(private readonly catalog: Catalog) {}

  /** The names of those that are missing, or would prune a field. */
  get outdated(): string[] {
    return FULLEST.filter(({ kind, object }) => !this.keeps(kind, object)).map(({ name }) => name);
  }

  get howToUpgrade(): string {
    return `Apply this release's CRDs, from the chart's crds folder: ${this.outdated.join(', ')}.`;
  }

  /** Whether the kind is installed, and has each field of `object`. */
  keeps(kind: OwnKind, object: unknown = {}): boolean {
    const schema = this.catalog.ofKind({ group: GROUP, version: VERSION, kind });
    return schema !== undefined && keeps(schema.shape, object as Value);
  }

  /** The advice for a report. A policy that the CRDs would prune is left out: without `match.users` it would hold every writer. */
  storable({ suggestions, whyNone }: Advice): StoredAdvice {
    return !suggestions.every(({ policy: { kind, spec } }) => this.keeps(kind, { spec }))
      ? { noRemedy: `The policy that ends this has fields that the installed CRDs lack. ${this.howToUpgrade}` }
      : { suggestedPolicy: policyText(suggestions), noRemedy: whyNone };
  }

  /** Where a LoopReport has no field for why there is no remedy, that goes after the likely fix. */
  withAdviceKept(report: LoopReport): LoopReport {
    const { likelyFix, noRemedy } = report;
    return this.keeps('LoopReport', { noRemedy }) ? report : { ...report, likelyFix: [likelyFix, noRemedy].join(' ') };
  }
}
