// Lets held objects go. An annotation wakes their controllers, and makes the leader forget their history.
import { Cluster, hasStatus } from '../../cluster/connection/client.js';
import { discover, type ApiResource } from '../../cluster/informers/discovery.js';
import { pause, Pool } from '../../cluster/timing.js';
import { keyOfObject } from '../../history/write.js';
import { RELEASED_AT } from '../../policy/spec.js';
import { counted, messageOf, qualifiedName } from '../../report/text.js';
import type { ClusterFlags, OutputFlags } from '../arguments.js';
import { interruption, note, printResult } from '../console.js';
import { EXIT, type ExitCode } from '../exit.js';
import { chosenTargets, holdsIn, inNamespace, listReports, takeOffList, unreadablePages } from './held-objects.js';
import type { Target } from './held-objects.js';
import { resultOf, textOf, type Release } from './result.js';

export interface ReleaseFlags extends ClusterFlags, OutputFlags {
  readonly dryRun?: boolean;
  readonly forget?: boolean;
  /** In milliseconds. */
  readonly wait: number;
}

const PATCHES_AT_ONCE = 8;
const POLL_MS = 1000;

const COPIES_ANNOTATIONS = 'Some operators copy annotations into their pods, which then restart.';

interface Run {
  readonly cluster: Cluster;
  readonly namespace?: string;
  readonly flags: ReleaseFlags;
  readonly interrupted: AbortSignal;
  /** The annotation's value. */
  readonly releasedAt: string;
}

/** The patch carries the uid, so the API server refuses it for an object that has been made again under the name. */
const isGone = (error: unknown): boolean =>
  hasStatus(error, 404) || (hasStatus(error, 409, 422) && /metadata\.uid|UID in precondition/.test(messageOf(error)));

async function annotate(target: Target, resources: readonly ApiResource[], run: Run): Promise<Release> {
  const { group, kind, namespace, name, uid } = target.object;
  const resource = resources.find((one) => one.group === group && one.kind === kind);
  if (!resource) return { ...target, result: 'failed', error: 'the API server does not serve this kind' };
  const path = `/${resource.groupVersionPath}${inNamespace(namespace)}/${resource.plural}/${encodeURIComponent(name)}`;
  const patch = { metadata: { uid, annotations: { [RELEASED_AT]: run.releasedAt } } };
  try {
    await run.cluster.patch(run.flags.dryRun ? `${path}?dryRun=All` : path, 'merge', patch);
    return { ...target, result: 'released' };
  } catch (error) {
    return isGone(error) ? { ...target, result: 'gone' } : { ...target, result: 'failed', error: messageOf(error) };
  }
}

async function annotateAll(targets: readonly Target[], run: Run): Promise<Release[]> {
  const { cluster, flags, interrupted } = run;
  if (targets.length === 0) return [];
  if (!flags.dryRun) note(`Annotating ${counted(targets.length, 'object')}. ${COPIES_ANNOTATIONS}`);
  const { resources } = await discover(cluster, interrupted);
  const pool = new Pool(PATCHES_AT_ONCE);
  const releaseOne = async (target: Target) => (interrupted.aborted ? [] : await annotate(target, resources, run));
  return (await Promise.all(targets.map((target) => pool.run(() => releaseOne(target))))).flat();
}

const objectKeysOf = (targets: readonly Pick<Target, 'object'>[]): Set<string> =>
  new Set(targets.map(({ object }) => keyOfObject(object)));

/** Waits for the held writers to write again, which takes their objects off the list or holds them again. */
async function waitForWriters(releases: readonly Release[], run: Run): Promise<Release[]> {
  const { cluster, namespace, flags, interrupted, releasedAt } = run;
  let waiting = releases.filter(({ result }) => result === 'released');
  let heldAgain = new Set<string>();
  const deadline = performance.now() + flags.wait;
  while (waiting.length > 0) {
    const holds = (await listReports(cluster, namespace)).flatMap(holdsIn);
    const heldBeforeRelease = objectKeysOf(holds.filter((hold) => hold.releasedAt !== releasedAt));
    heldAgain = objectKeysOf(holds.filter((hold) => hold.releasedAt === releasedAt));
    waiting = waiting.filter(({ object }) => heldBeforeRelease.has(keyOfObject(object)));
    if (waiting.length === 0 || interrupted.aborted || performance.now() >= deadline) break;
    await pause(POLL_MS, interrupted);
  }
  const untouched = new Set(waiting);
  return releases.map((release) =>
    release.result === 'released'
      ? { ...release, untouched: untouched.has(release), heldAgain: heldAgain.has(keyOfObject(release.object)) }
      : release,
  );
}

async function releaseAll(targets: readonly Target[], run: Run): Promise<Release[]> {
  const { cluster, namespace, flags } = run;
  if (flags.forget) {
    if (!flags.dryRun) await takeOffList(objectKeysOf(targets), cluster, namespace);
    return targets.map((target) => ({ ...target, result: 'forgotten' }));
  }
  const releases = await annotateAll(targets, run);
  if (flags.dryRun) return releases;
  const gone = objectKeysOf(releases.filter(({ result }) => result === 'gone'));
  // A release must work without the permission to update reports. Deleted objects then stay on the list.
  if (gone.size > 0) {
    await takeOffList(gone, cluster, namespace).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
  }
  return waitForWriters(releases, run);
}

export async function release(names: readonly string[], flags: ReleaseFlags): Promise<ExitCode> {
  const cluster = await Cluster.connect(flags);
  const namespace = flags.allNamespaces ? undefined : (flags.namespace ?? cluster.namespace);
  const where = namespace ? `namespace ${namespace}` : 'any namespace';
  const run = { cluster, namespace, flags, interrupted: interruption(), releasedAt: new Date().toISOString() };
  const choice = { selector: flags.selector, where };
  const reports = await listReports(cluster, namespace);
  const targets = chosenTargets(reports, names, choice);
  const releases = await releaseAll(targets, run);
  // A hold reaches the list about a second late. So look again for objects that were held just before the release.
  const hasWaited = releases.some(({ untouched }) => untouched !== undefined);
  if (hasWaited && !run.interrupted.aborted && names.length === 0) {
    const known = objectKeysOf(targets);
    const all = chosenTargets(await listReports(cluster, namespace), names, choice);
    const late = all.filter(({ object }) => !known.has(keyOfObject(object)));
    targets.push(...late);
    releases.push(...(await releaseAll(late, run)));
  }
  const problems = unreadablePages(reports).map(
    ({ metadata }) => `LoopReport ${qualifiedName(metadata)} lists held objects, and cannot be read`,
  );
  if (releases.length < targets.length) problems.push('the release was cut short');
  const result = resultOf(releases, {
    found: targets.length,
    whole: problems.length === 0,
    dryRun: flags.dryRun === true,
  });
  printResult(result, flags, () => textOf(result, where));
  for (const problem of problems) note(`deadband: ${problem}`);
  return problems.length > 0 || releases.some(({ error }) => error) ? EXIT.cannotRun : EXIT.fine;
}
