// What one replica remembers of one object. It holds fingerprints, never values.
import type { Tally } from './tally.js';
import type { Writer } from './writer.js';

export type Fingerprint = number;

export const MINUTE = 60_000;

/** How long anything is remembered. Slow fights are looked for over this span. */
export const HORIZON_MS = 120 * MINUTE;

/** How a path stood in `oldObject`. */
export interface Standing {
  readonly value: Fingerprint;
  readonly version?: number;
  readonly generation?: number;
  /** The managedFields time of the path's owner. */
  readonly ownedAt?: number;
  /** Another write was reviewed against the same version. */
  raced?: true;
}

/** A value that a write sets, and how the path stood before. */
export interface Attempt {
  readonly value: Fingerprint;
  readonly from: Standing;
}

/** One value that one writer has set a path to. */
export interface Visit {
  readonly value: Fingerprint;
  readonly by: Writer;
  /** When it was set, as far as that is known to have been stored. */
  readonly stored: Tally;
  /** The last few values that it was stored in place of, each with how sure that is. */
  replaced: [Fingerprint, number][];
  /** The last attempt that passed, until there is a sign that it was stored. */
  pending?: { readonly at: number; readonly from: Standing };
  /** When a flip to or from this value was last stopped. */
  stoppedAt?: number;
}

/** Noise that came with one of a writer's repeats. */
export interface Stamp {
  readonly by: Writer;
  readonly at: number;
  /** What it was to replace, until that is known to have been stored. */
  readonly from?: Fingerprint;
  readonly stoppedAt?: number;
}

export interface Backoff {
  readonly doublings: number;
  readonly at: number;
  /** The last write passed because its cooldown was over. */
  readonly lapsed: boolean;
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

export interface Noted {
  /** Each rule's own state, by its name. */
  notes?: Record<string, unknown>;
}

export interface PathMemory extends Noted {
  readonly id: string;
  /** When a write last named this path. */
  at: number;
  visits: Visit[];
  stamps?: Stamp[];
  stops?: Stop[];
  backoff?: Backoff;
  /** The last change that passed, and when its writer was last seen writing to the object. */
  set?: { readonly value: Fingerprint; readonly by: Writer; readonly at: number; writerSeenAt: number };
}

export interface Memory extends Noted {
  at: number;
  paths: PathMemory[];
  /** What was known before this write was forgotten for lack of room. */
  wasLost?: true;
  statuses?: Visit[];
  /** How many writes each writer has sent that got nowhere, and when the last came. */
  repeaters?: { readonly by: Writer; readonly at: number; readonly count: number }[];
  /** For writes that change no path. */
  backoff?: Backoff;
  /** The newest resourceVersion seen, whether a change to it was let through, and the older ones that came since. */
  newest?: { readonly version: number; passed: boolean; behind?: { readonly since: number; reviews: number } };
}
