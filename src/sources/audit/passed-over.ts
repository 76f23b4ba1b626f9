// What a log's files held that gave no audit event.
import { counted } from '../../report/text.js';

/** With `isLoss`, it may have been a write. */
const CAUSES = {
  'not-json': { isLoss: false, text: 'it is not JSON' },
  foreign: { isLoss: false, text: 'it holds no audit event' },
  torn: { isLoss: true, text: 'it is cut off or broken' },
  'too-long': { isLoss: true, text: 'it is over 64 MiB' },
  timeless: { isLoss: true, text: 'its event has no time such as 2025-01-31T22:00:00Z' },
};

export type Cause = keyof typeof CAUSES;

interface Count {
  total: number;
  first?: string;
}

function add(count: Count, first: string): void {
  count.total++;
  count.first ??= first;
}

export class PassedOver {
  private readonly files: Count = { total: 0 };
  private readonly lost: Count = { total: 0 };
  private readonly others: Count = { total: 0 };

  addRecord(cause: Cause, file: string, line: number): void {
    const { isLoss, text } = CAUSES[cause];
    add(isLoss ? this.lost : this.others, `${file}:${line}: ${text}`);
  }

  addFile(file: string, why: string): void {
    add(this.files, `${file}: ${why}`);
  }

  /** The most serious first. */
  get notes(): string[] {
    const { files, lost, others } = this;
    const note = ({ total, first = '' }: Count, what: string): string[] =>
      total === 0 ? [] : [`${what}. ${total === 1 ? 'See' : 'The first is'} ${first}.`];
    return [
      ...note(files, `Could not read ${counted(files.total, 'file')} to the end`),
      ...note(lost, `Could not read ${counted(lost.total, 'record')}, so writes may be missing`),
      ...note(others, `Passed over ${counted(others.total, 'record')} of another kind`),
    ];
  }
}
