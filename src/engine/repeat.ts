// A controller's client is rate limited, so a loop over many objects is slow on each. These are counted by writer.
import type { Change } from '../diff/change.js';
import { HORIZON_MS } from '../history/memory.js';
import type { Scene } from '../history/scene.js';
import { areDifferent } from '../history/writer.js';
import type { RuleName } from '../policy/spec.js';
import type { Cause, Rule } from '../rules/rule.js';

/** A writer's second or later write to an object that is redundant, noise or wasted, or that undoes an earlier value. */
export interface Repeat {
  /** The rule that it would come under, at a faster pace. Nothing if the source doesn't show what changed. */
  readonly rule?: RuleName;
  readonly changes: readonly Change[];
  readonly cause?: Cause;
  /** How many came before it, and how long before it the last did. */
  readonly earlier: number;
  readonly gapMs: number;
}

const MAX_WRITERS = 4;

/** An ordinary reconcile writes a new object a few times. If nothing shows what changed, it takes more than that. */
const OPAQUE_REPEATS_AFTER = 4;

function sortOf(scene: Scene, asked: readonly Rule[]): Pick<Repeat, 'rule' | 'changes' | 'cause'> | undefined {
  for (const rule of asked) {
    const own = scene.settings.of(rule);
    const found = own.action === 'Allow' ? undefined : rule.repeatIn?.(scene, own);
    if (found) return { rule: rule.name, ...found };
  }
  return undefined;
}

export function repeatIn(scene: Scene, asked: readonly Rule[]): Repeat | undefined {
  const { memory, writer, now, write } = scene;
  const sort = sortOf(scene, asked);
  if (!sort && !write.source.opaque) return undefined;
  const last = memory.repeaters?.find(({ by }) => !areDifferent(by, writer));
  const count = last && now - last.at < HORIZON_MS ? last.count : 0;
  const others = memory.repeaters?.filter((other) => other !== last) ?? [];
  memory.repeaters = [...others, { by: writer, at: now, count: count + 1 }].slice(-MAX_WRITERS);
  if (!last || count < (sort ? 1 : OPAQUE_REPEATS_AFTER)) return undefined;
  return { changes: [], ...sort, earlier: count, gapMs: now - last.at };
}
