// Step 4: which rule's action is taken. It is that of the first rule whose finding passes the gate.
import type { ReviewContext } from '../history/context.js';
import { claimsOrReleases } from '../patch/ownership.js';
import type { SkipReason } from '../rules/rule.js';
import { member } from '../schema/json.js';
import { askIdleRules, isFinding, type RuleResult } from './ask-rules.js';
import { isTrim, whyNotStopped } from './gate.js';

export interface GatedResult extends RuleResult {
  /** Why the action that the policy asks for is not taken. */
  readonly skip?: SkipReason;
}

export interface Decision {
  readonly results: readonly GatedResult[];
  /** The result whose action is taken. */
  readonly enforced?: GatedResult;
  readonly storesNothing: boolean;
}

const asksToStop = (result: RuleResult): boolean => result.config.action !== 'Warn' && isFinding(result);

export const stopsWrite = (result: GatedResult): boolean => asksToStop(result) && !result.skip;

function gated(results: readonly RuleResult[], context: ReviewContext): GatedResult[] {
  return results.map((result) => {
    const { rule, config, found } = result;
    const skip = asksToStop(result) ? whyNotStopped(result, context, results) : undefined;
    return { rule, config, found, skip };
  });
}

/** Whether the update would store nothing even if it were let through. */
function isUnchanged({ write, changes, ownership }: ReviewContext): boolean {
  if (changes.length > 0 || claimsOrReleases(ownership, [])) return false;
  if (!write.source.settled) return true;
  return member(write.oldObject.metadata, 'resourceVersion') === member(write.object.metadata, 'resourceVersion');
}

/** Only updates are ever stopped. */
export function decide(found: readonly RuleResult[], context: ReviewContext): Decision {
  const { write, refusal } = context;
  const results = gated(found, context);
  if (refusal) return { results, storesNothing: true };
  if (write.verb !== 'update' || write.source.opaque) return { results, storesNothing: false };
  const enforced = results.find(stopsWrite);
  const isUndone = enforced !== undefined && enforced.config.action !== 'Deny' && !isTrim(enforced, context);
  if (!isUndone && !isUnchanged(context)) return { results, enforced, storesNothing: false };
  // An update that stores nothing may be throttled. Its 429 then takes the place of the undo.
  const idle = gated(askIdleRules(context), context);
  return { results: [...results, ...idle], enforced: idle.find(stopsWrite) ?? enforced, storesNothing: true };
}
