// Publishes culprits as CulpritReports.
import { ONLY_WASTE } from '../../loops/culprit-remedy.js';
import type { Culprit } from '../../loops/culprit.js';
import type { Culprits } from '../../loops/culprits.js';
import { API_VERSION } from '../../policy/spec.js';
import {
  entryOfCulprit,
  isCulpritNews,
  isNamedAsWaste,
  isReportOf,
  nameOfCulprit,
  recountedCulprit,
  withCulpritEntry,
  type CulpritEntry,
  type CulpritReport,
} from '../../report/culprit-report.js';
import { FULL_TABLE, noteOn } from '../../report/culprit-wording.js';
import { policyOfCulprit } from '../../report/suggestion.js';
import type { Link } from '../link.js';
import { inSlices } from '../timing.js';
import { ReportStore, type ReportOptions } from './report-store.js';

const MAX_REPORTS = 100;

/** A name is changed only for a report that has been this many times worse than one above it, for this long. */
const OUTRANKED = { times: 4, forMs: 15_000 };

const storedRate = ({ storedPerMinute = 0 }: CulpritReport): number => storedPerMinute;

export class CulpritPublisher {
  private readonly store: ReportStore<CulpritEntry, CulpritReport>;
  private readonly max: number;
  private readonly outrankedSince = new WeakMap<Culprit, number>();

  constructor(
    link: Link,
    private readonly culprits: Culprits,
    private readonly options: ReportOptions,
  ) {
    this.store = new ReportStore(link, 'CulpritReport', recountedCulprit, options);
    this.max = Math.min(MAX_REPORTS, options.maxReports);
  }

  async publish(): Promise<void> {
    const stored: CulpritReport[] = [];
    const all = this.options.crds.keeps('CulpritReport') ? this.store.all() : undefined;
    if (!all) return;
    for (const report of all) stored.push(...[(await this.store.swept(report)) ?? []].flat());
    stored.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const now = Date.now();
    const rates = new Map(this.culprits.all().map((culprit) => [culprit, culprit.traffic.stored.perMinute(now)]));
    for (const [culprit, rate] of [...rates].sort(([, a], [, b]) => b - a)) {
      culprit.enforcement.keepOnly(this.options.isInForce);
      const [own, twin] = stored.filter((report) => isReportOf(culprit, report));
      if (twin) await this.store.remove(twin);
      if ((own ?? culprit.stateAt(now)) && this.store.isDue(culprit, culprit.repeats.total, own)) {
        if (own ?? (await this.makeRoom(stored, culprit.hasLooped ? rate : undefined)))
          await this.publishOne(culprit, own, stored);
      }
    }
  }

  /** A report gives its place if it has ended, or to a loop that is far worse. `rate` is a loop's stored repeats. */
  private async makeRoom(stored: CulpritReport[], rate: number | undefined): Promise<boolean> {
    const givesWay = (report: CulpritReport): boolean =>
      report.state === 'Ended' ||
      (rate !== undefined && (report.state === 'Wasteful' || OUTRANKED.times * storedRate(report) < rate));
    const last = stored.length < this.max ? -1 : stored.findLastIndex(givesWay);
    for (const report of last < 0 ? [] : stored.splice(last, 1)) await this.store.remove(report);
    return stored.length < this.max;
  }

  /** kubectl lists by name. A report that is out of its place is made again, under a name that sorts right. */
  private needsNewName(culprit: Culprit, report: CulpritReport, stored: readonly CulpritReport[]): boolean {
    const [now, name] = [Date.now(), nameOfCulprit(culprit.writer, report)];
    const isAbove = (other: CulpritReport): boolean =>
      other.state === 'Looping' && other.metadata.name < report.metadata.name && name < other.metadata.name;
    const isOutranked = stored.some(
      (other) => isAbove(other) && OUTRANKED.times * storedRate(other) < storedRate(report),
    );
    const since = isOutranked ? (this.outrankedSince.get(culprit) ?? now) : undefined;
    if (since) this.outrankedSince.set(culprit, since);
    else this.outrankedSince.delete(culprit);
    const changesSort = report.state !== 'Ended' && isNamedAsWaste(report) !== (report.state === 'Wasteful');
    return changesSort || now - (since ?? now) >= OUTRANKED.forMs;
  }

  private async publishOne(culprit: Culprit, own: CulpritReport | undefined, stored: CulpritReport[]): Promise<void> {
    const { culprits, store, options } = this;
    const remedy = culprit.hasLooped ? await inSlices(culprits.remedyOf(culprit, Date.now())) : ONLY_WASTE;
    const advice = options.crds.storable(remedy, policyOfCulprit(culprit, remedy));
    const entry = entryOfCulprit(culprit, culprits.writes, options.replica, Date.now());
    const base = own ?? { apiVersion: API_VERSION, kind: 'CulpritReport', metadata: { name: '' } };
    const report = withCulpritEntry(base, entry, culprit, { ...advice, share: remedy.share });
    const isCrowded = culprits.leftOut > 0 && culprits.isFull;
    report.note =
      [noteOn(culprit, culprits, report.state), isCrowded && FULL_TABLE].filter(Boolean).join(' ') || undefined;
    const [last, told] = [store.progressOf(culprit), JSON.stringify([advice, report.note])];
    const isNew = !own || this.needsNewName(culprit, report, stored);
    if (!isNew && last.entry && !isCulpritNews(last.entry, entry) && last.advice === told) return;
    const metadata = { name: nameOfCulprit(culprit.writer, report), labels: report.metadata.labels };
    const named = isNew ? { ...report, metadata } : report;
    if (!(await store.write(named, culprit, { writes: culprit.repeats.total, entry, advice: told }))) return;
    if (!own) stored.push(named);
    else if (isNew) await store.remove(own);
  }
}
