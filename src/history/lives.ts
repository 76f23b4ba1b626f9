// The objects that have had one name.
import { member } from '../schema/json.js';
import type { ReviewContext } from './context.js';
import { blueprintOf, isMadeByHand, ownerOf } from './made.js';
import type { Lives, Series } from './memory.js';
import { ENDLESS, extended, stepped } from './pace.js';
import { withPass } from './record.js';

/**
 * The lives with this object among them, if it follows one that was deleted. A replica that has missed the creation
 * learns of it from the next deletion's uid. Under a new owner, or from a person, the object is a fresh start.
 */
export function withSuccessor(context: ReviewContext): (Lives & { successors: Series }) | undefined {
  const { memory, before, fingerprint, now } = context;
  const { deleted, successors, contents = [], copies } = memory.lives ?? {};
  if (!deleted || deleted.uid === fingerprint(member(before.metadata, 'uid'))) return undefined;
  const [owner, content] = [ownerOf(before), blueprintOf(context)];
  const hasNewOwner = owner && deleted.owner !== undefined && deleted.owner !== fingerprint(owner.uid);
  if (hasNewOwner === true || isMadeByHand(context)) return undefined;
  // A log may have no more of an object than its name.
  const isCopy = content === undefined || contents.includes(content);
  return {
    deleted,
    successors: stepped(successors, {}, context),
    contents: [...contents, ...(content === undefined ? [] : [content])].slice(-2),
    copies: isCopy ? extended(copies, now, ENDLESS.pauseMs) : undefined,
  };
}

export function recordLife(context: ReviewContext): void {
  const { memory, write, writer: by, before, fingerprint } = context;
  const [lives, owner] = [withSuccessor(context), ownerOf(before)];
  const uid = fingerprint(member(before.metadata, 'uid'));
  memory.lives = {
    ...(lives ? { ...lives, successors: withPass(lives.successors, context) } : memory.lives),
    deleted: write.verb === 'delete' ? { uid, by, owner: owner && fingerprint(owner.uid) } : undefined,
  };
}
