// What a rule is. It is a query on one write and the history of its object. It keeps no state, and changes nothing.
import type { TSchema } from '@sinclair/typebox';
import type { Change } from '../diff/change.js';
import type { VainField } from '../diff/vain.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { RuleDefinition, RuleSettings } from '../policy/settings.js';
import type { Value } from '../schema/json.js';

/** The code outside this folder knows a rule only by these traits. */
export interface Rule<Name extends string = string> extends RuleDefinition {
  /** Its name in reports and metrics, and its field in a policy. */
  readonly name: Name;
  /** The schema of that field. The actions that it lists are all that a policy can ask for. */
  readonly policyFields: TSchema;
  /** The writes that `find` is called for. An idle update stores nothing, which may be because a policy undoes it. */
  readonly looksAt: 'updates' | 'idle updates' | 'creations and deletions' | 'refusals';
  /**
   * Set if a write that is in no loop is a finding too. A controller is warned of `harm`, and only a person or a tool
   * is warned of `waste`.
   */
  readonly singleWrite?: 'harm' | 'waste';
  /** Its changes carry no news. Such a loop in a status keeps itself going, so it ranks above other status loops. */
  readonly isAboutNoise?: true;
  /** A timer can send the same writes as its loops do, and its reports say so. */
  readonly mayBeTimer?: true;
  /**
   * For a rule about a value that keeps moving one way. The history then keeps the series of writes that raise this
   * measure, and `trendOf` gives it. To follow a value that falls, measure its negative.
   */
  readonly measure?: (value: Value) => number;
  /**
   * The kind of policy to suggest for its loops. A rule that only reports says why there is none, as a clause that
   * completes "No policy ends this: ". `helps` is a sentence about what else to do.
   */
  readonly remedy: RemedyKind | { readonly noneBecause: string; readonly helps?: string };
  /** `config` is the rule's own part of the policies that match. */
  find(context: ReviewContext, config: RuleSettings): Found | undefined;
}

export type RemedyKind = 'hold-flips' | 'hold-noise' | 'drop' | 'throttle';

/** What a rule has found in one write. */
export interface Found {
  readonly cause: Cause;
  /** The changes that it is about, the most telling first. */
  readonly changes: readonly Change[];
  /**
   * Why the write is part of a loop. Without it the result is no finding, unless the rule has `singleWrite`. The write
   * still counts among its writer's repeats, if none of its changes is new.
   */
  readonly loop?: LoopSign;
  /** The changes that the rule would take back. */
  readonly stoppable?: readonly TrackedChange[];
  /** The write may be stopped at once, in a loop or not. */
  readonly needsNoLoop?: boolean;
  /** The other writers in the loop. */
  readonly rivals?: readonly Writer[];
  /** The rule's own reason to go no further than a warning. */
  readonly skip?: SkipReason;
  /** Set if the finding is about a family of objects, and not only the one that is written. */
  readonly object?: ObjectName;
  /** The usual time between such writes. */
  readonly gapMs?: number;
  /** The fields that a patch asked to change, to no effect. */
  readonly vain?: readonly VainField[];
  /** When the rule would let the write pass by itself. */
  readonly lapsesAt?: number;
}

/**
 * Why repeats are a loop. Only `hot` and `count` allow a write to be stopped.
 *
 * - `hot`: they are fast and steady. See `isHot`.
 * - `count`: they have reached a threshold that a policy sets.
 * - `fight`: two controllers keep undoing each other, at any pace.
 * - `endless`: they are slow, and have gone on for long. See `isEndless`.
 */
export type LoopSign = 'hot' | 'count' | 'fight' | 'endless';

/** The words for a finding. They hold none of the object's values. */
export interface Cause {
  /**
   * The finding in a few words, given its first path and its first rival. Reports keep this function. V8 lets closures
   * of one scope share their captured variables, so don't make it beside one that uses the context, or that leaks.
   */
  readonly says: (path: string, rival?: string) => string;
  /** What to change in the controller. */
  readonly fix: string;
}

/** Why a write is let through, though a policy asks to stop it. */
export interface SkipReason {
  /** For logs and programs. */
  readonly code: string;
  readonly why: string;
  /** What a policy can name to override it. */
  readonly unless?: 'path' | 'kind' | 'writer';
}

export const NO_REPEAT: SkipReason = { code: 'no-repeat', why: 'this writer has not been seen to repeat it' };
export const OUTSIDE_PATHS: SkipReason = {
  code: 'outside-paths',
  why: "the rule's paths leave it out",
  unless: 'path',
};
export const BETTER_STATE: SkipReason = { code: 'better-state', why: 'it only adds, or makes the status healthier' };
