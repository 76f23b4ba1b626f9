// What is shown in place of a hidden text. It is a serial number, since a digest would let a reader test guesses.
import { hash } from 'node:crypto';
import { BoundedTable } from '../storage/bounded-table.js';

const MAX_TEXTS = 10_000;

export class StandIns {
  private readonly byDigest = new BoundedTable<{ serial: number; uses: number }>(MAX_TEXTS, ({ uses }) => uses);
  private issued = 0;

  /** Equal texts get the same one, and different texts never do. */
  for(text: string): string {
    const entry = this.byDigest.entry(hash('sha256', text, 'base64'), () => ({ serial: ++this.issued, uses: 0 }));
    entry.uses++;
    return `(text ${entry.serial})`;
  }
}
