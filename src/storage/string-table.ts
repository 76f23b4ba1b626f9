// Many records have the same writers and the same paths. Each such string is kept once, and a record holds its number.
import { LRUCache } from 'lru-cache';
import { MINUTE } from '../diff/time-units.js';

const MAX_STRINGS = 2048;
const MAX_STRING_LENGTH = 256;

/** Past this many, a text must turn up in two objects, so that one object's one-off paths can't fill the table. */
const FREE_STRINGS = 64;

export class StringTable {
  private readonly byText = new Map<string, { readonly id: number; usedAt: number }>();
  private readonly byId = new Map<number, string>();
  /** For a text that isn't a word yet, the object that last had it. */
  private readonly candidates = new LRUCache<string, string>({ maxSize: MAX_STRINGS, sizeCalculation: () => 1 });
  /** No number is used twice, so none can come to stand for another text. */
  private nextId = 0;
  private sweptAt = 0;

  /** `keptMs` is the longest that a record is read after it was written. */
  constructor(private readonly keptMs: number) {}

  /** Nothing if the text has to be spelled out. */
  idOf(text: string, object: string, now: number): number | undefined {
    const word = this.byText.get(text);
    if (word) {
      word.usedAt = now;
      return word.id;
    }
    if (text.length > MAX_STRING_LENGTH || !this.isShared(text, object) || !this.hasRoom(now)) return undefined;
    this.byText.set(text, { id: this.nextId, usedAt: now });
    this.byId.set(this.nextId, text);
    return this.nextId++;
  }

  textOf(id: number): string | undefined {
    return this.byId.get(id);
  }

  private isShared(text: string, object: string): boolean {
    if (this.byText.size < FREE_STRINGS) return true;
    const last = this.candidates.peek(text) ?? object;
    this.candidates.set(text, object);
    return last !== object;
  }

  /** A string is removed only when no record that has it can be read any more. */
  private hasRoom(now: number): boolean {
    if (this.byText.size >= MAX_STRINGS && Math.abs(now - this.sweptAt) > MINUTE) {
      this.sweptAt = now;
      for (const [text, { id, usedAt }] of this.byText) {
        if (now - usedAt > this.keptMs && this.byText.delete(text)) this.byId.delete(id);
      }
    }
    return this.byText.size < MAX_STRINGS;
  }
}
