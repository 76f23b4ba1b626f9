// redundant: every change in the write means nothing.
import { Type } from '@sinclair/typebox';
import { isReal, type Change } from '../diff/change.js';
import { EQUIVALENCES } from '../diff/equivalences.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { MINUTE } from '../diff/time-units.js';
import { isHot, passedSince } from '../history/pace.js';
import { lastStopOf } from '../history/fields/stops.js';
import { idleChangeOf } from '../history/fields/track.js';
import { claimsOrReleases, isReordered, isRetimed } from '../patch/ownership.js';
import { trimmable } from '../patch/trim.js';
import { action, oneOf, optionalFields, timers } from '../policy/fields.js';
import { isProtected, isSignal } from '../policy/left-alone.js';
import type { RuleSettings } from '../policy/settings.js';
import { isFight, rivalsAt } from './fight.js';
import { NO_REPEAT, type Cause, type LoopSign, type Rule } from './rule.js';
import { goesByCount, triggeredBy } from './trigger.js';

const OWNERSHIP_TIME: Change = {
  path: ['metadata', 'managedFields'],
  before: undefined,
  after: undefined,
  redundancy: 'ownership-time',
};

/**
 * A write that only moves a managedFields time. Most servers discard that, but not when it reorders the entries, and
 * 1.30 stores it for a custom resource. Admission can't tell which server it has, so that case counts only for Drop.
 */
function movesOwnershipTime({ ownership, write, schema, settings }: ReviewContext, { action }: RuleSettings): boolean {
  const mayBeStored = write.source.settled || (schema.custom && action === 'Drop' && !settings.reportOnly);
  return (isReordered(ownership) || (mayBeStored && isRetimed(ownership))) && !claimsOrReleases(ownership, []);
}

function redundantChanges(context: ReviewContext, config: RuleSettings): readonly Change[] {
  const { changes, schema, settings } = context;
  if (changes.length === 0) return movesOwnershipTime(context, config) ? [OWNERSHIP_TIME] : [];
  const redundant = changes.filter((change) => !isReal(change) && !isSignal(change));
  if (!changes.some(isReal)) return redundant;
  if (config.spec.mixedWrites !== 'Trim') return [];
  // By default a doubtful change is dropped only in a hot loop, and a write with a real change is in none.
  const unprotected = redundant.filter(
    (change) => !isProtected(change, schema, settings) && (goesByCount(config) || !change.doubtful),
  );
  return trimmable(context.after, changes, unprotected);
}

function causeOf([first]: readonly Change[]): Cause {
  const { because, fix } = EQUIVALENCES[first?.redundancy ?? 'empty'];
  const means = first?.doubtful ? 'seems to mean' : 'means';
  return { says: (path) => `the change to ${path} ${means} nothing (${because})`, fix };
}

/** Under `admitOnAttempt`, the second such write in an hour is a loop. */
function signOf(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): LoopSign | undefined {
  const since = context.now - 60 * MINUTE;
  const isSecond = (): boolean =>
    passedSince(tracked.series, since) > 0 || (lastStopOf(tracked, context)?.last ?? 0) > since;
  const triggered = triggeredBy(tracked.series, config, isSecond);
  if (triggered ?? goesByCount(config)) return triggered;
  return isFight(tracked, context) ? 'fight' : undefined;
}

export const redundant: Rule<'redundant'> = {
  name: 'redundant',
  policyFields: optionalFields('Writes in which every change means nothing.', {
    action: action('Drop'),
    admitOnAttempt: Type.Integer({
      minimum: 1,
      description:
        'The attempt on which an empty value, or a new order in a custom spec, is let through. If it is not set, those in a custom spec are dropped only in a hot loop.',
    }),
    timers,
    mixedWrites: oneOf('Trim patches the redundant parts out of a write with real changes.', ['Keep', 'Trim']),
  }),
  defaults: { admitOnAttempt: 3, mixedWrites: 'Keep' },
  looksAt: 'updates',
  singleWrite: 'waste',
  isAboutNoise: true,
  remedy: 'drop',

  find(context, config) {
    const changes = redundantChanges(context, config);
    if (changes.length === 0) return undefined;
    const found = new Set(changes);
    const stoppable = context.tracked.filter(({ change }) => found.has(change));
    const signs = (found.has(OWNERSHIP_TIME) ? [idleChangeOf(context)] : stoppable).map((one) =>
      signOf(one, context, config),
    );
    const loop = signs.includes('hot') ? 'hot' : signs.find(Boolean);
    const isOwnLoop = (change: Change): boolean =>
      stoppable.some(
        (one) => one.change === change && isHot(one.series) && passedSince(one.series, 0, context.writer) > 0,
      );
    const doubts = goesByCount(config) ? [] : changes.filter(({ doubtful }) => doubtful);
    return {
      cause: causeOf(changes),
      changes,
      loop,
      stoppable,
      needsNoLoop: doubts.length === 0,
      rivals: loop === 'fight' ? stoppable.flatMap((one) => rivalsAt(one, context)) : [],
      skip: loop === 'hot' && !doubts.every(isOwnLoop) ? NO_REPEAT : undefined,
    };
  },
};
