// The one policy that ends a culprit. It names the writer, and has thresholds only if its loop isn't hot.
import { MINUTE } from '../history/memory.js';
import { HOT } from '../history/pace.js';
import { mergeSettings } from '../policy/settings.js';
import type { PolicySpec } from '../policy/spec.js';
import { MAX_NAMED_OBJECTS, type Culprit } from './culprit.js';
import type { Habit } from './habit.js';
import { policyForWriter } from './policy-names.js';
import { joined, ONE_SIDE, type Proposal } from './proposals.js';
import { MAY_FOLLOW_INPUT, noRemedy, remedyFor, UNSAMPLED, type Remedy } from './remedy.js';
import { HOT_GAP_MS } from './replay.js';
import type { SamplePool } from './samples.js';
import { needsScope, scopeOf } from './scope.js';
import type { Stepwise } from './stepwise.js';

/** `share` is of the culprit's repeats, that the remedy would stop. */
export type CulpritRemedy = Remedy & { readonly share: number };

export const ONLY_WASTE: CulpritRemedy = {
  whyNone: 'It needs no policy: these writes are waste, and no loop. A policy would only slow its real work.',
  share: 0,
};

/** A replica sees an object less often than it is written, and at uneven gaps. */
const GAPS_IN_A_WINDOW = 12;

const DEFAULT_COOLDOWN_MS = mergeSettings([]).cooldownMs;
const WINDOW_S = { least: 120, most: 3600 };

/** A habit that is rarer than this is no reason to widen the policy. */
const MIN_SHARE = 0.02;

const SLOW_BEATS = 'Cost: it goes by count, so a slow heartbeat loses a beat too, and that gap is twice as long.';

/** Once each object has repeated this often on average, no other is likely to be in the loop. */
const REPEATS_TO_KNOW_ALL = 8;

const knowsAllObjects = ({ objects, repeats }: Habit): boolean =>
  objects.size < MAX_NAMED_OBJECTS / 2 && repeats >= REPEATS_TO_KNOW_ALL * objects.size;

const isHotHabit = ({ loop, gapMs }: Habit): boolean => loop?.isHot === true || gapMs <= HOT.pauseMs;

/** A loop over many objects is never hot on one of them, so its second repeat there must be enough. */
function counting({ spec, comments }: Proposal, { gapMs }: Habit): Proposal | undefined {
  if (spec.wasted) return undefined;
  const seconds = Math.min(Math.ceil((GAPS_IN_A_WINDOW * gapMs) / MINUTE) * 60, WINDOW_S.most);
  const threshold = { after: 2, window: `${Math.max(seconds, WINDOW_S.least)}s` };
  const thresholds: PolicySpec = {
    ...(spec.oscillation && { oscillation: { ...spec.oscillation, ...threshold, after: 3 } }),
    ...(spec.churn && { churn: { ...spec.churn, ...threshold } }),
    ...(1000 * seconds > DEFAULT_COOLDOWN_MS && (spec.oscillation ?? spec.churn) && { cooldown: `${seconds}s` }),
  };
  return { comments: spec.churn ? [...comments, SLOW_BEATS] : comments, spec: { ...spec, ...thresholds } };
}

function* remedyOfHabit(habit: Habit, user: string, pool: SamplePool): Stepwise<Remedy> {
  const { rule, group, kind, loop } = habit;
  if (!rule) return noRemedy("the source doesn't show what these writes change", 'The webhook does.');
  if (loop?.isSlowFlip) return MAY_FOLLOW_INPUT;
  if (rule === 'wasted' && !isHotHabit(habit))
    return noRemedy('a throttle would slow its real work as much as these writes');
  const counted = (proposal: Proposal) => (loop?.isSlow ? undefined : counting(proposal, habit));
  const admitting = ({ comments, spec }: Proposal) =>
    spec.redundant && { comments, spec: { ...spec, redundant: { ...spec.redundant, admitOnAttempt: 1 } } };
  return yield* remedyFor({
    rule,
    samples: pool.of(habit),
    gapMs: isHotHabit(habit) ? HOT_GAP_MS : habit.gapMs,
    isFight: loop !== undefined && loop.writers.length > 1,
    policyOf: (proposal) => policyForWriter(user, proposal),
    variantsOf(bare) {
      const proposal = { ...bare, spec: { match: { users: [user], kinds: [{ group, kind }] }, ...bare.spec } };
      return isHotHabit(habit) ? [proposal] : [proposal, counted(proposal), admitting(proposal)];
    },
  });
}

function covering(
  proposal: Proposal,
  habits: readonly Habit[],
  culprit: Culprit,
): { proposal: Proposal; share: number } {
  const { comments, spec } = proposal;
  const rivals = spec.oscillation && culprit.opponents.length > 0 ? ["The other writer's value stands.", ONE_SIDE] : [];
  const objects = habits.flatMap((habit) => [...habit.objects.values()]);
  if (!needsScope(spec) && !(spec.churn?.after && habits.every(knowsAllObjects))) {
    const kinds = [...new Set(habits.map(({ kind }) => kind))].join(' and ');
    const looped = habits.every(({ loop }) => loop) ? objects.length : culprit.objects.count;
    const covers = `Covers this user's writes to every ${kinds}. Objects that have looped: ${looped}.`;
    return { proposal: { comments: [covers, ...comments], spec }, share: 1 };
  }
  const { match, covered } = scopeOf(objects, spec.yields !== undefined);
  const covers = `Covers this user's writes to the objects that have looped: ${covered}.`;
  return {
    proposal: { comments: [covers, ...rivals, ...comments], spec: { ...spec, match: { ...spec.match, ...match } } },
    share: covered / objects.length,
  };
}

/** Symptoms end with the loop that drives them, and so do resent objects. */
export function* remedyOfCulprit(culprit: Culprit, pool: SamplePool): Stepwise<CulpritRemedy> {
  const { user } = culprit.writer;
  if (user === undefined) {
    const why = "A policy for a whole writer must name its user, which a watch can't see.";
    return { whyNone: `${why} The webhook and an audit log know it. A single object may have a policy.`, share: 0 };
  }
  const [leading, ...others] = culprit.habits.filter((habit) => !culprit.isHeartbeat(habit));
  if (!leading) return { ...UNSAMPLED, share: 0 };
  const drives = ({ loop, rule }: Habit): boolean =>
    (rule === 'wasted') === (leading.rule === 'wasted') && (loop ? !loop.driver : !leading.loop);
  const habits = [leading, ...others.filter((habit) => drives(habit) && habit.repeats >= MIN_SHARE * leading.repeats)];
  const tried: (Remedy & { habit: Habit })[] = [];
  for (const habit of habits) tried.push({ habit, ...(yield* remedyOfHabit(habit, user, pool)) });
  const working = tried.filter(({ proposal }) => proposal);
  // One policy has one match. Of two settings the later wins, and that must be the one for the slower pace.
  const scopeIn = ({ spec = {} }: Partial<Proposal> = {}): string => [needsScope(spec), 'yields' in spec].join();
  const alike = working
    .filter(({ proposal }) => scopeIn(proposal) === scopeIn(working[0]?.proposal))
    .sort((a, b) => a.habit.gapMs - b.habit.gapMs);
  const whole = joined(...alike.map(({ proposal }) => proposal));
  if (!whole) return { whyNone: tried[0]?.whyNone ?? '', share: 0 };
  const stopped = alike.map(({ habit }) => habit);
  const repeatsOf = (some: readonly Habit[]): number => some.reduce((sum, { repeats }) => sum + repeats, 0);
  const { proposal, share } = covering(whole, stopped, culprit);
  return { proposal, share: (share * repeatsOf(stopped)) / repeatsOf(habits) };
}
