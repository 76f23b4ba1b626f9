// Publishes loops as LoopReports, within caps that hold whatever the cluster does.
import { keyOfObject } from '../../history/write.js';
import type { Ledger } from '../../incidents/ledger.js';
import type { Loop } from '../../incidents/loop.js';
import {
  entryOfLoop,
  isLoopNews,
  isReportOn,
  newLoopReport,
  objectIn,
  unlistedHoldIn,
  withHolds,
  withLoopEntry,
  type LoopEntry,
  type LoopReport,
} from '../../report/loop-report.js';
import { isIdle } from '../../report/report-resource.js';
import type { HoldList } from '../holds/hold-list.js';
import { inSlices, sliced, type ClockedLink } from '../timing.js';
import { Room } from './report-room.js';
import { ReportStore, type ReportOptions } from './report-store.js';

export class LoopPublisher {
  private readonly store: ReportStore<LoopEntry, LoopReport>;
  private readonly removed = new WeakSet<LoopReport>();
  /** The holds that an earlier release stored in reports, and that have been moved to the list of held objects. */
  private readonly adopted = new Set<string>();

  constructor(
    private readonly link: ClockedLink,
    private readonly ledger: Ledger,
    private readonly holds: HoldList,
    private readonly options: ReportOptions,
  ) {
    this.store = new ReportStore(link, 'LoopReport', options);
    // Now, and not at the first report, so that a cluster that is out of reach counts as an error of reports too.
    this.store.start();
  }

  async publish(): Promise<void> {
    const stored = this.store.all();
    if (!stored || !this.holds.isListed) return;
    const held = stored.filter((report) => report.held);
    const room = new Room(this.options.maxReports, this.link.clock.now());
    const byObject = await this.sweep([...held, ...stored.filter((report) => !report.held)], room);
    const written = new Set<string>();
    for await (const loop of sliced(this.inWriteOrder())) {
      const key = keyOfObject(loop.object);
      // The copy of an object's reports is out of date once one of them has been written.
      if (!written.has(key) && (await this.publishOne(loop, byObject.get(key) ?? [], room, stored))) written.add(key);
    }
  }

  /** Orders the loops for rate-limited writes. A changed action goes first, because whoever applied the policy waits to see it. */
  private inWriteOrder(): Loop[] {
    const dueAt = (loop: Loop): number => {
      const { entry, notBefore } = this.store.progressOf(loop);
      return entry && entry.action !== loop.enforcement.action ? -1 : notBefore;
    };
    const loops = this.ledger.reportable(this.link.clock.now());
    for (const { enforcement } of loops) enforcement.keepOnly(this.options.isInForce);
    return loops.sort((a, b) => dueAt(a) - dueAt(b) || b.pace.total - a.pace.total);
  }

  /** Deletes the reports that have expired or are over a lowered cap. It gives the others, by their object. */
  private async sweep(stored: readonly LoopReport[], room: Room): Promise<Map<string | undefined, LoopReport[]>> {
    const byObject = new Map<string | undefined, LoopReport[]>();
    for await (const report of sliced(stored)) {
      const fits = unlistedHoldIn(report) !== undefined || room.fits(report);
      if (!fits) await this.store.remove(report);
      const kept = fits && (await this.store.swept(report, this.withCurrentHold(report)));
      if (!kept) continue;
      room.occupy(kept);
      const object = objectIn(kept);
      const key = object && keyOfObject(object);
      byObject.set(key, [...(byObject.get(key) ?? []), kept]);
    }
    return byObject;
  }

  private withCurrentHold(report: LoopReport): LoopReport {
    const key = [report.metadata.uid, report.held?.since].join();
    const unlisted = this.adopted.has(key) ? undefined : unlistedHoldIn(report);
    if (unlisted) this.holds.adopt(unlisted);
    if (unlisted) this.adopted.add(key);
    const object = objectIn(report);
    // The CRDs of an earlier release would prune it, and it would be written again and again.
    if (!object || !this.options.crds.keeps('LoopReport', { held: {} })) return report;
    return withHolds(report, this.holds.holdsOn(object));
  }

  /** Resolves to whether it tried to write the loop's report. */
  private async publishOne(loop: Loop, siblings: LoopReport[], room: Room, all: readonly LoopReport[]) {
    const [stored, ...others] = siblings.filter((report) => isReportOn(loop, report));
    // Two loops on this object have been merged into one, so one of their reports is deleted.
    const duplicate = others.find(({ paths = [] }) => paths.length === 0 || loop.footprint.length > 0);
    if (duplicate) await this.store.remove(duplicate);
    if (!this.store.isDue(loop, loop.pace.total, stored)) return false;
    const { replica, namespace, crds, advisor } = this.options;
    const entry = entryOfLoop(loop, replica, this.link.clock.now());
    const base = this.withCurrentHold(
      withLoopEntry(stored ?? newLoopReport(loop, namespace, siblings), entry, loop, {}),
    );
    if (!stored && !(await this.hasPlaceFor(base, room, all))) return false;
    const advice = crds.storable(await inSlices(advisor.onLoop(loop)));
    const texts = [advice.suggestedPolicy, advice.noRemedy];
    if (!this.store.isNews(loop, texts, (last) => isLoopNews(last, entry))) return false;
    const report = crds.withAdviceKept(withLoopEntry(base, entry, loop, advice));
    if (!stored) room.occupy(report);
    await this.store.write(report, loop, { writes: loop.pace.total, entry, texts });
    return true;
  }

  /**
   * Whether a new report fits now. If not, it deletes an idle report for a running loop, or any that is not Held for a
   * held object. The new one then fits in the next round.
   */
  private async hasPlaceFor(report: LoopReport, room: Room, all: readonly LoopReport[]): Promise<boolean> {
    if (!report.held && !room.wantsExample(report)) return false;
    if (room.fits(report)) return true;
    const { namespace } = report.metadata;
    const inTheWay = all.filter(({ metadata }) => room.hasShareLeft(namespace) || metadata.namespace === namespace);
    const idle =
      inTheWay.find((other) => report.state !== 'Ended' && isIdle(other, this.link.clock.now())) ??
      inTheWay.findLast((other) => report.held && !other.held);
    if (idle && !this.removed.has(idle)) await this.store.remove(idle);
    if (idle) this.removed.add(idle);
    return false;
  }
}
