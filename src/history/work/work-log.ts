// When each writer has done work, on any object.
import { MINUTE } from '../../diff/time-units.js';
import { BoundedTable } from '../../storage/bounded-table.js';
import { isKnown, keyOfWriter, type Writer } from '../writer.js';

export interface Work {
  readonly total: number;
  /** The times of the latest, oldest first. */
  readonly times: readonly number[];
}

const MAX_WRITERS = 2000;

/** A run of writes ends as soon as work explains it, so no run that matters has more work in it than this. */
const MAX_TIMES = 128;

const NO_WORK: Work = { total: 0, times: [] };

export const workSince = ({ times }: Work, since: number): number =>
  times.length - 1 - times.findLastIndex((time) => time <= since);

export class WorkLog {
  private latest = 0;
  /** The writers that have lately done the most stay, since they are the ones that could be blamed for it. */
  private readonly byWriter = new BoundedTable<{ total: number; times: number[] }>(MAX_WRITERS, (work) =>
    workSince(work, this.latest - MINUTE),
  );

  of(writer: Writer): Work {
    return this.byWriter.get(keyOfWriter(writer)) ?? NO_WORK;
  }

  add(writer: Writer, now: number): void {
    if (!isKnown(writer)) return;
    this.latest = now;
    const work = this.byWriter.entry(keyOfWriter(writer), () => ({ total: 0, times: [] }));
    work.total++;
    // The clock may have been set back.
    while ((work.times.at(-1) ?? 0) > now) work.times.pop();
    work.times.push(now);
    if (work.times.length > MAX_TIMES) work.times.shift();
  }
}
