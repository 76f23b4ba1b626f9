// A loop and a culprit as `-o json` gives them.
import type { Finding } from '../../engine/outcome.js';
import { MINUTE } from '../../diff/time-units.js';
import { isKnown, type Writer } from '../../history/writer.js';
import type { Incident } from '../../incidents/incident.js';
import type { Loop } from '../../incidents/loop.js';
import type { Pace } from '../../incidents/pace.js';
import { bytesOf } from '../../incidents/traffic.js';
import type { VainPatch } from '../../incidents/vain-patches.js';
import type { CulpritView } from '../../incidents/view.js';
import type { Advice } from '../../remedies/advice.js';
import type { rejected } from '../../rules/rejected.js';
import { fixForCulprit } from '../culprit-wording.js';
import { listed } from '../report-resource.js';
import { gitOpsRule, policyText } from '../suggestion.js';
import { objectTitle, writerName } from '../text.js';
import { valuesAt, type Moment } from './timeline.js';

export interface LoopSummary {
  readonly rule: Finding['rule'];
  /** Every rule that has fired, starting with that one. */
  readonly rules: readonly Finding['rule'][];
  readonly findings: number;
  readonly paths: readonly { readonly path: string; readonly values: readonly string[] }[];
  readonly writers: readonly string[];
  /** The user names among them. */
  readonly users: readonly string[];
  readonly owners: readonly string[];
  readonly likelyFix: string;
  readonly policy?: string;
  readonly noRemedy?: string;
  readonly gitOpsRule?: string;
}

/** A write whose writer doesn't show is no sign of another writer. */
function namesOf(writers: readonly Writer[]): string[] {
  const known = writers.filter(isKnown);
  return (known.length > 0 ? known : writers).map(writerName).sort();
}

export const summaryOfLoop = (loop: Loop, advice: Advice, timeline: readonly Moment[]): LoopSummary => ({
  rule: loop.best.rule,
  rules: loop.rules,
  findings: loop.findings,
  paths: loop.paths.map((path) => ({ path, values: valuesAt(path, timeline) })),
  writers: namesOf(loop.writers),
  users: [...new Set(loop.writers.flatMap(({ user }) => user ?? []))].sort(),
  owners: loop.owners,
  likelyFix: loop.likelyFix,
  policy: policyText(advice.suggestions),
  noRemedy: advice.whyNone,
  gitOpsRule: gitOpsRule(loop, loop.writers),
});

export interface HabitSummary extends Pick<
  Incident,
  'group' | 'kind' | 'rule' | 'paths' | 'repeats' | 'mostOnOneObject'
> {
  /** It keeps quickly repeating itself on several objects, however briefly each lives. */
  readonly persistent: boolean;
  /** It follows another loop, or only applies the same content again. */
  readonly incidental: boolean;
  readonly examples: readonly string[];
  readonly likelyFix?: string;
}

function summaryOfHabit(incident: Incident): HabitSummary {
  const { group, kind, rule, paths, repeats, mostOnOneObject, driven, isReapplying, isPersistent, fix } = incident;
  const examples = incident.examples.map(objectTitle);
  const incidental = isReapplying || 2 * driven > repeats;
  const counts = { repeats, mostOnOneObject };
  return { group, kind, rule, paths, ...counts, persistent: isPersistent, incidental, examples, likelyFix: fix };
}

export interface VainPatchSummary extends Omit<VainPatch, 'writer'> {
  readonly writer: string;
  readonly user?: string;
}

export const summaryOfVainPatch = (patch: VainPatch): VainPatchSummary => ({
  ...patch,
  writer: writerName(patch.writer),
  user: patch.writer.user,
});

export interface CulpritSummary {
  readonly writer: string;
  readonly user?: string;
  /** `Wasteful` is a writer with many needless writes, and no loop. */
  readonly state: 'Looping' | 'Wasteful';
  /** For a culprit that is no writer: a client that polls or floods Events, or a webhook that fails. */
  readonly rule?: 'polling' | 'flooding' | typeof rejected.name;
  /** Such a client's share of all request time. */
  readonly requestTimeShare?: number;
  readonly kinds: readonly string[];
  readonly paths: readonly string[];
  readonly habits: readonly HabitSummary[];
  readonly opponents: readonly string[];
  readonly objects: number;
  readonly namespaces: number;
  readonly examples: readonly string[];
  readonly repeats: number;
  /** Rates are over the time for which it was repeating itself. */
  readonly repeatsPerMinute: number;
  readonly storedPerMinute: number;
  readonly bytesPerMinute: number;
  readonly requestsPerMinute: number;
  /** Its writes, as a share of all. */
  readonly share: number;
  readonly firstSeen: string;
  readonly lastSeen: string;
  readonly likelyFix: string;
  readonly note?: string;
  readonly policy?: string;
  /** The share of its repeats that the policy would stop. */
  readonly wouldStop: number;
  readonly noRemedy?: string;
}

export function summaryOfCulprit(
  view: CulpritView,
  advice: Advice,
  survey: { writes: number; now: number; note?: string },
): CulpritSummary {
  const { culprit, incidents } = view;
  const { writer, repeats, traffic } = culprit;
  const { requests, stored } = traffic;
  const perMinute = ({ total }: Pace, { firstAt, lastAt } = repeats): number => {
    // A burst that is over counts as spread over a minute at least, and so do a few writes.
    const until = Math.min(total < 10 ? Infinity : survey.now, Math.max(lastAt, firstAt + MINUTE));
    return total < 2 ? 0 : Math.ceil((total * MINUTE) / Math.max(until - firstAt, 1000));
  };
  return {
    writer: writerName(writer),
    user: writer.user,
    state: culprit.hasLooped ? 'Looping' : 'Wasteful',
    kinds: listed(incidents.map(({ kind }) => [kind])),
    paths: listed([view.paths]),
    habits: [...new Set([...incidents, ...culprit.incidents])].map(summaryOfHabit),
    opponents: view.opponents.map(writerName),
    objects: view.objects,
    namespaces: view.namespaces,
    examples: view.examples.map(objectTitle),
    repeats: repeats.total,
    repeatsPerMinute: perMinute(repeats),
    storedPerMinute: perMinute(stored),
    bytesPerMinute: bytesOf(perMinute(stored), traffic),
    requestsPerMinute: perMinute(requests, requests),
    share: Math.min(requests.total / Math.max(survey.writes, 1), 1),
    firstSeen: new Date(repeats.firstAt).toISOString(),
    lastSeen: new Date(repeats.lastAt).toISOString(),
    likelyFix: fixForCulprit(view),
    note: survey.note,
    policy: policyText(advice.suggestions),
    wouldStop: advice.share,
    noRemedy: advice.whyNone,
  };
}
