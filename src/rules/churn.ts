// churn: a field keeps getting a new time, id, order or value.
import { isBlank, isReal, type Change } from '../diff/change.js';
import { isReorder } from '../diff/lists.js';
import { hasNewId, renewsTime } from '../diff/noise.js';
import { isUnderStatus } from '../diff/path.js';
import { covers } from '../diff/pattern.js';
import { hasEndInSight, isStep } from '../diff/progress.js';
import { changesOf, type ReviewContext, type TrackedChange } from '../history/context.js';
import { lastStopOf } from '../history/fields/stops.js';
import { countSince } from '../history/fields/tally.js';
import { isBy } from '../history/fields/values.js';
import type { Writer } from '../history/writer.js';
import { isKubernetes } from '../policy/control-plane.js';
import { action, after, duration, optionalFields, paths, timers } from '../policy/fields.js';
import { followsLoad } from '../policy/left-alone.js';
import { namesPath } from '../policy/naming.js';
import type { RuleSettings } from '../policy/settings.js';
import { fixForHeartbeat, fixForNoise, fixForSpelling, leadingFirst, predicateAdvice } from './fixes.js';
import { BETTER_STATE, NO_REPEAT, OUTSIDE_PATHS } from './rule.js';
import { isStillStopped, loopSignOf } from './trigger.js';
import type { Cause, Found, Rule, SkipReason } from './rule.js';

function causeOf(changes: readonly Change[], context: ReviewContext): Cause {
  const [first] = changes;
  const isStamp = first?.noise && !context.settings.equivalences.some(({ as }) => as === 'Volatile');
  if (isStamp) return { says: (path) => `${path} keeps getting a new time or id`, fix: fixForNoise(changes, context) };
  const fix = `These writes do not show where the values come from. Write the field only when its inputs change, and derive it from them alone.${predicateAdvice(changes, context)}`;
  const what = first && isReorder(first) ? 'a new order' : 'new values';
  return { says: (path) => `${path} keeps getting ${what}`, fix: fixForSpelling(changes) ?? fix };
}

const isRenewed = (path: string): string => `${path} keeps getting a new time`;

/** An id may be news, such as the revision that has been applied. */
const UNNAMED_ID: SkipReason = { ...OUTSIDE_PATHS, why: 'an id is held only at a path that the rule names' };

function isUnnamedId({ change }: TrackedChange, { settings, now }: ReviewContext, config: RuleSettings): boolean {
  if (namesPath(config, change.path) || !hasNewId(change, now)) return false;
  return !settings.equivalences.some(({ as, paths }) => as === 'Volatile' && paths.some(change.path, covers));
}

/** Whether this writer has made the same sort of change before. A write that set or cleared the field doesn't count as a stamp. */
const hasRepeated = ({ change, series }: TrackedChange, since: number, writer: Writer): boolean =>
  series.writers.some((one) => isBy(one, writer) && one.wasNoise === change.noise && countSince(one.times, since) > 0);

function skipFor(
  noise: readonly TrackedChange[],
  context: ReviewContext,
  config: RuleSettings,
): SkipReason | undefined {
  if (!noise.every(({ change }) => config.paths.some((pattern) => covers(pattern, change.path)))) return OUTSIDE_PATHS;
  if (noise.some((one) => isUnnamedId(one, context, config))) return UNNAMED_ID;
  // A write that clears the field may end an error, so it must be stored.
  if (noise.some(({ change }) => isBlank(change.after) || change.after === 0)) return BETTER_STATE;
  const isOwn = (one: TrackedChange): boolean =>
    hasRepeated(one, context.now - config.windowMs, context.writer) || lastStopOf(one, context) !== undefined;
  return noise.every(isOwn) ? undefined : NO_REPEAT;
}

function findNoise(noise: readonly TrackedChange[], context: ReviewContext, config: RuleSettings): Found {
  const signOf = (one: TrackedChange) =>
    isStillStopped(one, context, config) ? 'count' : loopSignOf(one.series, config, context.now, context.writer);
  const looping = noise.filter(signOf);
  const changes = changesOf([...new Set([...looping, ...noise])]);
  const loop = looping[0] && signOf(looping[0]);
  // A heartbeat's series never gets hot: see `isHeartbeat` in history/pace.ts.
  const mayBeHeartbeat = !loop && changes.every((change) => renewsTime(change, context.now));
  const cause = mayBeHeartbeat
    ? { says: isRenewed, fix: fixForHeartbeat(changes, context) }
    : causeOf(changes, context);
  return { cause, changes, loop, stoppable: noise, skip: skipFor(noise, context, config) };
}

/** New status values are progress if Kubernetes itself writes them, or if a number moves towards a known total. */
function isProgress(real: readonly TrackedChange[], { writer, after }: ReviewContext): boolean {
  const nearsEnd = ({ change }: TrackedChange): boolean =>
    isUnderStatus(change.path) && !isReorder(change) && isStep(change) && hasEndInSight(change, after);
  return isKubernetes(writer) || real.some(nearsEnd);
}

function findNewValues(
  real: readonly TrackedChange[],
  context: ReviewContext,
  config: RuleSettings,
): Found | undefined {
  const signOf = ({ series }: TrackedChange) => loopSignOf(series, config, context.now, context.writer);
  const isNew = ({ change, isReturn }: TrackedChange): boolean =>
    isUnderStatus(change.path)
      ? context.status?.isReturn === false && !change.noise && !isProgress(real, context)
      : !isReturn;
  const looping = real.filter((one) => signOf(one) && !followsLoad(one.change, context.schema) && isNew(one));
  if (!looping[0]) return undefined;
  const changes = leadingFirst(changesOf(looping));
  const skip = changes.every(isReorder) ? { ...NO_REPEAT, unless: 'path' as const } : NO_REPEAT;
  return { cause: causeOf(changes, context), changes, loop: signOf(looping[0]), skip };
}

export const churn: Rule<'churn'> = {
  name: 'churn',
  policyFields: optionalFields('Writes that change only timestamps and ids.', {
    action: action('Hold'),
    paths: paths('Where to enforce. The default is /status.'),
    after: after('noisy writes'),
    window: duration('The time in which writes are counted. The default is 2m.'),
    timers,
  }),
  defaults: { after: 20, window: '2m', paths: ['/status'] },
  looksAt: 'updates',
  isAboutNoise: true,
  mayBeTimer: true,
  remedy: 'hold-noise',

  find(context, config) {
    const real = context.tracked.filter(({ change }) => isReal(change));
    // At a path that the policy names, a new order of the same items counts as noise.
    const isNoise = ({ change }: TrackedChange): boolean =>
      (change.noise ?? (namesPath(config, change.path) && isReorder(change))) && !followsLoad(change, context.schema);
    const isOnlyNoise = real.length > 0 && real.every(isNoise) && real.length === context.changes.filter(isReal).length;
    return isOnlyNoise ? findNoise(real, context, config) : findNewValues(real, context, config);
  },
};
