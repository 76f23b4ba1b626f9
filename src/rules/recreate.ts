// recreate: an object keeps being deleted and made again under its name.
import { withSuccessor } from '../history/lives.js';
import { MINUTE } from '../history/memory.js';
import { HOT } from '../history/pace.js';
import { latestOf } from '../patch/managed-fields.js';
import { isPod } from '../policy/left-alone.js';
import { signIn, type Cause, type Rule } from './rule.js';

const MADE_AGAIN: Cause = {
  says: () => 'the object keeps being deleted and made again',
  fix: 'If one controller does both, have it update in place, and look for a server default in an immutable field that it lacks. If two do, take the object out of the hands of one.',
};

export const recreate: Rule = {
  name: 'recreate',
  defaults: { after: 3, window: '10m' },
  looksAt: 'lives',

  find(context, own) {
    // A StatefulSet's Pods are meant to come back under their names.
    const lives = isPod(context.schema) ? undefined : withSuccessor(context);
    if (!lives) return undefined;
    const { successors, copies, deleted } = lives;
    // An object that comes back the same gets nowhere, at any pace.
    const isCopied = !own.hasThreshold && copies && copies.count >= HOT.repeats && copies.last - copies.since >= MINUTE;
    const creator = { manager: latestOf(context.ownership.before)?.manager };
    const loop = signIn(successors, own, context.now) ?? (isCopied ? 'count' : undefined);
    return { cause: MADE_AGAIN, changes: [], loop, rivals: [creator, deleted?.by ?? {}] };
  },
};
