import { outlineOf } from '../../schema/json-outline.js';
import { parseOutlined } from '../../schema/json-text.js';
import { MAX_DEPTH, TooDeepError, type Json } from '../../schema/json.js';

/** The steps grow with a body's length, and a replica's memory doesn't. */
const MAX_OVERHEAD_BYTES = 32 * 2 ** 20;

/** An object of short fields takes up to two for each byte. The base is room for a map of some thousand keys in each. */
const STEPS = { base: 2_000_000, perByte: 2.5 };

export class TooDenseError extends Error {}

/** Parses a body, unless it holds more values than its length allows. */
export function parseUnlessDense(text: string): Json {
  const limit = { overheadBytes: MAX_OVERHEAD_BYTES, steps: STEPS.base + STEPS.perByte * text.length };
  const { largeNumbers, overheadBytes, steps, depth } = outlineOf(text, limit);
  if (depth > 2 * MAX_DEPTH) throw new TooDeepError();
  if (overheadBytes > limit.overheadBytes || steps > limit.steps)
    throw new TooDenseError('the body holds too many values');
  return parseOutlined(text, largeNumbers);
}
