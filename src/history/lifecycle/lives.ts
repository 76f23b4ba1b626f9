// The objects that have had one name, one after another. Their record shows an object that keeps being made again.
import { resultIn } from '../../diff/progress.js';
import { isPod } from '../../policy/left-alone.js';
import { member } from '../../schema/json.js';
import type { ReviewContext } from '../context.js';
import { blueprintOf, isMadeByHand, ownerOf, UNSCHEDULED_GAP_MS } from './origin.js';
import type { Fingerprint, Lives, Series } from '../memory.js';
import { ENDLESS, extendRun, extendSeries } from '../pace.js';
import { withPass } from '../fields/record.js';

/** Admission doesn't see the control plane's deletions. So there, any creation of a name that has been in use may follow one. */
export function hasPredecessor({ write, memory: { uid, lives } }: ReviewContext): boolean {
  const mayFollowOne = write.verb === 'create' && !write.source.settled && !write.name.endsWith('*');
  return lives?.deleted !== undefined || (mayFollowOne && (uid ?? lives) !== undefined);
}

function isFreshStart(deleted: Lives['deleted'], context: ReviewContext): boolean {
  const owner = ownerOf(context.before);
  const hasNewOwner = owner && deleted?.owner !== undefined && deleted.owner !== context.fingerprint(owner.uid);
  return hasNewOwner === true || isMadeByHand(context);
}

const uidOf = ({ before, fingerprint }: ReviewContext): Fingerprint => fingerprint(member(before.metadata, 'uid'));

/**
 * The lives with this object among them, if it follows another. A creation that was not reviewed shows in the next
 * deletion's uid. Under a new owner, or from a person, the object is a fresh start.
 */
export function withSuccessor(context: ReviewContext): (Lives & { successors: Series }) | undefined {
  const { memory, schema, now } = context;
  const { deleted, successors, contents = [], copies } = memory.lives ?? {};
  if (!hasPredecessor(context) || deleted?.uid === uidOf(context) || isFreshStart(deleted, context)) return undefined;
  const content = blueprintOf(context);
  const isCopy = content === undefined || contents.includes(content);
  const mayBeScheduled = content === undefined || !deleted || deleted.hasSucceeded === true || isPod(schema);
  return {
    deleted,
    successors: extendSeries(successors, {}, context),
    contents: [...contents, ...(content === undefined ? [] : [content])].slice(-2),
    copies: isCopy ? extendRun(copies, now, mayBeScheduled ? UNSCHEDULED_GAP_MS : ENDLESS.pauseMs) : undefined,
  };
}

/** Only an object's first deletion counts: a Pod is deleted again by its kubelet. */
function deletionIn(context: ReviewContext): Lives['deleted'] {
  const { memory, write, writer: by, before, fingerprint } = context;
  if (write.verb !== 'delete') return undefined;
  const uid = uidOf(context);
  if (memory.lives?.deleted?.uid === uid) return memory.lives.deleted;
  const owner = ownerOf(before);
  const hasSucceeded = resultIn(before) === 'succeeded' || undefined;
  return { uid, by, owner: owner && fingerprint(owner.uid), hasSucceeded };
}

export function recordLife(context: ReviewContext): void {
  const { memory } = context;
  const lives = withSuccessor(context);
  memory.lives = {
    ...(lives ? { ...lives, successors: withPass(lives.successors, context) } : memory.lives),
    deleted: deletionIn(context),
  };
}
