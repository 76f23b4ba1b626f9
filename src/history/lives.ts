// The objects that have had one name.
import { resultIn } from '../diff/progress.js';
import { member } from '../schema/json.js';
import type { ReviewContext } from './context.js';
import { blueprintOf, isMadeByHand, ownerOf, UNSCHEDULED_GAP_MS } from './made.js';
import type { Lives, Series } from './memory.js';
import { ENDLESS, extended, stepped } from './pace.js';
import { withPass } from './record.js';

/**
 * The lives with this object among them, if it follows one that was deleted. A creation that was not reviewed
 * shows in the next deletion's uid. Under a new owner, or from a person, the object is a fresh start.
 */
export function withSuccessor(context: ReviewContext): (Lives & { successors: Series }) | undefined {
  const { memory, before, fingerprint, now } = context;
  const { deleted, successors, contents = [], copies } = memory.lives ?? {};
  if (!deleted || deleted.uid === fingerprint(member(before.metadata, 'uid'))) return undefined;
  const [owner, content] = [ownerOf(before), blueprintOf(context)];
  const hasNewOwner = owner && deleted.owner !== undefined && deleted.owner !== fingerprint(owner.uid);
  if (hasNewOwner === true || isMadeByHand(context)) return undefined;
  const isCopy = content === undefined || contents.includes(content);
  const mayBeWork = content === undefined || deleted.hasSucceeded;
  return {
    deleted,
    successors: stepped(successors, {}, context),
    contents: [...contents, ...(content === undefined ? [] : [content])].slice(-2),
    copies: isCopy ? extended(copies, now, mayBeWork ? UNSCHEDULED_GAP_MS : ENDLESS.pauseMs) : undefined,
  };
}

export function recordLife(context: ReviewContext): void {
  const { memory, write, writer: by, before, fingerprint } = context;
  const [lives, owner] = [withSuccessor(context), ownerOf(before)];
  const uid = fingerprint(member(before.metadata, 'uid'));
  const hasSucceeded = resultIn(before) === 'succeeded' || undefined;
  memory.lives = {
    ...(lives ? { ...lives, successors: withPass(lives.successors, context) } : memory.lives),
    deleted: write.verb === 'delete' ? { uid, by, owner: owner && fingerprint(owner.uid), hasSucceeded } : undefined,
  };
}
