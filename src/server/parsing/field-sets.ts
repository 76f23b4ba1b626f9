// Most of the time to parse a review goes on the field sets in managedFields. They are nearly always the same in both
// objects, from one write to the next, and among the objects of one controller. So each is parsed once, and shared.
import { randomInt } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { parseJson } from '../../schema/json-text.js';
import { isObject, listAt, member, type Json } from '../../schema/json.js';

/** A set that is cut out leaves a number in its place, from this one up. No sender can guess it, so no mark is theirs. */
const FIRST_MARK = randomInt(2 ** 46, 2 ** 47);

const KEY = '"fieldsV1":';

/** V8 searches for a short text by its first letter, and `V` is much rarer than a quote. */
const KEY_END = 'V1":';

function afterNextKey(text: string, from: number): number {
  let at = from;
  do at = text.indexOf(KEY_END, at) + KEY_END.length;
  while (at >= KEY_END.length && !text.endsWith(KEY, at));
  return at < KEY_END.length ? -1 : at;
}

/** An object seldom has ten managers. With many more, the search for each set's end could take long. */
const MAX_SETS = 64;

/** A guess at each set's end, from the way that the API server lays out an entry. */
function withSetsCutOut(text: string): { rest: string; sets: string[] } {
  const sets: string[] = [];
  let rest = '';
  let copiedTo = 0;
  let listEnd = 0;
  for (let at = afterNextKey(text, 0); at >= 0 && sets.length < MAX_SETS;) {
    const start = at;
    at = afterNextKey(text, start);
    if (listEnd < start) listEnd = text.indexOf(']', start);
    const entryEnd = text.lastIndexOf('}', at >= 0 && at < listEnd ? at : listEnd);
    const end = Math.max(start, text.lastIndexOf('}', entryEnd - 1) + 1);
    rest += `${text.slice(copiedTo, start)}${FIRST_MARK + sets.length} `;
    sets.push(text.slice(start, end));
    copiedTo = end;
  }
  return { rest: rest + text.slice(copiedTo), sets };
}

/** Puts each set at its mark, and tells whether every one had a mark as an entry's value. */
function restoreSets(review: Json, sets: readonly Json[]): boolean {
  let restored = 0;
  for (const side of ['object', 'oldObject']) {
    for (const entry of listAt(member(member(member(review, 'request'), side), 'metadata'), 'managedFields')) {
      if (!isObject(entry) || typeof entry.fieldsV1 !== 'number') continue;
      const set = sets[entry.fieldsV1 - FIRST_MARK];
      if (set === undefined) continue;
      entry.fieldsV1 = set;
      restored++;
    }
  }
  return restored === sets.length;
}

export class FieldSets {
  /**
   * By the length of their text, since hashing the text would take half as long as parsing it.
   * Parsed, a set takes about ten bytes for each character.
   */
  private readonly parsedSets = new LRUCache<number, { text: string; set: Json }>({
    maxSize: 400_000,
    sizeCalculation: (_, length) => length + 100,
  });

  /** Nothing unless every guess was right: each set is JSON, and each mark is a value. The result is then exact. */
  parseReview(text: string): Json | undefined {
    try {
      const { rest, sets } = withSetsCutOut(text);
      const review = parseJson(rest);
      const shared = sets.map((set) => this.sharedSet(set));
      return restoreSets(review, shared) ? review : undefined;
    } catch {
      return undefined;
    }
  }

  private sharedSet(text: string): Json {
    const known = this.parsedSets.get(text.length);
    if (known?.text === text) return known.set;
    const set = parseJson(text);
    // As a slice, the text would keep the whole review in memory.
    this.parsedSets.set(text.length, { text: Buffer.from(text).toString(), set });
    return set;
  }
}
