// A family is the objects of one kind whose names start alike. Its record shows copies that are made under new names.
import { isTakenUp, resultIn } from '../../diff/progress.js';
import { isKubernetes } from '../../policy/control-plane.js';
import { isWantedInNumbers } from '../../policy/left-alone.js';
import { textAt, type JsonObject } from '../../schema/json.js';
import type { ReviewContext } from '../context.js';
import { hasPredecessor } from './lives.js';
import { isMadeByHand, isStub, likenessOf, ownerOf, UNSCHEDULED_GAP_MS } from './origin.js';
import type { Copies, FieldRecord, Run } from '../memory.js';
import { extendRun } from '../pace.js';
import { isBy } from '../fields/values.js';
import { objectNameOf, type ObjectName, type Write } from '../write.js';
import { isKnown } from '../writer.js';

/** How many different contents one family's record keeps track of. */
const MAX_CONTENTS = 8;

/** The family's part of a name. It is what is left without the last word, and without the numbers and hashes before it. `cfg17` gives `cfg`. */
function prefixOf({ name, oldObject }: Write): string {
  const generated = textAt(oldObject.metadata, 'generateName') ?? (name.endsWith('*') ? name.slice(0, -1) : undefined);
  if (generated !== undefined) return generated;
  const words = name.split(/(?<=[-.])/);
  const last = words.pop() ?? '';
  while (/^(?:\d+|(?=.*\d)[\da-f]{4,})[-.]$/.test(words.at(-1) ?? '')) words.pop();
  return words.length > 0 ? words.join('') : (/^([a-z]+)\d+$/.exec(last)?.[1] ?? '');
}

const isTerminating = ({ metadata }: JsonObject): boolean => textAt(metadata, 'deletionTimestamp') !== undefined;

/** A watch shows the start of a graceful deletion as an update. */
const isDeletion = ({ verb, object }: Write): boolean => verb === 'delete' || isTerminating(object);

/** Whether the write deletes the object, or shows its result. Only the first counts: a Pod that is deleted goes on to succeed or fail, and is deleted again by its kubelet. */
function endsLife(write: Write): boolean {
  const { object, oldObject } = write;
  if (isTerminating(oldObject) || isStub(write)) return false;
  return isDeletion(write) || (object.status !== oldObject.status && resultIn(object) !== resultIn(oldObject));
}

/** An object with no owner was submitted, and a controller now runs it or has put it in a queue. */
const takesUp = ({ object, oldObject }: Write): boolean =>
  !isTakenUp(oldObject) && isTakenUp(object) && !ownerOf(object);

/** Its name ends in `*`. Nothing unless the write starts or ends the life of an object, or takes it up. */
export function familyOf(write: Write): ObjectName | undefined {
  if (write.verb !== 'create' && !endsLife(write) && !takesUp(write)) return undefined;
  return { ...objectNameOf(write), name: `${prefixOf(write)}*`, uid: undefined };
}

/** Whether somebody else may have changed the spec of the object's owner since then. */
function hasEditedOwner(since: number, { before, write, writer, recall }: ReviewContext): boolean {
  const { apiVersion = '', kind, name } = ownerOf(before) ?? {};
  if (kind === undefined || name === undefined) return false;
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  const isOwn = ({ values }: FieldRecord): boolean => isKnown(writer) && isBy(values.at(-1) ?? {}, writer);
  const isEdited = (field: FieldRecord): boolean => field.id.startsWith('["spec"') && field.at > since && !isOwn(field);
  // A reference doesn't say whether the owner has a namespace.
  return [write.namespace, undefined].some((namespace) =>
    recall({ group, version, kind, namespace, name }).fields.some(isEdited),
  );
}

/** The copies that this creation adds to, with it among them. They start again if somebody has edited their owner. */
export function withCopy(context: ReviewContext): Copies | undefined {
  const { write, family, writer: by, before, fingerprint, now } = context;
  const content = write.verb === 'create' && !isMadeByHand(context) ? likenessOf(context) : undefined;
  if (content === undefined) return undefined;
  const known = family?.copies?.find((one) => one.content === content && isBy(one, by));
  const { made, replaced, hasLostOne } = known?.made && !hasEditedOwner(known.made.last, context) ? known : {};
  return {
    by,
    content,
    owner: fingerprint(ownerOf(before)?.uid),
    made: extendRun(made, now, UNSCHEDULED_GAP_MS),
    replaced: hasLostOne ? extendRun(replaced, now, UNSCHEDULED_GAP_MS) : replaced,
  };
}

/** Of the copies that a creation adds to, those that replace each other, and those that pile up. */
export function needlessRunsOf({ made, replaced }: Copies, { write, before, now }: ReviewContext): Run[] {
  const piled = isWantedInNumbers(before, write.kind, ownerOf(before)?.kind) ? undefined : made;
  return [replaced, piled].filter((run): run is Run => run?.last === now);
}

/**
 * The copies after one of them has ended, or been taken up. It is lost if it fails, or is deleted young with no result.
 * It is not if Kubernetes deletes one that it made, which is a scale-down.
 */
function withEnd(copies: Copies, { write, writer, now }: ReviewContext): Copies {
  if (!endsLife(write)) return { ...copies, made: copies.made && { ...copies.made, since: now, count: 0 } };
  const result = resultIn(write.object);
  const isDeleted = isDeletion(write);
  const isScaledDown = isKubernetes(copies.by) && writer.user !== undefined && writer.user === copies.by.user;
  const isYoung = now - Date.parse(textAt(write.object.metadata, 'creationTimestamp') ?? '') < UNSCHEDULED_GAP_MS;
  if (result === 'failed' || (isDeleted && isYoung && !result && !isScaledDown)) return { ...copies, hasLostOne: true };
  return { ...copies, hasLostOne: undefined, replaced: undefined, made: isDeleted ? undefined : copies.made };
}

export function recordFamily(context: ReviewContext): void {
  const { write, family, before, fingerprint, now } = context;
  if (!family) return;
  const known = family.copies?.filter(({ made }) => made && now - made.last <= UNSCHEDULED_GAP_MS) ?? [];
  if (write.verb !== 'create') {
    const owner = fingerprint(ownerOf(before)?.uid);
    family.copies = known.map((one) => (one.owner === owner ? withEnd(one, context) : one));
    return;
  }
  // A creation that is only sent again is no copy.
  const own = hasPredecessor(context) && !context.memory.lives?.deleted ? undefined : withCopy(context);
  if (!own) return;
  const others = known.filter((one) => one.content !== own.content || !isBy(one, own.by));
  // Among equals the earlier ones stay, so that more owners than there is room for can't push each other out in turn.
  others.sort((a, b) => (b.made?.count ?? 0) - (a.made?.count ?? 0));
  family.copies = [...others.slice(0, MAX_CONTENTS - 1), own];
}
