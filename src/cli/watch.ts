import { once } from 'node:events';
import { Cluster } from '../cluster/connection/client.js';
import { discover, qualifiedPlural, resourcesNamed, type ApiResource } from '../cluster/informers/discovery.js';
import { runReflector } from '../cluster/informers/reflector.js';
import { SchemaFeed } from '../cluster/informers/schemas.js';
import { pause, Pool } from '../cluster/timing.js';
import { Reviewer } from '../engine/reviewer.js';
import type { Write } from '../history/write.js';
import { PolicySet } from '../policy/policy-set.js';
import { pageOf } from '../report/survey/page.js';
import { Survey } from '../report/survey/survey.js';
import { surveyText } from '../report/survey/terminal.js';
import type { SurveyReport } from '../report/survey/wording.js';
import { counted, messageOf } from '../report/text.js';
import type { ValueOptions } from '../report/values.js';
import { isAmong, UNWATCHED_KINDS } from '../policy/unreviewed.js';
import { KindObserver } from '../sources/watch.js';
import type { ClusterFlags, OutputFlags } from './arguments.js';
import { interruption, note, outputFile, printResult, showProgress } from './console.js';
import { UsageError } from './exit.js';
import { readPolicies } from './files/policies.js';
import { newHistory } from './history.js';

export interface WatchFlags extends ClusterFlags, OutputFlags, ValueOptions {
  readonly for: number;
  readonly html?: string;
  readonly policy?: readonly string[];
}

const BLIND_SPOT =
  'A watch cannot see writes that store nothing, such as a resent object or a refused write. `deadband check` and `deadband audit` see them.';

const HISTORY_MIB = 64;
const LISTS_AT_ONCE = 4;

function chosenResources(words: readonly string[], all: readonly ApiResource[], clusterWide: boolean): ApiResource[] {
  const named = words
    .flatMap((word) => word.split(','))
    .flatMap((word) => {
      const found = resourcesNamed(word, all);
      if (found.length === 0) throw new UsageError(`the server has no kind "${word}" that can be watched`);
      return found;
    });
  if (named.length > 0) return [...new Set(named)];
  return all.filter((resource) => (clusterWide || resource.namespaced) && !isAmong(UNWATCHED_KINDS, resource));
}

const collectionPath = ({ groupVersionPath, namespaced, plural }: ApiResource, namespace?: string): string =>
  `/${groupVersionPath}${namespace && namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : ''}/${plural}`;

/** The kinds that are not being watched, and notes that say why. */
function gapsIn(observers: readonly KindObserver[]) {
  const failing = observers.filter(({ failure }) => failure);
  const refused = failing.filter((observer) => observer.refused).map(({ resource }) => qualifiedPlural(resource));
  const broken = failing.filter((observer) => !observer.refused);
  const lost = `Lost sight of ${broken.map(({ resource }) => qualifiedPlural(resource)).join(', ')}`;
  const notes = [
    ...(refused.length > 0 ? [`Not allowed to watch ${refused.join(', ')}.`] : []),
    ...(broken[0] ? [`${lost}: ${messageOf(broken[0].failure)}`] : []),
  ];
  return { refused, notes, allFailed: failing.length === observers.length };
}

/** Resolves once every kind is being watched, or has been refused. */
async function startWatching(words: readonly string[], flags: WatchFlags, survey: Survey, signal: AbortSignal) {
  const cluster = await Cluster.connect(flags);
  const policies = new PolicySet(await readPolicies(flags.policy, flags.namespace ?? cluster.namespace));
  const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? cluster.namespace);
  const { resources: all, unavailable } = await discover(cluster, signal);
  const resources = chosenResources(words, all, namespace === undefined);
  const notes = new Set(unavailable.map((groupVersion) => `The API ${groupVersion} did not answer.`));
  const onError = (): void => void notes.add('Some schemas could not be read, so some redundant writes look real.');
  const schemas = new SchemaFeed({ cluster, signal, onError }, (path) =>
    ['api/v1', ...resources.map(({ groupVersionPath }) => groupVersionPath)].includes(path),
  );
  await schemas.refresh().catch(onError);

  const reviewer = new Reviewer(schemas.catalog, policies, newHistory(HISTORY_MIB));
  const listener = (write: Write): void => {
    survey.record(write, reviewer.review(write, Date.now()), Date.now());
  };
  const observers = resources.map((resource) => new KindObserver(resource, listener));
  const listing = new Pool(LISTS_AT_ONCE);
  const objects = (): string => {
    const count = observers.reduce((sum, observer) => sum + observer.objectCount, 0);
    return counted(count, 'object');
  };
  const stopProgress = showProgress(() => `Listing: ${objects()}`);
  for (const observer of observers) {
    const path = collectionPath(observer.resource, namespace);
    void runReflector(cluster, { path, labelSelector: flags.selector, listing }, observer, signal);
  }
  const allSettled = Promise.all(observers.map(({ settled }) => settled));
  if (!signal.aborted) await Promise.race([allSettled, once(signal, 'abort')]);
  stopProgress();

  const gaps = gapsIn(observers);
  if (gaps.allFailed) throw new UsageError(gaps.notes.join(' '));
  const kinds = counted(observers.filter(({ failure }) => !failure).length, 'kind');
  note(
    `Watching ${objects()} of ${kinds} in ${namespace ? `namespace ${namespace}` : 'all namespaces'}. Ctrl-C ends it early.`,
  );
  return { observers, notes };
}

export async function watch(words: readonly string[], flags: WatchFlags): Promise<void> {
  const interrupted = interruption();
  const writePage = await outputFile(flags.html);
  const survey = new Survey(flags);
  const { observers, notes } = await startWatching(words, flags, survey, interrupted);

  const startedAt = Date.now();
  const stopProgress = showProgress(() => {
    const passed = Math.round((Date.now() - startedAt) / 1000);
    const total = Math.round(flags.for / 1000);
    return `${passed}s of ${total}s: ${counted(survey.writes, 'write')}, ${survey.loopingObjects} looping`;
  });
  await pause(flags.for, interrupted);
  stopProgress();

  const gaps = gapsIn(observers);
  const result = survey.result(startedAt, Date.now());
  const report: SurveyReport = {
    ...result,
    counting: 'stored write',
    notes: [...result.notes, ...gaps.notes, ...notes, BLIND_SPOT],
  };
  printResult({ ...report, refused: gaps.refused }, flags, surveyText);
  await writePage(() => pageOf(report));
  if (gaps.allFailed) throw new UsageError('the cluster was out of reach at the end, so the result may be incomplete');
}
