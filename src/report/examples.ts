// A storm has thousands of findings that all say the same. Log lines and Events give a few of them as examples.
import { LRUCache } from 'lru-cache';
import type { Finding } from '../engine/outcome.js';
import { keyOfObject } from '../history/write.js';
import { keyOfWriter } from '../history/writer.js';

export interface Allowance {
  /** For findings of one writer, kind, rule and action: this many at once, and then one in each interval. */
  readonly burst: number;
  readonly intervalMs: number;
  /** How soon the same is said of one object again. */
  readonly againMs: number;
}

interface Sort {
  tokens: number;
  at: number;
  skipped: number;
}

const MAX_SORTS = 1000;

export class Examples {
  private readonly sorts = new LRUCache<string, Sort>({ max: MAX_SORTS });
  private overflow?: Sort;
  private readonly toldAt = new LRUCache<string, number>({ max: 2000 });

  constructor(private readonly allowance: Allowance) {}

  /** Nothing if the finding is to be skipped. Otherwise, how many like it have been since the last one. */
  take({ writers: [writer = {}], object, rule, action, skip }: Finding, now: number): number | undefined {
    const { burst, intervalMs, againMs } = this.allowance;
    const key = `${keyOfWriter(writer)} ${object.kind} ${rule} ${action} ${skip?.code ?? ''}`;
    const sort = this.sorts.get(key) ?? this.newSort(key, now);
    sort.tokens = Math.min(burst, sort.tokens + Math.max(now - sort.at, 0) / intervalMs);
    sort.at = now;
    const about = sort.tokens < 1 ? undefined : key + keyOfObject(object);
    if (about === undefined || Math.abs(now - (this.toldAt.get(about) ?? -Infinity)) < againMs) {
      sort.skipped++;
      return undefined;
    }
    this.toldAt.set(about, now);
    const { skipped } = sort;
    Object.assign(sort, { tokens: sort.tokens - 1, skipped: 0 });
    return skipped;
  }

  /** To forget a sort that is in use would give it a new burst. So those that find no room share one allowance. */
  private newSort(key: string, now: number): Sort {
    const { burst, intervalMs } = this.allowance;
    const sort = { tokens: burst, at: now, skipped: 0 };
    const quietest = this.sorts.size < MAX_SORTS ? undefined : this.sorts.rvalues().next().value;
    if (quietest && Math.abs(now - quietest.at) < burst * intervalMs) return (this.overflow ??= sort);
    this.sorts.set(key, sort);
    return sort;
  }
}
