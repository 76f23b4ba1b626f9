// Logs come in any order, and a pipe can be read only once. So what they hold waits on disk until all have been read.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../report/text.js';

/** Where a text is in the spool. */
export interface Extent {
  readonly offset: number;
  readonly bytes: number;
}

const BUFFER_BYTES = 2 ** 20;
const MAX_BYTES_PER_UNIT = 3;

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

  append(text: string): Extent {
    const room = MAX_BYTES_PER_UNIT * text.length;
    if (this.buffered + room > this.buffer.length) this.flush();
    if (room > this.buffer.length) this.buffer = Buffer.allocUnsafe(room);
    const extent = { offset: this.length, bytes: this.buffer.write(text, this.buffered) };
    this.buffered += extent.bytes;
    this.length += extent.bytes;
    return extent;
  }

  textAt({ offset, bytes }: Extent): string {
    if (this.buffered > 0) this.flush();
    return this.buffer.toString('utf8', 0, readSync(this.file, this.buffer, 0, bytes, offset));
  }

  close(): void {
    closeSync(this.file);
  }

  private flush(): void {
    withRoom(() => {
      writeFileSync(this.file, this.buffer.subarray(0, this.buffered));
    });
    this.buffered = 0;
  }
}
