import type { Change, Redundancy } from '../diff/change.js';
import type { EquivalenceName } from '../diff/place.js';
import type { Patch } from '../patch/json-patch.js';
import type { Action, RuleName } from '../policy/settings.js';
import type { Memory } from '../rules/memory.js';
import type { Restraint } from '../rules/rule.js';
import type { Writer } from '../rules/writer.js';
import type { ObjectName } from './request.js';

/** What the changes have in common, which points to the mistake in the controller. */
export type Cause = Redundancy | 'noise' | 'removal' | 'flip' | 'new-values' | 'no-change' | 'undone';

/** What one rule found in one write. It holds no values, so it is safe to show for a Secret. */
export interface Finding {
  readonly rule: RuleName;
  readonly object: ObjectName;
  /** JSON Pointers, and the same with `*` for list items. */
  readonly paths: readonly string[];
  readonly patterns: readonly string[];
  /** The writer of this write first, then its rivals. */
  readonly writers: readonly Writer[];
  readonly cause: Cause;
  /** An equivalence that would make the changes redundant. */
  readonly equivalence?: EquivalenceName;
  /** Whether no policy could stop these changes. */
  readonly unstoppable: boolean;
  /** What was done, and what the policy asks for. If they differ, `restraint` says why. */
  readonly action: Action;
  readonly wanted: Action;
  readonly restraint?: Restraint;
  /** A Drop of only the redundant part of a write. */
  readonly partial: boolean;
  readonly policy?: string;
  readonly lapsesAt?: number;
}

export type Verdict =
  | { readonly type: 'allow' }
  | { readonly type: 'patch'; readonly patch: Patch }
  | { readonly type: 'refuse'; readonly finding: Finding };

/** Writes that are no finding, whatever they change. */
export type Exclusion = 'ignored' | 'own-object' | 'stale';

/** Why a write could not be judged. It goes through untouched. */
export type Doubt = 'no-schema' | 'no-policy' | 'incomplete' | 'too-deep' | 'bad-patch' | 'overload' | 'error';

export interface Outcome {
  readonly verdict: Verdict;
  readonly findings: readonly Finding[];
  readonly changes: readonly Change[];
  readonly writer?: Writer;
  readonly excluded?: Exclusion;
  readonly doubt?: Doubt;
  /** What to put in the history. A dry run leaves nothing. */
  readonly remembered?: { readonly key: string; readonly memory: Memory };
}

export const ALLOW: Verdict = { type: 'allow' };

export const untouched = (why: Pick<Outcome, 'excluded' | 'doubt'>): Outcome => ({
  verdict: ALLOW,
  findings: [],
  changes: [],
  ...why,
});
