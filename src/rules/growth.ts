// growth: a list keeps getting longer, and never shorter.
import { changesOf, trendOf, type TrackedChange } from '../history/context.js';
import { isKubernetes } from '../policy/control-plane.js';
import { action, after, duration, optionalFields } from '../policy/fields.js';
import { followsLoad } from '../policy/left-alone.js';
import type { Cause, LoopSign, Rule } from './rule.js';
import { loopSignOf } from './trigger.js';

const GROWS: Cause = {
  says: (path) => `${path} only grows`,
  fix: 'Look for the item in the list before appending it. For conditions, use meta.SetStatusCondition.',
};

export const growth: Rule<'growth'> = {
  name: 'growth',
  policyFields: optionalFields('Lists that only get longer.', {
    action: action(),
    after: after('writes that make the list longer'),
    window: duration('The time in which they are counted. The default is 2m.'),
  }),
  defaults: { after: 10, window: '2m' },
  looksAt: 'updates',
  measure: (value) => (Array.isArray(value) ? value.length : 0),
  remedy: { noneBecause: 'each new item may be meant' },

  find({ tracked, schema, writer, now }, config) {
    // Kubernetes only lists what others have asked for, and a list of endpoints grows with each ready Pod.
    if (isKubernetes(writer)) return undefined;
    const candidates = tracked.filter(({ change, trends }) => trends && !followsLoad(change, schema));
    const signOf = (one: TrackedChange): LoopSign | undefined => {
      const series = trendOf(one, growth);
      return series && loopSignOf(series, config, now);
    };
    const growing = candidates.filter(signOf);
    return growing[0] && { cause: GROWS, changes: changesOf(growing), loop: signOf(growing[0]) };
  },
};
