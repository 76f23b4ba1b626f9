// A write beside what is stored and what is remembered. It is all that a rule is given.
import type { Change } from '../diff/change.js';
import type { Ownership } from '../patch/ownership.js';
import type { Settings } from '../policy/settings.js';
import type { JsonObject, Value } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import type { FieldRecord, Fingerprint, Memory, Run, Series } from './memory.js';
import type { Work } from './work-log.js';
import type { ObjectName, Refusal, Write } from './write.js';
import type { Writer } from './writer.js';

/** A change, with the record of its field. */
export interface TrackedChange {
  readonly change: Change;
  readonly field: FieldRecord;
  readonly to: Fingerprint;
  /** The field has had the new value before. */
  readonly isReturn: boolean;
  /** The managedFields time of the field's manager. */
  readonly managedAt?: number;
  /** The field's writes of this sort, with this one in their run. */
  readonly sort: 'repeats' | 'news';
  readonly series: Series;
  readonly gains?: Series;
  /** One writer's returns to earlier values of a spec, with this one. */
  readonly returns?: Run;
}

export interface ReviewContext {
  readonly write: Write;
  readonly schema: KindSchema;
  readonly before: JsonObject;
  /** The content that would be stored. */
  readonly after: JsonObject;
  readonly changes: readonly Change[];
  readonly ownership: Ownership;
  readonly writer: Writer;
  /** The writer's, on all objects, before this write. */
  readonly work: Work;
  readonly settings: Settings;
  readonly now: number;
  /** This review's own copy. */
  readonly memory: Memory;
  /** The record of the object's family, if the write starts or ends a life. */
  readonly family?: Memory;
  /** A copy of another object's record. */
  readonly recall: (object: ObjectName) => Memory;
  /** A write that is refused has no changes. */
  readonly refusal?: Refusal;
  readonly fingerprint: (value: Value) => Fingerprint;
  /** The changes that are followed over time, and after them each map that loses a key which is new to it. */
  readonly tracked: readonly TrackedChange[];
  /** The write only renews times, or numbers in the status, as a timer's might. */
  readonly isRenewal?: boolean;
  /** The whole status, if the write gives it a new meaning. */
  readonly status?: TrackedChange;
}

export const changesOf = (tracked: readonly TrackedChange[]): Change[] => tracked.map(({ change }) => change);
