// The CulpritReport resource: one writer, over all objects.
import { Type, type Static } from '@sinclair/typebox';
import { keyOfWriter, type Writer } from '../history/writer.js';
import { ONLY_WASTE } from '../loops/culprit-remedy.js';
import type { Culprit } from '../loops/culprit.js';
import type { Pace } from '../loops/pace.js';
import { digestOf, shortNameOf, slugOf } from '../loops/policy-names.js';
import { bytesOf } from '../loops/traffic.js';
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
  type Advice,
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

export function entryOfCulprit(culprit: Culprit, all: Pace, replica: string, now: number): CulpritEntry {
  const { enforcement, habits, traffic } = culprit;
  return {
    name: replica,
    state: culprit.stateAt(now),
    action: enforcement.action,
    policy: enforcement.policy,
    lastSeen: wholeSeconds(culprit.repeats.lastAt),
    ratePerMinute: culprit.repeats.perMinute(now),
    storedPerMinute: traffic.stored.perMinute(now),
    stoppedPerMinute: culprit.stopped.perMinute(now),
    bytesPerMinute: bytesOf(traffic.stored.perMinute(now), traffic),
    requestsPerMinute: Math.max(traffic.requests.perMinute(now), culprit.repeats.perMinute(now)),
    reviewedPerMinute: all.perMinute(now),
    rules: listed(habits.map(({ rule }) => (rule ? [rule] : []))),
    kinds: listed(habits.map(({ kind }) => [kind])),
    paths: listed(culprit.paths).map((path) => clip(path, MAX_TEXT)),
    opponents: culprit.opponents.map(storableWriter),
    objects: culprit.objects.count,
    namespaces: culprit.namespaces.count,
    examples: culprit.examples.map(objectTitle),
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

const WASTE_PRIORITY = 6;

export const isNamedAsWaste = ({ metadata }: CulpritReport): boolean => metadata.name.startsWith(`p${WASTE_PRIORITY}-`);

/**
 * kubectl lists by name, so a name starts with how bad it is: `p1` from 10,000 stored repeats a minute, down to `p5`.
 * Waste is `p6`.
 */
export function nameOfCulprit(writer: Writer, { state, storedPerMinute = 0 }: CulpritReport): string {
  const priority =
    state === 'Wasteful' ? WASTE_PRIORITY : 5 - Math.min(Math.floor(Math.log10(Math.max(storedPerMinute, 1))), 4);
  return `p${priority}-${slugOf(shortNameOf(keyOfWriter(writer)), keyOfWriter(writer))}`;
}

export function isReportOf({ writer }: Culprit): (report: CulpritReport) => boolean {
  const digest = digestOf(keyOfWriter(writer));
  return ({ metadata }) => metadata.name.endsWith(digest);
}

export function withCulpritEntry(
  stored: CulpritReport,
  entry: CulpritEntry,
  culprit: Culprit,
  advice: Advice & { readonly share: number },
): CulpritReport {
  const { name: replica, reviewedPerMinute, state = 'Ended', ...observed } = entry;
  const { rules, kinds, requestsPerMinute } = entry;
  const writer = storableWriter(culprit.writer);
  const labels = {
    [LABELS.rule]: labelValue(rules[0] ?? ''),
    [LABELS.kind]: labelValue(kinds[0] ?? ''),
    [LABELS.writer]: labelValue(keyOfWriter(writer)),
  };
  const remedy = state === 'Wasteful' ? { suggestedPolicy: undefined, noRemedy: ONLY_WASTE.whyNone, share: 0 } : advice;
  return {
    ...stored,
    metadata: { ...stored.metadata, labels: { ...stored.metadata.labels, ...labels } },
    writer,
    ...observed,
    state,
    sharePercent: Math.min(Math.round((100 * requestsPerMinute) / Math.max(reviewedPerMinute, 1)), 100),
    likelyFix: fixForCulprit(culprit),
    suggestedPolicy: remedy.suggestedPolicy,
    noRemedy: remedy.noRemedy,
    wouldStopPercent: Math.round(100 * remedy.share),
    summary: { writer: writerName(writer), kinds: kinds.join(', ') },
    replicas: [entry],
  };
}
