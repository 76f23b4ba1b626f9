// Asks each rule about a write, and settles which action is taken.
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { recordFamily } from '../history/family.js';
import { recordLife } from '../history/lives.js';
import { forgetOldFields, recordChange } from '../history/record.js';
import { recordRefusals } from '../history/refusals.js';
import { idleChangeOf } from '../history/track.js';
import { claimsOrReleases } from '../patch/ownership.js';
import { withRootCause } from '../rules/causes.js';
import { RULES } from '../rules/list.js';
import type { Rule, SkipReason } from '../rules/rule.js';
import { member } from '../schema/json.js';
import { isTrim, whyNotStopped, type RuleResult } from './gate.js';

const lookingAt = (writes: Rule['looksAt']): Rule[] => RULES.filter(({ looksAt }) => looksAt === writes);

const [FOR_UPDATES, FOR_IDLE_UPDATES] = [lookingAt('updates'), lookingAt('idle updates')];
const [FOR_LIVES, FOR_REFUSALS] = [lookingAt('lives'), lookingAt('refusals')];

export interface GatedResult extends RuleResult {
  readonly skip?: SkipReason;
}

export interface Decision {
  readonly results: readonly GatedResult[];
  /** The one whose action is taken. */
  readonly enforced?: GatedResult;
  readonly storesNothing: boolean;
}

/** Waste is no finding, unless its rule judges single writes. */
export const isFinding = ({ rule, found }: RuleResult): boolean =>
  found.loop !== undefined || rule.judgesOneWrite === true;

function resultsOf(rules: readonly Rule[], context: ReviewContext): GatedResult[] {
  const all: RuleResult[] = [];
  for (const rule of rules) {
    const own = context.settings.of(rule);
    const found = own.action === 'Allow' ? undefined : rule.find(context, own);
    if (found) all.push({ rule, own, found: withRootCause(found, rule, context) });
  }
  return all.map((result) =>
    result.own.action !== 'Warn' && isFinding(result)
      ? { ...result, skip: whyNotStopped(result, context, all) }
      : result,
  );
}

const stops = (result: GatedResult): boolean => result.own.action !== 'Warn' && isFinding(result) && !result.skip;

function isUnchanged({ write, changes, ownership }: ReviewContext): boolean {
  if (changes.length > 0 || claimsOrReleases(ownership, [])) return false;
  const [was, is] = [write.oldObject, write.object].map(({ metadata }) => member(metadata, 'resourceVersion'));
  return !write.source.settled || was === is;
}

export function decide(context: ReviewContext): Decision {
  const { verb, source } = context.write;
  if (context.refusal) return { results: resultsOf(FOR_REFUSALS, context), storesNothing: true };
  if (verb !== 'update') return { results: resultsOf(FOR_LIVES, context), storesNothing: false };
  if (source.opaque) return { results: [], storesNothing: false };
  const results = resultsOf(FOR_UPDATES, context);
  const enforced = results.find(stops);
  const isUndone = enforced !== undefined && enforced.own.action !== 'Deny' && !isTrim(enforced, context);
  if (!isUndone && !isUnchanged(context)) return { results, enforced, storesNothing: false };
  const idle = resultsOf(FOR_IDLE_UPDATES, context);
  return { results: [...results, ...idle], enforced: idle.find(stops) ?? enforced, storesNothing: true };
}

/** Brings the context's memory up to date with what became of the write. */
export function remember(context: ReviewContext, { results, enforced, storesNothing }: Decision): void {
  const { write, tracked, status, changes } = context;
  recordRefusals(context);
  if (context.refusal) return;
  recordFamily(context);
  if (write.verb !== 'update') {
    recordLife(context);
    return;
  }
  const first = results.find(stops);
  const ruleAgainst = (one: TrackedChange): string | undefined =>
    first && (!isTrim(first, context) || first.found.stoppable?.includes(one)) ? first.rule.name : undefined;
  for (const one of status ? [...tracked, status] : tracked) recordChange(one, ruleAgainst(one), context);
  if (storesNothing || changes.length === 0) {
    recordChange(idleChangeOf(context), enforced?.own.action === 'Throttle' ? enforced.rule.name : undefined, context);
  }
  forgetOldFields(context);
}
