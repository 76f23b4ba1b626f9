// A fight: two controllers undo each other for the third time.
import { isBlank } from '../diff/change.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { HORIZON_MS } from '../history/memory.js';
import { ownValueOf, setterOf, undoesRival } from '../history/fields/values.js';
import { areDifferent, type Writer } from '../history/writer.js';

/**
 * Whether the writer has stored this value twice, and now undoes a rival to set it again. A writer that removes a new
 * value each time is answering requests, and is in no fight.
 */
export function isFight(tracked: TrackedChange, context: ReviewContext): boolean {
  const own = ownValueOf(tracked, context.writer);
  const [first = -Infinity, second = -Infinity] = own?.times.slice(-2).map(([time]) => time) ?? [];
  const isThird = context.now - second < HORIZON_MS && second - first < HORIZON_MS;
  const isAnswer = isBlank(tracked.change.after) && !tracked.field.current?.isReturn;
  return isThird && own?.undidRival === true && !isAnswer && undoesRival(tracked, context);
}

/**
 * Whoever set the stored value, and the others that have stored one twice in this run. A removal shows no field manager,
 * so the setter is named even where it may be this writer.
 */
export function rivalsAt(tracked: TrackedChange, context: ReviewContext): Writer[] {
  const { change, field, series } = tracked;
  const setter = setterOf(context.tracked.find((key) => key.change === change.parts?.[0]) ?? tracked, context);
  const regulars = field.values.flatMap(({ by, times }) =>
    by && (times.at(-2)?.[0] ?? 0) >= series.since && areDifferent(by, context.writer) ? by : [],
  );
  return [...(setter ? [setter.by] : []), ...regulars];
}
