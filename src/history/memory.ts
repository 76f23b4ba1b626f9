// What is remembered of one object: who stored which value at which path, and when. It holds fingerprints,
// never values.
import { MINUTE } from '../diff/time-units.js';
import type { Tally } from './fields/tally.js';
import type { Writer } from './writer.js';

export type Fingerprint = number;

/** How long anything is remembered, and so how far apart a fight's rounds may be. */
export const HORIZON_MS = 120 * MINUTE;

/** A write that was let through. It may yet be refused, or meet a conflict. */
export interface Attempt {
  readonly at: number;
  /** The value that it found. */
  readonly from: Fingerprint;
  readonly undoesRival?: true;
  /** The generation that it found, and the managedFields time of the field's manager. */
  readonly generation?: number;
  readonly managedAt?: number;
  /** The object that it would have stored. Only a writer's second attempt at a value has it. */
  result?: Fingerprint;
}

/** One value of a field. `by` is absent if no reviewed write has set it. */
export interface StoredValue {
  readonly value: Fingerprint;
  readonly by?: Writer;
  /** When this writer stored it. */
  times: Tally;
  /** The last of those took the place of another controller's value. */
  undidRival?: true;
  /** When an `oldObject` last showed it. */
  shownAt?: number;
  /** How often in a row a generation has proved that it was stored. */
  proofs?: number;
  attempt?: Attempt;
}

/** The value that a field has now. */
export interface CurrentValue {
  readonly value: Fingerprint;
  readonly by?: Writer;
  readonly since: number;
  /** The field has had this value before. */
  readonly isReturn?: true;
}

/** Writes with no pause between them. */
export interface Run {
  readonly since: number;
  readonly last: number;
  readonly count: number;
}

/** Similar writes to one field, such as its repeats: their latest run, and when each writer's were let through. */
export interface Series extends Run {
  /** For a field of the status, the object's generation at the last of them. */
  readonly generation?: number;
  /** The last of them was stopped. */
  readonly wasStopped?: true;
  /** The write under review only tries the last one again. It is not kept. */
  readonly isRetry?: true;
  readonly writers: readonly { readonly by: Writer; readonly times: Tally; readonly wasNoise?: true }[];
}

/** The writes in a row that have raised one rule's measure of a field. */
export interface Trend {
  readonly rule: string;
  /** The measure after the last of them. */
  readonly level: number;
  readonly series: Series;
}

/** A writer that has been stopped at a field. */
export interface Stop {
  readonly by: Writer;
  readonly rule: string;
  readonly since: number;
  readonly last: number;
  readonly attempts: number;
  /** The value that it last sent, and since when it has sent that one. */
  readonly wanted: Fingerprint;
  readonly wantedSince: number;
  /** How many cooldowns in a row the loop has outlasted. */
  readonly lapses: number;
  /** When the writer last sent again with nothing stored in between. */
  resentAt?: number;
  /** When it was last let through, and whether that has happened since `last`. */
  passedAt?: number;
  isPassed?: true;
  /** The field has changed since `last`. */
  hasMoved?: true;
  /** The writer's value has been stored, or the field has changed after the writer was let through. */
  isOver?: true;
}

/** The history of one field. */
export interface FieldRecord {
  readonly id: string;
  /** When a write last changed it, or tried to. */
  at: number;
  /** How many did so in a row, with no long rest between them. */
  inARow?: number;
  current?: CurrentValue;
  /** The last write was let through, and the field has not changed since. */
  isUnmoved?: true;
  values: StoredValue[];
  /** Writes that brought nothing new, and the others. */
  repeats?: Series;
  news?: Series;
  trends?: readonly Trend[];
  /** The writes by which one writer has set a field of the spec back. */
  returns?: Run;
  stops?: Stop[];
}

export interface WriterRecord {
  readonly by: Writer;
  readonly seenAt: number;
  /** How many repeats it has sent, and when the last came. */
  readonly repeats?: { readonly count: number; readonly at: number };
  /** When each rule last warned it. */
  readonly warnings?: readonly (readonly [rule: string, at: number])[];
}

/** The objects that have had one name. */
export interface Lives {
  readonly deleted?: {
    readonly uid: Fingerprint;
    readonly by: Writer;
    readonly owner?: Fingerprint;
    readonly hasSucceeded?: true;
  };
  /** The creations that followed a deletion. */
  readonly successors?: Series;
  /** The content of the last two, and the run of those that were like one of the two before them. */
  readonly contents?: readonly Fingerprint[];
  readonly copies?: Run;
}

/** The objects that one writer has made with one content, under any name. */
export interface Copies {
  readonly by: Writer;
  readonly content: Fingerprint;
  readonly owner: Fingerprint;
  readonly made?: Run;
  /** Those that followed one which failed, or was deleted young. */
  readonly replaced?: Run;
  /** The last one has failed, or was deleted young. */
  readonly hasLostOne?: true;
}

/** One writer's refused writes in a row. */
export interface Refusals {
  readonly by: Writer;
  readonly subresource?: string;
  /** What was refused. */
  readonly of: Fingerprint;
  /** Their run with a hot loop's longest pause, and with a slow loop's. */
  readonly quick: Run;
  readonly slow: Run;
  /** The time between the last two. */
  readonly lastGapMs: number;
}

/** The record of one object's name, or of a family of names. */
export interface Memory {
  /** When it was last written. */
  at: number;
  /** The object that `fields` and `writers` are about, and its last release. */
  uid?: Fingerprint;
  released?: Fingerprint;
  fields: FieldRecord[];
  writers?: WriterRecord[];
  lives?: Lives;
  copies?: Copies[];
  refusals?: Refusals[];
  /** The object that had the name at the last attempt to create it, and the last attempt that it is known to have outlived. */
  taken?: { readonly uid: Fingerprint; readonly triedAt: number; readonly provedAt?: number };
  /** What was known before this write was forgotten for lack of room. */
  wasLost?: true;
  /** The newest resourceVersion seen, and the older ones that came since. */
  newest?: { readonly version: number; behind?: { readonly since: number; reviews: number } };
}
