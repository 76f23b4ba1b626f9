// Decides whether repeats are a loop, by the rule's trigger: their pace, or a count that a policy sets.
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { lastStopOf } from '../history/fields/stops.js';
import type { Series } from '../history/memory.js';
import { isHot, passedSince } from '../history/pace.js';
import type { Writer } from '../history/writer.js';
import type { RuleSettings } from '../policy/settings.js';
import type { LoopSign } from './rule.js';

/** A policy that sets a count has asked for enforcement at any pace, so some of the default cautions don't apply. */
export const goesByCount = ({ trigger }: RuleSettings): boolean => trigger === 'count';

/** Whether the trigger is met. `reachesCount` is asked only if the rule goes by count. */
export function triggeredBy(series: Series, config: RuleSettings, reachesCount: () => boolean): LoopSign | undefined {
  if (goesByCount(config)) return reachesCount() ? 'count' : undefined;
  return isHot(series) ? 'hot' : undefined;
}

/** The same, with the usual count: `after` writes of the series were let through in `window`, by `writer` if it is given. */
export function loopSignOf(series: Series, config: RuleSettings, now: number, writer?: Writer): LoopSign | undefined {
  return triggeredBy(series, config, () => {
    const earlier = passedSince(series, now - config.windowMs, writer);
    // A retry of a write that was let through is among the earlier ones already.
    const isNew = !series.isRetry || series.wasStopped === true;
    return earlier + Number(isNew) >= config.after;
  });
}

/**
 * Stopped writes are not counted, so a count would run out while the rule stops a loop. So the loop stands for as long
 * as its writer keeps sending. It ends if the writer is let through, and is then slower than the threshold.
 */
export function isStillStopped(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): boolean {
  const stop = lastStopOf(tracked, context);
  if (!goesByCount(config) || stop?.rule !== config.name) return false;
  const { now } = context;
  const hasSlowedDown = stop.isPassed === true && now - (stop.passedAt ?? 0) > config.windowMs / config.after;
  return now - stop.last < config.windowMs && !hasSlowedDown;
}
