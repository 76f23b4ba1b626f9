// Logs come in any order, and a pipe can be read only once. So their writes wait on disk until all have been read.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../report/text.js';
import { parseJson, stringifyJson } from '../../schema/json-text.js';
import type { Json, JsonObject } from '../../schema/json.js';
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
const MAX_BYTES_PER_UNIT = 3;

/** The native one is several times as fast, and refuses only a big integer. */
function textOf(content: Json): string {
  try {
    return JSON.stringify(content);
  } catch {
    return stringifyJson(content);
  }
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
  /** All that memory holds of a write: its time, and where its entry, its content and its patch end. */
  private readonly times: number[] = [];
  private readonly ends: number[] = [];

  get size(): number {
    return this.times.length;
  }

  add(at: number, { entry, content, patch }: Logged): void {
    this.times.push(at);
    this.append(JSON.stringify(entry));
    this.append(content ? textOf(content) : '');
    this.append(patch ? textOf(patch) : '');
  }

  /** Oldest first. Nothing may be added afterwards. */
  *inTimeOrder(): Generator<Spooled> {
    this.flush();
    const { times, ends } = this;
    const extentOf = (index: number): Extent => {
      const offset = ends[index - 1] ?? 0;
      return { offset, bytes: (ends[index] ?? 0) - offset };
    };
    for (const index of [...times.keys()].sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0))) {
      const entry = JSON.parse(this.textAt(extentOf(3 * index))) as Entry;
      const [content, patch] = [extentOf(3 * index + 1), extentOf(3 * index + 2)];
      yield {
        at: times[index] ?? 0,
        entry,
        content: content.bytes > 0 ? content : undefined,
        patch: patch.bytes > 0 ? patch : undefined,
      };
    }
  }

  objectAt(extent: Extent): JsonObject {
    return parseJson(this.textAt(extent)) as JsonObject;
  }

  close(): void {
    closeSync(this.file);
  }

  private textAt({ offset, bytes }: Extent): string {
    return this.buffer.toString('utf8', 0, readSync(this.file, this.buffer, 0, bytes, offset));
  }

  private append(text: string): void {
    const room = MAX_BYTES_PER_UNIT * text.length;
    if (this.buffered + room > this.buffer.length) this.flush();
    if (room > this.buffer.length) this.buffer = Buffer.allocUnsafe(room);
    const bytes = this.buffer.write(text, this.buffered);
    this.buffered += bytes;
    this.ends.push((this.length += bytes));
  }

  private flush(): void {
    withRoom(() => {
      writeFileSync(this.file, this.buffer.subarray(0, this.buffered));
    });
    this.buffered = 0;
  }
}
