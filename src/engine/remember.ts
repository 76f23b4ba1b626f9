// Step 6: brings the write's copies of its records up to date with what became of it.
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { forgetOldFields, recordChange } from '../history/fields/record.js';
import { idleChangeOf } from '../history/fields/track.js';
import { recordFamily } from '../history/lifecycle/family.js';
import { recordLife } from '../history/lifecycle/lives.js';
import { recordRefusals } from '../history/lifecycle/refusals.js';
import { recordWriter } from '../history/writer-record.js';
import { stopsWrite, type Decision } from './decide.js';
import { isTrim } from './gate.js';
import type { Finding, Judged } from './outcome.js';

function recordUpdate({ results, enforced, storesNothing }: Decision, context: ReviewContext): void {
  const { tracked, status, changes } = context;
  // Where an undone write is also throttled, its changes count as stopped by the rule that undid them.
  const stopping = results.find(stopsWrite);
  const ruleAgainst = (change: TrackedChange): string | undefined => {
    if (!stopping) return undefined;
    const isStopped = !isTrim(stopping, context) || stopping.found.stoppable?.includes(change);
    return isStopped ? stopping.rule.name : undefined;
  };
  for (const change of status ? [...tracked, status] : tracked) recordChange(change, ruleAgainst(change), context);
  if (storesNothing || changes.length === 0) {
    const throttledBy = enforced?.config.action === 'Throttle' ? enforced.rule.name : undefined;
    recordChange(idleChangeOf(context), throttledBy, context);
  }
  forgetOldFields(context);
}

export function remember(
  decision: Decision,
  { findings, judged }: { findings: readonly Finding[]; judged: Judged },
  context: ReviewContext,
): void {
  recordRefusals(context);
  if (!context.refusal) {
    recordFamily(context);
    if (context.write.verb === 'update') recordUpdate(decision, context);
    else recordLife(context);
  } else if (findings.length === 0) {
    return;
  }
  const warnedBy = findings.filter(({ warns, action }) => warns && action === 'Warn').map(({ rule }) => rule);
  recordWriter(context, judged.repeat !== undefined, warnedBy);
}
