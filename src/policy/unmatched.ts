import { compilePattern, fitsShape } from '../diff/pattern.js';
import type { KindSchema } from '../schema/shape.js';
import { within } from '../schema/step-budget.js';
import { isKind } from './match.js';
import type { RuleSpec } from './settings.js';
import type { PolicySpec } from './spec.js';

export interface Unmatched {
  readonly unmatchedKinds: string[];
  readonly unmatchedPaths: string[];
}

function pathsIn(spec: PolicySpec): string[] {
  const holders = Object.values(spec).flat() as (Pick<RuleSpec, 'paths'> | undefined)[];
  return [...new Set(holders.flatMap((holder) => holder?.paths ?? []))];
}

/** Reviews wait meanwhile. It is enough for a few hundred mistakes, and the rest go unlisted. */
const MAX_STEPS = 2_000_000;

function pathsThatFitNone(paths: readonly string[], schemas: readonly KindSchema[]): string[] {
  const unmatched: string[] = [];
  within(MAX_STEPS, () => {
    for (const path of paths) {
      const pattern = compilePattern(path);
      if (!schemas.some(({ shape }) => fitsShape(pattern, shape))) unmatched.push(path);
    }
  });
  return unmatched;
}

/** The kinds and paths in a policy that no schema has. Most are typing mistakes. */
export function findUnmatched(spec: PolicySpec, schemas: readonly KindSchema[]): Unmatched {
  const kinds = spec.match?.kinds ?? [];
  const matched = schemas.filter((schema) => kinds.length === 0 || kinds.some((kind) => isKind(kind, schema)));
  return {
    unmatchedKinds: kinds
      .filter((kind) => !matched.some((schema) => isKind(kind, schema)))
      .map(({ group, kind = '*' }) => (group ? `${kind}.${group}` : kind)),
    unmatchedPaths: pathsThatFitNone(pathsIn(spec), matched),
  };
}
