// Publishes culprits as CulpritReports.
import { keyOfWriter } from '../../history/writer.js';
import { MINUTE } from '../../diff/time-units.js';
import type { Culprit } from '../../incidents/culprit.js';
import type { Culprits } from '../../incidents/culprits.js';
import { viewOfLoops, viewOfWaste, type CulpritView } from '../../incidents/view.js';
import { API_VERSION } from '../../policy/spec.js';
import { ONLY_WASTE } from '../../remedies/advice.js';
import {
  entryOfCulprit,
  isCulpritNews,
  isReportOf,
  nameOfCulprit,
  withCulpritEntry,
  type CulpritEntry,
  type CulpritReport,
} from '../../report/culprit-report.js';
import { FULL_TABLE, noteOn } from '../../report/culprit-wording.js';
import type { StoredAdvice } from '../../report/report-resource.js';
import type { Link } from '../link.js';
import { inSlices, sliced } from '../timing.js';
import { ReportStore, type ReportOptions } from './report-store.js';

const MAX_REPORTS = 100;

/** A loop takes the place of one that has under a quarter of its rate. */
const FAR_WORSE = 4;

const storedRate = ({ storedPerMinute = 0 }: CulpritReport): number => storedPerMinute;

/** Once a writer has gone quiet, its report stays about what it was last about. */
const showsWaste = (culprit: Culprit, state?: string, own?: CulpritReport): boolean =>
  state ? state === 'Wasteful' : !culprit.hasLooped || own?.noRemedy === ONLY_WASTE.whyNone;

export class CulpritPublisher {
  private readonly store: ReportStore<CulpritEntry, CulpritReport>;
  private readonly max: number;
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
    const all = this.options.crds.keeps('CulpritReport') ? this.store.all() : undefined;
    if (!all) return;
    const stored = await this.sweep(all);
    const now = Date.now();
    this.rates = new Map(this.culprits.all().map((culprit) => [culprit, culprit.traffic.stored.perMinute(now)]));
    for await (const [culprit, rate] of sliced([...this.rates].sort(([, a], [, b]) => b - a))) {
      for (const { enforcement } of culprit.incidents) enforcement.keepOnly(this.options.isInForce);
      const [own, twin] = stored.filter(isReportOf(culprit));
      const state = culprit.stateAt(now);
      if (twin) await this.store.remove(twin);
      if (!state && culprit.hasNewLoop(now)) continue;
      if (!(own ?? state) || !this.store.isDue(culprit, culprit.repeats.total, own)) continue;
      if (own ?? (await this.makeRoom(stored, state === 'Looping' ? rate : undefined)))
        await this.publishOne(culprit, own, stored);
    }
  }

  /** Gives the reports that stay, the worst first. */
  private async sweep(all: readonly CulpritReport[]): Promise<CulpritReport[]> {
    const staying: CulpritReport[] = [];
    for await (const report of sliced(all)) {
      const kept = await this.store.swept(report);
      if (kept) staying.push(kept);
    }
    return staying.sort((a, b) => storedRate(b) - storedRate(a));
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
    const isLow = (other: number): boolean => FAR_WORSE * other < rate;
    const key = keyOfWriter(report.writer ?? {});
    return (
      isLow(storedRate(report)) &&
      [...this.rates].every(([{ writer }, seen]) => isLow(seen) || keyOfWriter(writer) !== key)
    );
  }

  private async adviceOn(culprit: Culprit, isWaste: boolean): Promise<StoredAdvice & { share: number }> {
    const { advisor, crds } = this.options;
    const advice = isWaste ? ONLY_WASTE : await inSlices(advisor.onCulprit(culprit));
    return { ...crds.storable(advice), share: advice.share };
  }

  private noteFor(view: CulpritView, state?: string): string | undefined {
    const { culprits } = this;
    const isCrowded = culprits.leftOut > 0 && culprits.isFull;
    return [noteOn(view, culprits, state), isCrowded && FULL_TABLE].filter(Boolean).join(' ') || undefined;
  }

  private async publishOne(culprit: Culprit, own: CulpritReport | undefined, stored: CulpritReport[]): Promise<void> {
    const { store, culprits, options } = this;
    const state = culprit.stateAt(Date.now());
    // This leader has not seen the loop itself, as after a restart. So the report keeps what an earlier one has found.
    if (own && !state && !culprit.hasLooped && !store.isOwn(own)) {
      if (culprit.isTooNewToTell(Date.now())) store.keepAlive(own);
      return;
    }
    const isWaste = showsWaste(culprit, state, own);
    const advice = await this.adviceOn(culprit, isWaste);
    const view = isWaste ? viewOfWaste(culprit, culprit.repeats.lastAt - MINUTE) : viewOfLoops(culprit);
    const entry = entryOfCulprit(view, culprits.writes, options.replica, Date.now());
    const base = own ?? {
      apiVersion: API_VERSION,
      kind: 'CulpritReport',
      metadata: { name: nameOfCulprit(culprit.writer) },
    };
    const report = withCulpritEntry(base, entry, view, advice);
    report.note = this.noteFor(view, report.state);
    const told = [advice.suggestedPolicy, advice.noRemedy, report.note];
    if (own && !store.isNews(culprit, told, (last) => isCulpritNews(last, entry))) return;
    const written = await store.write(report, culprit, { writes: culprit.repeats.total, entry, told });
    if (written && !own) stored.push(written);
  }
}
