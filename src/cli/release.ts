// Lets held objects go. An annotation wakes their controllers, and makes each replica forget them.
import { Cluster, hasStatus } from '../cluster/connection/client.js';
import { discover, type ApiResource } from '../cluster/informers/discovery.js';
import { API_VERSION, RELEASED_AT } from '../policy/spec.js';
import { objectKeyIn, type LoopReport } from '../report/loop-report.js';
import { messageOf, objectTitle, printable } from '../report/text.js';
import { kindNameOf } from '../schema/shape.js';
import type { ClusterFlags, OutputFlags } from './arguments.js';
import { interruption, note, printResult } from './console.js';
import { EXIT, UsageError, type ExitCode } from './exit.js';

export interface ReleaseFlags extends ClusterFlags, OutputFlags {
  readonly dryRun?: boolean;
}

type ReportOnObject = LoopReport & Required<Pick<LoopReport, 'object'>>;

interface Release {
  readonly object: ReportOnObject['object'];
  readonly report: string;
  readonly result: 'released' | 'gone' | 'failed';
  readonly error?: string;
}

const inNamespace = (namespace?: string): string => (namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '');

/** Those that are named, or else those that say Held. Each object comes once. */
async function chosenReports(names: readonly string[], namespace: string | undefined, cluster: Cluster, selector = '') {
  const path = `/apis/${API_VERSION}${inNamespace(namespace)}/loopreports?labelSelector=${encodeURIComponent(selector)}`;
  const { items } = await cluster.get<{ items: LoopReport[] }>(path).catch((error: unknown) => {
    throw hasStatus(error, 404) ? new UsageError('this cluster has no LoopReports: is deadband installed?') : error;
  });
  const reports = items.filter((report): report is ReportOnObject => report.object !== undefined);
  const named = names.flatMap((word) => {
    const found = reports.filter(({ metadata }) => metadata.name === word.replace(/^loop[\w.]*\//, ''));
    if (found.length > 0) return found;
    throw new UsageError(
      `there is no LoopReport "${word}" in ${namespace ? `namespace ${namespace}` : 'any namespace'}`,
    );
  });
  const chosen = names.length > 0 ? named : reports.filter(({ state }) => state === 'Held');
  return [...new Map(chosen.map((report) => [objectKeyIn(report), report])).values()];
}

async function releaseOne(
  { object, metadata }: ReportOnObject,
  resources: readonly ApiResource[],
  cluster: Cluster,
  dryRun = false,
): Promise<Release> {
  const about = { object, report: metadata.name };
  const { group, kind } = kindNameOf(object.apiVersion, object.kind);
  const resource = resources.find((one) => one.group === group && one.kind === kind);
  if (!resource) return { ...about, result: 'failed', error: 'the API server does not serve this kind' };
  const path = `/${resource.groupVersionPath}${inNamespace(object.namespace)}/${resource.plural}/${encodeURIComponent(object.name)}`;
  try {
    const annotations = { [RELEASED_AT]: new Date().toISOString() };
    await cluster.patch(dryRun ? `${path}?dryRun=All` : path, 'merge', { metadata: { annotations } });
    return { ...about, result: 'released' };
  } catch (error) {
    return hasStatus(error, 404)
      ? { ...about, result: 'gone' }
      : { ...about, result: 'failed', error: messageOf(error) };
  }
}

function lineOf({ object, result, error }: Release, dryRun?: boolean): string {
  const told = { released: 'released', gone: 'is gone', failed: `not released: ${error}` }[result];
  const title = objectTitle({ ...object, ...kindNameOf(object.apiVersion, object.kind) });
  return printable(`${title} ${told}${dryRun ? ' (dry run)' : ''}`);
}

export async function release(names: readonly string[], flags: ReleaseFlags): Promise<ExitCode> {
  const { allNamespaces, selector, dryRun } = flags;
  const [cluster, interrupted] = [await Cluster.connect(flags), interruption()];
  const namespace = allNamespaces ? undefined : (flags.namespace ?? cluster.namespace);
  const reports = await chosenReports(names, namespace, cluster, selector);
  const resources = reports.length > 0 ? (await discover(cluster, interrupted)).resources : [];
  const releases: Release[] = [];
  for (const report of reports)
    if (!interrupted.aborted) releases.push(await releaseOne(report, resources, cluster, dryRun));
  const none = `Nothing is held in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`;
  printResult(
    { releases, dryRun: dryRun === true },
    flags,
    () => releases.map((one) => lineOf(one, dryRun)).join('\n') || none,
  );
  if (releases.length < reports.length) note('deadband: the release was cut short');
  return releases.length < reports.length || releases.some(({ error }) => error) ? EXIT.cannotRun : EXIT.fine;
}
