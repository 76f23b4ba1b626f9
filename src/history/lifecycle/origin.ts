// What an object was made from, and for whom.
import { hasKey, withoutNonces } from '../../diff/nonces.js';
import { isPerson, isTool } from '../../policy/people.js';
import { canonical, listAt, member, textAt, withMember, type JsonObject } from '../../schema/json.js';
import type { ReviewContext } from '../context.js';
import { SECOND } from '../../diff/time-units.js';
import type { Fingerprint } from '../memory.js';
import type { Write } from '../write.js';

/** Objects that are made further apart than this are no loop, because a CronJob makes one each minute. */
export const UNSCHEDULED_GAP_MS = 50 * SECOND;

/** A log may have no more of an object than its name. */
export const isStub = ({ source, oldObject }: Write): boolean =>
  source.settled && !member(oldObject.metadata, 'creationTimestamp');

export interface Owner {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly name?: string;
  readonly uid?: string;
}

/** Its controller, or else its first owner. */
export function ownerOf({ metadata }: JsonObject): Owner | undefined {
  const owners = listAt(metadata, 'ownerReferences');
  const owner = owners.find((one) => member(one, 'controller') === true) ?? owners[0];
  return owner
    ? {
        apiVersion: textAt(owner, 'apiVersion'),
        kind: textAt(owner, 'kind'),
        name: textAt(owner, 'name'),
        uid: textAt(owner, 'uid'),
      }
    : undefined;
}

/**
 * Whether a person or a tool creates the object. An operator may run under a person's name, as in a test. It is known
 * by the owner that it sets, or by its applies where a log shows no owners.
 */
export function isMadeByHand({ write, writer, before }: ReviewContext): boolean {
  if (write.verb !== 'create' || ownerOf(before)) return false;
  return isTool(writer.manager) || (isPerson(writer.user) && !(write.isApply && isStub(write)));
}

/** A time, and the random name that the API server gives to a Pod's token volume. */
const INCIDENTAL = /\d{4}-\d\d-\d\dT[\d:.]+|kube-api-access-\w{5}/g;

/** The server puts a Job's own name and uid in its labels. */
const LABELS_OF_ITSELF = /,?"(?:batch\.kubernetes\.io\/)?(?:job-name|controller-uid)":"[^"]*"/g;

/** Its content and its labels, and its annotations. */
function textsOf({ write, before }: ReviewContext): [content: string, annotations: string] {
  const withoutIncidentals = (text: string): string =>
    (write.kind.kind === 'Job' ? text.replace(LABELS_OF_ITSELF, '') : text).replace(INCIDENTAL, '');
  const notesAt = (key: string): string =>
    canonical(member(before.metadata, key) ?? null).replaceAll(`"${write.name}"`, '');
  const body = canonical(withMember(withMember(before, 'status', undefined), 'metadata', undefined));
  return [withoutIncidentals(body + notesAt('labels')), withoutIncidentals(notesAt('annotations'))];
}

/** The same for two objects that differ only in their names, and in when they were made. Nothing for a stub. */
export function blueprintOf(context: ReviewContext): Fingerprint | undefined {
  const { write, before, fingerprint } = context;
  return isStub(write) ? undefined : fingerprint([...textsOf(context), ownerOf(before)?.uid ?? '']);
}

/** The same, but one owner's objects may also differ in a key or a nonce, and then in the annotations that tell of it. */
function computeLikeness(context: ReviewContext): Fingerprint | undefined {
  const { write, before, fingerprint } = context;
  const owner = ownerOf(before);
  if (!owner || isStub(write)) return blueprintOf(context);
  const [content, annotations] = textsOf(context);
  return fingerprint([withoutNonces(content), hasKey(content) ? '' : withoutNonces(annotations), owner.uid ?? '']);
}

const likenesses = new WeakMap<ReviewContext, Fingerprint | undefined>();

/** Computed once for each review, since it reads the whole object and three steps ask for it. */
export function likenessOf(context: ReviewContext): Fingerprint | undefined {
  if (!likenesses.has(context)) likenesses.set(context, computeLikeness(context));
  return likenesses.get(context);
}
