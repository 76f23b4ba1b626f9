// Which object a review shows, and which version of it.
import { RELEASED_AT } from '../policy/spec.js';
import { member, textAt } from '../schema/json.js';
import type { ReviewContext } from './context.js';

/**
 * After a restore of etcd, versions start lower down. A cached copy is never behind for this long, and the time alone
 * can't tell: the writes to the current object may have come from writers that are not reviewed.
 */
const RESTORED_AFTER = { ms: 10_000, reviews: 8 };

/** What is known of an object's fields holds neither for its successor, nor once somebody has released it. */
function noteIdentity({ memory, before: { metadata }, fingerprint }: ReviewContext): void {
  const releasedAt = member(member(metadata, 'annotations'), RELEASED_AT);
  const released = releasedAt ? fingerprint(releasedAt) : memory.released;
  // Every object has this, so it is kept short.
  const uid = fingerprint(member(metadata, 'uid')) % 2 ** 25;
  if (uid !== memory.uid || released !== memory.released)
    Object.assign(memory, { uid, released, fields: [], writers: undefined, newest: undefined });
}

/**
 * Notes the stored object's version, and tells whether a newer one has been seen. The API server tries a patch on its
 * cached copy first. That attempt can't be stored, and is reviewed again, so nothing is to be learned from it.
 */
export function noteVersion(context: ReviewContext): 'current' | 'outdated' {
  const { memory, before, now } = context;
  const { newest } = memory;
  // An aggregated API is free to choose a resourceVersion that is no number.
  const version = Number(textAt(before.metadata, 'resourceVersion'));
  if (newest && version && version < newest.version) {
    const behind = (newest.behind ??= { since: now, reviews: 0 });
    if (++behind.reviews < RESTORED_AFTER.reviews || now - behind.since < RESTORED_AFTER.ms) return 'outdated';
  }
  noteIdentity(context);
  if (version) memory.newest = { version };
  return 'current';
}

export function generationOf({ before, schema }: ReviewContext): number | undefined {
  const generation = member(before.metadata, 'generation');
  // Without a status subresource, every status write moves the generation too.
  const followsStatus = !schema.hasStatusSubresource && before.status !== undefined;
  return typeof generation === 'number' && !followsStatus ? generation : undefined;
}
