import type { Change } from '../diff/change.js';
import type { Judged } from '../engine/outcome.js';
import type { Write } from '../history/write.js';

/** One write, with what the engine made of it. */
export interface Sample extends Judged {
  readonly write: Write;
  readonly at: number;
  readonly changes: readonly Change[];
}
