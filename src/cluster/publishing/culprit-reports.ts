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
import { inSlices, sliced, type ClockedLink } from '../timing.js';
import { ReportStore, type ReportOptions } from './report-store.js';

const MAX_REPORTS = 100;

/** At the cap, a loop replaces a report only if its rate is this many times higher. */
const EVICTION_RATIO = 4;

const storedRate = ({ storedPerMinute = 0 }: CulpritReport): number => storedPerMinute;

/** Whether the report is about waste, and not loops. For a writer that has gone quiet, it keeps its last subject. */
const showsWaste = (culprit: Culprit, state?: string, own?: CulpritReport): boolean =>
  state ? state === 'Wasteful' : !culprit.hasLooped || own?.noRemedy === ONLY_WASTE.whyNone;

export class CulpritPublisher {
  private readonly store: ReportStore<CulpritEntry, CulpritReport>;
  private readonly max: number;
  /** Each culprit's stored repeats a minute, as this replica sees them now. */
  private rates = new Map<Culprit, number>();

  constructor(
    private readonly link: ClockedLink,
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
    const now = this.link.clock.now();
    this.rates = new Map(this.culprits.all().map((culprit) => [culprit, culprit.traffic.stored.perMinute(now)]));
    for await (const [culprit, rate] of sliced([...this.rates].sort(([, a], [, b]) => b - a))) {
      for (const { enforcement } of culprit.incidents) enforcement.keepOnly(this.options.isInForce);
      const [own, duplicate] = stored.filter(isReportOf(culprit));
      const state = culprit.stateAt(now);
      if (duplicate) await this.store.remove(duplicate);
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

  /** At the cap, deletes a report that has ended, or one that is far below `rate`: a loop's stored repeats a minute. */
  private async makeRoom(stored: CulpritReport[], rate: number | undefined): Promise<boolean> {
    const isEvictable = (report: CulpritReport): boolean =>
      report.state === 'Ended' ||
      (rate !== undefined && (report.state === 'Wasteful' || this.isFarBelow(report, rate)));
    const last = stored.length < this.max ? -1 : stored.findLastIndex(isEvictable);
    for (const report of last < 0 ? [] : stored.splice(last, 1)) await this.store.remove(report);
    return stored.length < this.max;
  }

  /** Writes are rate-limited, so a report can be out of date. Its writer's current rate must be low too. */
  private isFarBelow(report: CulpritReport, rate: number): boolean {
    const isLow = (other: number): boolean => EVICTION_RATIO * other < rate;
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
    const state = culprit.stateAt(this.link.clock.now());
    // This leader has not seen the loop itself, as after a restart. So the report keeps what an earlier one has found.
    if (own && !state && !culprit.hasLooped && !store.isOwn(own)) {
      if (culprit.isTooNewToTell(this.link.clock.now())) store.keepAlive(own);
      return;
    }
    const isWaste = showsWaste(culprit, state, own);
    const advice = await this.adviceOn(culprit, isWaste);
    const view = isWaste ? viewOfWaste(culprit, culprit.repeats.lastAt - MINUTE) : viewOfLoops(culprit);
    const entry = entryOfCulprit(view, culprits.writes, options.replica, this.link.clock.now());
    const base = own ?? {
      apiVersion: API_VERSION,
      kind: 'CulpritReport',
      metadata: { name: nameOfCulprit(culprit.writer) },
    };
    const report = withCulpritEntry(base, entry, view, advice);
    report.note = this.noteFor(view, report.state);
    const texts = [advice.suggestedPolicy, advice.noRemedy, report.note];
    if (own && !store.isNews(culprit, texts, (last) => isCulpritNews(last, entry))) return;
    const written = await store.write(report, culprit, { writes: culprit.repeats.total, entry, texts });
    if (written && !own) stored.push(written);
  }
}
