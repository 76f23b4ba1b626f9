// oscillation: a field keeps returning to an earlier value.
import { isAddition, isReal } from '../diff/change.js';
import { isBetter, recoveryOf } from '../diff/health.js';
import { isUnderStatus } from '../diff/path.js';
import { covers, type Pattern } from '../diff/pattern.js';
import { changesOf, type ReviewContext, type TrackedChange } from '../history/context.js';
import { HOT, isEndless, isHot } from '../history/pace.js';
import { lastStopOf, openStopOf } from '../history/stops.js';
import { countSince } from '../history/tally.js';
import { lastStored, ownValueOf, rivalOf, undoesRival } from '../history/values.js';
import { followsLoad } from '../policy/left-alone.js';
import { namesPath, namesWriter } from '../policy/naming.js';
import { isTool } from '../policy/people.js';
import type { RuleSettings } from '../policy/settings.js';
import { isFight, rivalsAt } from './fight.js';
import { fixForFlips, fixForNoise, leadingFirst } from './fixes.js';
import { BETTER_STATE, isStillStopped, NO_REPEAT, OUTSIDE_PATHS } from './rule.js';
import type { Cause, Found, LoopSign, Rule, SkipReason } from './rule.js';

interface Flip {
  readonly tracked: TrackedChange;
  readonly loop?: LoopSign;
  readonly skip?: SkipReason;
}

const keepsFlipping: Cause['says'] = (path, rival) => `${path} keeps flipping${rival ? `, against ${rival}` : ''}`;
const isStamped: Cause['says'] = (path) => `${path} gets a new time or id with each flip`;

const UNPROVEN: SkipReason = { ...NO_REPEAT, unless: 'path' };

/** `/status` alone names no field of it. */
function isInPaths({ change: { path } }: TrackedChange, { paths }: RuleSettings): boolean {
  const namesStatusField = ({ segments }: Pattern): boolean => segments[0] === 'status' && segments.length > 1;
  return paths.some((pattern) => covers(pattern, path) && (!isUnderStatus(path) || namesStatusField(pattern)));
}

function signOf(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): LoopSign | undefined {
  const { field, to, series } = tracked;
  const since = context.now - own.windowMs;
  const stored = field.values.reduce((sum, one) => (one.value === to ? sum + countSince(one.times, since) : sum), 0);
  if (own.hasThreshold && (stored + 1 >= own.after || isStillStopped(tracked, context, own))) return 'count';
  if (!own.hasThreshold && isHot(series)) return 'hot';
  return isFight(tracked, context) ? 'fight' : undefined;
}

/** Evidence is as old as the hot loop, and no older than the window, unless its writer is being stopped. */
function evidenceSince(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): number {
  const windowStart = context.now - own.windowMs;
  const { wanted, last = -Infinity } = lastStopOf(tracked, context) ?? {};
  if (own.hasThreshold) return wanted === tracked.to && isStillStopped(tracked, context, own) ? -Infinity : windowStart;
  const isStopped = last > windowStart;
  return Math.max(tracked.series.since - HOT.pauseMs, isStopped ? -Infinity : windowStart);
}

/** Only what the writer itself has stored in this loop is its repeat. */
function doubtAbout(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): SkipReason | undefined {
  const { change } = tracked;
  const stored = ownValueOf(tracked, context.writer);
  const since = evidenceSince(tracked, context, own);
  if (!stored || lastStored(stored) <= since) return NO_REPEAT;
  if (own.hasThreshold && since > -Infinity && countSince(stored.times, since) + 1 < own.after) return NO_REPEAT;
  if (namesPath(own, change.path)) return undefined;
  const isProved = (stored.shownAt ?? -Infinity) > since || (stored.proofs ?? 0) >= HOT.repeats;
  return isProved && !mayAnswerRequest(tracked, context, own) ? undefined : UNPROVEN;
}

/** A new value, or one that a tool has set, may be a request that this write answers. */
function mayAnswerRequest(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): boolean {
  const answersTool = isTool(rivalOf(tracked, context)?.by.manager) && !namesWriter(own, context.writer.user);
  return answersTool || !tracked.field.current?.isReturn;
}

function leavesBetterState({ change }: TrackedChange, { before, after }: ReviewContext): boolean {
  const [was, is] = isUnderStatus(change.path) ? [before.status, after.status] : [];
  return isBetter(was, is) || (isAddition(change) && recoveryOf(was, is) >= 0);
}

/** Under /status a value that comes back is normal, as in a rollout. Unless it is named, the whole status must. */
function flipOf(tracked: TrackedChange, context: ReviewContext, own: RuleSettings): Flip | undefined {
  const { change, isReturn } = tracked;
  if (!isReturn || !isReal(change)) return undefined;
  const isOwnScaling = followsLoad(change, context.schema) && !undoesRival(tracked, context);
  if (isOwnScaling) return isEndless(tracked.returns) ? { tracked } : undefined;
  const isEnforced = isInPaths(tracked, own);
  const subject = isUnderStatus(change.path) && !isEnforced ? context.status : tracked;
  if (!subject?.isReturn) return undefined;
  const loop = signOf(subject, context, own);
  if (loop && leavesBetterState(tracked, context)) return { tracked, loop, skip: BETTER_STATE };
  return { tracked, loop, skip: loop && (isEnforced ? doubtAbout(tracked, context, own) : OUTSIDE_PATHS) };
}

const stops = ({ loop, skip }: Flip): boolean => !skip && (loop === 'hot' || loop === 'count');

/** An addition is no reason to stop a write. If its writer has made it before, it goes with the removal beside it. */
function goesAlong({ tracked, skip, loop }: Flip, { writer }: ReviewContext): boolean {
  return skip === BETTER_STATE && loop !== 'fight' && (ownValueOf(tracked, writer)?.times.length ?? 0) > 0;
}

function findingOn(flips: readonly Flip[], context: ReviewContext): Found {
  const looping = flips.filter(({ loop }) => loop);
  const telling = [flips.filter(stops), looping.filter(({ skip }) => skip?.unless), looping, flips];
  const leading = telling.find(({ length }) => length > 0) ?? flips;
  const ordered = [
    ...new Set([leading, looping].flatMap((some) => leadingFirst(some.map(({ tracked }) => tracked.change)))),
  ];
  const parts = new Set(ordered.flatMap((change) => change.parts ?? []));
  const changes = ordered.filter((change) => !parts.has(change));
  const rivals = leading.flatMap(({ tracked }) => rivalsAt(tracked, context));
  const isSlowLoop = flips.some(({ tracked }) => isEndless(tracked.returns));
  const loop = leading[0]?.loop ?? (isSlowLoop ? 'endless' : undefined);
  return {
    cause: { says: keepsFlipping, fix: fixForFlips(changes, [context.writer, ...rivals]) },
    changes,
    rivals,
    loop,
    skip: leading[0]?.skip,
    stoppable: flips.filter((flip) => stops(flip) || goesAlong(flip, context)).map(({ tracked }) => tracked),
  };
}

/**
 * A writer that stamps the time on each flip also sends the value that stands, with only a new stamp. Storing that
 * would wake it again, so a stamp that has been stopped with the flips is stopped without them too.
 */
function findStamps(context: ReviewContext, own: RuleSettings): Found | undefined {
  const real = context.tracked.filter(({ change }) => isReal(change));
  const isStopped = (one: TrackedChange): boolean =>
    one.change.noise === true &&
    openStopOf(one, context)?.rule === oscillation.name &&
    (own.hasThreshold ? isStillStopped(one, context, own) : real.some(({ series }) => isHot(series)));
  if (real.length === 0 || !real.every(isStopped)) return undefined;
  const changes = changesOf(real);
  return {
    cause: { says: isStamped, fix: fixForNoise(changes, context) },
    changes,
    loop: own.hasThreshold ? 'count' : 'hot',
    stoppable: real,
  };
}

export const oscillation: Rule = {
  name: 'oscillation',
  defaults: { after: 3, window: '2m', paths: ['/*'] },
  looksAt: 'updates',

  find(context, own) {
    const flips = context.tracked.flatMap((tracked) => flipOf(tracked, context, own) ?? []);
    return flips.length > 0 ? findingOn(flips, context) : findStamps(context, own);
  },
};
