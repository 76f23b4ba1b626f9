// The checks that a finding must pass before its rule's action is taken. `whyNotStopped` lists them in order.
import { isReal } from '../diff/change.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { passedSince } from '../history/pace.js';
import { openStopOf } from '../history/fields/stops.js';
import { claimsOrReleases } from '../patch/ownership.js';
import { namesKind, namesWriter } from '../policy/naming.js';
import type { Found, SkipReason } from '../rules/rule.js';
import type { RuleResult } from './ask-rules.js';
import { exemptionFrom, whySwitchedOff } from './exemptions.js';
import { whyLetGo } from './let-go.js';

export const NOT_HOT: SkipReason = { code: 'not-hot', why: 'it is not in a hot loop' };
const OTHER_CHANGES: SkipReason = { code: 'other-changes', why: 'it has other changes' };
const OTHER_CLAIMS: SkipReason = { ...OTHER_CHANGES, why: 'it claims or releases other fields' };

/** Whether only the redundant part of a write is dropped, and its real changes are stored. */
export const isTrim = ({ config }: RuleResult, { changes }: ReviewContext): boolean =>
  config.action === 'Drop' && changes.some(isReal);

const mayStop = ({ loop, needsNoLoop }: Found): boolean => needsNoLoop === true || loop === 'hot' || loop === 'count';

/**
 * The changes whose cooldowns decide when the writer is let through. Under Hold and Deny they include the write's
 * timestamps, so that one which is renewed slowly gets stored too.
 */
export const changesStoppedBy = (
  { config, found }: RuleResult,
  { tracked }: ReviewContext,
): readonly TrackedChange[] =>
  config.action === 'Throttle' || config.action === 'Drop'
    ? (found.stoppable ?? [])
    : tracked.filter(({ change }) => isReal(change));

/**
 * A hold undoes the whole write, so each change that may matter must be part of the loop. A change is if a rule stops
 * it. Noise and doubtful changes also are if this writer's earlier repeats had them.
 */
function hasOtherChanges({ config }: RuleResult, context: ReviewContext, all: readonly RuleResult[]): boolean {
  const { tracked, changes, now, writer } = context;
  const cameWithRepeats = (one: TrackedChange): boolean =>
    (one.change.noise ?? (one.change.doubtful === true && one.isReturn)) &&
    one.seriesName === 'repeats' &&
    (passedSince(one.series, now - config.windowMs, writer) > 0 || openStopOf(one, context) !== undefined);
  // A change under Warn must be stored, and one under Deny must get an error. So neither may be held silently.
  const enforcing = all.filter((other) => !['Warn', 'Deny'].includes(other.config.action) && mayStop(other.found));
  const accounted = new Set(
    [...enforcing.flatMap(({ found }) => found.stoppable ?? []), ...tracked.filter(cameWithRepeats)].flatMap(
      ({ change }) => [change, ...(change.parts ?? [])],
    ),
  );
  return changes.some((change) => (isReal(change) || change.doubtful) && !accounted.has(change));
}

function whyNotUndone(result: RuleResult, context: ReviewContext, all: readonly RuleResult[]): SkipReason | undefined {
  const { action } = result.config;
  if (action === 'Hold' && hasOtherChanges(result, context, all)) return OTHER_CHANGES;
  const undoesAll = action === 'Hold' || (action === 'Drop' && !isTrim(result, context));
  return undoesAll && claimsOrReleases(context.ownership, context.changes) ? OTHER_CLAIMS : undefined;
}

/** Why the rule's action is not taken. `all` is what every rule found in this write. */
export function whyNotStopped(
  result: RuleResult,
  context: ReviewContext,
  all: readonly RuleResult[],
): SkipReason | undefined {
  const { config, found } = result;
  const names = { kind: namesKind(config, context.schema.kind), writer: namesWriter(config, context.writer.user) };
  const changes = isTrim(result, context) ? found.changes : context.changes;
  return (
    // Some writers, kinds and fields are never stopped.
    exemptionFrom({ action: config.action, changes, names }, context) ??
    // The write must be in a loop, and the rule must have no doubt of its own.
    (mayStop(found) ? found.skip : NOT_HOT) ??
    // Undoing the write must lose nothing else.
    whyNotUndone(result, context, all) ??
    // A stopped writer is let through now and then.
    whyLetGo(found, config, changesStoppedBy(result, context), context) ??
    whySwitchedOff(context)
  );
}
