// The search for the policy that ends a loop on one object.
import { YIELDS } from '../engine/outcome.js';
import { HOT } from '../history/pace.js';
import { objectNameOf } from '../history/write.js';
import type { Loop } from '../incidents/loop.js';
import type { Sample } from '../incidents/sample.js';
import { isPerson, isTool } from '../policy/people.js';
import { whyUnreviewed } from '../policy/unreviewed.js';
import { isIdleRule } from '../rules/list.js';
import { policyForObject } from './policy-names.js';
import { joined, ONE_SIDE, type Proposal } from './proposals.js';
import { MAY_FOLLOW_INPUT, noRemedy, remedyFor, type Remedy } from './remedy.js';
import { HOT_GAP_MS } from './replay.js';
import type { Stepwise } from './stepwise.js';

const STORED_STANDS = 'The value that is stored at the time stands.';

/** Loops with the same key have the same remedy, so one search serves them all. */
export function remedyKeyOf(loop: Loop): string {
  const { object, best, writers, paths, isHot, isSlowFlip } = loop;
  const place = [object.group, object.kind, whyUnreviewed(object), object.name.includes('*')];
  return JSON.stringify([place, best.rule, paths.toSorted(), isHot, isSlowFlip, paceOf(loop), writers]);
}

/** A `counted` loop is too slow to be hot, and quick enough for a count to catch. */
function paceOf({ isHot, isSlow, gapMs }: Loop): 'hot' | 'counted' | 'slow' {
  if (isHot || gapMs <= HOT.pauseMs) return 'hot';
  return isSlow ? 'slow' : 'counted';
}

/** The users that a policy may name. That lifts the protection of people and tools, so they are named only in a hot loop. */
function usersIn(loop: Loop, samples: readonly Sample[]): string[] {
  const programs = samples.filter(({ writer }) => loop.isHot || !(isPerson(writer.user) || isTool(writer.manager)));
  const users = programs.flatMap(({ writer }) => writer.user ?? []);
  return [...new Set(users)].filter((user) => loop.writers.some((writer) => writer.user === user)).sort();
}

/** In a fight, all but one user are held, so that the policy can say whose value will stand. */
function narrowed(proposal: Proposal, loop: Loop, users: readonly string[]): (Proposal | undefined)[] {
  const { spec } = proposal;
  const only = (held: readonly string[], ...comments: string[]) =>
    joined(
      { comments: ['Covers one object.', ...comments], spec: held.length > 0 ? { match: { users: [...held] } } : {} },
      proposal,
    );
  if (!spec.oscillation && !spec.churn && !spec.wasted) return [only([])];
  if (!spec.oscillation || loop.writers.length < 2) return [only(users, ...(spec.oscillation ? [STORED_STANDS] : []))];
  if (users.length < 2) return [only(users, users.length > 0 ? "The other writer's value stands." : STORED_STANDS)];
  const winning = (winner: string) =>
    only(
      users.filter((user) => user !== winner),
      `The value of ${winner} stands. To let the other side win, name this user instead.`,
      ONE_SIDE,
    );
  return [...users.map(winning), only(users, STORED_STANDS)];
}

const counting = (proposal?: Proposal): Proposal | undefined =>
  proposal?.spec.oscillation
    ? joined(proposal, { comments: [], spec: { oscillation: { after: 3 } } })
    : proposal?.spec.redundant && joined(proposal, { comments: [], spec: { redundant: { admitOnAttempt: 1 } } });

function isOnlyIdle({ suspected }: Sample): boolean {
  const rules = Object.keys(suspected);
  return rules.length > 0 && rules.every(isIdleRule);
}

/** The samples may be of another object that loops alike. */
export function* remedyForLoop(loop: Loop, all: readonly Sample[]): Stepwise<Remedy> {
  const object = all[0] ? objectNameOf(all[0].write) : loop.object;
  const { rule } = loop.best;
  if (rule === YIELDS) return { whyNone: `${loop.best.policy ?? 'A policy'} ends it already.` };
  if (loop.isSlowFlip) return MAY_FOLLOW_INPUT;
  if (isIdleRule(rule) && !loop.isHot) return noRemedy('a throttle would slow its real work as much as these writes');
  const samples = isIdleRule(rule) ? all : all.filter((sample) => !isOnlyIdle(sample));
  const pace = paceOf(loop);
  return yield* remedyFor({
    rule,
    samples,
    gapMs: pace === 'hot' ? HOT_GAP_MS : loop.gapMs,
    writers: loop.writers,
    policyOf: (proposal) => policyForObject(object, loop.paths[0], proposal),
    variantsOf: (proposal) =>
      narrowed(proposal, loop, usersIn(loop, samples)).flatMap((one) => [
        one,
        pace === 'counted' ? counting(one) : undefined,
      ]),
  });
}
