// recreate: an object keeps being deleted and made again, or copies of it keep being made under new names.
import type { ReviewContext } from '../history/context.js';
import { familyOf, needlessRunsOf, withCopy } from '../history/lifecycle/family.js';
import { hasPredecessor, withSuccessor } from '../history/lifecycle/lives.js';
import { ownerOf } from '../history/lifecycle/origin.js';
import { gapIn, isEndless } from '../history/pace.js';
import { isKnown, type Writer } from '../history/writer.js';
import { latestOf } from '../patch/managed-fields.js';
import { isKubernetes } from '../policy/control-plane.js';
import { action, after, duration, optionalFields } from '../policy/fields.js';
import { isPod } from '../policy/left-alone.js';
import { isPerson } from '../policy/people.js';
import type { RuleSettings } from '../policy/settings.js';
import { goesByCount, loopSignOf } from './trigger.js';
import type { Cause, Found, Rule } from './rule.js';

const MADE_AGAIN: Cause = {
  says: () => 'the object keeps being deleted and made again',
  fix: 'If one controller does both, have it update in place, and look for a server default in an immutable field that it lacks. If two do, take the object out of the hands of one.',
};

/** Admission sees neither the control plane's deletions, nor whether a creation succeeds. */
const CREATED_AGAIN: Cause = {
  says: () => 'the object keeps being created',
  fix:
    'No deletion was seen. If the garbage collector deletes it each time, correct its ownerReferences: the owner must ' +
    'exist, and be in the same namespace or cluster-scoped. If the object is still there, look for it before ' +
    "creating it. If it never appears, the writer's log may name a quota or a policy. " +
    '`deadband audit` shows what becomes of each creation.',
};

const REPLACED =
  'Each is soon deleted or fails, and the next is the same. Find out why they end. If the controller deletes them, ' +
  'look for a comparison that never matches, such as one that lacks the server defaults.';

const PILING =
  'They have the same content, but for a time or a random value, and they pile up. If each one is used, something keeps ' +
  "asking for the next: look at the owner's spec and conditions. If not, the controller may not find the one that it " +
  'made before: give the object a fixed name, or check the labels that it is looked up by.';

/** A StatefulSet's Pods are meant to come back under their names, unless another controller keeps deleting them. */
const isPodOfKubernetes = (creator: Writer, deleter: Writer, { schema }: ReviewContext): boolean =>
  isPod(schema) && isKubernetes(creator) && (!isKnown(deleter) || isKubernetes(deleter) || isPerson(deleter.user));

function findSuccessor(context: ReviewContext, config: RuleSettings): Found | undefined {
  const lives = withSuccessor(context);
  if (!lives) return undefined;
  const { successors, copies, deleted } = lives;
  const creator = { manager: latestOf(context.ownership.before)?.manager };
  const isSlowLoop = !goesByCount(config) && isEndless(copies);
  const loop = loopSignOf(successors, config, context.now) ?? (isSlowLoop ? 'endless' : undefined);
  const found = { changes: [], loop, gapMs: gapIn(copies) };
  if (!deleted) return { ...found, cause: CREATED_AGAIN };
  if (isPodOfKubernetes(creator, deleted.by, context)) return undefined;
  return { ...found, cause: MADE_AGAIN, rivals: [creator, deleted.by] };
}

function findCopies(context: ReviewContext): Found | undefined {
  const { write, before } = context;
  const copies = withCopy(context);
  const object = familyOf(write);
  if (!copies || !object) return undefined;
  const run = needlessRunsOf(copies, context).find(isEndless);
  if (!run) return undefined;
  const owner = ownerOf(before);
  const what = `keeps creating a ${object.kind} named ${object.name}${owner ? ` for ${owner.kind} ${owner.name}` : ''}`;
  const fix = `It ${what}. ${run === copies.replaced ? REPLACED : PILING}`;
  return { cause: { says: () => `this writer ${what}`, fix }, object, changes: [], loop: 'endless', gapMs: gapIn(run) };
}

export const recreate: Rule<'recreate'> = {
  name: 'recreate',
  policyFields: optionalFields('Objects that keep being made again, under one name or under new ones.', {
    action: action(),
    after: after('new objects under one name'),
    window: duration('The time in which they are counted. The default is 10m.'),
  }),
  defaults: { after: 3, window: '10m' },
  looksAt: 'creations and deletions',
  remedy: {
    noneBecause: 'a creation or a deletion is never refused',
    helps: 'If objects pile up, a ResourceQuota on their count, such as count/configmaps, keeps etcd from filling.',
  },

  find(context, config) {
    return hasPredecessor(context) ? findSuccessor(context, config) : findCopies(context);
  },
};
