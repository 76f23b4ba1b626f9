// A fight: two controllers undo each other for the third time.
import { isBlank } from '../diff/change.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { HORIZON_MS } from '../history/memory.js';
import { ownValueOf, setterOf, undoesRival } from '../history/values.js';
import { areDifferent, type Writer } from '../history/writer.js';

/** The writer has stored this value twice, and has had to again. To remove a new value each time is to answer requests. */
export function isFight(tracked: TrackedChange, context: ReviewContext): boolean {
  const own = ownValueOf(tracked, context.writer);
  const [first = -Infinity, second = -Infinity] = own?.times.slice(-2).map(([time]) => time) ?? [];
  const isThird = context.now - second < HORIZON_MS && second - first < HORIZON_MS;
  const isAnswer = isBlank(tracked.change.after) && !tracked.field.current?.isReturn;
  return isThird && own?.undidRival === true && !isAnswer && undoesRival(tracked, context);
}

/** A remover has no field manager, so the setter is named even where it can't be told from the writer. */
export function rivalsAt(tracked: TrackedChange, context: ReviewContext): Writer[] {
  const { change, field, series } = tracked;
  const setter = setterOf(context.tracked.find((key) => key.change === change.parts?.[0]) ?? tracked, context);
  const regulars = field.values.flatMap(({ by, times }) =>
    by && (times.at(-2)?.[0] ?? 0) >= series.since && areDifferent(by, context.writer) ? by : [],
  );
  return [...(setter ? [setter.by] : []), ...regulars];
}
