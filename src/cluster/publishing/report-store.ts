// One kind of report in the cluster: a local copy of all, and one leader's writes to them.
import { isDeepStrictEqual } from 'node:util';
import { API_VERSION } from '../../policy/spec.js';
import type { Advisor } from '../../remedies/advisor.js';
import { HELD_OBJECTS } from '../../report/hold-page.js';
import { OWN_KINDS } from '../../report/own-kinds.js';
import {
  ended,
  isExpired,
  isIdle,
  isRunning,
  PUBLISHER,
  unenforced,
  type ReplicaEntry,
  type Report,
} from '../../report/report-resource.js';
import { isServerTrouble, WriteBackoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import { Informer } from '../informers/informer.js';
import { RateLimit, type ClockedLink } from '../timing.js';
import type { OwnCrds } from './own-crds.js';

const WRITES = { burst: 20, intervalMs: 1000 };
const WAIT_MS = { afterLook: 2000, afterWrite: 5000, afterRefusal: 30_000 };

/** A new leader has this long to find a loop again, before the report that it has inherited says Ended. A hot loop takes 13 s. */
const FOUND_AGAIN_MS = 16_000;

export interface ReportOptions {
  readonly replica: string;
  /** The same for all the replicas of one release. A release never ends another release's reports. */
  readonly publisher: () => string;
  /** Where the reports on cluster-scoped objects go. */
  readonly namespace: string;
  readonly maxReports: number;
  readonly crds: OwnCrds;
  readonly advisor: Advisor;
  readonly isInForce: (policy: string) => boolean;
}

/** This replica's last write for one loop or culprit. */
export interface Progress<Entry> {
  notBefore: number;
  /** How many writes the loop or culprit had made by then. A deleted report is made again only after a further one. */
  writes: number;
  entry?: Entry;
  /** The report's policy and notes. A change to them is a reason to write it again. */
  texts?: readonly (string | undefined)[];
}

export class ReportStore<Entry extends ReplicaEntry, Stored extends Report<Entry>> {
  private readonly limit: RateLimit;
  private readonly backoff: WriteBackoff;
  private readonly progress = new WeakMap<object, Progress<Entry>>();
  private readonly informer: Informer<Stored>;
  /** The uids of the reports that it has written. */
  private readonly written = new Set<string | undefined>();
  /** When it first saw each version of a report that it has not written. */
  private readonly inheritedAt = new WeakMap<Stored, number>();
  private readonly plural: string;
  private started = false;

  constructor(
    private readonly link: ClockedLink,
    private readonly kind: 'LoopReport' | 'CulpritReport',
    private readonly options: ReportOptions,
  ) {
    this.limit = new RateLimit(WRITES, link.clock);
    this.backoff = new WriteBackoff(link.clock.monotonic);
    this.plural = OWN_KINDS[kind].plural;
    this.informer = new Informer({
      task: 'reports',
      path: `/apis/${API_VERSION}/${this.plural}`,
      labelSelector: `!${HELD_OBJECTS}`,
      onDeleted: ({ metadata }) => this.written.delete(metadata.uid),
      keep: (report) => ({ ...report, metadata: { ...report.metadata, managedFields: undefined } }),
    });
  }

  start(): void {
    if (!this.started) this.informer.start(this.link);
    this.started = true;
  }

  /** Oldest first, or nothing while the copy can't be trusted. It starts the copy, if need be. */
  all(): Stored[] | undefined {
    this.start();
    const created = ({ metadata }: Stored): string => `${metadata.creationTimestamp ?? ''}${metadata.name}`;
    if (!this.informer.synced || this.informer.staleMs > 0) return undefined;
    const reports = this.informer.all();
    return reports.sort((a, b) => (created(a) < created(b) ? -1 : 1));
  }

  progressOf(subject: object): Progress<Entry> {
    const progress = this.progress.get(subject) ?? { notBefore: 0, writes: 0 };
    this.progress.set(subject, progress);
    return progress;
  }

  /** Whether this replica may write for the subject now. `writes` is how many the subject has had. */
  isDue(subject: object, writes: number, stored: Stored | undefined): boolean {
    const progress = this.progressOf(subject);
    if (this.link.clock.monotonic() < progress.notBefore || !this.backoff.isDue(subject) || !this.limit.hasToken)
      return false;
    if (stored && this.isOwn(stored)) return true;
    progress.entry = undefined;
    return writes > progress.writes;
  }

  /** Whether the subject's report needs another write. If not, it is not looked at again for a while. */
  isNews(subject: object, texts: Progress<Entry>['texts'], hasChanged: (last: Entry) => boolean): boolean {
    const progress = this.progressOf(subject);
    if (!progress.entry || hasChanged(progress.entry) || !isDeepStrictEqual(progress.texts, texts)) return true;
    progress.notBefore = this.link.clock.monotonic() + WAIT_MS.afterLook;
    return false;
  }

  /** Gives the report as it was stored, or nothing if it wasn't. */
  async write(report: Stored, subject: object, news?: Omit<Progress<Entry>, 'notBefore'>): Promise<Stored | undefined> {
    if (this.link.signal.aborted || !this.backoff.isDue(subject) || !this.limit.take()) return undefined;
    const { cluster, onError } = this.link;
    const note = (waitMs: number, more?: object): void => {
      Object.assign(this.progressOf(subject), more, { notBefore: this.link.clock.monotonic() + waitMs });
    };
    try {
      const signed = news ? this.signed(report) : report;
      const stored = await (report.metadata.resourceVersion
        ? cluster.replace<Stored>(this.pathOf(report), signed)
        : cluster.create<Stored>(this.collectionOf(report), signed));
      this.backoff.succeeded(subject);
      if (news) this.written.add(stored.metadata.uid);
      note(WAIT_MS.afterWrite, news);
      return stored;
    } catch (error) {
      // The copy was out of date. The newer version reaches the informer before the next tick.
      if (hasStatus(error, 409)) return undefined;
      this.backoff.failed(subject, error);
      // After a 429 or 5xx the report is tried again, even if the loop has ended. After a refusal, only if the loop goes on.
      if (isServerTrouble(error)) note(WAIT_MS.afterWrite);
      else note(WAIT_MS.afterRefusal, { writes: news?.writes });
      onError('reports', error);
      return undefined;
    }
  }

  async remove(report: Stored): Promise<void> {
    if (this.link.signal.aborted || !this.backoff.isDue(report) || !this.limit.take()) return;
    const { resourceVersion } = report.metadata;
    try {
      await this.link.cluster.remove(this.pathOf(report), { resourceVersion });
      this.backoff.succeeded(report);
    } catch (error) {
      if (hasStatus(error, 409)) return;
      this.backoff.failed(report, error);
      this.link.onError('reports', error);
    }
  }

  /**
   * Deletes a report that has been quiet for an hour. Otherwise it ends one whose loop is no longer seen, and
   * takes out a deleted policy's action. `amended` is the report with the caller's own corrections.
   */
  async swept(stored: Stored, amended = stored): Promise<Stored | undefined> {
    if (isExpired(stored, this.link.clock.now())) {
      await this.remove(stored);
      return undefined;
    }
    const { isInForce } = this.options;
    const hasEnded = isRunning(amended) && (isIdle(amended, this.link.clock.now()) || this.isAbandoned(stored));
    const report = unenforced(hasEnded ? ended(amended) : amended, isInForce);
    if (report === stored) return stored;
    const swept = { ...report, replicas: report.replicas?.map((entry) => unenforced(entry, isInForce)) };
    return (await this.write(swept, stored)) ?? swept;
  }

  /** Gives an inherited report more time, because its loop may be about to be found again. */
  keepAlive(report: Stored): void {
    this.inheritedAt.delete(report);
  }

  /** Whether this leader was the last to give the report's figures. */
  isOwn({ metadata, replicas }: Stored): boolean {
    return this.written.has(metadata.uid) && replicas?.every(({ name }) => name === this.options.replica) === true;
  }

  /** Whether an earlier leader has left it, and this one has not seen its loop. */
  private isAbandoned(report: Stored): boolean {
    const publisher = this.options.publisher();
    if (this.isOwn(report) || (report.metadata.annotations?.[PUBLISHER] ?? publisher) !== publisher) return false;
    const since = this.inheritedAt.get(report) ?? this.link.clock.monotonic();
    this.inheritedAt.set(report, since);
    return this.link.clock.monotonic() - since > FOUND_AGAIN_MS;
  }

  private signed(report: Stored): Stored {
    const annotations = { ...report.metadata.annotations, [PUBLISHER]: this.options.publisher() };
    return { ...report, metadata: { ...report.metadata, annotations } };
  }

  private collectionOf({ metadata: { namespace } }: Stored): string {
    return `/apis/${API_VERSION}${namespace ? `/namespaces/${namespace}` : ''}/${this.plural}`;
  }

  private pathOf(report: Stored): string {
    return `${this.collectionOf(report)}/${report.metadata.name}`;
  }
}
