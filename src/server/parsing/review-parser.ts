import { parseJson } from '../../schema/json-text.js';
import type { Json } from '../../schema/json.js';
import { parseUnlessDense } from './density.js';
import { FieldSets } from './field-sets.js';

/** In a longer review the field sets are a small part, and the values may be too many to parse. */
const MAX_SHORT_BYTES = 64 * 1024;

export class ReviewParser {
  private readonly sets = new FieldSets();

  /** The same value as `parseJson` gives. Its field sets are shared with other reviews, and must not be changed. */
  parse(bytes: Buffer): Json {
    const text = bytes.toString();
    return bytes.length > MAX_SHORT_BYTES ? parseUnlessDense(text) : (this.sets.parseReview(text) ?? parseJson(text));
  }
}
