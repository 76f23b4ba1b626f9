// Parses as little of a review as it can. Each shortcut guesses at the layout, and counts only if the guess proves right.
import { parseJson } from '../../schema/json-text.js';
import type { Json } from '../../schema/json.js';
import { parserFor } from './density.js';
import { FieldSets } from './field-sets.js';
import { parseAsTwins } from './twins.js';

/** In a longer review the field sets are a small part, and the objects long enough to be worth parsing only once. */
const MAX_SHORT_BYTES = 64 * 1024;

export class ReviewParser {
  private readonly sets = new FieldSets();

  /** The same value as `parseJson` gives. Parts of it are shared, also with other reviews, and must not be changed. */
  parse(bytes: Buffer): Json {
    if (bytes.length <= MAX_SHORT_BYTES) {
      const text = bytes.toString();
      return this.sets.parseReview(text) ?? parseJson(text);
    }
    const parse = parserFor(bytes.length);
    return parseAsTwins(bytes, parse) ?? parse(bytes.toString());
  }
}
