// growth: a list keeps getting longer, and never shorter.
import { changesOf, type TrackedChange } from '../history/context.js';
import { isKubernetes } from '../policy/control-plane.js';
import { followsLoad } from '../policy/left-alone.js';
import { signIn, type Cause, type Rule } from './rule.js';

const GROWS: Cause = {
  says: (path) => `${path} only grows`,
  fix: 'Look for the item in the list before appending it. For conditions, use meta.SetStatusCondition.',
};

export const growth: Rule = {
  name: 'growth',
  defaults: { after: 10, window: '2m' },
  looksAt: 'updates',

  find({ tracked, schema, writer, now }, own) {
    if (isKubernetes(writer)) return undefined;
    const signOf = ({ gains }: TrackedChange) => gains && signIn(gains, own, now);
    const growing = tracked.filter((one) => signOf(one) && !followsLoad(one.change, schema));
    return growing[0] && { cause: GROWS, changes: changesOf(growing), loop: signOf(growing[0]) };
  },
};
