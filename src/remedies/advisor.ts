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
import { suggestionFor, suggestionsForIncident, type Advice, type Suggestion } from './advice.js';
import { Case } from './case.js';
import { Dossier } from './dossier.js';
import { isHot, remedyForIncident } from './for-incident.js';
import { remedyForLoop, sortOf } from './for-loop.js';
import type { Proposal } from './proposals.js';
import { noRemedy, type Remedy } from './remedy.js';
import { SamplePool } from './sample-pool.js';
import { objectsIn, Scope } from './scope.js';
import type { Stepwise } from './stepwise.js';

const MAX_SORTS = 500;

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

/** A dossier, with the policies that it was last handed out as. */
interface File {
  readonly dossier: Dossier;
  proposal?: Proposal;
  suggestions: Suggestion[];
}

interface LoopFile extends File {
  /** The path that its policy is named after. */
  path?: string;
  culprit?: Culprit;
}

interface IncidentFile extends File {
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
const hasStalled = (known: Case, example: string, { at }: Sample, gapMs: number): boolean =>
  known.example !== example && at - known.writtenAt > Math.max(MIN_QUIET_MS, 3 * gapMs);

/** Why no policy is suggested for writes that may only follow another of their writer's loops. */
function asSymptom(rule: string | undefined, paths: readonly string[], culprit?: Culprit): Remedy | undefined {
  if (rule === 'wasted') return culprit?.storesRepeats ? FOLLOWS_REPEATS : undefined;
  // The chart sends no Secrets, so a loop on one is often known only by its writer's status.
  const isInStatus = paths.length > 0 && paths.every((path) => path.startsWith('/status'));
  return isInStatus && culprit?.latestLoops.some(isSecret) ? FOLLOWS_SECRET : undefined;
}

export class Advisor {
  private readonly pool: SamplePool;
  private readonly loops = new WeakMap<Loop, LoopFile>();
  private readonly incidents = new WeakMap<Incident, IncidentFile>();
  private readonly bySort = new LRUCache<string, Case>({ max: MAX_SORTS });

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
    const file = this.fileOfLoop(loop);
    const search = (samples: readonly Sample[]) => remedyForLoop(loop, samples);
    const symptom = file.proposal ? undefined : asSymptom(loop.best.rule, loop.paths, file.culprit);
    const { proposal, whyNone } = symptom ?? (yield* file.dossier.remedy(search));
    if (!proposal) return { suggestions: [], whyNone, share: 0 };
    if (proposal !== file.proposal) {
      file.path ??= loop.paths[0];
      this.handOut(file, proposal, [suggestionFor(loop.object, file.path, proposal)]);
    }
    return { suggestions: file.suggestions, share: 1 };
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
    const file = this.fileOfIncident(incident);
    const { user } = culprit.writer;
    const search = (samples: readonly Sample[]) => remedyForIncident(incident, samples, user);
    const symptom = file.proposal ? undefined : asSymptom(incident.rule, incident.paths, culprit);
    const remedy = symptom ?? (yield* file.dossier.remedy(search));
    // A policy that is applied now would leave out the objects that are still to come.
    const isEarly = remedy.proposal && !file.proposal && !incident.rootLoop && !incident.looping.areAllKnown;
    const { proposal, whyNone } = isEarly ? STILL_SPREADING : remedy;
    if (!proposal) return { suggestions: [], whyNone, share: 0 };
    const objects = incident.looping.at(incident.lastAt);
    const draft = (): Suggestion[] => suggestionsForIncident(incident, user ?? '', proposal, file.scope);
    if (file.scope.takeIn(objects) || proposal !== file.proposal) {
      // It would replace an earlier leader's policy of the same name, so it keeps that one's objects.
      const names = draft().map(({ policy }) => policy.metadata.name);
      const replaced = file.inForce.filter(({ metadata }) => names.includes(metadata.name));
      file.scope.takeIn(replaced.flatMap(({ spec }) => objectsIn(spec?.match)));
      this.handOut(file, proposal, draft());
    }
    return { suggestions: file.suggestions, share: file.scope.shareOf(objects) };
  }

  private handOut(file: File, proposal: Proposal, suggestions: Suggestion[]): void {
    file.proposal = proposal;
    file.suggestions = suggestions;
    for (const { policy } of suggestions) file.dossier.names.add(policy.metadata.name);
  }

  private observeLoop(loop: Loop, sample: Sample, culprit?: Culprit): void {
    const file = this.fileOfLoop(loop);
    const { dossier } = file;
    file.culprit = culprit ?? file.culprit;
    dossier.watch(sample);
    if (dossier.isSettled) return;
    const example = keyOfName(loop.object);
    // A policy that has failed on this object is replaced on its evidence alone.
    const sort = sortOf(loop) + policiesIn(sample) + (file.proposal ? example : '');
    const known = this.bySort.get(sort) ?? (dossier.facts === sort ? dossier.case : undefined);
    const isUsable = known && !hasStalled(known, example, sample, loop.gapMs);
    dossier.case = isUsable ? known : new Case(this.pool, example, dossier.case);
    dossier.facts = sort;
    if (!isUsable) this.bySort.set(sort, dossier.case);
    if (dossier.case.example === example) dossier.case.offer(sample);
  }

  private observeIncident(incident: Incident, sample: Sample): void {
    const file = this.fileOfIncident(incident);
    const { dossier } = file;
    file.inForce = sample.settings.policies;
    dossier.watch(sample);
    if (dossier.isSettled) return;
    const example = keyOfName(objectNameOf(sample.write));
    const facts = [isHot(incident), incident.rootLoop?.writers.length, policiesIn(sample)].join();
    const known = dossier.case;
    const isOutdated = known?.example === example && dossier.facts !== facts;
    if (!known || isOutdated || hasStalled(known, example, sample, incident.gapMs)) {
      dossier.case = new Case(this.pool, example, known);
      dossier.facts = facts;
    }
    if (dossier.case?.example === example) dossier.case.offer(sample);
  }

  private fileOfLoop(loop: Loop): LoopFile {
    const file = this.loops.get(loop) ?? { dossier: new Dossier(), suggestions: [] };
    this.loops.set(loop, file);
    return file;
  }

  /** A new episode starts a new file, unless it is the last one's loop again, after the cooldown of its policy. */
  private fileOfIncident(incident: Incident): IncidentFile {
    const { episode, enforcement, looping, lastAt } = incident;
    const known = this.incidents.get(incident);
    if (known?.episode === episode) return known;
    if (enforcement.policy && known?.scope.shareOf(looping.at(lastAt))) return Object.assign(known, { episode });
    const file = { dossier: new Dossier(), suggestions: [], scope: new Scope(MAX_POLICIES), episode, inForce: [] };
    this.incidents.set(incident, file);
    return file;
  }
}
