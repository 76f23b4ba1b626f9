// An object's response is soon needed again, as the old object of its next write. The latest are kept parsed.
import { LRUCache } from 'lru-cache';
import { parseJson } from '../../schema/json-text.js';
import type { JsonObject } from '../../schema/json.js';
import type { Extent, Spool } from './spool.js';

/** Counted as JSON text. An object that is evicted is read from the spool again. */
const MAX_BYTES = 2 ** 20;

export class SpooledObjects {
  private readonly byOffset = new LRUCache<number, JsonObject>({ maxSize: MAX_BYTES });

  constructor(private readonly spool: Spool) {}

  /** It must not be changed. */
  at(extent: Extent): JsonObject {
    const known = this.byOffset.get(extent.offset);
    if (known) return known;
    const object = parseJson(this.spool.textAt(extent)) as JsonObject;
    this.byOffset.set(extent.offset, object, { size: extent.bytes });
    return object;
  }
}
