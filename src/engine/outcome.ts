import type { Change } from '../diff/change.js';
import type { VainField } from '../diff/vain.js';
import type { Memory } from '../history/memory.js';
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { Patch } from '../patch/json-patch.js';
import type { Action, Settings } from '../policy/settings.js';
import type { RuleName } from '../policy/spec.js';
import type { Cause, LoopSign, SkipReason } from '../rules/rule.js';
import type { KindSchema } from '../schema/shape.js';
import type { Repeat } from './repeat.js';

/** What one rule found in one write. It holds no values, so it is safe to show for a Secret. */
export interface Finding {
  readonly rule: RuleName | 'yields';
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
  readonly lapsesAt?: number;
  /** The longest that it is stopped for. */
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
  /** It brings something new, and how many of its writer's writes before it have. */
  readonly isWork: boolean;
  readonly workDone: number;
  readonly vain?: readonly VainField[];
  /** It answers our own 429. */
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
