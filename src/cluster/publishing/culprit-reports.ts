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
  withCulpritEntry,
  type CulpritEntry,
  type CulpritReport,
} from '../../report/culprit-report.js';
import { policyOfCulprit } from '../../report/suggestion.js';
import type { ReportOptions } from './loop-reports.js';
import type { Link } from '../link.js';
import type { OwnCrds } from './own-crds.js';
import { ReportStore } from './report-store.js';

const MAX_REPORTS = 100;

const storedRate = ({ storedPerMinute = 0 }: CulpritReport): number => storedPerMinute;

export class CulpritPublisher {
  private readonly store: ReportStore<CulpritEntry, CulpritReport>;
  private readonly max: number;

  constructor(
    link: Link,
    private readonly culprits: Culprits,
    private readonly crds: OwnCrds,
    { replica, maxReports }: ReportOptions,
  ) {
    this.store = new ReportStore(link, 'culpritreports', replica);
    this.max = Math.min(MAX_REPORTS, maxReports);
  }

  async publish(): Promise<void> {
    const stored: CulpritReport[] = [];
    const all = this.crds.hasCulprits ? this.store.all() : undefined;
    if (!all) return;
    for (const report of all) if (await this.store.keepsAfterSweep(report)) stored.push(report);
    stored.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const now = Date.now();
    for (const culprit of this.culprits.all().sort((a, b) => b.stored.perMinute(now) - a.stored.perMinute(now))) {
      const [own, twin] = stored.filter((report) => isReportOf(culprit, report));
      if (twin) await this.store.remove(twin);
      if ((own ?? culprit.stateAt(now)) && this.store.isDue(culprit, culprit.repeats.total, own)) {
        await this.publishOne(culprit, own, stored);
      }
    }
  }

  /** A culprit that has ended gives its place to a new one, and a wasteful one to a loop. */
  private async makeRoom(stored: CulpritReport[], isLoop: boolean): Promise<boolean> {
    const ended =
      stored.length < this.max
        ? -1
        : stored.findLastIndex(({ state }) => state === 'Ended' || (isLoop && state === 'Wasteful'));
    for (const report of ended < 0 ? [] : stored.splice(ended, 1)) await this.store.remove(report);
    return stored.length < this.max;
  }

  private async publishOne(culprit: Culprit, own: CulpritReport | undefined, stored: CulpritReport[]): Promise<void> {
    if (!own && !(await this.makeRoom(stored, culprit.hasLooped))) return;
    const entry = entryOfCulprit(culprit, this.culprits.writes, this.store.replica, Date.now());
    const remedy = culprit.hasLooped ? this.culprits.remedyOf(culprit, Date.now()) : ONLY_WASTE;
    const advice = this.crds.storable(remedy, policyOfCulprit(culprit, remedy));
    const last = this.store.progressOf(culprit);
    const base = own ?? { apiVersion: API_VERSION, kind: 'CulpritReport', metadata: { name: '' } };
    const report = withCulpritEntry(base, entry, culprit, { ...advice, share: remedy.share });
    const told = JSON.stringify([advice, report.note]);
    const name = nameOfCulprit(culprit.writer, report);
    // A report is made anew, higher up the list, only if it stands below one that is not half as bad.
    const isOutranked = (other: CulpritReport): boolean =>
      other.metadata.name < base.metadata.name &&
      name < other.metadata.name &&
      2 * storedRate(other) < storedRate(report);
    const changesSort = own && report.state !== 'Ended' && isNamedAsWaste(own) !== (report.state === 'Wasteful');
    const isNew =
      !own || changesSort === true || stored.some((other) => other.state === 'Looping' && isOutranked(other));
    if (!isNew && last.entry && !isCulpritNews(last.entry, entry) && last.advice === told) return;
    const named = isNew ? { ...report, metadata: { name, labels: report.metadata.labels } } : report;
    const isStored = await this.store.write(named, culprit, { writes: culprit.repeats.total, entry, advice: told });
    if (isStored && !own) stored.push(named);
    if (isStored && own && isNew) await this.store.remove(own);
  }
}
