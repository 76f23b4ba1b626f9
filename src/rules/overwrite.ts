// overwrite: changes or removes a label that a different writer set within `window`.
import { isAddition, isReal } from '../diff/change.js';
import { covers } from '../diff/pattern.js';
import { changesOf, type ReviewContext, type TrackedChange } from '../history/context.js';
import { isHot } from '../history/pace.js';
import { openStopOf } from '../history/fields/stops.js';
import { isKeyRemoval } from '../history/fields/track.js';
import { lastStored, ownValueOf, rivalOf } from '../history/fields/values.js';
import { action, duration, optionalFields, paths } from '../policy/fields.js';
import type { RuleSettings } from '../policy/settings.js';
import { isFight } from './fight.js';
import { fixForFlips } from './fixes.js';
import type { LoopSign, Rule } from './rule.js';
import { goesByCount } from './trigger.js';

/** An empty string is a value here: many labels are markers that have no other. */
const replacesValue = ({ change }: TrackedChange, { paths }: RuleSettings): boolean =>
  isReal(change) &&
  paths.some((pattern) => covers(pattern, change.path)) &&
  (change.before === '' || !isAddition(change));

function signOf(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): LoopSign | undefined {
  if (isHot(tracked.series)) return 'hot';
  const stored = goesByCount(config) ? ownValueOf(tracked, context.writer) : undefined;
  if (openStopOf(tracked, context) ?? (stored && lastStored(stored) > 0)) return 'count';
  return isFight(tracked, context) ? 'fight' : undefined;
}

const says = (path: string, rival = 'another writer'): string => `${path} was just set by ${rival}`;

export const overwrite: Rule<'overwrite'> = {
  name: 'overwrite',
  policyFields: optionalFields('Changes to a label that a different writer has just set.', {
    action: action('Hold', 'Deny'),
    paths: paths('The fields to guard. The default is /metadata/labels.'),
    window: duration('How long a value is guarded. The default is 30s.'),
  }),
  defaults: { paths: ['/metadata/labels'], window: '30s' },
  looksAt: 'updates',
  singleWrite: 'harm',
  // Its own Hold would stop a first write too, so its fights are ended as flips.
  remedy: 'hold-flips',

  find(context, config) {
    const overwritten = context.tracked.flatMap((tracked) => {
      const rival = replacesValue(tracked, config) && !isKeyRemoval(tracked, context) && rivalOf(tracked, context);
      // A time far ahead of ours is a wrong clock, not a recent write.
      return rival && Math.abs(context.now - rival.at) < config.windowMs ? [{ ...rival, tracked }] : [];
    });
    if (overwritten.length === 0) return undefined;
    const stoppable = overwritten.map(({ tracked }) => tracked);
    const changes = changesOf(stoppable);
    const rivals = overwritten.map(({ by }) => by);
    return {
      cause: { says, fix: fixForFlips(changes, [context.writer, ...rivals]) },
      changes,
      loop: stoppable.map((tracked) => signOf(tracked, context, config)).find(Boolean),
      stoppable,
      needsNoLoop: true,
      rivals,
      lapsesAt: Math.max(...overwritten.map(({ at }) => at)) + config.windowMs,
    };
  },
};
