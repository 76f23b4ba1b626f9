// One kind of report in the cluster: a local copy of all, and this replica's writes to them.
import { API_VERSION } from '../../policy/spec.js';
import { hasRoomForEntry, isExpired, isIdle, type ReplicaEntry, type Report } from '../../report/report-resource.js';
import { isServerTrouble, WriteBackoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import { Informer } from '../informers/informer.js';
import type { Link } from '../link.js';
import { RateLimit } from '../timing.js';

const WRITES = { burst: 20, intervalMs: 1000 };
const WAIT_MS = { afterWrite: 5000, afterRefusal: 30_000 };

/** This replica's last write for one loop or culprit. */
export interface Progress<Entry> {
  notBefore: number;
  /** How many writes there had been. A report that was deleted comes back only with a new one. */
  writes: number;
  entry?: Entry;
  advice?: string;
}

export class ReportStore<Entry extends ReplicaEntry, Stored extends Report<Entry>> {
  private readonly limit = new RateLimit(WRITES.burst, WRITES.intervalMs);
  private readonly backoff = new WriteBackoff();
  private readonly progress = new WeakMap<object, Progress<Entry>>();
  private readonly informer: Informer<Stored>;
  private started = false;

  constructor(
    private readonly link: Link,
    private readonly plural: string,
    readonly replica: string,
  ) {
    this.informer = new Informer({
      task: 'reports',
      path: `/apis/${API_VERSION}/${plural}`,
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
    const isSound = this.informer.synced && this.informer.staleMs === 0;
    return isSound ? this.informer.all().sort((a, b) => (created(a) < created(b) ? -1 : 1)) : undefined;
  }

  progressOf(subject: object): Progress<Entry> {
    const progress = this.progress.get(subject) ?? { notBefore: 0, writes: 0 };
    this.progress.set(subject, progress);
    return progress;
  }

  /** Whether this replica may write for the subject now. `writes` is how many the subject has had. */
  isDue(subject: object, writes: number, stored: Stored | undefined): boolean {
    const progress = this.progressOf(subject);
    if (performance.now() < progress.notBefore || !this.backoff.isDue(subject) || !this.limit.hasToken) return false;
    if (stored?.replicas?.some(({ name }) => name === this.replica)) return true;
    progress.entry = undefined;
    return writes > progress.writes && (!stored || hasRoomForEntry(stored, Date.now()));
  }

  /** Tells whether it was stored. */
  async write(report: Stored, subject: object, written?: Omit<Progress<Entry>, 'notBefore'>): Promise<boolean> {
    if (!this.backoff.isDue(subject) || !this.limit.take()) return false;
    const { cluster, onError } = this.link;
    const note = (waitMs: number, more?: object): void => {
      Object.assign(this.progressOf(subject), more, { notBefore: performance.now() + waitMs });
    };
    try {
      if (report.metadata.resourceVersion) await cluster.replace(this.pathOf(report), report);
      else await cluster.create(this.collectionOf(report), report);
      this.backoff.succeeded(subject);
      note(WAIT_MS.afterWrite, written);
      return true;
    } catch (error) {
      // Another replica was first. Its version reaches the informer before the next tick.
      if (hasStatus(error, 409)) return false;
      this.backoff.failed(subject, error);
      // What a server in trouble didn't take is still owed, even if the loop ends meanwhile.
      if (isServerTrouble(error)) note(WAIT_MS.afterWrite);
      else note(WAIT_MS.afterRefusal, { writes: written?.writes });
      onError('reports', error);
      return false;
    }
  }

  async remove(report: Stored): Promise<void> {
    if (!this.backoff.isDue(report) || !this.limit.take()) return;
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

  /** Deletes a report that has been quiet for an hour, and tells whether it stays. */
  async keepsAfterSweep(report: Stored): Promise<boolean> {
    if (isExpired(report, Date.now())) {
      await this.remove(report);
      return false;
    }
    const isOrphan = ['Looping', 'Wasteful'].includes(report.state ?? '') && isIdle(report, Date.now());
    // The replicas that saw it have gone, and can't say so themselves.
    if (isOrphan) await this.write({ ...report, state: 'Ended', ratePerMinute: 0 }, report);
    return true;
  }

  private collectionOf({ metadata: { namespace } }: Stored): string {
    return `/apis/${API_VERSION}${namespace ? `/namespaces/${namespace}` : ''}/${this.plural}`;
  }

  private pathOf(report: Stored): string {
    return `${this.collectionOf(report)}/${report.metadata.name}`;
  }
}
