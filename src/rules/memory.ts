// What one replica remembers of one object. It holds fingerprints, never values.
import type { Tally } from './tally.js';
import type { Writer } from './writer.js';

export type Fingerprint = number;

export const MINUTE = 60_000;

/** How long anything is remembered. Slow fights are looked for over this span. */
export const HORIZON_MS = 120 * MINUTE;

/** How a path stood in `oldObject`. If any of this differs later, something was stored in between. */
export interface Standing {
  readonly value: Fingerprint;
  readonly generation?: number;
  /** The managedFields time of the path's owner. */
  readonly ownedAt?: string;
}

/** One value that a path has been set to. */
export interface Visit {
  readonly value: Fingerprint;
  /** When it was set, as far as that is known to have been stored. */
  readonly stored: Tally;
  writers: Writer[];
  /** The last attempt that passed, until there is a sign that it was stored. */
  pending?: { readonly at: number; readonly by: Writer; readonly from: Standing };
}

/** A writer that has been stopped at a path. */
export interface Stop {
  readonly writer: Writer;
  readonly since: number;
  last: number;
  wanted: Fingerprint;
  /** Set once the writer has been let through. */
  passedFrom?: Standing;
}

export interface PathMemory {
  readonly id: string;
  /** When a write last named this path. */
  at: number;
  visits: Visit[];
  stops?: Stop[];
  /** The last change that passed, and when its writer was last seen writing to the object. */
  set?: { readonly value: Fingerprint; readonly by: Writer; readonly at: number; writerSeenAt: number };
  /** While a loop is being stopped, counts are read as of its start. */
  loop?: { readonly since: number; readonly until: number };
  novelties?: Tally;
}

export interface ChurnMemory {
  readonly writes: Tally;
  churning: boolean;
  lastNoiseAt: number;
  lastPassedAt: number;
  lastPassed?: Fingerprint;
}

export interface WasteMemory {
  readonly writer: Writer;
  readonly writes: Tally;
  throttledSince?: number;
}

export interface EmptyAttempts {
  /** Of the writer and the path. */
  readonly id: Fingerprint;
  readonly count: number;
  readonly at: number;
}

export interface Admission {
  readonly at: number;
  readonly write: Fingerprint;
  readonly generation?: number;
  readonly content: Fingerprint;
}

export interface Memory {
  at: number;
  paths: PathMemory[];
  statuses?: Visit[];
  churn?: ChurnMemory;
  waste?: WasteMemory[];
  empties?: EmptyAttempts[];
  admitted?: Admission;
}
