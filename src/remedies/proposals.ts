// The parts that remedies are built from.
import { isReal, leavesOf, type Change } from '../diff/change.js';
import { EQUIVALENCES, type EquivalenceName } from '../diff/equivalences.js';
import { isUnderStatus, patternOf, pointerOf, segmentOf, shapeAt } from '../diff/path.js';
import { isHash, undeclaredIn } from '../rules/fixes.js';
import { RULE_NAMES } from '../rules/list.js';
import { isObject, type Json, type Value } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import type { SpecWithRules } from '../validation/schema.js';

/** Part of a policy, with what it does and what that can cost. */
export interface Proposal {
  readonly comments: readonly string[];
  readonly spec: SpecWithRules;
}

const unique = <T>(items: readonly T[]): T[] => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
];

export const patternsOf = (changes: readonly Change[]): string[] => unique(changes.map(({ path }) => patternOf(path)));

function joinSpecs(a: Value, b: Value): Value {
  if (Array.isArray(a) && Array.isArray(b)) return unique([...a, ...b]);
  if (!isObject(a) || !isObject(b)) return b ?? a;
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, joinSpecs(a[key], b[key]) as Json]));
}

/** One policy that does what all of these do. */
export function joined(...parts: (Proposal | undefined)[]): Proposal | undefined {
  const proposals = parts.filter((part) => part !== undefined);
  if (proposals.length === 0) return undefined;
  return {
    comments: unique(proposals.flatMap(({ comments }) => comments)),
    spec: proposals.reduce<Value>((spec, proposal) => joinSpecs(spec, proposal.spec as Value), {}) as SpecWithRules,
  };
}

/** A count can't tell a loop from other work. So in a rule that has one, each `*` is replaced by the items that looped. */
export function pinned(proposal: Proposal, changes: readonly Change[]): Proposal {
  const all = changes.flatMap((change) => [change, ...leavesOf(change)]);
  const itemsAt = (pattern: string): string[] => {
    const pointers = all.filter(({ path }) => patternOf(path) === pattern).map(({ path }) => pointerOf(path));
    return pointers.length > 0 ? pointers : [pattern];
  };
  return RULE_NAMES.reduce((result, rule) => {
    const own = result.spec[rule];
    if (own?.after === undefined || !own.paths?.some((pattern) => pattern.includes('*'))) return result;
    return {
      comments: unique([
        ...result.comments,
        'It names a list item by its position. Change the path if the list changes.',
      ]),
      spec: { ...result.spec, [rule]: { ...own, paths: unique(own.paths.flatMap(itemsAt)) } },
    };
  }, proposal);
}

export const DROPPING: Proposal = {
  comments: [
    'Drops writes that mean nothing, so the stored spelling stands. An empty value or an order in a custom spec is dropped only in a loop.',
  ],
  spec: { redundant: { action: 'Drop' } },
};

export const THROTTLING: Proposal = {
  comments: [
    'Answers 429 to writes that store nothing, while they loop. Only a fix to the controller ends them.',
    "Cost: each 429 blocks the controller's worker, so its real work can wait for up to a cooldown.",
  ],
  spec: { wasted: { action: 'Throttle' } },
};

const HOLDS_FLIPS = [
  'Discards a write that flips the value, and answers 200.',
  'Cost: a change that is really wanted can be discarded too. `deadband release` lets it go.',
];

export const ONE_SIDE =
  'Apply the policy of one side only. If both are held, whichever value is stored at the time stands.';

const DENIES_FLIPS = ['Refuses a write that flips the value.', 'Cost: the writer gets errors for up to a cooldown.'];

export function stoppingFlips(changes: readonly Change[], canPatch: boolean): Proposal | undefined {
  if (changes.length === 0) return undefined;
  const holdsTime = canPatch && changes.some(({ noise }) => noise);
  return {
    comments: canPatch ? HOLDS_FLIPS : DENIES_FLIPS,
    spec: {
      oscillation: {
        action: canPatch ? 'Hold' : 'Deny',
        paths: patternsOf(changes),
        ...(holdsTime && { timers: 'Pass' }),
      },
    },
  };
}

/** Built-in lists whose readers take every item into account, wherever it stands. */
const ANY_ORDER = new Set<string | undefined>([
  'core.v1.VolumeMount',
  'core.v1.LocalObjectReference',
  'core.v1.Toleration',
  'core.v1.Taint',
  'core.v1.ContainerPort',
  'core.v1.ServicePort',
  'core.v1.EndpointAddress',
  'core.v1.EndpointPort',
  'core.v1.EndpointSubset',
  'discovery.v1.Endpoint',
  'discovery.v1.EndpointPort',
  'core.v1.NodeSelectorRequirement',
  'meta.v1.LabelSelectorRequirement',
  'rbac.v1.PolicyRule',
  'rbac.v1.Subject',
]);

const mayBeUnordered = ({ path }: Change, { shape }: KindSchema): boolean =>
  isUnderStatus(path) || ANY_ORDER.has(shapeAt(shape, path).of?.builtIn);

const declaring = (as: EquivalenceName, path: string, comment: string): Proposal => ({
  comments: [comment],
  spec: { equivalences: [{ paths: [path], as }] },
});

/** `isReadBack` is for a time or a counter, which may be a lock or a heartbeat. Its writer is then let through as a timer. */
const pacing = (path: string, what: string, isReadBack: boolean): Proposal => ({
  comments: [
    `Discards a looping write that has only ${what}, so the stored one stands.`,
    isReadBack
      ? 'Cost: a heartbeat loses some beats. If it keeps sending, one is stored every 2s.'
      : 'Cost: such a change is stored only once in each cooldown.',
  ],
  spec: { churn: { action: 'Hold', paths: [path], ...(isReadBack && { timers: 'Pass' }) } },
});

/** Outside the status an item is named by its index: `*` would take in every variable, or every argument. */
function asVolatile(change: Change): Proposal | undefined {
  const { path, after } = change;
  const inStatus = isUnderStatus(path);
  if (!inStatus && change.parts) return joined(...change.parts.filter(isReal).map(asVolatile));
  const isTelling = ['image', 'conditions', 'status', 'phase', 'state'].includes(segmentOf(path.at(-1) ?? ''));
  if (isTelling || (!inStatus && typeof after === 'object')) return undefined;
  const named = inStatus ? patternOf(path) : pointerOf(path);
  const warning = 'Apply it only if nobody needs every value of the volatile field, nor its last one.';
  return joined(pacing(named, 'a new value', !isHash(after)), declaring('Volatile', named, warning));
}

/** What ends a change that is never the same twice. An order that may matter is held, and never declared away. */
export function calming(change: Change, schema: KindSchema): Proposal | undefined {
  if (change.redundancy) return DROPPING;
  const pattern = patternOf(change.path);
  const equivalence = undeclaredIn(change);
  if (equivalence === 'order' && !mayBeUnordered(change, schema)) return pacing(pattern, 'a new order', false);
  const as = equivalence && EQUIVALENCES[equivalence].as;
  const warning = 'Apply it only if the difference means nothing to those who read the field.';
  if (as) return joined(DROPPING, declaring(as, pattern, warning));
  return change.noise ? pacing(pattern, 'a new time or id', true) : asVolatile(change);
}
