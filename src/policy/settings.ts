// What all the policies that match an object come to.
import { compileGlob, compilePattern, type Glob, type Pattern } from '../diff/pattern.js';
import type { Equivalence } from '../diff/place.js';
import { parseMilliseconds } from '../diff/time.js';
import type { PolicyResource, PolicySpec } from './spec.js';

export const RULES = ['redundant', 'overwrite', 'oscillation', 'churn', 'wasted'] as const;

export type RuleName = (typeof RULES)[number];
export type Action = 'Allow' | 'Warn' | 'Drop' | 'Hold' | 'Deny' | 'Throttle';

export interface RuleSettings {
  readonly action: Action;
  /** The policy that set the action. */
  readonly setBy?: PolicyResource;
  readonly after: number;
  readonly windowMs: number;
  readonly paths?: readonly Pattern[];
}

export interface Settings extends Readonly<Record<RuleName, RuleSettings>> {
  readonly reportOnly: boolean;
  /** A policy that applies may be missing from these, so nothing is enforced. */
  readonly incomplete?: boolean;
  readonly cooldownMs: number;
  readonly admitOnAttempt: number;
  readonly trimMixedWrites: boolean;
  readonly exemptUsers: readonly Glob[];
  readonly exemptGroups: readonly Glob[];
  readonly exemptPaths: readonly Pattern[];
  readonly equivalences: readonly Equivalence[];
}

interface RuleSpec {
  action?: Action;
  after?: number;
  window?: string;
  paths?: string[];
}

const DEFAULTS = {
  cooldown: '60s',
  redundant: { admitOnAttempt: 3 },
  overwrite: { paths: ['/metadata/labels'], window: '30s' },
  oscillation: { after: 3, window: '2m' },
  churn: { after: 20, window: '2m', paths: ['/status'] },
  wasted: { after: 20, window: '2m' },
} satisfies PolicySpec;

function mergeRule(rule: RuleName, policies: readonly PolicyResource[]): RuleSettings {
  const merged = Object.assign({}, DEFAULTS[rule], ...policies.map(({ spec }) => spec?.[rule])) as RuleSpec;
  return {
    action: merged.action ?? 'Warn',
    setBy: policies.findLast(({ spec }) => spec?.[rule]?.action),
    after: merged.after ?? 1,
    windowMs: parseMilliseconds(merged.window) ?? 0,
    paths: merged.paths?.map(compilePattern),
  };
}

/** Merges field by field, with the last policy winning. Exemptions and equivalences add up. */
export function mergeSettings(policies: readonly PolicyResource[]): Settings {
  const specs = policies.map(({ spec }) => spec ?? {});
  const last = <T>(read: (spec: PolicySpec) => T | undefined): T | undefined =>
    specs.map(read).findLast((value) => value !== undefined);
  const exempt = (field: 'users' | 'groups' | 'paths'): string[] => specs.flatMap((spec) => spec.exempt?.[field] ?? []);
  return {
    reportOnly: specs.some((spec) => spec.reportOnly),
    cooldownMs: parseMilliseconds(last((spec) => spec.cooldown) ?? DEFAULTS.cooldown) ?? 0,
    admitOnAttempt: last((spec) => spec.redundant?.admitOnAttempt) ?? DEFAULTS.redundant.admitOnAttempt,
    trimMixedWrites: last((spec) => spec.redundant?.mixedWrites) === 'Trim',
    exemptUsers: exempt('users').map(compileGlob),
    exemptGroups: exempt('groups').map(compileGlob),
    exemptPaths: exempt('paths').map(compilePattern),
    equivalences: specs
      .flatMap((spec) => spec.equivalences ?? [])
      .flatMap(({ paths, as }) => paths.map((path) => ({ pattern: compilePattern(path), as }))),
    redundant: mergeRule('redundant', policies),
    overwrite: mergeRule('overwrite', policies),
    oscillation: mergeRule('oscillation', policies),
    churn: mergeRule('churn', policies),
    wasted: mergeRule('wasted', policies),
  };
}

export const namesKind = ({ setBy }: RuleSettings, kind: string): boolean =>
  setBy?.spec?.match?.kinds?.some((entry) => entry.kind === kind) ?? false;

export function policyName({ kind, metadata: { name, namespace } }: PolicyResource): string {
  return kind === 'LoopPolicy' ? `${kind} ${namespace ?? 'default'}/${name}` : `${kind} ${name}`;
}
