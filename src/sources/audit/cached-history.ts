// A history that keeps the latest memories unpacked. Packing and unpacking a memory costs more than judging its write.
import { LRUCache } from 'lru-cache';
import { asOf, History } from '../../history/history.js';
import type { Memory } from '../../history/memory.js';

const MAX_UNPACKED_BYTES = 8 * 2 ** 20;

/** Rough sizes on V8. */
const BYTES = { memory: 1000, field: 1000, value: 300 };

const bytesOf = ({ fields }: Memory): number =>
  fields.reduce((sum, { values }) => sum + BYTES.field + BYTES.value * values.length, BYTES.memory);

/**
 * A review works on the cached records themselves, so one that gives up halfway leaves what it has noted so far. That
 * suits a log, where every write has happened. It does not suit the webhook, which also reviews dry runs.
 */
export class CachedHistory extends History {
  private readonly recent = new LRUCache<string, Memory>({
    maxSize: MAX_UNPACKED_BYTES,
    sizeCalculation: bytesOf,
    noDisposeOnSet: true,
    dispose: (memory, key) => {
      super.store(key, memory);
    },
  });

  override recall(key: string, now: number): Memory {
    const cached = this.recent.peek(key);
    // V8 is slow to add fields to a copy that a spread has made.
    return cached ? asOf(now, Object.assign({}, cached)) : super.recall(key, now);
  }

  override store(key: string, memory: Memory): void {
    this.recent.set(key, memory);
  }
}
