import type { Change } from '../diff/change.js';
import type { VainField } from '../diff/vain.js';
import type { Memory } from '../history/memory.js';
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { Patch } from '../patch/json-patch.js';
import type { Action, Settings } from '../policy/settings.js';
import type { RuleName } from '../rules/list.js';
import type { Cause, LoopSign, SkipReason } from '../rules/rule.js';
import type { KindSchema } from '../schema/shape.js';

/** The name under which a policy's `yields` is reported. It is no rule, since it needs no history. */
export const YIELDS = 'yields';

/** What one rule found in one write. It holds no values, so it is safe to show for a Secret. */
export interface Finding {
  readonly rule: RuleName | typeof YIELDS;
  readonly object: ObjectName;
  /** JSON Pointers. */
  readonly paths: readonly string[];
  /** The writer of this write first, then its rivals. */
  readonly writers: readonly Writer[];
  readonly cause: Cause;
  /** What shows that it is a loop. */
  readonly loop?: LoopSign;
  /** About how far apart such writes are. */
  readonly gapMs?: number;
  /** What would keep the rule from going further than a warning, whatever a policy asked. */
  readonly caution?: SkipReason;
  /** What was done, and what the policy asks for. If they differ, `skip` says why. */
  readonly action: Action;
  readonly wanted: Action;
  readonly skip?: SkipReason;
  /** The client is told of it. */
  readonly warns: boolean;
  /** Only a part of the write is taken back. */
  readonly partial: boolean;
  readonly policy?: string;
  /** When the same write will be let through, and the longest that it is stopped for. */
  readonly lapsesAt?: number;
  readonly cooldownMs?: number;
}

export type Verdict =
  | { readonly type: 'allow' }
  | { readonly type: 'patch'; readonly patch: Patch }
  | { readonly type: 'refuse'; readonly finding: Finding };

/** Writes that are no finding, whatever they change. */
export type Exclusion = 'ignored' | 'own-object' | 'stale' | 'refused';

/** Why a write could not be judged. It goes through untouched. */
export type Doubt =
  'no-schema' | 'no-policy' | 'incomplete' | 'too-deep' | 'too-costly' | 'bad-patch' | 'overload' | 'error';

/**
 * An update that brings nothing new. Repeats are also counted for each writer over all objects, because a controller's
 * client is rate limited, and a loop over many objects is slow on each of them.
 */
export interface Repeat {
  /** The rule that it would come under in a loop. Nothing if the source doesn't show what changed. */
  readonly rule?: RuleName;
  readonly changes: readonly Change[];
  readonly cause?: Cause;
  /** How many repeats its writer has sent to this object before, and how long ago the last one came. */
  readonly earlier: number;
  readonly gapMs: number;
  /** A timer could explain it: it only renews a time or a number, or nothing shows what it changed. */
  readonly isRenewal?: boolean;
  /** Nothing shows what it changed, but it has the pace of a hot loop. */
  readonly isBlindlyHot?: boolean;
}

/** What the engine knew of a write that it judged. Unlike a finding, it holds values. */
export interface Judged {
  readonly writer: Writer;
  readonly schema: KindSchema;
  readonly settings: Settings;
  /** The changes that each rule's finding is about. */
  readonly suspected: Partial<Record<RuleName, readonly Change[]>>;
  /** `idle` is a write that would have stored nothing anyway. */
  readonly fate: 'stored' | 'stopped' | 'idle';
  readonly repeat?: Repeat;
  /** It brings something new. */
  readonly isWork: boolean;
  /** How many of its writer's earlier writes have brought something new, on any object. */
  readonly workDone: number;
  readonly vain?: readonly VainField[];
  /** The client sent it again because we had answered 429. */
  readonly isRetry?: boolean;
}

export interface Outcome {
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
  readonly changes: readonly Change[];
  readonly judged?: Judged;
  readonly excluded?: Exclusion;
  readonly doubt?: Doubt;
  /** What to put in the history. A dry run leaves nothing. */
  readonly remembered?: ReadonlyMap<string, Memory>;
}

export const ALLOW: Verdict = { type: 'allow' };

export const untouched = (why: Pick<Outcome, 'excluded' | 'doubt'>): Outcome => ({
  verdict: ALLOW,
  findings: [],
  changes: [],
  ...why,
});
