// Sorts any number of rows by their time, on disk. Memory holds only the rows of a few seconds.
import type { Extent, Spool } from './spool.js';

const BUCKET_MS = 4000;

/** Few enough to be written out before the garbage collector moves them to the old generation. */
const MAX_PENDING_ROWS = 2048;

/** A row is plain JSON, and starts with its time. */
export class TimeSorter<Row extends readonly [at: number, ...rest: unknown[]]> {
  size = 0;
  private readonly pending = new Map<number, Row[]>();
  private readonly written = new Map<number, Extent[]>();

  constructor(private readonly spool: Spool) {}

  add(row: Row): void {
    const bucket = Math.floor(row[0] / BUCKET_MS);
    const rows = this.pending.get(bucket);
    if (rows) rows.push(row);
    else this.pending.set(bucket, [row]);
    if (++this.size % MAX_PENDING_ROWS === 0) this.flush();
  }

  /** Oldest first. Rows with the same time keep their order. */
  *sorted(): Generator<Row> {
    this.flush();
    for (const [, extents] of [...this.written].sort(([a], [b]) => a - b)) {
      const rows = extents.flatMap((extent) => JSON.parse(this.spool.textAt(extent)) as Row[]);
      yield* rows.sort((a, b) => a[0] - b[0]);
    }
  }

  private flush(): void {
    for (const [bucket, rows] of this.pending) {
      const extent = this.spool.append(JSON.stringify(rows));
      const extents = this.written.get(bucket);
      if (extents) extents.push(extent);
      else this.written.set(bucket, [extent]);
    }
    this.pending.clear();
  }
}
