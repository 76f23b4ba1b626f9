// The one gate: a rule that sets no threshold stops a write only in a hot loop.
import { isReal } from '../diff/change.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { passedSince } from '../history/pace.js';
import { openStopOf } from '../history/stops.js';
import { claimsOrReleases } from '../patch/ownership.js';
import { namesKind, namesWriter } from '../policy/naming.js';
import type { RuleSettings } from '../policy/settings.js';
import type { Found, Rule, SkipReason } from '../rules/rule.js';
import { exemptionFrom, whySwitchedOff } from './exemptions.js';
import { whyLetGo } from './let-go.js';

/** What one rule found, under its settings. */
export interface RuleResult {
  readonly rule: Rule;
  readonly own: RuleSettings;
  readonly found: Found;
}

export const NOT_HOT: SkipReason = { code: 'not-hot', why: 'it is not in a hot loop' };
const OTHER_CHANGES: SkipReason = { code: 'other-changes', why: 'it has other changes' };
const OTHER_CLAIMS: SkipReason = { ...OTHER_CHANGES, why: 'it claims or releases other fields' };

export const isTrim = ({ own }: RuleResult, { changes }: ReviewContext): boolean =>
  own.action === 'Drop' && changes.some(isReal);

const mayStop = ({ loop, needsNoLoop }: Found): boolean => needsNoLoop === true || loop === 'hot' || loop === 'count';

/** The changes whose cooldown counts. Noise that goes along has its own, so that a slow stamp is stored too. */
export const stoppedBy = ({ own, found }: RuleResult, { tracked }: ReviewContext): readonly TrackedChange[] =>
  own.action === 'Throttle' || own.action === 'Drop'
    ? (found.stoppable ?? [])
    : tracked.filter(({ change }) => isReal(change));

/** Noise or a doubtful change goes with a held write only where this writer's earlier repeats had it. */
function hasOtherChanges({ own }: RuleResult, context: ReviewContext, all: readonly RuleResult[]): boolean {
  const { tracked, changes, now, writer } = context;
  const goesAlong = (one: TrackedChange): boolean =>
    (one.change.noise ?? (one.change.doubtful === true && one.isReturn)) &&
    one.sort === 'repeats' &&
    (passedSince(one.series, now - own.windowMs, writer) > 0 || openStopOf(one, context) !== undefined);
  // What a rule would only warn of must be stored, and what it would deny must not get a 200.
  const enforcing = all.filter((other) => !['Warn', 'Deny'].includes(other.own.action) && mayStop(other.found));
  const accounted = new Set(
    [...enforcing.flatMap(({ found }) => found.stoppable ?? []), ...tracked.filter(goesAlong)].flatMap(({ change }) => [
      change,
      ...(change.parts ?? []),
    ]),
  );
  return changes.some((change) => (isReal(change) || change.doubtful) && !accounted.has(change));
}

function whyNotUndone(result: RuleResult, context: ReviewContext, all: readonly RuleResult[]): SkipReason | undefined {
  const { action } = result.own;
  if (action === 'Hold' && hasOtherChanges(result, context, all)) return OTHER_CHANGES;
  const undoesAll = action === 'Hold' || (action === 'Drop' && !isTrim(result, context));
  return undoesAll && claimsOrReleases(context.ownership, context.changes) ? OTHER_CLAIMS : undefined;
}

/** Why the rule's action is not taken. `all` is what every rule found in this write. */
export function whyNotStopped(result: RuleResult, context: ReviewContext, all: readonly RuleResult[]) {
  const { own, found } = result;
  const names = { kind: namesKind(own, context.schema.kind), writer: namesWriter(own, context.writer.user) };
  const changes = isTrim(result, context) ? found.changes : context.changes;
  return (
    exemptionFrom({ action: own.action, changes, names }, context) ??
    (mayStop(found) ? found.skip : NOT_HOT) ??
    whyNotUndone(result, context, all) ??
    whyLetGo(found, own, stoppedBy(result, context), context) ??
    whySwitchedOff(context)
  );
}
