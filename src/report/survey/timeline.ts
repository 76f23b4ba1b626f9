// Who wrote what to each object lately. It keeps short texts, never the values, and is bounded in bytes.
import { LRUCache } from 'lru-cache';
import type { Change } from '../../diff/change.js';
import { pointerOf } from '../../diff/path.js';
import { isKnown, type Writer } from '../../history/writer.js';
import type { KindName, Shape } from '../../schema/shape.js';
import { clip, writerName } from '../text.js';
import type { ReportedValues } from '../values.js';

export interface Edit {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

export interface Moment {
  readonly at: number;
  readonly verb: 'update' | 'create' | 'delete';
  readonly writer: string;
  readonly edits: readonly Edit[];
}

const MAX_BYTES = 24 * 2 ** 20;
/** Measured on V8: a key, an array and the cache's own lists. */
const BYTES_PER_OBJECT = 640;
const MAX_MOMENTS = 40;
const MAX_EDITS = 8;
const MAX_TEXT = 240;

export function editsOf(changes: readonly Change[], kind: KindName, root: Shape, values: ReportedValues): Edit[] {
  return changes.slice(0, MAX_EDITS).map((change) => ({
    path: clip(pointerOf(change.path), MAX_TEXT),
    ...values.sidesOf(change, kind, root, MAX_TEXT),
  }));
}

export class Timelines {
  /** Moments are kept as JSON, since a slice of a large value would keep all of it in memory. */
  private readonly byObject = new LRUCache<string, { texts: string[]; bytes: number }>({
    maxSize: MAX_BYTES,
    sizeCalculation: ({ bytes }) => bytes,
  });

  add(key: string, { at, verb, edits }: Omit<Moment, 'writer'>, writer: Writer = {}): void {
    const { texts, bytes } = this.byObject.peek(key) ?? { texts: [], bytes: BYTES_PER_OBJECT };
    const text = JSON.stringify({ at, verb, edits, writer: isKnown(writer) ? writerName(writer) : '(not shown)' });
    const dropped = texts.push(text) > MAX_MOMENTS ? texts.shift() : undefined;
    this.byObject.set(key, { texts, bytes: bytes + 2 * (text.length - (dropped?.length ?? 0)) });
  }

  has(key: string): boolean {
    return this.byObject.has(key);
  }

  of(key: string): Moment[] {
    return this.byObject.peek(key)?.texts.map((text) => JSON.parse(text) as Moment) ?? [];
  }
}

const MAX_VALUES = 4;

/** The latest distinct values that the timeline shows at a path. */
export function valuesAt(path: string, timeline: readonly Moment[]): string[] {
  const edits = timeline.flatMap((moment) => moment.edits).filter((edit) => edit.path === clip(path, MAX_TEXT));
  return [...new Set(edits.flatMap(({ before, after }) => [before, after]))].slice(-MAX_VALUES);
}
