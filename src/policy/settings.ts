// What all the policies that match an object come to.
import type { EquivalenceName } from '../diff/equivalences.js';
import { PatternTree } from '../diff/pattern-tree.js';
import { compileGlob, compilePattern, type Glob, type Pattern } from '../diff/pattern.js';
import type { Declaration } from '../diff/place.js';
import { parseMilliseconds } from '../diff/time.js';
import { ADDS_PATHS, RULE_NAMES, type PolicyResource, type PolicySpec, type RuleName } from './spec.js';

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
  readonly name: RuleName;
  readonly defaults: RuleSpec;
}

export interface RuleSettings {
  readonly name: RuleName;
  readonly action: Action;
  /** The policy that set the action. */
  readonly setBy?: PolicyResource;
  /** A policy has set `after`, `window` or `admitOnAttempt`, so the rule goes by that count. */
  readonly hasThreshold: boolean;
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
  /** A policy that applies may be missing from these, so nothing is enforced. */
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

/** A policy is merged with many sets of others, and compiled once for all of them. */
function once<From extends object, To>(compile: (from: From) => To): (from: From) => To {
  const compiled = new WeakMap<From, To>();
  return (from) => {
    const result = compiled.get(from) ?? compile(from);
    compiled.set(from, result);
    return result;
  };
}

const compilePatterns = once((pointers: readonly string[]) => pointers.map(compilePattern));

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
const additionsOf = once((setBy: PolicyResource) => {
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

type Threshold = Pick<RuleSpec, 'after' | 'window' | 'admitOnAttempt'>;

const setsThreshold = ({ after, window, admitOnAttempt }: Threshold = {}): boolean =>
  (after ?? window ?? admitOnAttempt) !== undefined;

/** The longest of the rules' default windows. */
const LONGEST_DEFAULT_WINDOW = '10m';

const windowsIn = (spec: PolicySpec): number[] =>
  RULE_NAMES.map((name) => spec[name] as Threshold | undefined)
    .filter(setsThreshold)
    .map((own) => parseMilliseconds(own?.window ?? LONGEST_DEFAULT_WINDOW) ?? 0);

function mergeRule({ name, defaults }: RuleDefinition, policies: readonly PolicyResource[]): RuleSettings {
  const merged = policies.reduce((earlier, { metadata, spec }) => {
    const own = (spec?.[name] ?? {}) as RuleSpec;
    const adds = own.paths && metadata.annotations?.[ADDS_PATHS] === 'add' && isEnforcing(earlier.action);
    return { ...earlier, ...own, ...(adds && { paths: [...(earlier.paths ?? []), ...own.paths] }) };
  }, defaults);
  return {
    name,
    action: merged.action ?? 'Warn',
    setBy: policies.findLast(({ spec }) => spec?.[name]?.action),
    hasThreshold: policies.some(({ spec }) => setsThreshold(spec?.[name] as Threshold | undefined)),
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
  const rules: Partial<Record<RuleName, RuleSettings>> = {};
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
