import { outlineOf } from '../../schema/json-outline.js';
import { parseOutlined } from '../../schema/json-text.js';
import { MAX_DEPTH, TooDeepError, type Json } from '../../schema/json.js';

/**
 * Parsing takes time and memory for each value. Ordinary objects come to about five times their text, and a body of
 * nothing but `{}` to 25 times.
 */
const OVERHEAD_BYTES = { base: 4 * 2 ** 20, perByte: 6, most: 32 * 2 ** 20 };

export class TooDenseError extends Error {}

/** Parses the parts of one body, for as long as they hold no more values than its length allows. */
export function parserFor(length: number): (text: string) => Json {
  let left = Math.min(OVERHEAD_BYTES.base + OVERHEAD_BYTES.perByte * length, OVERHEAD_BYTES.most);
  return (text) => {
    const { largeNumbers, overheadBytes, depth } = outlineOf(text, left);
    if (depth > 2 * MAX_DEPTH) throw new TooDeepError();
    if ((left -= overheadBytes) < 0) throw new TooDenseError('the body holds too many values');
    return parseOutlined(text, largeNumbers);
  };
}
