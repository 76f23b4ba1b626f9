// Chooses what to forget. A loop over many objects is a cyclic scan, under which one LRU forgets each object just
// before it returns. So, much as in 2Q, objects that keep being written get a shelf of their own, where they stay for
// as long as that goes on. Whatever finds no place there passes through the room that is left.
import { LRUCache } from 'lru-cache';
import { Forgotten } from './forgotten.js';
import { MINUTE } from './memory.js';

/** Measured on V8: the key, a string's header, a Map entry and the LRU's own arrays. */
const BYTES_PER_ENTRY = 140;

/** From this write on, an object is a regular. */
const REGULAR_WRITES = 3;

/** A regular that hasn't been written for this long gives way. */
const IDLE_MS = 5 * MINUTE;

/** A looping object takes about a tenth of this. Larger entries mostly push out each other. */
const BULKY_BYTES = 2048;

/** How much of the room the regulars may take, and how full their shelf may be for a bulky one to join. */
const SHARE = { regulars: 31 / 32, bulkyRegulars: 1 / 2, trace: 1 / 64 };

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

type Shelf = LRUCache<string, string>;

const newShelf = (): Shelf => new LRUCache({ maxSize: Number.MAX_SAFE_INTEGER, sizeCalculation: sizeOf });

/** Keys are hashes, and keys and texts have one byte to a character. */
export class Shelves {
  /** How often an object was written again soon after it had been forgotten. */
  misses = 0;
  private readonly regulars = newShelf();
  private readonly passing = newShelf();
  private readonly bulky = newShelf();
  private readonly all = [this.regulars, this.passing, this.bulky];
  private forgotten?: Forgotten;
  private readonly room: number;

  constructor(private readonly maxBytes: number) {
    this.room = maxBytes * (1 - SHARE.trace);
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
    return Boolean(this.forgotten?.writesOf(key, now));
  }

  set(key: string, text: string, now: number): void {
    const entry = entryOf(text, Math.min(this.takeOut(key, now) + 1, REGULAR_WRITES), now);
    const isBulky = entry.length > BULKY_BYTES;
    const limit = this.room * (isBulky ? SHARE.bulkyRegulars : SHARE.regulars) - sizeOf(entry);
    const isRegular = writesOf(entry) === REGULAR_WRITES && this.clearIdleRegulars(limit, now);
    (isRegular ? this.regulars : isBulky ? this.bulky : this.passing).set(key, entry);
    while (this.bytes > this.room) this.forgetOldest(this.shelfToClear(now));
  }

  clear(): void {
    for (const shelf of this.all) shelf.clear();
    this.forgotten = undefined;
  }

  texts(): [string, string][] {
    return this.all.flatMap((shelf) =>
      [...shelf.entries()].map(([key, entry]): [string, string] => [key, entry.slice(HEAD_LENGTH)]),
    );
  }

  /** Tells how many writes the object has had. */
  private takeOut(key: string, now: number): number {
    for (const shelf of this.all) {
      const entry = shelf.peek(key);
      if (entry !== undefined && shelf.delete(key)) return writesOf(entry);
    }
    const writes = this.forgotten?.writesOf(key, now) ?? 0;
    if (writes > 0) this.misses++;
    return writes;
  }

  private hasIdleRegular(now: number): boolean {
    const oldest = this.regulars.rvalues().next().value;
    return oldest !== undefined && Math.abs(now - writtenAt(oldest)) > IDLE_MS + MINUTE;
  }

  /** Tells whether that brought the regulars down to `limit`. */
  private clearIdleRegulars(limit: number, now: number): boolean {
    while (this.regulars.calculatedSize > limit && this.hasIdleRegular(now)) this.forgetOldest(this.regulars);
    return this.regulars.calculatedSize <= limit;
  }

  private shelfToClear(now: number): Shelf {
    if (this.regulars.calculatedSize > this.room / 2 && this.hasIdleRegular(now)) return this.regulars;
    return this.bulky.calculatedSize > this.passing.calculatedSize / 4 ? this.bulky : this.passing;
  }

  private forgetOldest(shelf: Shelf): void {
    const key = shelf.rkeys().next().value ?? '';
    const entry = shelf.pop() ?? '';
    this.forgotten ??= new Forgotten(this.maxBytes * SHARE.trace);
    this.forgotten.add(key, writesOf(entry), writtenAt(entry));
  }
}
