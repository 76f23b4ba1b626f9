// The keys that a cache has lately evicted. Each takes four bytes in a hash table, where a newer one overwrites an older.
import { MINUTE } from '../diff/time-units.js';

/** A slot holds 18 bits of the key, the minute, and the number of writes. */
const MINUTES = 2 ** 12;
const COUNTS = 4;

const TRACE_MINUTES = 30;

const bitsOf = (key: string, start: number): number =>
  (key.charCodeAt(start) << 16) | (key.charCodeAt(start + 1) << 8) | key.charCodeAt(start + 2);

const tagOf = (key: string): number => bitsOf(key, 3) >> 6;

const minuteOf = (time: number): number => Math.floor(time / MINUTE) % MINUTES;

/** Keys are hashes, one byte to a character. */
export class GhostEntries {
  private readonly slots: Uint32Array;

  constructor(bytes: number) {
    this.slots = new Uint32Array(Math.ceil(bytes / Uint32Array.BYTES_PER_ELEMENT));
  }

  /** `writes` is from 1 to 3. */
  add(key: string, writes: number, writtenAt: number): void {
    this.slots[bitsOf(key, 0) % this.slots.length] = (tagOf(key) * MINUTES + minuteOf(writtenAt)) * COUNTS + writes;
  }

  /** How many writes the object had had, or 0 if there is no trace of it. */
  writesOf(key: string, now: number): number {
    const slot = this.slots[bitsOf(key, 0) % this.slots.length] ?? 0;
    const age = (minuteOf(now) - (Math.floor(slot / COUNTS) % MINUTES) + MINUTES) % MINUTES;
    return Math.floor(slot / COUNTS / MINUTES) === tagOf(key) && age <= TRACE_MINUTES ? slot % COUNTS : 0;
  }
}
