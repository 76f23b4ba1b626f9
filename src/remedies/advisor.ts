// From loops and incidents to the policies that reports suggest.
import { LRUCache } from 'lru-cache';
import { keyOfName, objectNameOf } from '../history/write.js';
import type { Culprit } from '../incidents/culprit.js';
import type { Incident } from '../incidents/incident.js';
import type { Entry } from '../incidents/ledger.js';
import type { Loop } from '../incidents/loop.js';
import { MIN_QUIET_MS } from '../incidents/pace.js';
import type { Sample } from '../incidents/sample.js';
import { isSecret } from '../policy/left-alone.js';
import { policyName } from '../policy/settings.js';
import type { PolicyResource } from '../policy/spec.js';
import { isIdleRule } from '../rules/list.js';
import { suggestionFor, suggestionsForIncident, type Advice, type Suggestion } from './advice.js';
import { SampledSearch } from './sampled-search.js';
import { StandingRemedy } from './standing-remedy.js';
import { isHot, remedyForIncident } from './for-incident.js';
import { remedyForLoop, remedyKeyOf } from './for-loop.js';
import type { Proposal } from './proposals.js';
import { noRemedy, type Remedy } from './remedy.js';
import { SamplePool } from './sample-pool.js';
import { objectsIn, Scope } from './scope.js';
import type { Stepwise } from './stepwise.js';

const MAX_SHARED_SEARCHES = 500;

/** Of one culprit. At their largest, they keep its report well under what etcd takes. */
const MAX_POLICIES = 8;

const STILL_SPREADING: Remedy = { whyNone: 'No policy yet: the loop is still showing on more objects.' };

const FOLLOWS_SECRET = noRemedy(
  "this status may only follow its writer's loop on a Secret",
  'End that loop first: give the Secret one owner.',
);

const FOLLOWS_REPEATS = noRemedy(
  'these writes may only follow others that this writer keeps storing, and a throttle would slow its real work',
  'End those first.',
);

/** A standing remedy, with the policies that it was last handed out as. */
interface AdviceState {
  readonly standing: StandingRemedy;
  proposal?: Proposal;
  suggestions: Suggestion[];
}

interface LoopAdvice extends AdviceState {
  /** The path that its policy is named after. */
  path?: string;
  culprit?: Culprit;
}

interface IncidentAdvice extends AdviceState {
  readonly scope: Scope;
  episode: object;
  /** The policies that its last write came under. */
  inForce: readonly PolicyResource[];
}

/** Those that apply to every writer of the object. A search beside other policies may have another result. */
const policiesIn = ({ settings }: Sample): string =>
  settings.policies
    .filter(({ spec }) => !spec?.match?.users)
    .map((policy) => `${policyName(policy)}@${policy.metadata.generation ?? 0}`)
    .join();

/** An object that is gone or quiet brings no more samples, so another takes its place. */
const hasStalled = (known: SampledSearch, example: string, { at }: Sample, gapMs: number): boolean =>
  known.example !== example && at - known.writtenAt > Math.max(MIN_QUIET_MS, 3 * gapMs);

/** Why no policy is suggested for writes that may only follow another of their writer's loops. */
function asSymptom(rule: string | undefined, paths: readonly string[], culprit?: Culprit): Remedy | undefined {
  if (isIdleRule(rule)) return culprit?.storesRepeats ? FOLLOWS_REPEATS : undefined;
  // The chart sends no Secrets, so a loop on one is often known only by its writer's status.
  const isInStatus = paths.length > 0 && paths.every((path) => path.startsWith('/status'));
  return isInStatus && culprit?.latestLoops.some(isSecret) ? FOLLOWS_SECRET : undefined;
}

export class Advisor {
  private readonly pool: SamplePool;
  private readonly loops = new WeakMap<Loop, LoopAdvice>();
  private readonly incidents = new WeakMap<Incident, IncidentAdvice>();
  private readonly sharedSearches = new LRUCache<string, SampledSearch>({ max: MAX_SHARED_SEARCHES });

  constructor(sampleBytes: number) {
    this.pool = new SamplePool(sampleBytes);
  }

  /** To be told of every write that the ledger has recorded. */
  observe({ sample, loop, culprit, incident }: Entry): void {
    if (!sample || sample.isRetry) return;
    if (loop && !loop.driver) this.observeLoop(loop, sample, culprit);
    if (incident?.rule) this.observeIncident(incident, sample);
  }

  /** It may replay writes, so it is for when a report is due. */
  *onLoop(loop: Loop): Stepwise<Advice> {
    const state = this.stateOfLoop(loop);
    const search = (samples: readonly Sample[]) => remedyForLoop(loop, samples);
    const symptom = state.proposal ? undefined : asSymptom(loop.best.rule, loop.paths, state.culprit);
    const { proposal, whyNone } = symptom ?? (yield* state.standing.remedy(search));
    if (!proposal) return { suggestions: [], whyNone, share: 0 };
    if (proposal !== state.proposal) {
      state.path ??= loop.paths[0];
      this.handOut(state, proposal, [suggestionFor(loop.object, state.path, proposal)]);
    }
    return { suggestions: state.suggestions, share: 1 };
  }

  /** One policy for each of the loops that has one. */
  *onCulprit(culprit: Culprit): Stepwise<Advice> {
    const answers: (Advice & { repeats: number })[] = [];
    for (const incident of culprit.latestLoops)
      answers.push({ ...(yield* this.onIncident(incident, culprit)), repeats: incident.episode.pace.total });
    // Two rules may find one fight, and then have the same remedy.
    const bySpec = new Map(
      answers
        .flatMap(({ suggestions }) => suggestions)
        .reverse()
        .map((one) => [one.specText, one]),
    );
    const suggestions = [...bySpec.values()].reverse().slice(0, MAX_POLICIES);
    const repeats = answers.reduce((sum, one) => sum + one.repeats, 0);
    const stopped = answers.reduce((sum, one) => sum + one.share * one.repeats, 0);
    const whyNone = suggestions.length === 0 ? answers[0]?.whyNone : undefined;
    return { suggestions, whyNone, share: stopped / Math.max(repeats, 1) };
  }

  private *onIncident(incident: Incident, culprit: Culprit): Stepwise<Advice> {
    const state = this.stateOfIncident(incident);
    const { user } = culprit.writer;
    const search = (samples: readonly Sample[]) => remedyForIncident(incident, samples, user);
    const symptom = state.proposal ? undefined : asSymptom(incident.rule, incident.paths, culprit);
    const remedy = symptom ?? (yield* state.standing.remedy(search));
    // A policy that is applied now would leave out the objects that are still to come.
    const isEarly = remedy.proposal && !state.proposal && !incident.rootLoop && !incident.looping.areAllKnown;
    const { proposal, whyNone } = isEarly ? STILL_SPREADING : remedy;
    if (!proposal) return { suggestions: [], whyNone, share: 0 };
    const objects = incident.looping.at(incident.lastAt);
    const draft = (): Suggestion[] => suggestionsForIncident(incident, user ?? '', proposal, state.scope);
    if (state.scope.takeIn(objects) || proposal !== state.proposal) {
      // It would replace an earlier leader's policy of the same name, so it keeps that one's objects.
      const names = draft().map(({ policy }) => policy.metadata.name);
      const replaced = state.inForce.filter(({ metadata }) => names.includes(metadata.name));
      state.scope.takeIn(replaced.flatMap(({ spec }) => objectsIn(spec?.match)));
      this.handOut(state, proposal, draft());
    }
    return { suggestions: state.suggestions, share: state.scope.shareOf(objects) };
  }

  private handOut(state: AdviceState, proposal: Proposal, suggestions: Suggestion[]): void {
    state.proposal = proposal;
    state.suggestions = suggestions;
    for (const { policy } of suggestions) state.standing.names.add(policy.metadata.name);
  }

  private observeLoop(loop: Loop, sample: Sample, culprit?: Culprit): void {
    const state = this.stateOfLoop(loop);
    const { standing } = state;
    state.culprit = culprit ?? state.culprit;
    standing.watch(sample);
    if (standing.isSettled) return;
    const example = keyOfName(loop.object);
    // A policy that has failed on this object is replaced on its evidence alone.
    const key = remedyKeyOf(loop) + policiesIn(sample) + (state.proposal ? example : '');
    const known = this.sharedSearches.get(key) ?? (standing.facts === key ? standing.search : undefined);
    const isUsable = known && !hasStalled(known, example, sample, loop.gapMs);
    standing.search = isUsable ? known : new SampledSearch(this.pool, example, standing.search);
    standing.facts = key;
    if (!isUsable) this.sharedSearches.set(key, standing.search);
    if (standing.search.example === example) standing.search.offer(sample);
  }

  private observeIncident(incident: Incident, sample: Sample): void {
    const state = this.stateOfIncident(incident);
    const { standing } = state;
    state.inForce = sample.settings.policies;
    standing.watch(sample);
    if (standing.isSettled) return;
    const example = keyOfName(objectNameOf(sample.write));
    const facts = [isHot(incident), incident.rootLoop?.writers.length, policiesIn(sample)].join();
    const known = standing.search;
    const isOutdated = known?.example === example && standing.facts !== facts;
    if (!known || isOutdated || hasStalled(known, example, sample, incident.gapMs)) {
      standing.search = new SampledSearch(this.pool, example, known);
      standing.facts = facts;
    }
    if (standing.search?.example === example) standing.search.offer(sample);
  }

  private stateOfLoop(loop: Loop): LoopAdvice {
    const state = this.loops.get(loop) ?? { standing: new StandingRemedy(), suggestions: [] };
    this.loops.set(loop, state);
    return state;
  }

  /** A new episode starts afresh, unless it is the last one's loop again, after the cooldown of its policy. */
  private stateOfIncident(incident: Incident): IncidentAdvice {
    const { episode, enforcement, looping, lastAt } = incident;
    const known = this.incidents.get(incident);
    if (known?.episode === episode) return known;
    if (enforcement.policy && known?.scope.shareOf(looping.at(lastAt))) return Object.assign(known, { episode });
    const state = {
      standing: new StandingRemedy(),
      suggestions: [],
      scope: new Scope(MAX_POLICIES),
      episode,
      inForce: [],
    };
    this.incidents.set(incident, state);
    return state;
  }
}
