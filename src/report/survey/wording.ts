// Sentences that the terminal, the page and the JUnit report share.
import type { KindTraffic } from '../../incidents/status-traffic.js';
import { rejected } from '../../rules/rejected.js';
import { counted, objectTitle } from '../text.js';
import type { CulpritSummary, LoopSummary, VainPatchSummary } from './summaries.js';
import type { SurveyResult } from './survey.js';
import type { ClientsResult } from './with-clients.js';

/** A survey, with what was counted as a write. Its command adds to `notes` what could not be seen. */
export interface SurveyReport extends SurveyResult, Partial<ClientsResult> {
  readonly counting: 'stored write' | 'write request' | 'logged write';
}

export const hasLoop = ({ culprits, looping }: SurveyResult): boolean =>
  looping.length > 0 || culprits.some(({ state }) => state === 'Looping');

export function headline(report: SurveyReport): string {
  const { culprits, looping, writes, seconds, counting } = report;
  const wasteful = culprits.filter(({ state }) => state === 'Wasteful').length;
  const counts = `${counted(looping.length, 'looping object')} and ${counted(culprits.length - wasteful, 'culprit')}`;
  const waste = wasteful > 0 ? ` ${counted(wasteful, 'writer')} sent many needless writes.` : '';
  const vain = report.sentInVain.length > 0 ? ' Some patches were sent in vain.' : '';
  const refused = report.refusedWrites > 0 ? ` and ${counted(report.refusedWrites, 'refused write')}` : '';
  const reads = report.reads ? ` The log also has ${counted(report.reads, 'read')}.` : '';
  return `${hasLoop(report) ? counts : 'No loop found'}, in ${counted(writes, counting)}${refused} over ${seconds}s.${reads}${waste}${vain}`;
}

const SLOWER_LOOPS =
  'A hot loop shows within 15s, and a loop of creations or refusals after ten of them and a minute. ' +
  'A slow fight needs three rounds, which for a GitOps tool can take hours.';

/** Where to look next, when no loop was found. */
export function leadsIn(report: SurveyReport): string[] {
  if (hasLoop(report)) return [];
  const objects = report.busiestObjects.map(({ object, writes }) => `${objectTitle(object)} (${writes})`);
  const writers = report.busiestWriters.map(({ writer, writes }) => `${writer} (${writes})`);
  const lineOn = (what: string, items: string[]): string[] =>
    items.length > 0 ? [`The busiest ${what}, with their writes: ${items.join(', ')}.`] : [];
  return [...lineOn('objects', objects), ...lineOn('writers', writers), SLOWER_LOOPS];
}

export const vainPatchesOf = ({ patches, object }: VainPatchSummary): string =>
  `${patches} patches stored nothing, most of them to ${objectTitle(object)}`;

export function extentOf({ rule, objects, namespaces, kinds }: CulpritSummary): string {
  return `${counted(objects, rule === 'polling' ? 'target' : 'object')} (${kinds.join(', ')})${namespaces > 1 ? ` in ${namespaces} namespaces` : ''}`;
}

export const percent = (share: number): string => `${Math.round(100 * share)}%`;

export function ratesOf({ rule, repeatsPerMinute, storedPerMinute, share, requestTimeShare }: CulpritSummary): string {
  if (rule === rejected.name) return `it fails ${counted(repeatsPerMinute, 'write')} a minute`;
  if (rule) {
    const time = requestTimeShare === undefined ? '' : `; it takes ${percent(requestTimeShare)} of all request time`;
    return `${counted(repeatsPerMinute, rule === 'polling' ? 'repeated read' : 'Event')} a minute${time}`;
  }
  return `${counted(repeatsPerMinute, 'repeat')} a minute, ${storedPerMinute} of them stored; it sends ${percent(share)} of all writes`;
}

export const clockTime = (time: string): string => time.slice(0, 19).replace('T', ' ');

export function activityOf({ firstSeen, lastSeen }: CulpritSummary): string {
  const isOneDay = firstSeen.slice(0, 10) === lastSeen.slice(0, 10);
  return `${clockTime(firstSeen)} to ${clockTime(lastSeen).slice(isOneDay ? 11 : 0)} UTC`;
}

export function writersOf({ writers, owners }: LoopSummary): string {
  const onlyLead = writers.every((writer) => writer === 'unknown') && owners.length > 0;
  return writers.join(', ') + (onlyLead ? ` (the field is owned by ${owners.join(', ')})` : '');
}

export function trafficOf({ kind, updates, statusOnly, share, wakes }: KindTraffic): string {
  const woken = wakes.length > 0 ? `, and wake ${wakes.join(', ')}` : '';
  return `${kind}: ${statusOnly} of ${counted(updates, 'update')} (${percent(share)}) are status-only${woken}`;
}

export const adviceOn = (traffic: readonly KindTraffic[]): string[] => [
  ...new Set(traffic.flatMap(({ advice }) => advice ?? [])),
];
