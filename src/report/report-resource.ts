// What LoopReports and CulpritReports share. `replicas` has one entry, which is the leader's.
import { Type } from '@sinclair/typebox';
import { MINUTE } from '../diff/time-units.js';
import type { Writer } from '../history/writer.js';
import { shortNameOf } from '../remedies/policy-names.js';
import { GROUP } from '../policy/spec.js';
import { clip } from './text.js';

export interface ReplicaEntry {
  readonly name: string;
  readonly action: string;
  readonly ratePerMinute: number;
  readonly lastSeen: string;
  readonly policy?: string;
  readonly state?: string;
  readonly asked?: boolean;
}

export interface Report<Entry extends ReplicaEntry = ReplicaEntry> {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    resourceVersion?: string;
    creationTimestamp?: string;
    ownerReferences?: { apiVersion?: string; kind?: string; name?: string; uid?: string }[];
  };
  action?: string;
  policy?: string;
  lastSeen?: string;
  state?: string;
  ratePerMinute?: number;
  suggestedPolicy?: string;
  held?: object;
  replicas?: Entry[];
}

export const described = (description: string) => Type.String({ description });

export const WriterFields = Type.Partial(Type.Object({ user: Type.String(), manager: Type.String() }));

export const ENTRY_FIELDS = {
  action: described('What is done about it.'),
  policy: Type.Optional(described('The policy that does it.')),
  lastSeen: Type.String({ format: 'date-time', description: 'The latest write, up to five minutes behind.' }),
};

export const REPLICA_FIELDS = {
  name: described('The replica that saw this.'),
  asked: Type.Optional(Type.Boolean({ description: 'Only in reports that an earlier release has stored.' })),
};

export const REMEDY_FIELDS = {
  state: described(
    'Looping: the loop is running. Ended: it has stopped. Wasteful: many needless writes, but no loop. Held: a wanted change was discarded.',
  ),
  likelyFix: described('What to change in the controller.'),
  suggestedPolicy: Type.Optional(
    described(
      'Policies to apply until the controller is fixed, one YAML document for each loop. Each ended its loop in a replay.',
    ),
  ),
  noRemedy: Type.Optional(described('Why there is no suggested policy, and what else helps.')),
};

const LAST_SEEN_LAG_MS = 5 * MINUTE;
export const QUIET_LIMIT_MS = 60 * MINUTE;

export const MAX_LISTED = 8;
export const MAX_TEXT = 512;

export const listed = (lists: readonly (readonly string[] | undefined)[]): string[] =>
  [...new Set(lists.flatMap((list) => list ?? []))].slice(0, MAX_LISTED);

export const storableWriter = ({ user, manager }: Writer): Writer => ({
  ...(user && { user: clip(user, MAX_TEXT) }),
  ...(manager && { manager: clip(manager, MAX_TEXT) }),
});

export const LABELS = { rule: `${GROUP}/rule`, kind: `${GROUP}/kind`, writer: `${GROUP}/writer` };

/** The annotation that names the Lease whose holder keeps a report, or the replica where there is no Lease. */
export const PUBLISHER = `${GROUP}/publisher`;

/** The text as a valid label value. A service account becomes `NAMESPACE.NAME`. */
export const labelValue = (text: string): string =>
  shortNameOf(text)
    .replace(/[^\w.-]+/g, '.')
    .slice(-63)
    .replace(/^[^a-z\d]+|[^a-z\d]+$/gi, '');

/** Whether a rate has moved by a sixth and by more than chance, or come to nothing, or started again. */
export const hasMoved = (was: number, is: number): boolean =>
  (was === 0) !== (is === 0) || Math.abs(is - was) > Math.max(was / 6, 1.5 * Math.sqrt(was), 4);

export const isLagging = (was: ReplicaEntry, is: ReplicaEntry): boolean =>
  Date.parse(is.lastSeen) - Date.parse(was.lastSeen) > LAST_SEEN_LAG_MS;

/** A report that says what is held stays, however long that lasts. */
const quietFor = ({ held, lastSeen, metadata }: Report, now: number): number =>
  held ? 0 : now - Date.parse(lastSeen ?? metadata.creationTimestamp ?? '');

export const isExpired = (report: Report, now: number): boolean =>
  quietFor(report, now) > QUIET_LIMIT_MS + LAST_SEEN_LAG_MS;

/** It has had no news in a long while, so it may give its place to another. */
export const isIdle = (report: Report, now: number): boolean => quietFor(report, now) > 2 * LAST_SEEN_LAG_MS;

const withoutRates = <Rated extends object>(rated: Rated): Rated => ({
  ...rated,
  ...Object.fromEntries(Object.keys(rated).flatMap((key) => (/PerMinute$|^sharePercent$/.test(key) ? [[key, 0]] : []))),
});

export const isRunning = ({ state = '', ratePerMinute = 0 }: Report): boolean =>
  ratePerMinute > 0 || ['Looping', 'Wasteful'].includes(state);

/** The report once its loop is no longer seen. */
export const ended = <Stored extends Report>(report: Stored): Stored => ({
  ...withoutRates(report),
  state: report.held ? 'Held' : 'Ended',
  replicas: report.replicas
    ?.slice(0, 1)
    .map((entry) => ({ ...withoutRates(entry), state: undefined, asked: undefined })),
});

/** The entry without its action and policy, if that policy has been deleted. */
export const unenforced = <Entry extends { policy?: string }>(entry: Entry, isInForce: (policy: string) => boolean) =>
  entry.policy === undefined || isInForce(entry.policy)
    ? entry
    : { ...entry, action: 'Warn', policy: undefined, lapsesAt: undefined };

/** What a report says of a remedy. */
export interface StoredAdvice {
  readonly suggestedPolicy?: string;
  readonly noRemedy?: string;
}
