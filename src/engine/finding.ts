import type { Change } from '../diff/change.js';
import { clipped, pointerOf } from '../diff/path.js';
import type { ReviewContext } from '../history/context.js';
import { MINUTE } from '../history/memory.js';
import { HOT } from '../history/pace.js';
import { writerRecordOf } from '../history/record.js';
import { lastStored, ownValueOf } from '../history/values.js';
import type { ObjectName } from '../history/write.js';
import { distinctWriters } from '../history/writer.js';
import { isPerson, isTool } from '../policy/people.js';
import { policyName } from '../policy/settings.js';
import type { Found } from '../rules/rule.js';
import type { GatedResult } from './decide.js';
import { mayBe, REPORT_ONLY } from './exemptions.js';
import { isTrim, stoppedBy } from './gate.js';
import { cooldownEnd, cooldownOf, passesTimers } from './let-go.js';
import type { Finding } from './outcome.js';

const MAX_NAMED_PATHS = 8;
const MAX_RIVALS = 16;

export const namedPaths = (changes: readonly Change[]): string[] =>
  changes.slice(0, MAX_NAMED_PATHS).map(({ path }) => pointerOf(clipped(path)));

/**
 * For a warning that stops nothing. A controller logs each one, so it gets one a minute, and none about waste. A person,
 * a tool or a dry run is waiting to hear.
 */
export function isWarningDue(rule: Finding['rule'], isWaste: boolean, context: ReviewContext): boolean {
  const { write, now } = context;
  if (write.dryRun === true || isPerson(write.user) || mayBe(isTool, context)) return true;
  return !isWaste && !writerRecordOf(context)?.warnings?.some(([other, at]) => other === rule && now - at < MINUTE);
}

/** What is counted and logged. A controller's waste is left out, unless a policy stops it or would. */
export const isNotable = ({ loop, warns, skip }: Finding): boolean =>
  loop !== undefined || warns || skip === REPORT_ONLY;

/** A round is two writes. */
function gapOf({ changes: [first] }: Found, { tracked, writer, now }: ReviewContext): number | undefined {
  const flip = tracked.find(({ change }) => change === first);
  const stored = flip && ownValueOf(flip, writer);
  return stored?.times.length ? (now - lastStored(stored)) / 2 : undefined;
}

function termsOf(result: GatedResult, context: ReviewContext): Pick<Finding, 'lapsesAt' | 'cooldownMs'> {
  const { own, found } = result;
  if (own.action !== 'Hold' && own.action !== 'Deny') return {};
  if (passesTimers(found, own)) return { lapsesAt: context.now + HOT.pauseMs, cooldownMs: HOT.pauseMs };
  const lapsesAt = Math.min(found.lapsesAt ?? Infinity, cooldownEnd(found, stoppedBy(result, context), context));
  return { lapsesAt, cooldownMs: cooldownOf(found, context) };
}

export function findingOf(
  result: GatedResult,
  isEnforced: boolean,
  object: ObjectName,
  context: ReviewContext,
): Finding {
  const { rule, own, found, skip } = result;
  const isWaste = !found.loop && rule.name === 'redundant';
  return {
    rule: rule.name,
    object: found.object ?? object,
    paths: namedPaths(found.changes),
    writers: distinctWriters([context.writer, ...(found.rivals ?? []).slice(0, MAX_RIVALS)]),
    cause: found.cause,
    loop: found.loop,
    gapMs: found.gapMs ?? gapOf(found, context),
    caution: found.skip,
    action: isEnforced ? own.action : 'Warn',
    wanted: own.action,
    skip,
    warns: isEnforced || isWarningDue(rule.name, isWaste, context),
    partial: isTrim(result, context),
    policy: own.setBy && policyName(own.setBy),
    ...(isEnforced && termsOf(result, context)),
  };
}
