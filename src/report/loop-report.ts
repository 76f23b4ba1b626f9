// The LoopReport resource: one fight on one object.
import { Type, type Static } from '@sinclair/typebox';
import { MINUTE } from '../diff/time-units.js';
import { keyOfObject, type ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import type { Hold } from '../incidents/holds.js';
import { overlap, type Loop } from '../incidents/loop.js';
import { slugOf } from '../remedies/policy-names.js';
import { API_VERSION } from '../policy/spec.js';
import { apiVersionOf, kindNameOf } from '../schema/shape.js';
import {
  described,
  ENTRY_FIELDS,
  hasMoved,
  isLagging,
  LABELS,
  labelValue,
  MAX_TEXT,
  PUBLISHER,
  REMEDY_FIELDS,
  REPLICA_FIELDS,
  storableWriter,
  WriterFields,
  type StoredAdvice,
  type Report,
} from './report-resource.js';
import { gitOpsRule } from './suggestion.js';
import { clip, wholeSeconds, writerName } from './text.js';

const observed = {
  ...ENTRY_FIELDS,
  rules: Type.Optional(
    Type.Array(Type.String(), { description: 'Every rule that has matched. The first explains the loop best.' }),
  ),
  paths: Type.Array(Type.String(), { description: 'The fields that loop, as JSON Pointers.' }),
  writers: Type.Array(WriterFields),
  ratePerMinute: Type.Integer({
    description: 'Writes per minute in this loop. Small changes are not reported.',
  }),
  lapsesAt: Type.Optional(
    Type.String({ format: 'date-time', description: 'When the last stopped writer can write again.' }),
  ),
};

const LoopEntry = Type.Object({ ...REPLICA_FIELDS, ...observed });

const Held = Type.Object(
  {
    writer: described('The writer whose last change is not stored.'),
    standing: described('The writer whose value is stored.'),
    paths: Type.Array(Type.String()),
    since: Type.String({ format: 'date-time' }),
    resourceVersion: described('The version of the object that the held change was for.'),
  },
  { description: 'A wanted change that is not stored. `deadband release` lets it go.' },
);

export const LoopReportBody = Type.Object({
  object: Type.Object({
    apiVersion: Type.String(),
    kind: Type.String(),
    name: Type.String(),
    namespace: Type.Optional(Type.String()),
  }),
  rule: described('The rule that explains the loop best.'),
  ...observed,
  ...REMEDY_FIELDS,
  held: Type.Optional(Held),
  gitOpsRule: Type.Optional(described('The ignore rule for a writer that is Argo CD or Flux.')),
  summary: Type.Object({ object: Type.String(), writers: Type.String() }, { description: 'For the table columns.' }),
  replicas: Type.Array(LoopEntry),
});

export type LoopEntry = Static<typeof LoopEntry>;

export type LoopReport = Report<LoopEntry> & Partial<Static<typeof LoopReportBody>>;

const clippedPath = (path: string): string => clip(path, MAX_TEXT);

export function entryOfLoop(loop: Loop, replica: string, now: number): LoopEntry {
  const { action, policy, lapsesAt } = loop.enforcement;
  return {
    name: replica,
    action,
    policy,
    lapsesAt: lapsesAt === undefined ? undefined : wholeSeconds(lapsesAt + 999),
    rules: [...loop.rules],
    paths: loop.paths.map(clippedPath),
    writers: loop.writers.filter(({ user, manager }) => user ?? manager).map(storableWriter),
    ratePerMinute: loop.hasEnded(now) ? 0 : Math.max(loop.writes.perMinute(now), 1),
    lastSeen: wholeSeconds(loop.pace.lastAt),
  };
}

/** Only a real change counts as news. Otherwise the report of a steady loop would be rewritten in a loop too. */
export function isLoopNews(was: LoopEntry, is: LoopEntry): boolean {
  const facts = ({ action, policy, rules, paths, writers }: LoopEntry): string =>
    JSON.stringify([action, policy, rules, paths, writers]);
  const hasLapsed = Date.parse(is.lapsesAt ?? '') - Date.parse(was.lapsesAt ?? '') > MINUTE / 2;
  return facts(was) !== facts(is) || hasLapsed || hasMoved(was.ratePerMinute, is.ratePerMinute) || isLagging(was, is);
}

/** It takes the first name that is free, so that two leaders at once can't both create it. */
export function newLoopReport({ object }: Loop, homeNamespace: string, siblings: readonly LoopReport[]): LoopReport {
  const { kind, name, namespace = homeNamespace, uid } = object;
  const names = [...siblings, undefined].map((_, index) =>
    slugOf(`${kind}-${name}`, `${keyOfObject(object)}/${index}`),
  );
  return {
    apiVersion: API_VERSION,
    kind: 'LoopReport',
    metadata: {
      name: names.find((free) => !siblings.some(({ metadata }) => metadata.name === free)) ?? '',
      namespace,
      ownerReferences: uid ? [{ apiVersion: apiVersionOf(object), kind, name, uid }] : undefined,
    },
  };
}

export const objectIn = ({ object, metadata }: LoopReport): ObjectName | undefined =>
  object && {
    ...kindNameOf(object.apiVersion, object.kind),
    namespace: object.namespace,
    name: object.name,
    uid: metadata.ownerReferences?.[0]?.uid,
  };

/** Whether a report on the loop's object is about the same fight. One with no path goes by its writers. */
export function isReportOn({ footprint, writers }: Loop, { paths = [], writers: named = [] }: LoopReport): boolean {
  if (footprint.length > 0 && paths.length > 0) return overlap(footprint.map(clippedPath), paths);
  return footprint.length === paths.length || writers.some(({ user }) => named.some((other) => other.user === user));
}

const stateOf = ({ held, ratePerMinute = 0 }: LoopReport): string =>
  held ? 'Held' : ratePerMinute > 0 ? 'Looping' : 'Ended';

/** The report as a view of the holds on its object. It is the same report if it says so already. */
export function withHolds(report: LoopReport, holds: readonly Hold[]): LoopReport {
  const reported = [...(report.paths ?? []), ...(report.held?.paths ?? [])];
  const hold = holds.find(({ paths }) => overlap(paths.map(clippedPath), reported));
  const held = hold && {
    writer: clip(writerName(hold.writer), MAX_TEXT),
    standing: clip(writerName(hold.standing), MAX_TEXT),
    paths: hold.paths.map(clippedPath),
    since: wholeSeconds(hold.since),
    resourceVersion: hold.resourceVersion,
  };
  return held?.writer === report.held?.writer ? report : { ...report, held, state: stateOf({ ...report, held }) };
}

/** A writer from its name in a report: a user, with its field manager in parentheses if that is known. */
function writerNamed(name: string): Writer {
  const [, user = name, manager] = /^(.*) \((.*)\)$/.exec(name) ?? [];
  return { user, manager };
}

/**
 * The hold of a report from a release that kept no list of held objects. It names no publisher, or during an upgrade
 * adds its entry beside the leader's.
 */
export function unlistedHoldIn(report: LoopReport): Hold | undefined {
  const { held, rule = '', metadata, replicas = [] } = report;
  const object = objectIn(report);
  const isListed = metadata.annotations?.[PUBLISHER] !== undefined && replicas.length <= 1;
  if (!held || !object || isListed) return undefined;
  const { writer, standing, paths, since, resourceVersion } = held;
  const writers = { writer: writerNamed(writer), standing: writerNamed(standing) };
  return { object, ...writers, rule, paths, since: Date.parse(since), resourceVersion };
}

export function withLoopEntry(report: LoopReport, entry: LoopEntry, loop: Loop, advice: StoredAdvice): LoopReport {
  const { name: replica, ...observed } = entry;
  const { object, best } = loop;
  const { kind, name, namespace } = object;
  const labels = { [LABELS.kind]: labelValue(kind), [LABELS.writer]: labelValue(loop.opener) };
  return {
    ...report,
    metadata: { ...report.metadata, labels: { ...labels, ...report.metadata.labels, [LABELS.rule]: best.rule } },
    object: { apiVersion: apiVersionOf(object), kind, name, namespace },
    rule: best.rule,
    ...observed,
    state: stateOf({ ...report, ...observed }),
    likelyFix: loop.likelyFix,
    suggestedPolicy: advice.suggestedPolicy,
    noRemedy: advice.noRemedy,
    gitOpsRule: gitOpsRule(loop, entry.writers),
    summary: { object: `${kind}/${name}`, writers: entry.writers.map(writerName).sort().join(', ') },
    replicas: [entry],
  };
}
