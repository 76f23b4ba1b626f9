// growth: a list keeps getting longer, and never shorter.
import { changesOf, type TrackedChange } from '../history/context.js';
import { isKubernetes } from '../policy/control-plane.js';
import { action, after, duration, optionalFields } from '../policy/fields.js';
import { followsLoad } from '../policy/left-alone.js';
import { loopSignOf } from './trigger.js';
import type { Cause, Rule } from './rule.js';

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
  remedy: { whyNone: 'each new item may be meant' },

  find({ tracked, schema, writer, now }, config) {
    if (isKubernetes(writer)) return undefined;
    const signOf = ({ gains }: TrackedChange) => gains && loopSignOf(gains, config, now);
    const growing = tracked.filter((one) => signOf(one) && !followsLoad(one.change, schema));
    return growing[0] && { cause: GROWS, changes: changesOf(growing), loop: signOf(growing[0]) };
  },
};
