// A controller's client is rate limited, so a loop over many objects is slow on each. These are counted by writer.
import type { Change } from '../diff/change.js';
import type { ReviewContext } from '../history/context.js';
import { HORIZON_MS } from '../history/memory.js';
import { isHot } from '../history/pace.js';
import { writerRecordOf } from '../history/record.js';
import { idleChangeOf } from '../history/track.js';
import type { RuleName } from '../policy/spec.js';
import type { Cause } from '../rules/rule.js';
import type { Decision } from './decide.js';
import { isTrim } from './gate.js';

/** A write that brings nothing new. */
export interface Repeat {
  /** The rule that it would come under in a loop. Nothing if the source doesn't show what changed. */
  readonly rule?: RuleName;
  readonly changes: readonly Change[];
  readonly cause?: Cause;
  /** How many of its writer's came before it on this object, and how long before it the last did. */
  readonly earlier: number;
  readonly gapMs: number;
  /** A timer could explain it: it only renews a time or a number, or nothing shows what it changed. */
  readonly isRenewal?: boolean;
  /** Nothing shows what it changed, but it has the pace of a hot loop. */
  readonly isBlindlyHot?: boolean;
}

export function repeatIn(context: ReviewContext, { results }: Decision): Repeat | undefined {
  const { write, tracked, isRenewal, now } = context;
  const { count = 0, at = -Infinity } = writerRecordOf(context)?.repeats ?? {};
  const [earlier, gapMs] = now - at < HORIZON_MS ? [count, now - at] : [0, 0];
  if (write.source.opaque)
    return { changes: [], earlier, gapMs, isRenewal: true, isBlindlyHot: isHot(idleChangeOf(context).series) };
  const result = results.find((one) => !isTrim(one, context));
  if (!result || write.verb !== 'update' || context.refusal || tracked.some(({ sort }) => sort === 'news'))
    return undefined;
  const { changes, cause } = result.found;
  return { rule: result.rule.name, changes, cause, earlier, gapMs, isRenewal };
}
