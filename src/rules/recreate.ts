// recreate: an object keeps being deleted and made again, or copies of it keep being made under new names.
import type { ReviewContext } from '../history/context.js';
import { familyOf, withCopy } from '../history/family.js';
import { withSuccessor } from '../history/lives.js';
import { ownerOf } from '../history/made.js';
import { gapIn, isEndless } from '../history/pace.js';
import { latestOf } from '../patch/managed-fields.js';
import { isPod, isWantedInNumbers } from '../policy/left-alone.js';
import type { RuleSettings } from '../policy/settings.js';
import { signIn, type Cause, type Found, type Rule } from './rule.js';

const MADE_AGAIN: Cause = {
  says: () => 'the object keeps being deleted and made again',
  fix: 'If one controller does both, have it update in place, and look for a server default in an immutable field that it lacks. If two do, take the object out of the hands of one.',
};

const REPLACED =
  'Each is soon deleted or fails, and the next is the same. Find out why they end. If the controller deletes them, ' +
  'look for a comparison that never matches, such as one that lacks the server defaults.';

const PILING =
  'They have the same content, and they pile up. The controller does not find the one that it made before. ' +
  'Give the object a fixed name, or check the labels that the controller looks it up by.';

function findSuccessor(context: ReviewContext, own: RuleSettings): Found | undefined {
  const lives = withSuccessor(context);
  if (!lives) return undefined;
  const { successors, copies, deleted } = lives;
  const creator = { manager: latestOf(context.ownership.before)?.manager };
  const loop = signIn(successors, own, context.now) ?? (!own.hasThreshold && isEndless(copies) ? 'endless' : undefined);
  return { cause: MADE_AGAIN, changes: [], loop, gapMs: gapIn(copies), rivals: [creator, deleted?.by ?? {}] };
}

function findCopies(context: ReviewContext): Found | undefined {
  const { write, before, now } = context;
  const [{ made, replaced } = {}, object, owner] = [withCopy(context), familyOf(write), ownerOf(before)];
  const isReplacing = replaced?.last === now && isEndless(replaced);
  if (!object || !(isReplacing || (isEndless(made) && !isWantedInNumbers(before, write.kind, owner?.kind))))
    return undefined;
  const what = `keeps creating a ${object.kind} named ${object.name}${owner ? ` for ${owner.kind} ${owner.name}` : ''}`;
  const cause = { says: () => `this writer ${what}`, fix: `It ${what}. ${isReplacing ? REPLACED : PILING}` };
  return { cause, object, changes: [], loop: 'endless', gapMs: gapIn(isReplacing ? replaced : made) };
}

export const recreate: Rule = {
  name: 'recreate',
  defaults: { after: 3, window: '10m' },
  looksAt: 'lives',

  find(context, own) {
    // A StatefulSet's Pods are meant to come back under their names, so Pods count only as copies.
    const isSuccessor = !isPod(context.schema) && context.memory.lives?.deleted !== undefined;
    return isSuccessor ? findSuccessor(context, own) : findCopies(context);
  },
};
