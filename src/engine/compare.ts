// Step 1: what the write changes, who sent it, and what the history has on its object.
import type { Change } from '../diff/change.js';
import { diff } from '../diff/diff.js';
import type { ReviewContext } from '../history/context.js';
import type { History } from '../history/history.js';
import { familyOf } from '../history/lifecycle/family.js';
import { refusalOf } from '../history/lifecycle/refusals.js';
import type { Fingerprint, Memory } from '../history/memory.js';
import { keyOfName, objectNameOf, type Write } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import { latestOf, managedFieldsIn, managerName } from '../patch/managed-fields.js';
import { managerOfWrite, type Ownership } from '../patch/ownership.js';
import { withOldBookkeeping, wouldStore } from '../patch/stored.js';
import type { Settings } from '../policy/settings.js';
import type { JsonObject } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';

/** All that the engine knows besides the write. */
export interface Knowledge {
  readonly schema: KindSchema;
  readonly settings: Settings;
  /** Only read. The outcome says what to store in it. */
  readonly history: Pick<History, 'recall' | 'fingerprint' | 'work'>;
  readonly now: number;
}

interface Records extends Pick<ReviewContext, 'memory' | 'family' | 'refusal'> {
  readonly byKey: Map<string, Memory>;
}

/** Copies of the records of the write's object, and of its family if it has one. */
export function recallRecords(write: Write, { history, now }: Knowledge): Records {
  // A Scale has none of its parent's fields, and would show them all as removed. So it has a record of its own.
  const key = keyOfName(objectNameOf(write)) + (write.subresource === 'scale' ? '/scale' : '');
  const memory = history.recall(key, now);
  const byKey = new Map<string, Memory>().set(key, memory);
  const refusal = refusalOf(write, memory, now);
  const familyName = refusal ? undefined : familyOf(write);
  if (!familyName) return { memory, family: undefined, refusal, byKey };
  const familyKey = keyOfName(familyName);
  const family = byKey.get(familyKey) ?? history.recall(familyKey, now);
  byKey.set(familyKey, family);
  return { memory, family, refusal, byKey };
}

const contentToStore = (write: Write, schema: KindSchema): JsonObject =>
  write.source.settled ? withOldBookkeeping(write.object, write.oldObject) : wouldStore(write, schema);

function writerOf({ verb, user, fieldManager }: Write, ownership: Ownership, changes: readonly Change[]): Writer {
  if (verb === 'delete') return { user };
  if (fieldManager !== undefined) return { user, manager: managerName(fieldManager) };
  const manager = verb === 'create' ? latestOf(ownership.after)?.manager : managerOfWrite(ownership, changes);
  return { user, manager };
}

/** Caches the fingerprints of maps and lists for one review, because several rules ask about the same ones. */
function cachingFingerprints(history: Knowledge['history']): ReviewContext['fingerprint'] {
  let known: Map<object, Fingerprint> | undefined;
  return (value) => {
    if (typeof value !== 'object' || value === null) return history.fingerprint(value);
    known ??= new Map();
    const fingerprint = known.get(value) ?? history.fingerprint(value);
    known.set(value, fingerprint);
    return fingerprint;
  };
}

/** Only an update that is not refused has changes. Nothing is tracked yet. */
export function compare(write: Write, records: Records, { schema, settings, history, now }: Knowledge): ReviewContext {
  const { memory, family, refusal } = records;
  const isUpdate = write.verb === 'update' && !refusal;
  const before = write.oldObject;
  const after = isUpdate ? contentToStore(write, schema) : before;
  const changes = isUpdate ? diff(before, after, { schema, equivalences: settings.equivalences, now }) : [];
  const ownership = { before: managedFieldsIn(before), after: managedFieldsIn(write.object) };
  const writer = writerOf(write, ownership, changes);
  return {
    write,
    schema,
    before,
    after,
    changes,
    ownership,
    writer,
    work: history.work.of(writer),
    settings,
    now,
    memory,
    family,
    recall: (other) => history.recall(keyOfName(other), now),
    refusal,
    fingerprint: cachingFingerprints(history),
    tracked: [],
    isRenewal: undefined,
    status: undefined,
  };
}
