// Finds each loop's remedy, and keeps the replays few: loops of one sort share an answer.
import { LRUCache } from 'lru-cache';
import { HOT } from '../history/pace.js';
import { objectNameOf, type ObjectName } from '../history/write.js';
import { policyName } from '../policy/settings.js';
import { isPerson, isTool } from '../policy/people.js';
import { whyUnreviewed } from '../policy/unreviewed.js';
import type { Loop } from './loop.js';
import { policyForObject } from './policy-names.js';
import { joined, ONE_SIDE, type Proposal } from './proposals.js';
import { MAY_FOLLOW_INPUT, noRemedy, remedyFor, type Remedy } from './remedy.js';
import { HOT_GAP_MS } from './replay.js';
import { FULL_SET, type Sample, type SamplePool } from './samples.js';
import type { Stepwise } from './stepwise.js';

interface Answer {
  readonly remedy: Remedy;
  /** What was known of the loop when it was found. */
  readonly facts: string;
  readonly samples: number;
  readonly at: number;
}

/** A loop that had no remedy is tried again after this long, since a policy or the loop itself may have changed. */
const RETRY_MS = 30_000;

const STORED_STANDS = 'The value that is stored at the time stands.';

const pathsOf = (loop: Loop): string => loop.paths.toSorted().join();

const factsOf = (loop: Loop): string => JSON.stringify([pathsOf(loop), loop.isHot, paceOf(loop), loop.writers.length]);

function sortOf(loop: Loop): string {
  const { object, best, writers } = loop;
  const place = [object.group, object.kind, whyUnreviewed(object), object.name.includes('*')];
  return JSON.stringify([place, best.rule, best.policy, best.caution?.code, factsOf(loop), writers]);
}

const paceOf = ({ isHot, isSlow, gapMs }: Loop): 'hot' | 'counted' | 'slow' =>
  isHot || gapMs <= HOT.pauseMs ? 'hot' : isSlow ? 'slow' : 'counted';

/** To name a user lifts the protection of people and tools. One that has kept a loop hot is a program. */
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

/** The samples are of `object`, which may be another that loops alike. */
function* tryRemedies(loop: Loop, all: readonly Sample[], object: ObjectName): Stepwise<Remedy> {
  const { rule } = loop.best;
  if (rule === 'yields') return { whyNone: `${loop.best.policy ?? 'A policy'} ends it already.` };
  if (loop.isSlowFlip) return MAY_FOLLOW_INPUT;
  if (rule === 'wasted' && !loop.isHot) return noRemedy('a throttle would slow its real work as much as these writes');
  const samples =
    rule === 'wasted' ? all : all.filter(({ suspected }) => !suspected.wasted || Object.keys(suspected).length > 1);
  const pace = paceOf(loop);
  return yield* remedyFor({
    rule,
    samples,
    gapMs: pace === 'hot' ? HOT_GAP_MS : loop.gapMs,
    isFight: loop.writers.length > 1,
    policyOf: (proposal) => policyForObject(object, loop.paths[0], proposal),
    variantsOf: (proposal) =>
      narrowed(proposal, loop, usersIn(loop, samples)).flatMap((one) => [
        one,
        pace === 'counted' ? counting(one) : undefined,
      ]),
  });
}

export class LoopRemedies {
  private readonly byLoop = new WeakMap<Loop, Answer>();
  private readonly bySort = new LRUCache<string, Answer>({ max: 500 });
  private readonly sampledSorts = new LRUCache<string, Loop>({ max: 500 });

  constructor(private readonly pool: SamplePool) {}

  offer(loop: Loop, sample: Sample): void {
    if (loop.driver ?? this.isSettled(loop, this.byLoop.get(loop))) return;
    if (!this.pool.isRoomy) {
      const example = this.sampledSorts.get(sortOf(loop)) ?? loop;
      if (example !== loop && this.pool.of(example).length > 0) return;
      this.sampledSorts.set(sortOf(loop), loop);
    }
    this.pool.add(loop, sample);
  }

  /** It may replay, so it is for when a report is due and not for each write. */
  *of(loop: Loop, now: number): Stepwise<Remedy> {
    const known = this.byLoop.get(loop);
    const samples = this.samplesFor(loop);
    const isCurrent =
      known?.facts === factsOf(loop) &&
      known.samples >= samples.length &&
      (known.remedy.proposal !== undefined || now - known.at < RETRY_MS || loop.pace.lastAt <= known.at);
    if (known && (isCurrent || samples.length === 0)) return known.remedy;
    const answer = yield* this.answerFor(loop, samples, now);
    // The writes of a loop that is being stopped may no longer show what it was about.
    const remedy =
      !answer.remedy.proposal && known?.remedy.proposal && loop.enforcement.policy ? known.remedy : answer.remedy;
    this.byLoop.set(loop, { ...answer, remedy });
    if (this.isSettled(loop, answer) && !this.sampledSorts.has(sortOf(loop))) this.pool.release(loop);
    return remedy;
  }

  forget(loop: Loop): void {
    this.pool.release(loop);
  }

  private samplesFor(loop: Loop): readonly Sample[] {
    const [own, example] = [this.pool.of(loop), this.sampledSorts.peek(sortOf(loop))];
    return own.length > 0 || !example ? own : this.pool.of(example);
  }

  private *answerFor(loop: Loop, samples: readonly Sample[], now: number): Stepwise<Answer> {
    const policies = samples.flatMap(({ settings }) => settings.policies.map(policyName));
    const key = sortOf(loop) + [...new Set(policies)].join();
    const shared = this.bySort.get(key);
    if (shared && shared.samples >= samples.length && now - shared.at < RETRY_MS) return shared;
    const owner = samples[0] ? objectNameOf(samples[0].write) : loop.object;
    const answer = {
      facts: factsOf(loop),
      remedy: yield* tryRemedies(loop, samples, owner),
      samples: samples.length,
      at: now,
    };
    this.bySort.set(key, answer);
    return answer;
  }

  /** Once its policy is in force, a loop's other findings add paths to it, and its remedy stands. */
  private isSettled(loop: Loop, answer: Answer | undefined): boolean {
    if (!answer?.remedy.proposal) return false;
    return (
      loop.enforcement.policy !== undefined ||
      (loop.isHot && answer.samples >= FULL_SET && answer.facts === factsOf(loop))
    );
  }
}
