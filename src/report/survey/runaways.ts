// The two loops that no single update shows: an object that is created again and again, and a list that only grows.
import { LRUCache } from 'lru-cache';
import type { Change } from '../../diff/change.js';
import { patternOf, pointerOf } from '../../diff/path.js';
import { keyOfObject, type ObjectName } from '../../engine/request.js';
import { followsLoad } from '../../rules/left-alone.js';
import { distinctWriters, type Writer } from '../../rules/writer.js';
import type { Value } from '../../schema/json.js';
import type { Diagnosis } from '../loops.js';

const THRESHOLDS = { recreate: 3, growth: 10 };

const MAX_SUSPECTS = 20_000;
const MAX_WRITERS = 8;

export interface Runaway {
  readonly diagnosis: Diagnosis & { readonly rule: keyof typeof THRESHOLDS };
  readonly findings: number;
}

/** One key for an object and its successors. */
export const keyOfName = (object: ObjectName): string => keyOfObject({ ...object, uid: undefined });

const lengthOf = (value: Value): number => (Array.isArray(value) ? value.length : 0);

export class Runaways {
  private readonly suspects = new LRUCache<string, Runaway>({ max: MAX_SUSPECTS });
  private readonly deletedNames = new LRUCache<string, true>({ max: MAX_SUSPECTS });

  deleted(object: ObjectName): void {
    this.deletedNames.set(keyOfName(object), true);
  }

  created(object: ObjectName, creator: Writer): void {
    if (!this.deletedNames.delete(keyOfName(object))) return;
    // Whoever deletes leaves no trace.
    this.count(keyOfName(object), { rule: 'recreate', object, paths: [], patterns: [], writers: [creator, {}] });
  }

  updated(object: ObjectName, changes: readonly Change[], writer: Writer): void {
    for (const change of changes) {
      const gain = lengthOf(change.after) - lengthOf(change.before);
      if (gain === 0 || followsLoad(change, object)) continue;
      const [paths, patterns] = [[pointerOf(change.path)], [patternOf(change.path)]];
      const key = keyOfObject(object) + paths.join();
      if (gain < 0) this.suspects.delete(key);
      else this.count(key, { rule: 'growth', object, paths, patterns, writers: [writer] });
    }
  }

  established(): Runaway[] {
    return [...this.suspects.values()].filter(({ diagnosis, findings }) => findings >= THRESHOLDS[diagnosis.rule]);
  }

  private count(key: string, seen: Omit<Runaway['diagnosis'], 'cause' | 'unstoppable'>): void {
    const known = this.suspects.get(key);
    const writers = distinctWriters([...(known?.diagnosis.writers ?? []), ...seen.writers]).slice(0, MAX_WRITERS);
    const diagnosis = { ...seen, writers, cause: seen.rule, unstoppable: true };
    this.suspects.set(key, { diagnosis, findings: (known?.findings ?? 0) + 1 });
  }
}
