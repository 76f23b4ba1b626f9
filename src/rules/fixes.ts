// What to change in a controller, for causes that several rules find.
import { isAddition, isBlank, type Change } from '../diff/change.js';
import { EQUIVALENCES, undeclaredEquivalence, type Redundancy } from '../diff/equivalences.js';
import { isUnderStatus } from '../diff/path.js';
import type { ReviewContext } from '../history/context.js';
import { generationOf } from '../history/version.js';
import { areDifferent, type Writer } from '../history/writer.js';
import type { Value } from '../schema/json.js';

/** The equivalence that would make a real change mean nothing, if a policy declared it. */
export const undeclaredIn = ({ before, after, redundancy }: Change): Redundancy | undefined =>
  redundancy ? undefined : undeclaredEquivalence(before, after);

/** A checksum, in hex or in decimal. */
export const isHash = (value: Value): boolean =>
  typeof value === 'string' && /^(?:sha\d+[-:])?[\da-f]{8,128}$/i.test(value);

/** How likely it is that the field changes only because another has, as a time, a hash or an annotation does. */
function followerRank({ path, after, noise, redundancy }: Change): number {
  if (noise ?? redundancy) return 3;
  if (isHash(after)) return 2;
  return Number(path.includes('annotations'));
}

/** The fields that only follow others come last. */
export const leadingFirst = (changes: readonly Change[]): Change[] =>
  changes.toSorted((a, b) => followerRank(a) - followerRank(b));

export function fixForSpelling([first]: readonly Change[]): string | undefined {
  const equivalence = first && undeclaredIn(first);
  return equivalence && EQUIVALENCES[equivalence].fix;
}

const REMOVAL =
  'One writer removes what another adds. Make the remover keep the fields that it does not own: ' +
  'merge into the stored value, or use server-side apply.';

const RIVALS =
  'Give the field one owner. Take it out of the desired state of every other writer, or remove the second copy of a controller.';

const PARENTS =
  'All of these writes have one user and field manager, which the controllers of one program share. ' +
  'If two controllers set the field, give it one owner. ' +
  'If one sets it for each parent of a shared object, make the value independent of the parent, or give each parent its own key.';

const UNSTEADY =
  'These writes do not show why one writer keeps changing the value. Look for an input that flaps, a value that ' +
  'comes out of a map, two objects that want different values here, or two controllers under one field manager.';

const PASSES =
  'Work out the whole status first, and write it once in each pass, only if it differs from the stored one.';

const UNTOLD =
  'A removal leaves no trace of its writer, so these writes cannot tell whether one controller does this or two. ' +
  'The webhook and `deadband audit` see the user of each write.';

/** `writers` are those of the flips, as far as they are known. */
export function fixForFlips(changes: readonly Change[], writers: readonly Writer[]): string {
  const [first] = changes;
  if (!first) return RIVALS;
  const hasRival = writers.some((a) => writers.some((b) => areDifferent(a, b)));
  const forSpelling = fixForSpelling(changes);
  if (forSpelling) return forSpelling;
  if (!hasRival && writers.some(({ user, manager }) => !user && !manager)) return UNTOLD;
  const isRemoval = isBlank(first.after) || isAddition(first) || first.parts?.every(({ after }) => after === undefined);
  if (hasRival) return isRemoval ? REMOVAL : RIVALS;
  if (isUnderStatus(first.path)) return PASSES;
  return first.path[1] === 'labels' || first.path[1] === 'ownerReferences' ? PARENTS : UNSTEADY;
}

/** Where the generation doesn't follow the spec, as in a Service, a predicate on it would hide real changes. */
export function predicateAdvice(changes: readonly Change[], context: ReviewContext): string {
  const helps = generationOf(context) !== undefined && changes.every(({ path }) => isUnderStatus(path));
  return helps
    ? ' Add predicate.GenerationChangedPredicate, so that a status write does not wake its own controller.'
    : '';
}

export const fixForNoise = (changes: readonly Change[], context: ReviewContext): string =>
  `Keep timestamps and request ids out of the object: log them, or put them in an Event.${predicateAdvice(changes, context)}`;

export const fixForHeartbeat = (changes: readonly Change[], context: ReviewContext): string =>
  'If a timer renews these timestamps, they are a heartbeat that something may read: leave the field in, and at most ' +
  `renew it less often. If each write wakes the controller again, set the time only when something else changes.${predicateAdvice(changes, context)}`;
