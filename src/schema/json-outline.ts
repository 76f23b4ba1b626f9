// What can be told of a JSON text without parsing it, by stepping over its strings.
import { FEW_MEMBERS } from './json.js';

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Outline {
  /** The numbers of `LARGE` or more, without their signs. A double may not hold such an integer. */
  readonly largeNumbers: readonly Span[];
  /** About how much memory its values would take, apart from the text of its strings. */
  readonly overheadBytes: number;
  /** About how long parsing it would take, in steps of work. */
  readonly steps: number;
  readonly depth: number;
}

export type Expense = Pick<Outline, 'overheadBytes' | 'steps'>;

export const LARGE = 1e15;

/** Measured on V8, for the worst case of each: a key that no other object has, and a number that needs a box. */
const BYTES = { container: 64, key: 96, string: 24, item: 16, largeNumber: 256 };

/** V8 makes a class for each sequence of keys that is new to it, or a hash table for an object with many. */
const STEPS = { container: 10, key: 4, keyInTable: 80, newSequence: 250, string: 12, item: 5, largeNumber: 120 };

const [QUOTE, BACKSLASH, COMMA, COLON, BRACE, BRACKET, END_BRACE, END_BRACKET] = Buffer.from('"\\,:{[}]');

const NUMBER = /^(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

const isDigit = (code: number): boolean => code >= 48 && code <= 57;

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

const NUMBER_PARTS = Buffer.from('+-.eE');

function endOfDigits(text: string, start: number): number {
  let end = start;
  while (isDigit(text.charCodeAt(end))) end++;
  return end;
}

const isNumberPart = (code: number): boolean => code !== COMMA && NUMBER_PARTS.some((part) => part === code);

/** Where the number that has a digit at `at` ends. If it is large, it is added to the list. */
function readNumber(text: string, at: number, large: Span[]): number {
  let end = endOfDigits(text, at);
  let mayBeLarge = end - at >= 15;
  for (; isNumberPart(text.charCodeAt(end)); end = endOfDigits(text, end + 1)) mayBeLarge ||= text[end] !== '.';
  if (!mayBeLarge) return end;
  const digits = text.slice(at, end);
  if (Number(digits) >= LARGE && NUMBER.test(digits)) large.push({ start: at, end });
  return end;
}

/** A key that is longer than this pays for itself, so the rest of it is not looked at. */
const HASHED_LENGTH = 128;

/** Tells what each key costs, by those that came before it. */
class KeyPrices {
  private readonly sequences = new Set<number>();
  /** For each open container: how many keys it has had, and a hash of them. */
  readonly open: { count: number; hash: number }[] = [];

  priceOf(text: string, start: number, end: number): number {
    const keys = this.open.at(-1);
    if (!keys || ++keys.count > FEW_MEMBERS) return STEPS.keyInTable;
    for (let at = start; at < end && at < start + HASHED_LENGTH; at++) {
      keys.hash = Math.imul(keys.hash ^ text.charCodeAt(at), 0x01000193) >> 1;
    }
    const known = this.sequences.size;
    return this.sequences.add(keys.hash).size > known ? STEPS.newSequence : STEPS.key;
  }
}

const UNLIMITED: Expense = { overheadBytes: Infinity, steps: Infinity };

/** It gives up once it is past the limit. With none, `steps` leaves out the keys, which are slow to price. */
export function outlineOf(text: string, limit = UNLIMITED): Outline {
  const [largeNumbers, prices] = [[] as Span[], new KeyPrices()];
  let [overheadBytes, steps, depth] = [0, 0, 0];
  for (let at = 0, stringStart = 0; at < text.length; at++) {
    if (overheadBytes > limit.overheadBytes || steps > limit.steps) break;
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      overheadBytes += BYTES.string;
      steps += STEPS.string;
      at = endOfString(text, (stringStart = at));
    } else if (code === BRACE || code === BRACKET) {
      overheadBytes += BYTES.container;
      steps += STEPS.container;
      depth = Math.max(depth, prices.open.push({ count: 0, hash: 1 }));
    } else if (isDigit(code)) {
      const [start, known] = [at, largeNumbers.length];
      at = readNumber(text, at, largeNumbers) - 1;
      overheadBytes += BYTES.largeNumber * (largeNumbers.length - known);
      steps += largeNumbers.length > known ? STEPS.largeNumber : 2 * (at - start);
    } else if (code === COMMA) {
      overheadBytes += BYTES.item;
      steps += STEPS.item;
    } else if (code === COLON) {
      overheadBytes += BYTES.key;
      if (limit !== UNLIMITED) steps += prices.priceOf(text, stringStart, at);
    } else if (code === END_BRACE || code === END_BRACKET) prices.open.pop();
  }
  return { largeNumbers, overheadBytes, steps, depth };
}
