// An object's response is needed again as the old object of its next write. It is kept parsed until then, if there is room.
import { LRUCache } from 'lru-cache';
import { isObject, type JsonObject, type Value } from '../../schema/json.js';
import { parsed } from './framing.js';
import { SharedParts } from './shared-parts.js';
import type { Extent, Spool } from './spool.js';

/** Counted as JSON text. An object that is evicted is read from the spool again. */
const MAX_BYTES = 6 * 2 ** 20;

export class SpooledObjects {
  private readonly byOffset = new LRUCache<number, JsonObject>({ maxSize: MAX_BYTES });
  private readonly parts = new SharedParts();

  constructor(private readonly spool: Spool) {}

  /** Nothing if the log has damaged its text. It must not be changed. */
  at(extent: Extent): JsonObject | undefined {
    const known = this.byOffset.get(extent.offset);
    if (known) return known;
    const object = this.parts.parse(this.spool.textAt(extent));
    if (!isObject(object)) return undefined;
    this.byOffset.set(extent.offset, object, { size: extent.bytes });
    return object;
  }

  patchAt(extent: Extent): Value {
    return parsed(this.spool.textAt(extent));
  }

  /** For an object that a newer version has replaced. */
  release({ offset }: Extent): void {
    this.byOffset.delete(offset);
  }
}
