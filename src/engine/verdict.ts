// Step 5: the answer to the API server. It allows the write, refuses it, or patches it.
import type { ReviewContext } from '../history/context.js';
import type { Write } from '../history/write.js';
import { patchBetween, patchGives } from '../patch/json-patch.js';
import { undone } from '../patch/stored.js';
import { trimmed } from '../patch/trim.js';
import type { JsonObject } from '../schema/json.js';
import type { Decision } from './decide.js';
import { ALLOW, type Finding, type Verdict } from './outcome.js';

/** What the object should be after admission, or nothing if it stays as it was sent. */
function intendedObject(decision: Decision, { write, schema }: ReviewContext, sent: Write): JsonObject | undefined {
  const { enforced, storesNothing } = decision;
  const hasYielded = write !== sent;
  if (storesNothing && (enforced || hasYielded)) return undone(write, schema);
  if (enforced) return trimmed(write.object, enforced.found.changes, write.oldObject);
  return hasYielded ? write.object : undefined;
}

/**
 * `sent` is the write as it came. The context has what is left of it after `yields`. Gives nothing if the patch fails
 * its check, and the write is then allowed untouched.
 */
export function verdictOf(
  decision: Decision,
  findings: readonly Finding[],
  context: ReviewContext,
  sent: Write,
): Verdict | undefined {
  const refusing = findings.find(({ action }) => action === 'Deny' || action === 'Throttle');
  if (refusing) return { type: 'refuse', finding: refusing };
  const intended = intendedObject(decision, context, sent);
  if (!intended) return ALLOW;
  const patch = patchBetween(sent.object, intended);
  return patchGives(patch, sent.object, intended) ? { type: 'patch', patch } : undefined;
}
