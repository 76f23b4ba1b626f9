// The writes that the API server has refused, since it last accepted one from the same writer.
import { textAt } from '../../schema/json.js';
import type { ReviewContext } from '../context.js';
import { blueprintOf } from './origin.js';
import type { Memory, Refusals } from '../memory.js';
import { ENDLESS, extendRun } from '../pace.js';
import { isBy } from '../fields/values.js';
import type { Refusal, Write } from '../write.js';

const MAX_WRITERS = 4;

/** The API server answers a write that was made for another version, or another object, with 409. */
export function isStale({ object, oldObject, source }: Write): boolean {
  const differs = (field: string): boolean => {
    const sent = textAt(object.metadata, field);
    const stored = textAt(oldObject.metadata, field);
    return Boolean(sent && stored) && sent !== stored;
  };
  return !source.settled && (differs('resourceVersion') || differs('uid'));
}

/** What a log says, or what admission has proof of. */
export function refusalOf(write: Write, { taken }: Memory, now: number): Refusal | undefined {
  if (write.source.settled) return write.refusal;
  if (write.verb !== 'create') return isStale(write) ? { code: 409, reason: 'Conflict' } : undefined;
  return now - (taken?.provedAt ?? -Infinity) <= ENDLESS.pauseMs ? { code: 409, reason: 'AlreadyExists' } : undefined;
}

/** An object that is updated both before and after a creation of its name proves that the creation was refused. */
function takenAfter({ write, memory: { uid, taken }, now }: ReviewContext): Memory['taken'] {
  if (write.source.settled || write.verb === 'delete' || uid === undefined) return undefined;
  if (write.verb === 'create') return { uid, triedAt: now, provedAt: taken?.provedAt };
  if (isStale(write)) return taken;
  return taken?.uid === uid ? { ...taken, provedAt: taken.triedAt } : undefined;
}

const isOwn = (one: Refusals, { writer, write }: ReviewContext): boolean =>
  isBy(one, writer) && one.subresource === write.subresource;

/**
 * The writer's refusals, with this one. Admission can't see which writes in between were accepted, so there a run goes
 * on only while the very same copy is sent.
 */
export function withRefusal(context: ReviewContext): Refusals {
  const { write, writer: by, memory, refusal, fingerprint, now } = context;
  const copy = write.verb === 'create' ? blueprintOf(context) : textAt(write.object.metadata, 'resourceVersion');
  const of = fingerprint(write.source.settled ? [write.verb, refusal?.code ?? 0] : copy);
  const { quick, slow } = memory.refusals?.find((one) => isOwn(one, context) && one.of === of) ?? {};
  const { subresource } = write;
  const lastGapMs = now - (slow?.last ?? now);
  return { by, subresource, of, quick: extendRun(quick, now), slow: extendRun(slow, now, ENDLESS.pauseMs), lastGapMs };
}

export function recordRefusals(context: ReviewContext): void {
  const { memory, family, refusal, write } = context;
  memory.taken = takenAfter(context);
  const own = refusal ? [withRefusal(context)] : [];
  for (const record of family && family !== memory && !refusal ? [memory, family] : [memory]) {
    const isDeleted = write.verb === 'delete' && !refusal && record === memory;
    const all = [...(record.refusals?.filter((one) => !isDeleted && !isOwn(one, context)) ?? []), ...own];
    record.refusals = all.length > 0 ? all.slice(-MAX_WRITERS) : undefined;
  }
}
