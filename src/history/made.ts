// What an object was made from, and for whom.
import { isPerson, isTool } from '../policy/people.js';
import { canonical, listAt, member, textAt, withMember, type JsonObject, type Value } from '../schema/json.js';
import type { ReviewContext } from './context.js';
import { SECOND, type Fingerprint } from './memory.js';
import type { Write } from './write.js';

/** A schedule makes an object once a minute at most. What could be a schedule's work is a loop only if it is quicker. */
export const UNSCHEDULED_GAP_MS = 50 * SECOND;

/** A log may have no more of an object than its name. */
export const isStub = ({ source, oldObject }: Write): boolean =>
  source.settled && !member(oldObject.metadata, 'creationTimestamp');

export interface Owner {
  readonly kind?: string;
  readonly name?: string;
  readonly uid?: string;
}

/** Its controller, or else its first owner. */
export function ownerOf({ metadata }: JsonObject): Owner | undefined {
  const owners = listAt(metadata, 'ownerReferences');
  const owner = owners.find((one) => member(one, 'controller') === true) ?? owners[0];
  return owner ? { kind: textAt(owner, 'kind'), name: textAt(owner, 'name'), uid: textAt(owner, 'uid') } : undefined;
}

/**
 * An operator that runs under a person's name, as in a test, still gives its objects an owner. Where a log doesn't show
 * owners, it is known by its applies.
 */
export function isMadeByHand({ write, writer, before }: ReviewContext): boolean {
  if (write.verb !== 'create' || ownerOf(before)) return false;
  return isTool(writer.manager) || (isPerson(writer.user) && !(write.isApply && isStub(write)));
}

/** A time, and the random name that the API server gives to a Pod's token volume. */
const INCIDENTAL = /\d{4}-\d\d-\d\dT[\d:.]+|kube-api-access-\w{5}/g;

/** The server puts a Job's own name and uid in its labels. */
const LABELS_OF_ITSELF = /,?"(?:batch\.kubernetes\.io\/)?(?:job-name|controller-uid)":"[^"]*"/g;

/** The same for two objects that differ only in their names, and in when they were made. Nothing for a stub. */
export function blueprintOf({ write, before, fingerprint }: ReviewContext): Fingerprint | undefined {
  const { metadata } = before;
  if (isStub(write)) return undefined;
  const notes: Value = ['labels', 'annotations'].map((key) => member(metadata, key) ?? null);
  const body = canonical(withMember(withMember(before, 'status', undefined), 'metadata', undefined));
  const text = body + canonical(notes).replaceAll(`"${write.name}"`, '') + (ownerOf(before)?.uid ?? '');
  return fingerprint((write.kind.kind === 'Job' ? text.replace(LABELS_OF_ITSELF, '') : text).replace(INCIDENTAL, ''));
}
