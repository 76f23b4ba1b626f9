// Who stored which value in one field, and when.
import { pointerOf } from '../../diff/path.js';
import { latestOf, ownersOfPath } from '../../patch/managed-fields.js';
import { isPerson, isTool } from '../../policy/people.js';
import type { ReviewContext, TrackedChange } from '../context.js';
import { wasStored, type Observation } from './evidence.js';
import { HORIZON_MS, type FieldRecord, type Fingerprint, type StoredValue } from '../memory.js';
import { SECOND } from '../../diff/time-units.js';
import { addEvent } from './tally.js';
import { areDifferent, isSameManager, type Writer } from '../writer.js';

type Replacement = Pick<TrackedChange, 'change' | 'field' | 'to' | 'managedAt'>;

export const lastStored = ({ times }: StoredValue): number => times.at(-1)?.[0] ?? -Infinity;

export const hasHad = ({ values }: FieldRecord, value: Fingerprint, now: number): boolean =>
  values.some((one) => one.value === value && now - Math.max(lastStored(one), one.shownAt ?? -Infinity) < HORIZON_MS);

export const isBy = ({ by }: { readonly by?: Writer }, writer: Writer): boolean =>
  by !== undefined && !areDifferent(by, writer);

/** The record of the new value, if this writer has sent it before. */
export const ownValueOf = ({ field, to }: Pick<TrackedChange, 'field' | 'to'>, writer: Writer) =>
  field.values.find((one) => one.value === to && isBy(one, writer));

/** Counts the attempt as stored. */
function confirm(stored: StoredValue): void {
  if (!stored.attempt) return;
  addEvent(stored.times, stored.attempt.at);
  stored.undidRival = stored.attempt.undoesRival;
  stored.attempt = undefined;
}

/**
 * Confirms each attempt for which there is now evidence. If two writers tried to set the value that is shown, the later
 * one gets it. Gives that value, or else one that was stored and has been replaced since.
 */
function settleAttempts(field: FieldRecord, seen: Observation, context: ReviewContext): StoredValue | undefined {
  let settled: StoredValue | undefined;
  for (const stored of field.values.toReversed()) {
    const evidence = stored.attempt && wasStored(stored.value, stored.attempt, seen, context);
    if (evidence === 'unknown') {
      // Proofs count only in a row, since another writer that toggles some other field can give a false one now and then.
      stored.proofs = undefined;
      if (stored.shownAt === undefined) stored.times = [];
    } else if (evidence === 'shown' && settled?.value === stored.value) {
      stored.attempt = undefined;
    } else if (evidence) {
      if (evidence === 'proved') stored.proofs = (stored.proofs ?? 0) + 1;
      if (evidence === 'shown' || !settled) settled = stored;
      confirm(stored);
    }
  }
  return settled;
}

/** A value from a write that was not reviewed is taken to be as old as it can be, which lets a held writer pass sooner. */
const unseenSince = ({ at, current }: FieldRecord): number => (current ? at : 0);

/** The value that was last shown has come back only if an attempt took it away. */
function hasComeBack(field: FieldRecord, value: Fingerprint, now: number): boolean {
  const hasStayed = field.current?.value === value && !field.values.some(({ attempt }) => attempt?.from === value);
  return hasStayed ? field.current?.isReturn === true : hasHad(field, value, now);
}

/** Takes in what `oldObject` shows of the field, and gives the latest time at which it may have changed, if it has. */
export function observe(field: FieldRecord, seen: Observation, context: ReviewContext): number | undefined {
  const { value } = seen;
  const { now } = context;
  const isSame = field.current?.value === value;
  const isReturn = hasComeBack(field, value, now) || undefined;
  const settled = settleAttempts(field, seen, context);
  if (!settled && isSame) return undefined;
  const setter = settled?.value === value ? settled : undefined;
  field.current = {
    value,
    by: setter?.by,
    since: setter ? lastStored(setter) : unseenSince(field),
    isReturn,
  };
  field.isUnmoved = undefined;
  const known = field.values.filter((one) => one.value === value && (!one.by || one.times.length > 0));
  for (const one of known) one.shownAt = now;
  if (known.length === 0) field.values.push({ value, times: [], shownAt: now });
  return settled && isSame ? lastStored(settled) : now;
}

export interface Setter {
  readonly by: Writer;
  /** NaN where managedFields has no time. */
  readonly at: number;
}

/** Who set the value that the write would replace: by the record while managedFields agrees, and else by managedFields. */
export function setterOf({ change, field, managedAt = NaN }: Replacement, context: ReviewContext): Setter | undefined {
  const { ownership, writer } = context;
  const owners = ownersOfPath(ownership.before, change.path);
  const { by, since = NaN } = field.current ?? {};
  const isOwner = owners.length === 0 || owners.some(({ manager }) => isSameManager(manager, by?.manager ?? manager));
  if (by && isOwner) return { by, at: since };
  const owner = owners.find(({ manager }) => isSameManager(manager, writer.manager)) ?? latestOf(owners);
  return owner && { by: { manager: owner.manager }, at: managedAt };
}

/** The setter, if it is known to be someone else. */
export function rivalOf(tracked: Replacement, context: ReviewContext): Setter | undefined {
  const setter = setterOf(tracked, context);
  return setter && areDifferent(setter.by, context.writer) ? setter : undefined;
}

/** Without a user name, only a tool's field manager shows a person. */
const isByHand = ({ user, manager }: Writer): boolean => (user === undefined ? isTool(manager) : isPerson(user));

/** Whether one controller replaces another's value. */
export function undoesRival(tracked: Replacement, context: ReviewContext): boolean {
  if (isByHand(context.writer)) return false;
  const rival = rivalOf(tracked, context);
  const own = ownValueOf(tracked, context.writer);
  // A new order of a set moves no ownership. An owner that has not written since this writer did has undone nothing.
  if (rival) return !isByHand(rival.by) && !(own && rival.at + SECOND < lastStored(own));
  // A Scale leaves out a count of zero, so whoever scales to zero owns nothing, and shows only by the change itself.
  const { before, path } = tracked.change;
  return (
    before === 0 && pointerOf(path) === '/spec/replicas' && !context.write.subresource && !setterOf(tracked, context)
  );
}
