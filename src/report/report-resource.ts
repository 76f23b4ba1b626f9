// What LoopReports and CulpritReports share. Each replica owns one entry, and the rest follows from the entries.
import { Type } from '@sinclair/typebox';
import { MINUTE } from '../history/memory.js';
import type { Writer } from '../history/writer.js';
import { shortNameOf } from '../loops/policy-names.js';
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
    labels?: Record<string, string>;
    resourceVersion?: string;
    creationTimestamp?: string;
    ownerReferences?: { uid?: string }[];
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
  asked: Type.Optional(Type.Boolean({ description: 'Another replica asks whether this one is still running.' })),
};

export const REMEDY_FIELDS = {
  state: described(
    'Looping: the loop is running. Ended: it has stopped. Wasteful: many needless writes, but no loop. Held: a wanted change was discarded.',
  ),
  likelyFix: described('What to change in the controller.'),
  suggestedPolicy: Type.Optional(
    described('A policy to apply until the controller is fixed. It ended the loop in a replay of recent writes.'),
  ),
  noRemedy: Type.Optional(described('Why there is no suggested policy, and what else helps.')),
};

const LAST_SEEN_LAG_MS = 5 * MINUTE;
export const QUIET_LIMIT_MS = 60 * MINUTE;

const MAX_REPLICAS = 8;
export const MAX_LISTED = 8;
export const MAX_TEXT = 512;

export const listed = (lists: readonly (readonly string[] | undefined)[]): string[] =>
  [...new Set(lists.flatMap((list) => list ?? []))].slice(0, MAX_LISTED);

export const storableWriter = ({ user, manager }: Writer): Writer => ({
  ...(user && { user: clip(user, MAX_TEXT) }),
  ...(manager && { manager: clip(manager, MAX_TEXT) }),
});

export const LABELS = { rule: `${GROUP}/rule`, kind: `${GROUP}/kind`, writer: `${GROUP}/writer` };

/** At most 63 characters of a few sorts. A service account is `NAMESPACE.NAME`. */
export const labelValue = (text: string): string =>
  shortNameOf(text)
    .replace(/[^\w.-]+/g, '.')
    .slice(-63)
    .replace(/^[^a-z\d]+|[^a-z\d]+$/gi, '');

/** Whether a rate has moved by a sixth and by more than chance, or come to nothing, or started again. */
export const hasMoved = (was: number, is: number): boolean =>
  (was === 0) !== (is === 0) || Math.abs(is - was) > Math.max(was / 6, 1.5 * Math.sqrt(was), 4);

export const isLive = ({ ratePerMinute, state }: ReplicaEntry): boolean => ratePerMinute > 0 || state !== undefined;

export const isLagging = (was: ReplicaEntry, is: ReplicaEntry): boolean =>
  Date.parse(is.lastSeen) - Date.parse(was.lastSeen) > LAST_SEEN_LAG_MS;

/** A report that says what is held stays, however long that lasts. */
const quietFor = ({ held, lastSeen, metadata }: Report, now: number): number =>
  held ? 0 : now - Date.parse(lastSeen ?? metadata.creationTimestamp ?? '');

export const isExpired = (report: Report, now: number): boolean =>
  quietFor(report, now) > QUIET_LIMIT_MS + LAST_SEEN_LAG_MS;

/** No replica has had news for it in a long while, so it may give its place to another. */
export const isIdle = (report: Report, now: number): boolean => quietFor(report, now) > 2 * LAST_SEEN_LAG_MS;

/** With more replicas than a report has entries, each would keep pushing another out. */
export const hasRoomForEntry = ({ replicas = [] }: Report, now: number): boolean =>
  replicas.filter((entry) => isLive(entry) && now - Date.parse(entry.lastSeen) <= 2 * LAST_SEEN_LAG_MS).length <
  MAX_REPLICAS;

const newestFirst = (a: ReplicaEntry, b: ReplicaEntry): number => b.lastSeen.localeCompare(a.lastSeen);

/** The report's entries with this one. */
export function entriesWith<Entry extends ReplicaEntry>({ replicas = [] }: Report<Entry>, entry: Entry): Entry[] {
  const others = replicas.filter(({ name }) => name !== entry.name);
  others.sort((a, b) => Number(isLive(b)) - Number(isLive(a)) || newestFirst(a, b));
  return [entry, ...others.slice(0, MAX_REPLICAS - 1)].sort((a, b) => a.name.localeCompare(b.name));
}

/** The entries that still count, and what they have in common. */
export function sharedBy<Entry extends ReplicaEntry>(replicas: readonly Entry[], report: Report) {
  const all = replicas.toSorted(newestFirst);
  const lastSeen = all[0]?.lastSeen ?? report.lastSeen;
  const within = (milliseconds: number): Entry[] =>
    all.filter((other) => Date.parse(lastSeen ?? '') - Date.parse(other.lastSeen) <= milliseconds);
  // The last write that a loop sent was stopped by one replica, and the others never saw another.
  const { action, policy } = within(MINUTE).find((other) => other.action !== 'Warn') ?? all[0] ?? report;
  return { current: within(LAST_SEEN_LAG_MS + MINUTE), shared: { action, policy, lastSeen } };
}

/** Without what a deleted policy did. */
export const unenforced = <Entry extends { policy?: string }>(entry: Entry, isInForce: (policy: string) => boolean) =>
  entry.policy === undefined || isInForce(entry.policy)
    ? entry
    : { ...entry, action: 'Warn', policy: undefined, lapsesAt: undefined };

export const totalOf = <Entry>(entries: readonly Entry[], read: (entry: Entry) => number): number =>
  entries.reduce((sum, entry) => sum + read(entry), 0);

/** What a report says of a remedy. */
export interface Advice {
  readonly suggestedPolicy?: string;
  readonly noRemedy?: string;
}

/** A replica that sees one side of a fight may have no remedy where another has, and leaves that one standing. */
export function adviceFor(report: Report, own: Advice, current: readonly ReplicaEntry[]): Advice {
  const stands = own.suggestedPolicy === undefined && current.length > 1 && report.state !== undefined;
  const suggestedPolicy = stands ? report.suggestedPolicy : own.suggestedPolicy;
  return { suggestedPolicy, noRemedy: suggestedPolicy === undefined ? own.noRemedy : undefined };
}
