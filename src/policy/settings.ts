// Merges all the policies that match a write into one set of settings.
import type { EquivalenceName } from '../diff/equivalences.js';
import { PatternTree } from '../diff/pattern-tree.js';
import { compileGlob, compilePattern, type Glob, type Pattern } from '../diff/pattern.js';
import type { Declaration } from '../diff/place.js';
import { parseMilliseconds } from '../diff/time.js';
import { ADDS_PATHS, type PolicyResource, type PolicySpec } from './spec.js';

export type Action = 'Allow' | 'Warn' | 'Drop' | 'Hold' | 'Deny' | 'Throttle';

/** A rule's fields in a policy. */
export interface RuleSpec {
  readonly action?: Action;
  readonly after?: number;
  readonly window?: string;
  readonly paths?: readonly string[];
  readonly timers?: 'Pass' | 'Hold';
  readonly admitOnAttempt?: number;
  readonly [other: string]: unknown;
}

export interface RuleDefinition {
  readonly name: string;
  readonly defaults: RuleSpec;
}

/**
 * What makes a rule's repeats a loop. By default they must form a hot loop. If a policy sets `after`, `window` or
 * `admitOnAttempt`, they are counted instead.
 */
export type Trigger = 'hot-loop' | 'count';

/** One rule's settings, merged from all the policies that match. */
export interface RuleSettings {
  readonly name: string;
  readonly action: Action;
  /** The policy that set the action. */
  readonly setBy?: PolicyResource;
  readonly trigger: Trigger;
  readonly after: number;
  readonly windowMs: number;
  readonly paths: readonly Pattern[];
  /** All of its fields, as a policy spells them. */
  readonly spec: RuleSpec;
}

export interface Yield {
  readonly users: readonly Glob[];
  readonly spelledUsers: readonly string[];
  readonly paths: readonly Pattern[];
  readonly setBy: PolicyResource;
}

export interface Settings {
  /** What these are merged from. */
  readonly policies: readonly PolicyResource[];
  readonly reportOnly: boolean;
  /** A policy that applies may be missing from `policies`, so nothing is enforced. */
  readonly incomplete?: boolean;
  /** A hold of this write could not be recorded, so nothing is enforced. */
  readonly unrecorded?: boolean;
  readonly cooldownMs: number;
  /** 0 unless it is set. */
  readonly maxCooldownMs: number;
  /** How far back any rule with a threshold counts. */
  readonly longestWindowMs: number;
  readonly exemptUsers: readonly Glob[];
  readonly exemptGroups: readonly Glob[];
  readonly exemptPaths: readonly Pattern[];
  readonly equivalences: readonly Declaration[];
  readonly yields: readonly Yield[];
  readonly of: (rule: RuleDefinition) => RuleSettings;
}

const DEFAULT_COOLDOWN = '60s';

const isEnforcing = (action: Action = 'Warn'): boolean => action !== 'Warn' && action !== 'Allow';

/** Caches a compilation by its input, because one policy is merged with many sets of others. */
function memoized<From extends object, To>(compile: (from: From) => To): (from: From) => To {
  const compiled = new WeakMap<From, To>();
  return (from) => {
    const result = compiled.get(from) ?? compile(from);
    compiled.set(from, result);
    return result;
  };
}

const compilePatterns = memoized((pointers: readonly string[]) => pointers.map(compilePattern));

function declarationsIn({ spec }: PolicyResource): Declaration[] {
  const trees = new Map<EquivalenceName, PatternTree>();
  for (const { as, paths } of spec?.equivalences ?? []) {
    const tree = trees.get(as) ?? new PatternTree();
    for (const path of paths) {
      tree.add(compilePattern(path));
      trees.set(as, tree);
    }
  }
  return [...trees].map(([as, paths]) => ({ as, paths }));
}

/** The parts of a policy that add up. */
const additionsOf = memoized((setBy: PolicyResource) => {
  const { exempt = {}, yields = [] } = setBy.spec ?? {};
  return {
    exemptUsers: exempt.users?.map(compileGlob) ?? [],
    exemptGroups: exempt.groups?.map(compileGlob) ?? [],
    exemptPaths: exempt.paths?.map(compilePattern) ?? [],
    equivalences: declarationsIn(setBy),
    yields: yields.map(({ users, paths }) => ({
      users: users.map(compileGlob),
      spelledUsers: users,
      paths: paths.map(compilePattern),
      setBy,
    })),
  };
});

export const ruleSpecIn = (spec: PolicySpec | undefined, rule: string): RuleSpec | undefined =>
  (spec as Partial<Record<string, RuleSpec>> | undefined)?.[rule];

const setsThreshold = ({ after, window, admitOnAttempt }: RuleSpec = {}): boolean =>
  (after ?? window ?? admitOnAttempt) !== undefined;

/** The longest of the rules' default windows. */
const LONGEST_DEFAULT_WINDOW = '10m';

/** Only a rule has the fields of a threshold, so the spec's other fields drop out. */
const windowsIn = (spec: PolicySpec): number[] =>
  Object.keys(spec)
    .map((field) => ruleSpecIn(spec, field))
    .filter(setsThreshold)
    .map((rule) => parseMilliseconds(rule?.window ?? LONGEST_DEFAULT_WINDOW) ?? 0);

function mergeRule({ name, defaults }: RuleDefinition, policies: readonly PolicyResource[]): RuleSettings {
  let merged = defaults;
  for (const { metadata, spec } of policies) {
    const later = ruleSpecIn(spec, name) ?? {};
    const addsPaths = metadata.annotations?.[ADDS_PATHS] === 'add' && isEnforcing(merged.action);
    const paths = addsPaths && later.paths && [...(merged.paths ?? []), ...later.paths];
    merged = { ...merged, ...later, ...(paths && { paths }) };
  }
  return {
    name,
    action: merged.action ?? 'Warn',
    setBy: policies.findLast(({ spec }) => ruleSpecIn(spec, name)?.action),
    trigger: policies.some(({ spec }) => setsThreshold(ruleSpecIn(spec, name))) ? 'count' : 'hot-loop',
    after: merged.after ?? 1,
    windowMs: parseMilliseconds(merged.window) ?? 0,
    paths: merged.paths ? compilePatterns(merged.paths) : [],
    spec: merged,
  };
}

/** Merges field by field, with the last policy winning. Exemptions, equivalences and yields add up. */
export function mergeSettings(policies: readonly PolicyResource[]): Settings {
  const specs = policies.map(({ spec }) => spec ?? {});
  const additions = policies.map(additionsOf);
  const rules: Partial<Record<string, RuleSettings>> = {};
  return {
    policies,
    reportOnly: specs.some((spec) => spec.reportOnly),
    cooldownMs: parseMilliseconds(specs.findLast((spec) => spec.cooldown)?.cooldown ?? DEFAULT_COOLDOWN) ?? 0,
    maxCooldownMs: parseMilliseconds(specs.findLast((spec) => spec.maxCooldown)?.maxCooldown) ?? 0,
    longestWindowMs: specs.flatMap(windowsIn).reduce((longest, one) => Math.max(longest, one), 0),
    exemptUsers: additions.flatMap(({ exemptUsers }) => exemptUsers),
    exemptGroups: additions.flatMap(({ exemptGroups }) => exemptGroups),
    exemptPaths: additions.flatMap(({ exemptPaths }) => exemptPaths),
    equivalences: additions.flatMap(({ equivalences }) => equivalences),
    yields: additions.flatMap(({ yields }) => yields),
    of: (rule) => (rules[rule.name] ??= mergeRule(rule, policies)),
  };
}

export function policyName({ kind, metadata: { name, namespace } }: PolicyResource): string {
  return kind === 'LoopPolicy' ? `${kind} ${namespace ?? 'default'}/${name}` : `${kind} ${name}`;
}
