import { hash } from 'node:crypto';
import { canonical, type Value } from '../schema/json.js';
import { HORIZON_MS, type Fingerprint, type Memory } from './memory.js';
import { pack, unpack } from '../storage/packing.js';
import { TwoQueueCache } from '../storage/two-queue-cache.js';
import { StringTable } from '../storage/string-table.js';
import { WorkLog } from './work/work-log.js';

/** Times that disagree by more than this mean that the clock was set back. */
const CLOCK_TOLERANCE_MS = 1000;

/** 96 bits of a salted hash stand for an object. V8 copies a slice this short, and so lets go of the rest. */
const KEY_BYTES = 12;

/** Past this, an object loses the fields that were written longest ago, and then all else. */
const MAX_MEMORY_BYTES = 64 * 1024;

/** Brings a copy of a stored record up to now. One that is too old, or from before the clock was set back, starts again. */
export function asOf(now: number, memory: Memory | undefined): Memory {
  if (!memory || now - memory.at >= HORIZON_MS || memory.at - now > CLOCK_TOLERANCE_MS) return { at: now, fields: [] };
  memory.at = now;
  memory.wasLost &&= undefined;
  return memory;
}

/**
 * The records of all objects, bounded in bytes. Each is stored packed, which makes its size exact, and gives every
 * review a copy of its own to work on.
 */
export class History {
  readonly work = new WorkLog();
  private readonly cache: TwoQueueCache;
  private readonly strings = new StringTable(HORIZON_MS);
  private last = { key: '', hashed: '' };

  /** `salt` keys the hashes, so that a value can't be guessed from one, and no two can be made to collide. */
  constructor(
    readonly maxBytes: number,
    private readonly salt: string,
  ) {
    this.cache = new TwoQueueCache(maxBytes);
  }

  get bytes(): number {
    return this.cache.bytes;
  }

  get objects(): number {
    return this.cache.size;
  }

  /** How many writes came to an object that had lately been forgotten for lack of room. */
  get misses(): number {
    return this.cache.misses;
  }

  fingerprint(value: Value): Fingerprint {
    const digest = hash('sha256', this.salt + canonical(value), 'binary');
    let fingerprint = 0;
    for (let index = 0; index < 6; index++) fingerprint = fingerprint * 256 + digest.charCodeAt(index);
    return fingerprint;
  }

  recall(key: string, now: number): Memory {
    const hashed = this.hashed(key);
    const packed = this.cache.get(hashed);
    if (packed === undefined)
      return { at: now, fields: [], wasLost: this.cache.hasForgotten(hashed, now) || undefined };
    return asOf(now, this.unpacked(packed));
  }

  store(key: string, memory: Memory): void {
    const { at, fields } = memory;
    const hashed = this.hashed(key);
    const packed = pack(memory, (text) => this.strings.idOf(text, hashed, at));
    if (packed.length <= MAX_MEMORY_BYTES) this.cache.set(hashed, packed, at);
    else if (fields.length === 0) this.store(key, { at, fields });
    else this.store(key, { ...memory, fields: fields.slice(Math.ceil(fields.length / 2)) });
  }

  clear(): void {
    this.cache.clear();
  }

  /** Everything that is remembered, by the hash of its key. */
  entries(): [string, Memory | undefined][] {
    return this.cache.texts().map(([key, packed]) => [key, this.unpacked(packed)]);
  }

  private unpacked(packed: string): Memory | undefined {
    return unpack(packed, (id) => this.strings.textOf(id)) as Memory | undefined;
  }

  /** The last hash is cached, because a review recalls and stores under the same key. */
  private hashed(key: string): string {
    if (key !== this.last.key) {
      this.last = { key, hashed: hash('sha256', this.salt + key, 'binary').slice(0, KEY_BYTES) };
    }
    return this.last.hashed;
  }
}
