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

interface TokenBucket {
  tokens: number;
  at: number;
  skipped: number;
}

const MAX_BUCKETS = 1000;

export class Examples {
  private readonly buckets = new LRUCache<string, TokenBucket>({ max: MAX_BUCKETS });
  private overflow?: TokenBucket;
  private readonly toldAt = new LRUCache<string, number>({ max: 2000 });

  constructor(private readonly allowance: Allowance) {}

  /** Nothing if the finding is to be skipped. Otherwise, how many like it have been since the last one. */
  take({ writers: [writer = {}], object, rule, action, skip }: Finding, now: number): number | undefined {
    const { burst, intervalMs, againMs } = this.allowance;
    const key = `${keyOfWriter(writer)} ${object.kind} ${rule} ${action} ${skip?.code ?? ''}`;
    const bucket = this.buckets.get(key) ?? this.newBucket(key, now);
    bucket.tokens = Math.min(burst, bucket.tokens + Math.max(now - bucket.at, 0) / intervalMs);
    bucket.at = now;
    const about = bucket.tokens < 1 ? undefined : key + keyOfObject(object);
    if (about === undefined || Math.abs(now - (this.toldAt.get(about) ?? -Infinity)) < againMs) {
      bucket.skipped++;
      return undefined;
    }
    this.toldAt.set(about, now);
    const { skipped } = bucket;
    Object.assign(bucket, { tokens: bucket.tokens - 1, skipped: 0 });
    return skipped;
  }

  /** Evicting a bucket that is in use would give its findings a new burst. So keys that find no room share one bucket. */
  private newBucket(key: string, now: number): TokenBucket {
    const { burst, intervalMs } = this.allowance;
    const bucket = { tokens: burst, at: now, skipped: 0 };
    const quietest = this.buckets.size < MAX_BUCKETS ? undefined : this.buckets.rvalues().next().value;
    if (quietest && Math.abs(now - quietest.at) < burst * intervalMs) return (this.overflow ??= bucket);
    this.buckets.set(key, bucket);
    return bucket;
  }
}
