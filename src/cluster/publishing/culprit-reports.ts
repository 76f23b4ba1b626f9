// Publishes culprits as CulpritReports.
import { keyOfWriter } from '../../history/writer.js';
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
  withCulpritEntry,
  type CulpritEntry,
  type CulpritReport,
} from '../../report/culprit-report.js';
import { FULL_TABLE, noteOn } from '../../report/culprit-wording.js';
import type { Advice } from '../../report/report-resource.js';
import { policyOfCulprit } from '../../report/suggestion.js';
import type { Link } from '../link.js';
import { inSlices, sliced } from '../timing.js';
import { ReportStore, type ReportOptions } from './report-store.js';

const MAX_REPORTS = 100;

/** A name is changed only for a report that has been this many times worse than one above it, for this long. */
const OUTRANKED = { times: 4, forMs: 15_000 };

/** A loop in bursts may look like waste for a while, as to a replica that has just started. */
const BECOMES_WASTE_MS = 600_000;

const storedRate = ({ storedPerMinute = 0 }: CulpritReport): number => storedPerMinute;

export class CulpritPublisher {
  private readonly store: ReportStore<CulpritEntry, CulpritReport>;
  private readonly max: number;
  private readonly misplaced = new WeakMap<Culprit, { asWaste: boolean; since: number }>();
  /** Each culprit's stored repeats a minute, as this replica sees them now. */
  private rates = new Map<Culprit, number>();

  constructor(
    link: Link,
    private readonly culprits: Culprits,
    private readonly options: ReportOptions,
  ) {
    this.store = new ReportStore(link, 'CulpritReport', options);
    this.max = Math.min(MAX_REPORTS, options.maxReports);
  }

  async publish(): Promise<void> {
    const stored: CulpritReport[] = [];
    const all = this.options.crds.keeps('CulpritReport') ? this.store.all() : undefined;
    if (!all) return;
    for await (const report of sliced(all)) stored.push(...[(await this.store.swept(report)) ?? []].flat());
    stored.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const now = Date.now();
    this.rates = new Map(this.culprits.all().map((culprit) => [culprit, culprit.traffic.stored.perMinute(now)]));
    for await (const [culprit, rate] of sliced([...this.rates].sort(([, a], [, b]) => b - a))) {
      culprit.enforcement.keepOnly(this.options.isInForce);
      const [[own, twin], state] = [stored.filter(isReportOf(culprit)), culprit.stateAt(now)];
      if (twin) await this.store.remove(twin);
      if (!(own ?? state) || !this.store.isDue(culprit, culprit.repeats.total, own)) continue;
      if (own ?? (await this.makeRoom(stored, state === 'Looping' ? rate : undefined)))
        await this.publishOne(culprit, own, stored);
    }
  }

  /** A report gives its place if it has ended, or to a loop that is far worse. `rate` is a loop's stored repeats. */
  private async makeRoom(stored: CulpritReport[], rate: number | undefined): Promise<boolean> {
    const givesWay = (report: CulpritReport): boolean =>
      report.state === 'Ended' ||
      (rate !== undefined && (report.state === 'Wasteful' || this.isFarBelow(report, rate)));
    const last = stored.length < this.max ? -1 : stored.findLastIndex(givesWay);
    for (const report of last < 0 ? [] : stored.splice(last, 1)) await this.store.remove(report);
    return stored.length < this.max;
  }

  /** Writes are rationed, so a report may be behind what this replica sees of its writer. */
  private isFarBelow(report: CulpritReport, rate: number): boolean {
    const isLow = (other: number): boolean => OUTRANKED.times * other < rate;
    const key = keyOfWriter(report.writer ?? {});
    return (
      isLow(storedRate(report)) &&
      [...this.rates].every(([{ writer }, seen]) => isLow(seen) || keyOfWriter(writer) !== key)
    );
  }

  /** kubectl lists by name. A report that is out of its place is made again, under a name that sorts right. */
  private needsNewName(culprit: Culprit, report: CulpritReport, stored: readonly CulpritReport[]): boolean {
    const [now, name] = [Date.now(), nameOfCulprit(culprit.writer, report)];
    const isAbove = (other: CulpritReport): boolean =>
      other.state === 'Looping' && other.metadata.name < report.metadata.name && name < other.metadata.name;
    const isOutranked = stored.some((other) => isAbove(other) && this.isFarBelow(other, storedRate(report)));
    if (isNamedAsWaste(report)) return report.state === 'Looping';
    const [asWaste, known] = [report.state === 'Wasteful', this.misplaced.get(culprit)];
    const since = known?.asWaste === asWaste ? known.since : now;
    if (asWaste || isOutranked) this.misplaced.set(culprit, { asWaste, since });
    else this.misplaced.delete(culprit);
    return this.misplaced.has(culprit) && now - since >= (asWaste ? BECOMES_WASTE_MS : OUTRANKED.forMs);
  }

  /** A replica that has not seen the loop itself, as after a restart, leaves the report's advice as it is. */
  private async adviceOn(culprit: Culprit, own: CulpritReport | undefined): Promise<Advice & { share: number }> {
    const { suggestedPolicy, noRemedy, wouldStopPercent = 0 } = own ?? {};
    if (own && !culprit.hasLooped) return { suggestedPolicy, noRemedy, share: wouldStopPercent / 100 };
    const remedy = culprit.hasLooped ? await inSlices(this.culprits.remedyOf(culprit, Date.now())) : ONLY_WASTE;
    return { ...this.options.crds.storable(remedy, policyOfCulprit(culprit, remedy)), share: remedy.share };
  }

  /** This replica's entry, and the report with it. */
  private drafted(culprit: Culprit, own: CulpritReport | undefined, advice: Advice & { share: number }) {
    const { culprits, options } = this;
    const entry = entryOfCulprit(culprit, culprits.writes, options.replica, Date.now());
    if (culprit.isTooNewToTell(Date.now()) && own?.state !== 'Ended') entry.state ??= own?.state;
    const base = own ?? { apiVersion: API_VERSION, kind: 'CulpritReport', metadata: { name: '' } };
    const report = withCulpritEntry(base, entry, culprit, advice);
    const isCrowded = culprits.leftOut > 0 && culprits.isFull;
    report.note =
      [noteOn(culprit, culprits, report.state), isCrowded && FULL_TABLE].filter(Boolean).join(' ') || undefined;
    return { entry, report };
  }

  private async publishOne(culprit: Culprit, own: CulpritReport | undefined, stored: CulpritReport[]): Promise<void> {
    const [{ store }, advice] = [this, await this.adviceOn(culprit, own)];
    const { entry, report } = this.drafted(culprit, own, advice);
    const [last, told] = [
      store.progressOf(culprit),
      JSON.stringify([advice.suggestedPolicy, advice.noRemedy, report.note]),
    ];
    const isNew = !own || this.needsNewName(culprit, report, stored);
    if (!isNew && last.entry && !isCulpritNews(last.entry, entry) && last.advice === told) return;
    const metadata = { name: nameOfCulprit(culprit.writer, report), labels: report.metadata.labels };
    const named = isNew ? { ...report, metadata } : report;
    if (!(await store.write(named, culprit, { writes: culprit.repeats.total, entry, advice: told }))) return;
    if (!own) stored.push(named);
    else if (isNew) await store.remove(own);
  }
}
