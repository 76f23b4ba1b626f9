// A rule is a query on a review and the record of its object. It keeps no state, and changes nothing.
import type { Change } from '../diff/change.js';
import type { VainField } from '../diff/vain.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import type { Series } from '../history/memory.js';
import { isHot, passedSince } from '../history/pace.js';
import { lastStopOf } from '../history/stops.js';
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { RuleDefinition, RuleSettings } from '../policy/settings.js';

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

/** What makes a loop of a repeat: its pace, a rival, no end in sight, or a count that a policy sets. */
export type LoopSign = 'hot' | 'fight' | 'endless' | 'count';

/** What a rule takes a finding to be. It holds no values. */
export interface Cause {
  /**
   * The finding in a few words, given its first path and its first rival. It outlives the review, and keeps all that any
   * closure beside it captures. So it must not be made beside one that captures the context.
   */
  readonly says: (path: string, rival?: string) => string;
  /** What to change in the controller. */
  readonly fix: string;
}

/** A rule's part of a finding. */
export interface Found {
  readonly cause: Cause;
  /** The changes that it is about, the most telling first. */
  readonly changes: readonly Change[];
  /** Without it, the write is waste. */
  readonly loop?: LoopSign;
  /** The changes that the rule would take back. */
  readonly stoppable?: readonly TrackedChange[];
  /** It may be stopped at once, loop or not. */
  readonly needsNoLoop?: boolean;
  readonly rivals?: readonly Writer[];
  /** The rule's own reason to go no further than a warning. */
  readonly skip?: SkipReason;
  /** What it is about, if that is more than the object that is written. */
  readonly object?: ObjectName;
  /** The usual time between such writes. */
  readonly gapMs?: number;
  /** What a patch asked for, and did not get. */
  readonly vain?: readonly VainField[];
  /** When the rule would let the write pass by itself. */
  readonly lapsesAt?: number;
}

export interface Rule extends RuleDefinition {
  /** Every update, those that store nothing (undone ones too), creations and deletions, or what is refused. */
  readonly looksAt: 'updates' | 'idle updates' | 'lives' | 'refusals';
  /** It has something to say of a single write. */
  readonly judgesOneWrite?: true;
  find(context: ReviewContext, own: RuleSettings): Found | undefined;
}

/** The sign of a loop in a series: its pace, or under a threshold, how many of its writes have been let through. */
export function signIn(series: Series, own: RuleSettings, now: number, writer?: Writer): LoopSign | undefined {
  if (!own.hasThreshold) return isHot(series) ? 'hot' : undefined;
  const isCounted = series.isRetry && !series.wasStopped;
  return passedSince(series, now - own.windowMs, writer) + Number(!isCounted) >= own.after ? 'count' : undefined;
}

/**
 * A stopped loop stores nothing, so its count would run out. It stands while the writer keeps sending, unless the writer
 * takes its time after a pass.
 */
export function isStillStopped(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): boolean {
  const { rule, last = -Infinity, isPassed, passedAt = 0 } = lastStopOf(tracked, context) ?? {};
  const { now } = context;
  const isOwn = own.hasThreshold && rule === own.name;
  return isOwn && now - last < own.windowMs && (!isPassed || now - passedAt <= own.windowMs / own.after);
}
