// One kind of report in the cluster: a local copy of all, and this replica's writes to them.
import { API_VERSION } from '../../policy/spec.js';
import { OWN_KINDS } from '../../report/own-kinds.js';
import {
  hasRoomForEntry,
  isExpired,
  isIdle,
  unenforced,
  type ReplicaEntry,
  type Report,
} from '../../report/report-resource.js';
import { isServerTrouble, WriteBackoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import { Informer } from '../informers/informer.js';
import type { Link } from '../link.js';
import { RateLimit } from '../timing.js';
import type { OwnCrds } from './own-crds.js';
import { RollCall } from './roll-call.js';

const WRITES = { burst: 20, intervalMs: 1000 };
const WAIT_MS = { afterWrite: 5000, afterRefusal: 30_000 };

export interface ReportOptions {
  readonly replica: string;
  /** Where the reports on cluster-scoped objects go. */
  readonly namespace: string;
  readonly maxReports: number;
  readonly crds: OwnCrds;
  readonly isInForce: (policy: string) => boolean;
}

/** This replica's last write for one loop or culprit. */
export interface Progress<Entry> {
  notBefore: number;
  /** How many writes there had been. A report that was deleted comes back only with a new one. */
  writes: number;
  entry?: Entry;
  advice?: string;
  /** The time of the last hold that it told of. */
  heldAt?: number;
}

export class ReportStore<Entry extends ReplicaEntry, Stored extends Report<Entry>> {
  private readonly limit = new RateLimit(WRITES.burst, WRITES.intervalMs);
  private readonly backoff = new WriteBackoff();
  private readonly progress = new WeakMap<object, Progress<Entry>>();
  private readonly informer: Informer<Stored>;
  private readonly rollCall: RollCall;
  private readonly plural: string;
  private started = false;

  /** `recounted` gives a report with other entries. */
  constructor(
    private readonly link: Link,
    private readonly kind: 'LoopReport' | 'CulpritReport',
    private readonly recounted: (report: Stored, entries: Entry[]) => Stored,
    private readonly options: ReportOptions,
  ) {
    this.plural = OWN_KINDS[kind].plural;
    this.rollCall = new RollCall(options.replica);
    this.informer = new Informer({
      task: 'reports',
      path: `/apis/${API_VERSION}/${this.plural}`,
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
    this.rollCall.observe(reports, performance.now());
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
    if (performance.now() < progress.notBefore || !this.backoff.isDue(subject) || !this.limit.hasToken) return false;
    if (stored?.replicas?.some(({ name }) => name === this.options.replica)) return true;
    progress.entry = undefined;
    if (writes <= progress.writes) return false;
    if (!stored || hasRoomForEntry(stored, Date.now())) return true;
    this.rollCall.noteShutOut(stored, performance.now());
    return false;
  }

  /** Gives the report as it was stored, or nothing if it wasn't. */
  async write(report: Stored, subject: object, news?: Omit<Progress<Entry>, 'notBefore'>): Promise<Stored | undefined> {
    // What another replica has made since this round began may be the same report, or have taken the last place.
    const isHasty = !report.metadata.resourceVersion && this.informer.all().some((one) => !this.rollCall.knows(one));
    if (isHasty || !this.backoff.isDue(subject) || !this.limit.take()) return undefined;
    const { cluster, onError } = this.link;
    const note = (waitMs: number, more?: object): void => {
      Object.assign(this.progressOf(subject), more, { notBefore: performance.now() + waitMs });
    };
    try {
      const stored = await (report.metadata.resourceVersion
        ? cluster.replace<Stored>(this.pathOf(report), report)
        : cluster.create<Stored>(this.collectionOf(report), report));
      this.backoff.succeeded(subject);
      this.rollCall.noteWrite(stored, news !== undefined, performance.now());
      note(WAIT_MS.afterWrite, news);
      return stored;
    } catch (error) {
      // Another replica was first. Its version reaches the informer before the next tick.
      if (hasStatus(error, 409)) return undefined;
      this.backoff.failed(subject, error);
      // What a server in trouble didn't take is still owed, even if the loop ends meanwhile.
      if (isServerTrouble(error)) note(WAIT_MS.afterWrite);
      else note(WAIT_MS.afterRefusal, { writes: news?.writes });
      onError('reports', error);
      return undefined;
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

  /**
   * Deletes a report that has been quiet for an hour. Otherwise it gives the report without what is no longer true,
   * and writes that. `amended` is the report with the caller's own corrections.
   */
  async swept(stored: Stored, amended = stored): Promise<Stored | undefined> {
    if (isExpired(stored, Date.now())) {
      await this.remove(stored);
      return undefined;
    }
    const { crds, isInForce } = this.options;
    const mayAsk = crds.keeps(this.kind, { replicas: [{ asked: true }] });
    const entries = this.rollCall.entriesOf(stored, mayAsk, performance.now()).map((one) => unenforced(one, isInForce));
    const report = unenforced(amended, isInForce);
    const { replicas = [], state = '' } = stored;
    const isSame =
      report === stored && entries.length === replicas.length && entries.every((one) => replicas.includes(one));
    const isIdleNow = isIdle(report, Date.now());
    if (isSame && !(isIdleNow && ['Looping', 'Wasteful'].includes(state))) return stored;
    const swept = { ...this.recounted(report, entries), ...(isIdleNow && { state: 'Ended', ratePerMinute: 0 }) };
    return (await this.write(swept, stored)) ?? swept;
  }

  private collectionOf({ metadata: { namespace } }: Stored): string {
    return `/apis/${API_VERSION}${namespace ? `/namespaces/${namespace}` : ''}/${this.plural}`;
  }

  private pathOf(report: Stored): string {
    return `${this.collectionOf(report)}/${report.metadata.name}`;
  }
}
