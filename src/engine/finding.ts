// Step 5: the findings, as clients, logs and reports get them.
import type { Change } from '../diff/change.js';
import { clipped, pointerOf } from '../diff/path.js';
import type { ReviewContext } from '../history/context.js';
import { MINUTE } from '../diff/time-units.js';
import { HOT } from '../history/pace.js';
import { writerRecordOf } from '../history/writer-record.js';
import { lastStored, ownValueOf } from '../history/fields/values.js';
import { objectNameOf, type ObjectName } from '../history/write.js';
import { distinctWriters } from '../history/writer.js';
import { isPerson, isTool } from '../policy/people.js';
import { policyName } from '../policy/settings.js';
import type { Found } from '../rules/rule.js';
import { isFinding } from './ask-rules.js';
import type { Decision, GatedResult } from './decide.js';
import { mayBe, REPORT_ONLY } from './exemptions.js';
import { changesStoppedBy, isTrim } from './gate.js';
import { cooldownEnd, cooldownOf, passesTimers } from './let-go.js';
import type { Finding } from './outcome.js';

const MAX_NAMED_PATHS = 8;
const MAX_RIVALS = 16;

export const namedPaths = (changes: readonly Change[]): string[] =>
  changes.slice(0, MAX_NAMED_PATHS).map(({ path }) => pointerOf(clipped(path)));

/**
 * Whether to send a warning that stops nothing. A controller logs each one, so it gets one a minute, and none about
 * waste. A person, a tool or a dry run gets every one.
 */
export function isWarningDue(rule: Finding['rule'], isWaste: boolean, context: ReviewContext): boolean {
  const { write, now } = context;
  if (write.dryRun === true || isPerson(write.user) || mayBe(isTool, context)) return true;
  return !isWaste && !writerRecordOf(context)?.warnings?.some(([other, at]) => other === rule && now - at < MINUTE);
}

/** What is counted and logged. A controller's waste is left out, unless a policy stops it or would. */
export const isNotable = ({ loop, warns, skip }: Finding): boolean =>
  loop !== undefined || warns || skip === REPORT_ONLY;

/** The time between a fight's writes. It is half the time since this writer last stored the value. */
function gapOf({ changes: [first] }: Found, { tracked, writer, now }: ReviewContext): number | undefined {
  const flip = tracked.find(({ change }) => change === first);
  const stored = flip && ownValueOf(flip, writer);
  return stored?.times.length ? (now - lastStored(stored)) / 2 : undefined;
}

/** How long a write that is held or denied stays stopped. */
function termsOf(result: GatedResult, context: ReviewContext): Pick<Finding, 'lapsesAt' | 'cooldownMs'> {
  const { config, found } = result;
  if (config.action !== 'Hold' && config.action !== 'Deny') return {};
  if (passesTimers(found, config)) return { lapsesAt: context.now + HOT.pauseMs, cooldownMs: HOT.pauseMs };
  const lapsesAt = Math.min(found.lapsesAt ?? Infinity, cooldownEnd(found, changesStoppedBy(result, context), context));
  return { lapsesAt, cooldownMs: cooldownOf(found, context) };
}

function findingOf(result: GatedResult, isEnforced: boolean, object: ObjectName, context: ReviewContext): Finding {
  const { rule, config, found, skip } = result;
  const isWaste = !found.loop && rule.singleWrite === 'waste';
  return {
    rule: rule.name,
    object: found.object ?? object,
    paths: namedPaths(found.changes),
    writers: distinctWriters([context.writer, ...(found.rivals ?? []).slice(0, MAX_RIVALS)]),
    cause: found.cause,
    loop: found.loop,
    gapMs: found.gapMs ?? gapOf(found, context),
    caution: found.skip,
    action: isEnforced ? config.action : 'Warn',
    wanted: config.action,
    skip,
    warns: isEnforced || isWarningDue(rule.name, isWaste, context),
    partial: isTrim(result, context),
    policy: config.setBy && policyName(config.setBy),
    ...(isEnforced && termsOf(result, context)),
  };
}

/** The finding whose action is taken comes first. `yielded` is that of `yields`, if there is one. */
export function findingsOf(
  { results, enforced }: Decision,
  yielded: Finding | undefined,
  context: ReviewContext,
): Finding[] {
  const object = objectNameOf(context.write);
  const findings = enforced ? [findingOf(enforced, true, object, context)] : [];
  if (yielded) findings.push(yielded);
  for (const result of results) {
    if (result !== enforced && isFinding(result)) findings.push(findingOf(result, false, object, context));
  }
  return findings;
}
