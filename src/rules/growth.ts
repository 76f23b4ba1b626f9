// growth: a list keeps getting longer, and never shorter.
import { isUnderStatus } from '../diff/path.js';
import { countsPods } from '../diff/progress.js';
import { changesOf, type TrackedChange } from '../history/context.js';
import { followsLoad } from '../policy/left-alone.js';
import type { KindName } from '../schema/shape.js';
import { signIn, type Cause, type Rule } from './rule.js';

const GROWS: Cause = {
  says: (path) => `${path} only grows`,
  fix: 'Look for the item in the list before appending it. For conditions, use meta.SetStatusCondition.',
};

const listsPods = ({ change: { path } }: TrackedChange, kind: KindName): boolean =>
  countsPods(kind) && isUnderStatus(path) && path.at(-1) !== 'conditions';

export const growth: Rule = {
  name: 'growth',
  defaults: { after: 10, window: '2m' },
  looksAt: 'updates',

  find({ tracked, schema, now }, own) {
    const signOf = ({ gains }: TrackedChange) => gains && signIn(gains, own, now);
    const growing = tracked.filter((one) => signOf(one) && !followsLoad(one.change, schema) && !listsPods(one, schema));
    return growing[0] && { cause: GROWS, changes: changesOf(growing), loop: signOf(growing[0]) };
  },
};
