// Scans a JSON text without parsing it, to find its large numbers and to estimate what parsing it would cost.
import { FEW_MEMBERS } from './json.js';

export interface Span {
  readonly start: number;
  readonly end: number;
}

interface Outline {
  /** The numbers of `LARGE_NUMBER` or more, without their signs. A double may not hold such an integer. */
  readonly largeNumbers: readonly Span[];
  /** About how much memory its values would take, apart from the text of its strings. */
  readonly overheadBytes: number;
  /** About how long parsing it would take, in steps of work. */
  readonly steps: number;
  readonly depth: number;
}

type ParseCost = Pick<Outline, 'overheadBytes' | 'steps'>;

export const LARGE_NUMBER = 1e15;

/** Measured on V8 for the worst case: a key that no other object has, and a number that is allocated on the heap. */
const BYTES = { container: 64, key: 96, string: 24, item: 16, largeNumber: 256 };

/** V8 makes a hidden class for each new sequence of keys, and a hash table for an object with many keys. */
const STEPS = { container: 10, key: 4, keyInTable: 80, newSequence: 250, string: 12, item: 5, largeNumber: 120 };

const [QUOTE, BACKSLASH, COMMA, COLON, BRACE, BRACKET, END_BRACE, END_BRACKET] = Buffer.from('"\\,:{[}]');

const NUMBER = /^(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

const DIGIT_0 = 0x30;
const DIGIT_9 = 0x39;

const isDigit = (code: number): boolean => code >= DIGIT_0 && code <= DIGIT_9;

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

/** A number with fewer digits before its point, and no exponent, is below `LARGE_NUMBER`. */
const MANY_DIGITS = 15;

/** Returns the end of the number that starts at `at`. A large number is added to `large`. */
function readNumber(text: string, at: number, large: Span[]): number {
  let end = endOfDigits(text, at);
  let mayBeLarge = end - at >= MANY_DIGITS;
  while (isNumberPart(text.charCodeAt(end))) {
    mayBeLarge ||= text[end] !== '.';
    end = endOfDigits(text, end + 1);
  }
  if (!mayBeLarge) return end;
  const digits = text.slice(at, end);
  if (Number(digits) >= LARGE_NUMBER && NUMBER.test(digits)) large.push({ start: at, end });
  return end;
}

/** Only this much of a key is hashed. The allowance grows with the text's size, so it covers a longer key anyway. */
const HASHED_LENGTH = 128;

const FNV_PRIME = 0x01000193;

/** Estimates the steps to parse each key. It costs more if no earlier object had the same keys in the same order. */
class KeyCosts {
  private readonly sequences = new Set<number>();
  /** For each open container: how many keys it has had, and a hash of them. */
  readonly open: { count: number; hash: number }[] = [];

  costOf(text: string, start: number, end: number): number {
    const keys = this.open.at(-1);
    if (!keys) return STEPS.keyInTable;
    keys.count++;
    if (keys.count > FEW_MEMBERS) return STEPS.keyInTable;
    for (let at = start; at < end && at < start + HASHED_LENGTH; at++) {
      keys.hash = Math.imul(keys.hash ^ text.charCodeAt(at), FNV_PRIME) >> 1;
    }
    if (this.sequences.has(keys.hash)) return STEPS.key;
    this.sequences.add(keys.hash);
    return STEPS.newSequence;
  }
}

const UNLIMITED: ParseCost = { overheadBytes: Infinity, steps: Infinity };

/** The scan stops once it is past `limit`. With no limit, `steps` leaves out the keys, which are slow to estimate. */
export function outlineOf(text: string, limit = UNLIMITED): Outline {
  const largeNumbers: Span[] = [];
  const keyCosts = new KeyCosts();
  let overheadBytes = 0;
  let steps = 0;
  let depth = 0;
  let stringStart = 0;
  for (let at = 0; at < text.length; at++) {
    if (overheadBytes > limit.overheadBytes || steps > limit.steps) break;
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      overheadBytes += BYTES.string;
      steps += STEPS.string;
      stringStart = at;
      at = endOfString(text, at);
    } else if (code === BRACE || code === BRACKET) {
      overheadBytes += BYTES.container;
      steps += STEPS.container;
      keyCosts.open.push({ count: 0, hash: 1 });
      depth = Math.max(depth, keyCosts.open.length);
    } else if (isDigit(code)) {
      const start = at;
      const known = largeNumbers.length;
      at = readNumber(text, at, largeNumbers) - 1;
      overheadBytes += BYTES.largeNumber * (largeNumbers.length - known);
      steps += largeNumbers.length > known ? STEPS.largeNumber : 2 * (at - start);
    } else if (code === COMMA) {
      overheadBytes += BYTES.item;
      steps += STEPS.item;
    } else if (code === COLON) {
      overheadBytes += BYTES.key;
      if (limit !== UNLIMITED) steps += keyCosts.costOf(text, stringStart, at);
    } else if (code === END_BRACE || code === END_BRACKET) keyCosts.open.pop();
  }
  return { largeNumbers, overheadBytes, steps, depth };
}
