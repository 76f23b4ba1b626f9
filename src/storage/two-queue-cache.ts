// A cache of packed records that is bounded in bytes. A loop over many objects is a cyclic scan, under which an LRU cache
// evicts each object just before it returns. So, as in the 2Q algorithm, entries that keep being written move to a
// protected queue, and stay for as long as that goes on. All others pass through the room that is left.
import { LRUCache } from 'lru-cache';
import { MINUTE } from '../diff/time-units.js';
import { GhostEntries } from './ghost-entries.js';

/** Measured on V8: the key, a string's header, a Map entry and the LRU's own arrays. */
const BYTES_PER_ENTRY = 140;

/** From this write on, an entry is regular, and moves to the protected queue. */
const REGULAR_WRITES = 3;

/** A regular entry that hasn't been written for this long may be evicted. */
const IDLE_MS = 5 * MINUTE;

/** A looping object takes about a tenth of this. Larger entries mostly push out each other. */
const BULKY_BYTES = 2048;

/** How much of the room regular entries may take, how much if a bulky one is to join them, and the ghost entries' part. */
const SHARE = { regulars: 31 / 32, bulkyRegulars: 1 / 2, ghosts: 1 / 64 };

/** An entry is one string: how many writes it has had, the minute of the last, and the text. */
const HEAD_LENGTH = 5;
const head = Buffer.alloc(HEAD_LENGTH);

function entryOf(text: string, writes: number, now: number): string {
  head.writeUInt32LE(Math.floor(now / MINUTE), head.writeUInt8(writes));
  // Joined with +, it would stay two strings and a link between them.
  return [head.toString('latin1'), text].join('');
}

const writesOf = (entry: string): number => entry.charCodeAt(0);

function writtenAt(entry: string): number {
  head.write(entry, 'latin1');
  return head.readUInt32LE(1) * MINUTE;
}

const sizeOf = (entry: string): number => BYTES_PER_ENTRY + entry.length;

type Queue = LRUCache<string, string>;

const newQueue = (): Queue => new LRUCache({ maxSize: Number.MAX_SAFE_INTEGER, sizeCalculation: sizeOf });

/** Keys are hashes, and keys and texts have one byte to a character. */
export class TwoQueueCache {
  /** How often an object was written again soon after it had been forgotten. */
  misses = 0;
  private readonly regulars = newQueue();
  private readonly passing = newQueue();
  private readonly bulky = newQueue();
  private readonly all = [this.regulars, this.passing, this.bulky];
  private ghosts?: GhostEntries;
  private readonly room: number;

  constructor(private readonly maxBytes: number) {
    this.room = maxBytes * (1 - SHARE.ghosts);
  }

  get bytes(): number {
    return this.regulars.calculatedSize + this.passing.calculatedSize + this.bulky.calculatedSize;
  }

  get size(): number {
    return this.regulars.size + this.passing.size + this.bulky.size;
  }

  get(key: string): string | undefined {
    return (this.regulars.peek(key) ?? this.passing.peek(key) ?? this.bulky.peek(key))?.slice(HEAD_LENGTH);
  }

  /** Whether the object was lately forgotten for lack of room. It may miss one. */
  hasForgotten(key: string, now: number): boolean {
    return Boolean(this.ghosts?.writesOf(key, now));
  }

  set(key: string, text: string, now: number): void {
    const entry = entryOf(text, Math.min(this.takeOut(key, now) + 1, REGULAR_WRITES), now);
    const isBulky = entry.length > BULKY_BYTES;
    const limit = this.room * (isBulky ? SHARE.bulkyRegulars : SHARE.regulars) - sizeOf(entry);
    const isRegular = writesOf(entry) === REGULAR_WRITES && this.clearIdleRegulars(limit, now);
    (isRegular ? this.regulars : isBulky ? this.bulky : this.passing).set(key, entry);
    while (this.bytes > this.room) this.evictOldest(this.queueToEvictFrom(now));
  }

  clear(): void {
    for (const queue of this.all) queue.clear();
    this.ghosts = undefined;
  }

  texts(): [string, string][] {
    return this.all.flatMap((queue) =>
      [...queue.entries()].map(([key, entry]): [string, string] => [key, entry.slice(HEAD_LENGTH)]),
    );
  }

  /** Tells how many writes the object has had. */
  private takeOut(key: string, now: number): number {
    for (const queue of this.all) {
      const entry = queue.peek(key);
      if (entry !== undefined && queue.delete(key)) return writesOf(entry);
    }
    const writes = this.ghosts?.writesOf(key, now) ?? 0;
    if (writes > 0) this.misses++;
    return writes;
  }

  private hasIdleRegular(now: number): boolean {
    const oldest = this.regulars.rvalues().next().value;
    return oldest !== undefined && Math.abs(now - writtenAt(oldest)) > IDLE_MS + MINUTE;
  }

  /** Tells whether that brought the regulars down to `limit`. */
  private clearIdleRegulars(limit: number, now: number): boolean {
    while (this.regulars.calculatedSize > limit && this.hasIdleRegular(now)) this.evictOldest(this.regulars);
    return this.regulars.calculatedSize <= limit;
  }

  private queueToEvictFrom(now: number): Queue {
    if (this.regulars.calculatedSize > this.room / 2 && this.hasIdleRegular(now)) return this.regulars;
    return this.bulky.calculatedSize > this.passing.calculatedSize / 4 ? this.bulky : this.passing;
  }

  private evictOldest(queue: Queue): void {
    const key = queue.rkeys().next().value ?? '';
    const entry = queue.pop() ?? '';
    this.ghosts ??= new GhostEntries(this.maxBytes * SHARE.ghosts);
    this.ghosts.add(key, writesOf(entry), writtenAt(entry));
  }
}
