// oscillation: a field keeps returning to an earlier value.
import { isAddition, isReal } from '../diff/change.js';
import { isBetter, recoveryOf } from '../diff/health.js';
import { isUnderStatus } from '../diff/path.js';
import { covers, type Pattern } from '../diff/pattern.js';
import { changesOf, type ReviewContext, type TrackedChange } from '../history/context.js';
import { HOT, isEndless } from '../history/pace.js';
import { lastStopOf, openStopOf } from '../history/fields/stops.js';
import { countSince } from '../history/fields/tally.js';
import { lastStored, ownValueOf, rivalOf, undoesRival } from '../history/fields/values.js';
import { action, after, duration, optionalFields, paths, timers } from '../policy/fields.js';
import { followsLoad } from '../policy/left-alone.js';
import { namesPath, namesWriter } from '../policy/naming.js';
import { isTool } from '../policy/people.js';
import type { RuleSettings } from '../policy/settings.js';
import { isFight, rivalsAt } from './fight.js';
import { fixForFlips, fixForNoise, leadingFirst } from './fixes.js';
import { BETTER_STATE, NO_REPEAT, OUTSIDE_PATHS } from './rule.js';
import { goesByCount, isStillStopped, triggeredBy } from './trigger.js';
import type { Cause, Found, LoopSign, Rule, SkipReason } from './rule.js';

interface Flip {
  readonly tracked: TrackedChange;
  readonly loop?: LoopSign;
  readonly skip?: SkipReason;
}

const keepsFlipping: Cause['says'] = (path, rival) => `${path} keeps flipping${rival ? `, against ${rival}` : ''}`;
const isStamped: Cause['says'] = (path) => `${path} gets a new time or id with each flip`;

const UNPROVEN: SkipReason = { ...NO_REPEAT, unless: 'path' };

/** Under the status, only a pattern that goes deeper than `/status` counts. */
function isInPaths({ change: { path } }: TrackedChange, { paths }: RuleSettings): boolean {
  const namesStatusField = ({ segments }: Pattern): boolean => segments[0] === 'status' && segments.length > 1;
  return paths.some((pattern) => covers(pattern, path) && (!isUnderStatus(path) || namesStatusField(pattern)));
}

function signOf(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): LoopSign | undefined {
  const { field, to, series } = tracked;
  const since = context.now - config.windowMs;
  const reachesCount = (): boolean => {
    const stored = field.values.reduce((sum, one) => (one.value === to ? sum + countSince(one.times, since) : sum), 0);
    return stored + 1 >= config.after || isStillStopped(tracked, context, config);
  };
  return triggeredBy(series, config, reachesCount) ?? (isFight(tracked, context) ? 'fight' : undefined);
}

/**
 * The time from which the writer's stored values count as evidence: the start of the hot loop, or of the window. The
 * window is left out while the writer is being stopped, since it can't store anything then.
 */
function evidenceSince(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): number {
  const windowStart = context.now - config.windowMs;
  const { wanted, last = -Infinity } = lastStopOf(tracked, context) ?? {};
  if (goesByCount(config))
    return wanted === tracked.to && isStillStopped(tracked, context, config) ? -Infinity : windowStart;
  const isStopped = last > windowStart;
  return Math.max(tracked.series.since - HOT.pauseMs, isStopped ? -Infinity : windowStart);
}

/** Why the flip may be meant. A flip is stopped only if this same writer is known to have stored the value in this loop. */
function doubtAbout(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): SkipReason | undefined {
  const { change } = tracked;
  const stored = ownValueOf(tracked, context.writer);
  const since = evidenceSince(tracked, context, config);
  if (!stored || lastStored(stored) <= since) return NO_REPEAT;
  if (goesByCount(config) && since > -Infinity && countSince(stored.times, since) + 1 < config.after) return NO_REPEAT;
  if (namesPath(config, change.path)) return undefined;
  const isProved = (stored.shownAt ?? -Infinity) > since || (stored.proofs ?? 0) >= HOT.repeats;
  return isProved && !mayAnswerRequest(tracked, context, config) ? undefined : UNPROVEN;
}

/** A new value, or one that a tool has set, may be a request that this write answers. */
function mayAnswerRequest(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): boolean {
  const answersTool = isTool(rivalOf(tracked, context)?.by.manager) && !namesWriter(config, context.writer.user);
  return answersTool || !tracked.field.current?.isReturn;
}

function leavesBetterState({ change }: TrackedChange, { before, after }: ReviewContext): boolean {
  const [was, is] = isUnderStatus(change.path) ? [before.status, after.status] : [];
  return isBetter(was, is) || (isAddition(change) && recoveryOf(was, is) >= 0);
}

/**
 * The change as a flip, if it returns to an earlier value. One field of a status often does, as in a rollout. So there
 * the whole status must return, unless the policy names the field.
 */
function flipOf(tracked: TrackedChange, context: ReviewContext, config: RuleSettings): Flip | undefined {
  const { change, isReturn } = tracked;
  if (!isReturn || !isReal(change)) return undefined;
  const isOwnScaling = followsLoad(change, context.schema) && !undoesRival(tracked, context);
  if (isOwnScaling) return isEndless(tracked.returns) ? { tracked } : undefined;
  const isEnforced = isInPaths(tracked, config);
  const subject = isUnderStatus(change.path) && !isEnforced ? context.status : tracked;
  if (!subject?.isReturn) return undefined;
  const loop = signOf(subject, context, config);
  if (loop && leavesBetterState(tracked, context)) return { tracked, loop, skip: BETTER_STATE };
  return { tracked, loop, skip: loop && (isEnforced ? doubtAbout(tracked, context, config) : OUTSIDE_PATHS) };
}

const isStoppable = ({ loop, skip }: Flip): boolean => !skip && (loop === 'hot' || loop === 'count');

/** An addition alone is never stopped. If its writer has made it before, it is undone with a removal in the same write. */
function goesAlong({ tracked, skip, loop }: Flip, { writer }: ReviewContext): boolean {
  return skip === BETTER_STATE && loop !== 'fight' && (ownValueOf(tracked, writer)?.times.length ?? 0) > 0;
}

function findingOn(flips: readonly Flip[], context: ReviewContext): Found {
  const looping = flips.filter(({ loop }) => loop);
  // The finding is about the first of these groups that has a flip.
  const telling = [flips.filter(isStoppable), looping.filter(({ skip }) => skip?.unless), looping, flips];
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
    stoppable: flips.filter((flip) => isStoppable(flip) || goesAlong(flip, context)).map(({ tracked }) => tracked),
  };
}

/**
 * A writer that stamps the time on each flip also sends the value that stands, with only a new stamp. Storing that
 * would wake it again, so a stamp that has been stopped with the flips is stopped without them too.
 */
function findStamps(context: ReviewContext, config: RuleSettings): Found | undefined {
  const real = context.tracked.filter(({ change }) => isReal(change));
  const isStoppedStamp = (one: TrackedChange): boolean =>
    one.change.noise === true && openStopOf(one, context)?.rule === oscillation.name;
  if (!real.every(isStoppedStamp)) return undefined;
  const reachesCount = (): boolean => real.every((one) => isStillStopped(one, context, config));
  const loop = real.map(({ series }) => triggeredBy(series, config, reachesCount)).find(Boolean);
  if (!loop) return undefined;
  const changes = changesOf(real);
  return { cause: { says: isStamped, fix: fixForNoise(changes, context) }, changes, loop, stoppable: real };
}

export const oscillation: Rule<'oscillation'> = {
  name: 'oscillation',
  policyFields: optionalFields('Fields that keep coming back to the same value.', {
    action: action('Hold', 'Deny'),
    paths: paths('Where to enforce. The default is everywhere but /status.'),
    after: after('returns to a value'),
    window: duration('The time in which returns are counted. The default is 2m.'),
    timers,
  }),
  defaults: { after: 3, window: '2m', paths: ['/*'] },
  looksAt: 'updates',
  remedy: 'hold-flips',

  find(context, config) {
    const flips = context.tracked.flatMap((tracked) => flipOf(tracked, context, config) ?? []);
    return flips.length > 0 ? findingOn(flips, context) : findStamps(context, config);
  },
};
