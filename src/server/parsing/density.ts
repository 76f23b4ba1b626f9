import { outlineOf } from '../../schema/json-outline.js';
import { parseOutlined } from '../../schema/json-text.js';
import { MAX_DEPTH, TooDeepError, type Json } from '../../schema/json.js';

/** The steps grow with a body's length, and a replica's memory doesn't. */
const MAX_OVERHEAD_BYTES = 32 * 2 ** 20;

/** An ordinary object takes about one for each of its bytes. The base is room for a map of some thousand short keys. */
const STEPS = { base: 1_000_000, perByte: 1.25, perPart: 300 };

export class TooDenseError extends Error {}

/** Parses the parts of one body, for as long as they hold no more values than its length allows. */
export function parserFor(length: number): (text: string) => Json {
  const left = { overheadBytes: MAX_OVERHEAD_BYTES, steps: STEPS.base + STEPS.perByte * length };
  return (text) => {
    const { largeNumbers, overheadBytes, steps, depth } = outlineOf(text, left);
    if (depth > 2 * MAX_DEPTH) throw new TooDeepError();
    left.overheadBytes -= overheadBytes;
    left.steps -= steps + STEPS.perPart;
    if (left.overheadBytes < 0 || left.steps < 0) throw new TooDenseError('the body holds too many values');
    return parseOutlined(text, largeNumbers);
  };
}
