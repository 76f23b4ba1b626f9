// All that a rule is given: the write, the stored object, and the history.
import type { Change } from '../diff/change.js';
import type { Ownership } from '../patch/ownership.js';
import type { Settings } from '../policy/settings.js';
import type { JsonObject, Value } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import type { FieldRecord, Fingerprint, Memory, Run, Series, Trend } from './memory.js';
import type { Work } from './work/work-log.js';
import type { ObjectName, Refusal, Write } from './write.js';
import type { Writer } from './writer.js';

/** A change, with the record of its field. */
export interface TrackedChange {
  readonly change: Change;
  readonly field: FieldRecord;
  /** The new value. */
  readonly to: Fingerprint;
  /** The field has had the new value before. */
  readonly isReturn: boolean;
  /** The managedFields time of the field's manager. */
  readonly managedAt?: number;
  /** Which of the field's series the write belongs to: `repeats` if it brings nothing new. */
  readonly seriesName: 'repeats' | 'news';
  /** That series, with this write in it. It counts every such write to the field, whatever the values are. */
  readonly series: Series;
  /** The trends that this change raises, with it in their series. */
  readonly trends?: readonly Trend[];
  /** One writer's returns to earlier values of a spec, with this one. */
  readonly returns?: Run;
}

export interface ReviewContext {
  readonly write: Write;
  readonly schema: KindSchema;
  /** The stored object. */
  readonly before: JsonObject;
  /** The content that would be stored. */
  readonly after: JsonObject;
  readonly changes: readonly Change[];
  /** The managedFields of both objects. */
  readonly ownership: Ownership;
  readonly writer: Writer;
  /** The writer's earlier work, on all objects. */
  readonly work: Work;
  readonly settings: Settings;
  readonly now: number;
  /** The object's record in the history. It is a copy that only this review has. */
  readonly memory: Memory;
  /** The record of the object's family, if the write creates the object or ends it. */
  readonly family?: Memory;
  /** A copy of another object's record. */
  readonly recall: (object: ObjectName) => Memory;
  /** Set if the API server refuses the write. It then has no changes. */
  readonly refusal?: Refusal;
  readonly fingerprint: (value: Value) => Fingerprint;
  /** The changes, each with its field's history. After them comes each map that loses a key. See `keyRemovalsOf`. */
  readonly tracked: readonly TrackedChange[];
  /** The write only renews times, or numbers in the status, as a timer's might. */
  readonly isRenewal?: boolean;
  /** The whole status as one change, if it differs in more than times and ids. */
  readonly status?: TrackedChange;
}

export const changesOf = (tracked: readonly TrackedChange[]): Change[] => tracked.map(({ change }) => change);

/** The series of writes that have raised the rule's measure. Nothing if this change doesn't. */
export const trendOf = ({ trends }: TrackedChange, { name }: { readonly name: string }): Series | undefined =>
  trends?.find(({ rule }) => rule === name)?.series;
