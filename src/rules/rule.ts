// What a rule is given, and what it gives back.
import type { Change } from '../diff/change.js';
import type { Ownership } from '../patch/ownership.js';
import type { RuleName, Settings } from '../policy/settings.js';
import type { JsonObject, Value } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import type { Fingerprint, Memory } from './memory.js';
import type { Move } from './moves.js';
import type { StatusMove } from './status-cycle.js';
import type { Writer } from './writer.js';

export interface Write {
  readonly schema: KindSchema;
  readonly before: JsonObject;
  /** The content that would be stored. */
  readonly after: JsonObject;
  readonly changes: readonly Change[];
  readonly ownership: Ownership;
  /** It comes from a watch, so it is known to have been stored. */
  readonly stored: boolean;
  readonly writer: Writer;
  readonly settings: Settings;
  readonly now: number;
  /** This review's own copy, which the rules bring up to date. */
  readonly memory: Memory;
  readonly fingerprint: (value: Value) => Fingerprint;
}

export interface Scene extends Write {
  /** The real changes that are followed over time. */
  readonly moves: readonly Move[];
  /** The whole status, if the write gives it a new meaning. */
  readonly status?: StatusMove;
}

/** Why an enforcing action was not taken. */
export type Restraint =
  | 'report-only'
  | 'policies-unsure'
  | 'exempt-writer'
  | 'deleting'
  | 'protected-path'
  | 'sensitive-kind'
  | 'secret'
  | 'cannot-patch'
  | 'other-changes'
  | 'ownership'
  | 'cooldown'
  | 'admitted'
  | 'newcomer'
  | 'addition'
  | 'slow'
  | 'outside-paths'
  | 'new-values';

export interface Suspicion {
  /** The changes that it is about. */
  readonly changes: readonly Change[];
  /** Those of them that a hold may take back, beside what is redundant or noise. */
  readonly contested?: readonly Change[];
  /** The changes are new timestamps or ids, and no flips. */
  readonly onlyNoise?: boolean;
  readonly rivals?: readonly Writer[];
  /** The rule's own reason to go no further than a warning. */
  readonly restraint?: Restraint;
  /** When the rule would let the write pass by itself. */
  readonly lapsesAt?: number;
}

/** What became of the write. */
export interface Fate {
  /** Its real changes go on to be stored. */
  readonly passed: boolean;
  /** What this rule suspected. */
  readonly suspicion?: Suspicion;
  /** This rule's action was taken. */
  readonly enforced: boolean;
  readonly restraint?: Restraint;
}

export interface Rule {
  readonly name: RuleName;
  find(scene: Scene): Suspicion | undefined;
  remember(scene: Scene, fate: Fate): void;
}
