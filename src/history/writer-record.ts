// What each writer has done to one object: how many repeats it has sent, and when it was last warned.
import type { ReviewContext } from './context.js';
import { isBy } from './fields/values.js';
import { HORIZON_MS, type Memory, type WriterRecord } from './memory.js';
import { MINUTE } from '../diff/time-units.js';

const MAX_WRITERS = 8;

/** Each creation may have a new name, so its writer is noted for the family. */
const holderOfWriters = ({ write, memory, family }: ReviewContext): Memory =>
  (write.verb === 'create' && family) || memory;

export const writerRecordOf = (context: ReviewContext): WriterRecord | undefined =>
  holderOfWriters(context).writers?.find((one) => isBy(one, context.writer));

export function recordWriter(context: ReviewContext, isRepeat: boolean, warnedBy: readonly string[]): void {
  const memory = holderOfWriters(context);
  const { writer, now } = context;
  const known = writerRecordOf(context);
  const count = known?.repeats && now - known.repeats.at < HORIZON_MS ? known.repeats.count : 0;
  const warnings = [
    ...(known?.warnings?.filter(([rule, at]) => now - at < MINUTE && !warnedBy.includes(rule)) ?? []),
    ...warnedBy.map((rule) => [rule, now] as const),
  ];
  const own = {
    by: writer.manager === undefined ? (known?.by ?? writer) : writer,
    seenAt: now,
    repeats: isRepeat ? { count: count + 1, at: now } : known?.repeats,
    warnings: warnings.length > 0 ? warnings : undefined,
  };
  memory.writers = [...(memory.writers?.filter((one) => one !== known) ?? []), own].slice(-MAX_WRITERS);
}
