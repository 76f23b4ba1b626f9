// wasted: one writer's updates to one object keep storing nothing.
import { idleChangeOf } from '../history/track.js';
import { isStillStopped, signIn, type Cause, type Rule } from './rule.js';

const says = (path: string): string => `this writer's updates keep storing nothing${path && ` at ${path}`}`;

const NO_CHANGE: Cause = {
  says,
  fix:
    'These writes do not show why they are sent. Look for a desired object that never equals the stored one, as when ' +
    'it lacks the server defaults or has an empty map. Do not requeue just because an update was sent.',
};

const UNDONE: Cause = {
  says,
  fix: 'Do not requeue just because an update was sent: compare the resourceVersion before and after.',
};

export const wasted: Rule = {
  name: 'wasted',
  defaults: { after: 20, window: '2m' },
  looksAt: 'idle updates',

  find(context, own) {
    const { changes, now } = context;
    const idle = idleChangeOf(context);
    const loop = isStillStopped(idle, context, own) ? 'count' : signIn(idle.series, own, now);
    return { cause: changes.length === 0 ? NO_CHANGE : UNDONE, changes, loop, stoppable: [idle] };
  },
};
