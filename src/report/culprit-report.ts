// The CulpritReport resource: one writer, over all objects.
import { Type, type Static } from '@sinclair/typebox';
import { keyOfWriter, type Writer } from '../history/writer.js';
import type { Culprit } from '../incidents/culprit.js';
import type { CulpritView } from '../incidents/view.js';
import type { Pace } from '../incidents/pace.js';
import { digestOf, shortNameOf, slugOf } from '../remedies/policy-names.js';
import { bytesOf } from '../incidents/traffic.js';
import { fixForCulprit } from './culprit-wording.js';
import {
  described,
  ENTRY_FIELDS,
  hasMoved,
  isLagging,
  LABELS,
  labelValue,
  listed,
  MAX_TEXT,
  REMEDY_FIELDS,
  REPLICA_FIELDS,
  storableWriter,
  WriterFields,
  type StoredAdvice,
  type Report,
} from './report-resource.js';
import { clip, objectTitle, wholeSeconds, writerName } from './text.js';

const count = (description: string) => Type.Integer({ description });
const texts = (description: string) => Type.Array(Type.String(), { description });

const RATES = {
  ratePerMinute: count('Repeats per minute: writes that bring nothing new. Small changes in rates are not reported.'),
  storedPerMinute: count('Repeats per minute that are stored.'),
  stoppedPerMinute: count('Repeats per minute that a policy stops.'),
  bytesPerMinute: count('About how many bytes per minute the stored repeats put in etcd.'),
  requestsPerMinute: count('All reviewed writes of this writer, per minute.'),
};

const observed = {
  ...ENTRY_FIELDS,
  ...RATES,
  rules: texts('The rules that match its repeats.'),
  kinds: texts('The kinds that it keeps writing, the most frequent first.'),
  paths: texts('The fields that it keeps writing.'),
  opponents: Type.Array(WriterFields, { description: 'The writers whose changes it undoes.' }),
  objects: count('How many objects it keeps writing.'),
  namespaces: count('How many namespaces those are in.'),
  examples: texts('A few of those objects.'),
};

const CulpritEntry = Type.Object({
  ...REPLICA_FIELDS,
  ...observed,
  state: Type.Optional(described('Looping or Wasteful, if enough has been seen to tell.')),
  reviewedPerMinute: count('The reviewed writes of all writers.'),
});

export const CulpritReportBody = Type.Object({
  writer: WriterFields,
  ...observed,
  sharePercent: count('Its share of all reviewed writes.'),
  ...REMEDY_FIELDS,
  wouldStopPercent: count('The share of its repeats that the suggested policy would stop.'),
  note: Type.Optional(described('Whether it may be a heartbeat, and what deadband cannot see.')),
  summary: Type.Object({ writer: Type.String(), kinds: Type.String() }, { description: 'For the table columns.' }),
  replicas: Type.Array(CulpritEntry),
});

export type CulpritEntry = Static<typeof CulpritEntry>;

export type CulpritReport = Report<CulpritEntry> & Partial<Static<typeof CulpritReportBody>>;

export function entryOfCulprit(view: CulpritView, all: Pace, replica: string, now: number): CulpritEntry {
  const { culprit, enforcement, incidents } = view;
  const { traffic } = culprit;
  const state = culprit.stateAt(now);
  // The last repeats of a loop that has ended are still in the window of its pace.
  const perMinute = (pace: Pace): number => (state ? pace.perMinute(now) : 0);
  return {
    name: replica,
    state,
    action: enforcement?.action ?? 'Warn',
    policy: enforcement?.policy,
    lastSeen: wholeSeconds(culprit.repeats.lastAt),
    ratePerMinute: perMinute(culprit.repeats),
    storedPerMinute: perMinute(traffic.stored),
    stoppedPerMinute: perMinute(culprit.stopped),
    bytesPerMinute: bytesOf(perMinute(traffic.stored), traffic),
    requestsPerMinute: Math.max(traffic.requests.perMinute(now), culprit.repeats.perMinute(now)),
    reviewedPerMinute: all.perMinute(now),
    rules: listed(incidents.map(({ rule }) => (rule ? [rule] : []))),
    kinds: listed(incidents.map(({ kind }) => [kind])),
    paths: listed([view.paths]).map((path) => clip(path, MAX_TEXT)),
    opponents: view.opponents.map(storableWriter),
    objects: view.objects,
    namespaces: view.namespaces,
    examples: view.examples.map(objectTitle),
  };
}

export function isCulpritNews(was: CulpritEntry, is: CulpritEntry): boolean {
  const facts = ({ state, action, policy, kinds, paths, opponents }: CulpritEntry): string =>
    JSON.stringify([state, action, policy, kinds.toSorted(), paths.toSorted(), opponents]);
  const hasSpread = is.objects > 1.05 * was.objects || is.namespaces > 1.05 * was.namespaces;
  const rates = ['ratePerMinute', 'storedPerMinute', 'stoppedPerMinute'] as const;
  return (
    facts(was) !== facts(is) || hasSpread || rates.some((rate) => hasMoved(was[rate], is[rate])) || isLagging(was, is)
  );
}

export const nameOfCulprit = (writer: Writer): string => slugOf(shortNameOf(keyOfWriter(writer)), keyOfWriter(writer));

/** Matches by the digest at the end of the name, because a stored report's name may start with a rank. */
export function isReportOf({ writer }: Culprit): (report: CulpritReport) => boolean {
  const digest = digestOf(keyOfWriter(writer));
  return ({ metadata }) => metadata.name.endsWith(digest);
}

export function withCulpritEntry(
  stored: CulpritReport,
  entry: CulpritEntry,
  view: CulpritView,
  advice: StoredAdvice & { readonly share: number },
): CulpritReport {
  const { name: replica, reviewedPerMinute, state = 'Ended', ...observed } = entry;
  const { rules, kinds, requestsPerMinute } = entry;
  const writer = storableWriter(view.culprit.writer);
  const labels = {
    [LABELS.rule]: labelValue(rules[0] ?? ''),
    [LABELS.kind]: labelValue(kinds[0] ?? ''),
    [LABELS.writer]: labelValue(keyOfWriter(writer)),
  };
  return {
    ...stored,
    metadata: { ...stored.metadata, labels: { ...stored.metadata.labels, ...labels } },
    writer,
    ...observed,
    state,
    sharePercent: Math.min(Math.round((100 * requestsPerMinute) / Math.max(reviewedPerMinute, 1)), 100),
    likelyFix: fixForCulprit(view),
    suggestedPolicy: advice.suggestedPolicy,
    noRemedy: advice.noRemedy,
    wouldStopPercent: Math.round(100 * advice.share),
    summary: { writer: writerName(writer), kinds: kinds.join(', ') },
    replicas: [entry],
  };
}
