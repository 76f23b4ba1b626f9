// Logs come in any order, and a pipe can be read only once. So their writes wait on disk until all have been read.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../report/text.js';
import { parseJson, stringifyQuickly } from '../../schema/json-text.js';
import type { JsonObject } from '../../schema/json.js';
import type { Entry, Logged } from './entry.js';

/** Where a text is in the spool. */
export interface Extent {
  readonly offset: number;
  readonly bytes: number;
}

export interface Spooled {
  readonly at: number;
  readonly entry: Entry;
  readonly content?: Extent;
  readonly patch?: Extent;
}

const BUFFER_BYTES = 2 ** 20;
const BLOCK_BYTES = 2 ** 15;
const MAX_BYTES_PER_UNIT = 3;
const FIRST_WRITES = 1024;

function doubled(numbers: Float64Array): Float64Array<ArrayBuffer> {
  const longer = new Float64Array(2 * numbers.length);
  longer.set(numbers);
  return longer;
}

function withRoom<T>(task: () => T): T {
  try {
    return task();
  } catch (cause) {
    throw new Error(`cannot keep a temporary file in ${tmpdir()} (TMPDIR): ${messageOf(cause)}`, { cause });
  }
}

/** The file has no name, so nobody else can open it, and it goes however the process ends. */
function openNameless(): number {
  const path = join(tmpdir(), `deadband-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return file;
}

export class Spool {
  private readonly file = withRoom(openNameless);
  private buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  private buffered = 0;
  private length = 0;
  /** All that memory holds of a write: its time, and where it starts. They are kept outside the heap. */
  private times = new Float64Array(FIRST_WRITES);
  private starts = new Float64Array(FIRST_WRITES);
  size = 0;

  /** A write is its entry, its content and its patch, with a line end between them. JSON as written here has none. */
  add(at: number, { entry, content, patch }: Logged): void {
    if (this.size === this.times.length) [this.times, this.starts] = [doubled(this.times), doubled(this.starts)];
    this.times[this.size] = at;
    this.starts[this.size++] = this.length;
    this.append([entry, content, patch].map((part) => (part ? stringifyQuickly(part) : '')).join('\n'));
  }

  /** Oldest first. Nothing may be added afterwards. */
  *inTimeOrder(): Generator<Spooled> {
    this.flush();
    const { times, starts, size } = this;
    const order = Uint32Array.from({ length: size }, (_, index) => index);
    const bytesAt = this.readerOfRuns();
    for (const index of order.sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0) || a - b)) {
      const [start = 0, end = 0] = [starts[index], index + 1 < size ? starts[index + 1] : this.length];
      const bytes = bytesAt(start, end);
      const [first, second] = [bytes.indexOf('\n'), bytes.lastIndexOf('\n')];
      const after = (from: number, to: number): Extent | undefined =>
        to > from + 1 ? { offset: start + from + 1, bytes: to - from - 1 } : undefined;
      const entry = JSON.parse(bytes.toString('utf8', 0, first)) as Entry;
      yield { at: times[index] ?? 0, entry, content: after(first, second), patch: after(second, bytes.length) };
    }
  }

  objectAt(extent: Extent): JsonObject {
    return parseJson(this.bytesAt(extent).toString()) as JsonObject;
  }

  close(): void {
    closeSync(this.file);
  }

  /** Neighbours in time are mostly neighbours in the file, in one direction or the other. So it reads whole blocks. */
  private readerOfRuns(): (start: number, end: number) => Buffer {
    const block = Buffer.allocUnsafe(BLOCK_BYTES);
    let blockStart = -Infinity;
    return (start, end) => {
      const offset = start - (start % BLOCK_BYTES);
      if (end > offset + BLOCK_BYTES) return this.bytesAt({ offset: start, bytes: end - start });
      if (offset !== blockStart) readSync(this.file, block, 0, BLOCK_BYTES, (blockStart = offset));
      return block.subarray(start - offset, end - offset);
    };
  }

  private bytesAt({ offset, bytes }: Extent): Buffer {
    return this.buffer.subarray(0, readSync(this.file, this.buffer, 0, bytes, offset));
  }

  private append(text: string): void {
    const room = MAX_BYTES_PER_UNIT * text.length;
    if (this.buffered + room > this.buffer.length) this.flush();
    if (room > this.buffer.length) this.buffer = Buffer.allocUnsafe(room);
    const bytes = this.buffer.write(text, this.buffered);
    this.buffered += bytes;
    this.length += bytes;
  }

  private flush(): void {
    withRoom(() => {
      writeFileSync(this.file, this.buffer.subarray(0, this.buffered));
    });
    this.buffered = 0;
  }
}
