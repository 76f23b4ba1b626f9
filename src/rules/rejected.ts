// rejected: one writer keeps sending a write that the API server refuses.
import { gapIn, isEndless, isHot } from '../history/pace.js';
import { withRefusal } from '../history/lifecycle/refusals.js';
import type { Refusal, Write } from '../history/write.js';
import { action, optionalFields } from '../policy/fields.js';
import { isPerson, isTool } from '../policy/people.js';
import type { Cause, Rule } from './rule.js';

const FIXES: Record<string, string> = {
  Conflict: 'It sends a stale copy. Read the object again before each try, or send a patch.',
  AlreadyExists:
    'Look for the object before creating it. If the controller does, its cache may leave the object out, as under a label selector.',
  Invalid: 'The same write is refused each time. Correct it, and do not retry until the input changes.',
  NotFound: 'The object, its namespace or its subresource is not there. Do not retry until it is.',
  Forbidden: 'Give the writer the permission or the quota that it lacks, or stop it from asking.',
};

const NOUNS = { create: 'creation', update: 'update', delete: 'deletion' };

function causeOf({ code, reason, by }: Refusal, write: Write): Cause {
  const noun = NOUNS[write.verb];
  const answer = `${[code, reason].filter(Boolean).join(' ')}${by ? ` (${by})` : ''}`;
  const fix = FIXES[reason ?? ''] ?? "The writer's own log has the API server's message.";
  return {
    says: () => `this ${noun} keeps being refused with ${answer}`,
    fix: `The API server keeps refusing this ${noun} with ${answer}. ${fix}`,
  };
}

export const rejected: Rule<'rejected'> = {
  name: 'rejected',
  policyFields: optionalFields('Writes that the API server keeps refusing.', { action: action() }),
  defaults: {},
  looksAt: 'refusals',
  remedy: { noneBecause: 'the API server refuses these writes already' },

  find(context) {
    const { refusal, write, writer } = context;
    const { quick, slow, lastGapMs } = withRefusal(context);
    const isTriedByHand = isPerson(writer.user) && isTool(writer.manager);
    const isSlowLoop = isEndless(slow) && !isTriedByHand;
    if (!refusal || !(isHot(quick) || isSlowLoop)) return undefined;
    const loop = isHot(quick) ? 'hot' : 'endless';
    const changes = refusal.fields?.map((path) => ({ path, before: undefined, after: undefined })) ?? [];
    // Under a back-off the next gap is twice the last. By the average, the loop would seem to have ended before it.
    const gapMs = Math.max(gapIn(slow), lastGapMs);
    return { cause: causeOf(refusal, write), changes, loop, gapMs };
  },
};
