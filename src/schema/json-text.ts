// JSON to and from text, with big integers kept exact.
import { stringify as stringifyLossless } from 'lossless-json';
import { LARGE_NUMBER, outlineOf, type Span } from './json-outline.js';
import type { Json } from './json.js';

/** Sixteen digits in a row. V8 finds `\d` written sixteen times eight times faster than `\d{16}`. */
const LONG_DIGITS = new RegExp(String.raw`\d`.repeat(16));

/** The largest double has 309 digits. There is a limit because reading a long bigint takes more than linear time. */
const MAX_DIGITS = 400;

function exactNumber(digits: string): number | bigint {
  if (digits.length > MAX_DIGITS) throw new SyntaxError(`a number has over ${MAX_DIGITS} digits`);
  const number = Number(digits);
  return Number.isSafeInteger(number) || /\D/.test(digits) ? number : BigInt(digits);
}

function withPlaceholdersReplaced(value: Json, numbers: readonly (number | bigint)[]): Json {
  if (typeof value === 'number' && Math.abs(value) >= LARGE_NUMBER) {
    const number = numbers[Math.abs(value) - LARGE_NUMBER] ?? 0;
    return value < 0 ? -number : number;
  }
  if (typeof value !== 'object' || value === null) return value;
  const members = value as Record<string | number, Json>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const replaced = withPlaceholdersReplaced(members[key] ?? null, numbers);
    if (replaced !== members[key]) members[key] = replaced;
  }
  return value;
}

/**
 * Parses with V8's own parser, and keeps large numbers exact. Each one is first replaced with a placeholder,
 * `LARGE_NUMBER` plus its index. All other numbers are smaller, so none can be mistaken for a placeholder.
 */
export function parseOutlined(text: string, largeNumbers: readonly Span[]): Json {
  if (largeNumbers.length === 0) return JSON.parse(text) as Json;
  const pieces = largeNumbers.map(
    ({ start, end }, index) =>
      text.slice(largeNumbers[index - 1]?.end ?? 0, start) + String(LARGE_NUMBER + index).padEnd(end - start),
  );
  const value = JSON.parse(pieces.join('') + text.slice(largeNumbers.at(-1)?.end)) as Json;
  const numbers = largeNumbers.map(({ start, end }) => exactNumber(text.slice(start, end)));
  return withPlaceholdersReplaced(value, numbers);
}

/** Keeps big integers exact. */
export const parseJson = (text: string): Json =>
  parseOutlined(text, LONG_DIGITS.test(text) ? outlineOf(text).largeNumbers : []);

export const stringifyJson = (value: unknown, indent?: number): string =>
  stringifyLossless(value, null, indent) ?? 'null';

/**
 * Like `stringifyJson`, for plain JSON.
 * It tries `JSON.stringify`, which is five times faster but throws on a bigint.
 */
export function stringifyQuickly(value: object | Json): string {
  try {
    return JSON.stringify(value);
  } catch {
    return stringifyJson(value);
  }
}
