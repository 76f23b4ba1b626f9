// The objects that have had one name.
import { member } from '../schema/json.js';
import type { ReviewContext } from './context.js';
import { contentOf } from './evidence.js';
import { MINUTE, type Lives, type Series } from './memory.js';
import { extended, stepped } from './pace.js';
import { withPass } from './record.js';

const MAX_COPY_GAP_MS = 10 * MINUTE;

/**
 * The lives with this object among them, if it follows one that was deleted. A source that hears only deletions learns
 * of a creation from the next one's uid.
 */
export function withSuccessor(context: ReviewContext): (Lives & { successors: Series }) | undefined {
  const { memory, before, fingerprint, now } = context;
  const { deleted, successors, contents = [], copies } = memory.lives ?? {};
  if (!deleted || deleted.uid === fingerprint(member(before.metadata, 'uid'))) return undefined;
  // A log may have no more of an object than its name.
  const content = member(before.metadata, 'creationTimestamp') ? [fingerprint(contentOf(before))] : [];
  return {
    deleted,
    successors: stepped(successors, {}, context),
    contents: [...contents, ...content].slice(-2),
    copies: content.some((one) => contents.includes(one)) ? extended(copies, now, MAX_COPY_GAP_MS) : undefined,
  };
}

export function recordLife(context: ReviewContext): void {
  const { memory, write, writer, before, fingerprint } = context;
  const lives = withSuccessor(context);
  memory.lives = {
    contents: [],
    ...(lives ? { ...lives, successors: withPass(lives.successors, context) } : memory.lives),
    deleted: write.verb === 'delete' ? { uid: fingerprint(member(before.metadata, 'uid')), by: writer } : undefined,
  };
}
