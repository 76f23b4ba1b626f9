// redundant: every change in the write means nothing.
import { isReal, type Change } from '../diff/change.js';
import { EQUIVALENCES } from '../diff/equivalences.js';
import type { ReviewContext, TrackedChange } from '../history/context.js';
import { MINUTE } from '../history/memory.js';
import { isHot, passedSince } from '../history/pace.js';
import { lastStopOf } from '../history/stops.js';
import { idleChangeOf } from '../history/track.js';
import { claimsOrReleases, isReordered, isRetimed } from '../patch/ownership.js';
import { trimmable } from '../patch/trim.js';
import { isProtected, isSignal } from '../policy/left-alone.js';
import type { RuleSettings } from '../policy/settings.js';
import { isFight, rivalsAt } from './fight.js';
import { NO_REPEAT, type Cause, type LoopSign, type Rule } from './rule.js';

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

function redundantChanges(context: ReviewContext, own: RuleSettings): readonly Change[] {
  const { changes, schema, settings } = context;
  if (changes.length === 0) return movesOwnershipTime(context, own) ? [OWNERSHIP_TIME] : [];
  const redundant = changes.filter((change) => !isReal(change) && !isSignal(change));
  if (!changes.some(isReal)) return redundant;
  if (own.spec.mixedWrites !== 'Trim') return [];
  // A doubtful change that comes with a real one is in no loop.
  const unprotected = redundant.filter(
    (change) => !isProtected(change, schema, settings) && (own.hasThreshold || !change.doubtful),
  );
  return trimmable(context.after, changes, unprotected);
}

function causeOf([first]: readonly Change[]): Cause {
  const { because, fix } = EQUIVALENCES[first?.redundancy ?? 'empty'];
  const means = first?.doubtful ? 'seems to mean' : 'means';
  return { says: (path) => `the change to ${path} ${means} nothing (${because})`, fix };
}

/** Under `admitOnAttempt`, the second such write in an hour is a loop. */
function signOf(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): LoopSign | undefined {
  const since = context.now - 60 * MINUTE;
  const isSecond = passedSince(tracked.series, since) > 0 || (lastStopOf(tracked, context)?.last ?? 0) > since;
  if (own.hasThreshold) return isSecond ? 'count' : undefined;
  if (isHot(tracked.series)) return 'hot';
  return isFight(tracked, context) ? 'fight' : undefined;
}

export const redundant: Rule = {
  name: 'redundant',
  defaults: { admitOnAttempt: 3, mixedWrites: 'Keep' },
  looksAt: 'updates',
  judgesOneWrite: true,

  find(context, own) {
    const changes = redundantChanges(context, own);
    if (changes.length === 0) return undefined;
    const found = new Set(changes);
    const stoppable = context.tracked.filter(({ change }) => found.has(change));
    const signs = (found.has(OWNERSHIP_TIME) ? [idleChangeOf(context)] : stoppable).map((one) =>
      signOf(one, context, own),
    );
    const loop = signs.includes('hot') ? 'hot' : signs.find(Boolean);
    const isOwnLoop = (change: Change): boolean =>
      stoppable.some(
        (one) => one.change === change && isHot(one.series) && passedSince(one.series, 0, context.writer) > 0,
      );
    const doubts = own.hasThreshold ? [] : changes.filter(({ doubtful }) => doubtful);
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
