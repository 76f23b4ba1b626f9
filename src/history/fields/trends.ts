// A trend is the writes that keep raising some measure of a field, such as a list's length. Rules say what to measure.
import type { Change } from '../../diff/change.js';
import type { Value } from '../../schema/json.js';
import type { ReviewContext } from '../context.js';
import type { FieldRecord, Trend } from '../memory.js';
import { extendSeries, type Step } from '../pace.js';

export interface Measurer {
  readonly name: string;
  readonly measure?: (value: Value) => number;
}

/**
 * The trends that this change raises, with it in their series. Any other change ends a trend. So does a stored value
 * below the trend's level, which a write that was not reviewed has left.
 */
export function trendsRaisedBy(
  { change, field }: { readonly change: Change; readonly field: FieldRecord },
  measurers: readonly Measurer[],
  step: Step,
  context: ReviewContext,
): Trend[] | undefined {
  let raised: Trend[] | undefined;
  for (const { name, measure } of measurers) {
    if (!measure) continue;
    const before = measure(change.before);
    const level = measure(change.after);
    if (level <= before) continue;
    const earlier = field.trends?.find((trend) => trend.rule === name && trend.level <= before);
    raised = [...(raised ?? []), { rule: name, level, series: extendSeries(earlier?.series, step, context) }];
  }
  return raised;
}
