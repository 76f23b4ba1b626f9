// Finds the objects to release, in the list of held objects and in LoopReports.
import { hasStatus, type Cluster } from '../../cluster/connection/client.js';
import { parseLabelSelector } from '../../cluster/registration/label-selector.js';
import { keyOfObject, type ObjectName } from '../../history/write.js';
import { keyOfWriter } from '../../history/writer.js';
import type { Hold } from '../../incidents/holds.js';
import { selects } from '../../policy/match.js';
import { API_VERSION } from '../../policy/spec.js';
import { contentOf, HELD_OBJECTS, isHoldPage, pageWith } from '../../report/hold-page.js';
import { objectIn, unlistedHoldIn, type LoopReport } from '../../report/loop-report.js';
import { LABELS, labelValue } from '../../report/report-resource.js';
import { UsageError } from '../exit.js';

const PAGE_SIZE = 100;

/** How often to try after a conflict, which means that the webhook has just written the same page. */
const MAX_TRIES = 5;

export interface Target {
  readonly object: ObjectName;
  /** The LoopReport that names it. */
  readonly report: string;
}

export const inNamespace = (namespace?: string): string =>
  namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';

const reportsPath = (namespace?: string): string => `/apis/${API_VERSION}${inNamespace(namespace)}/loopreports`;

export async function listReports(cluster: Cluster, namespace?: string, labelSelector = ''): Promise<LoopReport[]> {
  const reports: LoopReport[] = [];
  const query = new URLSearchParams({ limit: String(PAGE_SIZE), labelSelector });
  do {
    const { items, metadata } = await cluster
      .get<{ items: LoopReport[]; metadata: { continue?: string } }>(`${reportsPath(namespace)}?${query.toString()}`)
      .catch((error: unknown) => {
        throw hasStatus(error, 404) ? new UsageError('this cluster has no LoopReports: is deadband installed?') : error;
      });
    reports.push(...items);
    query.set('continue', metadata.continue ?? '');
  } while (query.get('continue'));
  return reports;
}

export const unreadablePages = (reports: readonly LoopReport[]): LoopReport[] =>
  reports.filter((report) => isHoldPage(report) && !contentOf(report));

/** The holds on a page of the list. An older release kept no list, and stored each hold in the loop's own report. */
export function holdsIn(report: LoopReport): readonly Hold[] {
  if (isHoldPage(report)) return contentOf(report)?.holds ?? [];
  return [unlistedHoldIn(report)].filter((hold) => hold !== undefined);
}

/** The labels that a report on the hold would have. */
const labelsOf = ({ object, rule, writer }: Hold) => ({
  [LABELS.rule]: rule,
  [LABELS.kind]: labelValue(object.kind),
  [LABELS.writer]: labelValue(keyOfWriter(writer)),
});

function targetsIn(report: LoopReport, selector?: string): Target[] {
  const { name, labels = {} } = report.metadata;
  const wanted = parseLabelSelector(selector);
  const holds = holdsIn(report).filter((hold) => selects(wanted, labelsOf(hold)));
  const reported = selects(wanted, labels) ? objectIn(report) : undefined;
  const objects = isHoldPage(report)
    ? holds.map(({ object }) => object)
    : [reported].filter((object) => object !== undefined);
  return objects.map((object) => ({ object, report: name }));
}

function reportsNamed(word: string, reports: readonly LoopReport[], where: string): LoopReport[] {
  const found = reports.filter(({ metadata }) => metadata.name === word.replace(/^loop[\w.]*\//, ''));
  if (found.length === 0) throw new UsageError(`there is no LoopReport "${word}" in ${where}`);
  return found;
}

/**
 * The objects of the named reports, or with no names every held object.
 * Each object comes once. If it is both on the list and in a report of its own, that report is given.
 */
export function chosenTargets(
  reports: readonly LoopReport[],
  names: readonly string[],
  { selector, where }: { selector?: string; where: string },
): Target[] {
  const held = [...reports.filter(isHoldPage), ...reports.filter(({ state }) => state === 'Held')];
  const chosen = names.length > 0 ? names.flatMap((word) => reportsNamed(word, reports, where)) : held;
  const targets = chosen.flatMap((report) => targetsIn(report, selector));
  return [...new Map(targets.map((target) => [keyOfObject(target.object), target])).values()];
}

/** Takes these objects, given by their keys, off the list. */
export async function takeOffList(keys: ReadonlySet<string>, cluster: Cluster, namespace?: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      for (const page of await listReports(cluster, namespace, HELD_OBJECTS)) await takeOffPage(keys, page, cluster);
      return;
    } catch (error) {
      if (!hasStatus(error, 409) || tries === MAX_TRIES) throw error;
    }
  }
}

async function takeOffPage(keys: ReadonlySet<string>, page: LoopReport, cluster: Cluster): Promise<void> {
  const content = contentOf(page);
  const staying = content?.holds.filter(({ object }) => !keys.has(keyOfObject(object))) ?? [];
  if (!content || staying.length === content.holds.length) return;
  const { namespace, name } = content.place;
  await cluster.replace(`${reportsPath(namespace)}/${name}`, pageWith(staying, content.place, Date.now()));
}
