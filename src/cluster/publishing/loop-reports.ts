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
import type { Link } from '../link.js';
import { inSlices, sliced } from '../timing.js';
import { Room } from './report-room.js';
import { ReportStore, type ReportOptions } from './report-store.js';

export class LoopPublisher {
  private readonly store: ReportStore<LoopEntry, LoopReport>;
  private readonly removed = new WeakSet<LoopReport>();
  /** The holds of earlier releases that it has put on the list. */
  private readonly adopted = new Set<string>();

  constructor(
    link: Link,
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
    const room = new Room(this.options.maxReports);
    const byObject = await this.sweep([...held, ...stored.filter((report) => !report.held)], room);
    const written = new Set<string>();
    for await (const loop of sliced(this.inTurn())) {
      const key = keyOfObject(loop.object);
      // The copy of an object's reports is out of date once one of them has been written.
      if (!written.has(key) && (await this.publishOne(loop, byObject.get(key) ?? [], room, stored))) written.add(key);
    }
  }

  /** Writes are rationed. Whoever has applied a policy is waiting to see it, so a new action goes first. */
  private inTurn(): Loop[] {
    const turn = (loop: Loop): number => {
      const { entry, notBefore } = this.store.progressOf(loop);
      return entry && entry.action !== loop.enforcement.action ? -1 : notBefore;
    };
    const loops = this.ledger.reportable(Date.now());
    for (const { enforcement } of loops) enforcement.keepOnly(this.options.isInForce);
    return loops.sort((a, b) => turn(a) - turn(b) || b.pace.total - a.pace.total);
  }

  /** Gives the reports that stay, by their object. A cap that has been lowered leaves an excess. */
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

  /** Tells whether it wrote. */
  private async publishOne(loop: Loop, siblings: LoopReport[], room: Room, all: readonly LoopReport[]) {
    const [stored, ...others] = siblings.filter((report) => isReportOn(loop, report));
    // What looked like two fights has turned out to be one.
    const twin = others.find(({ paths = [] }) => paths.length === 0 || loop.footprint.length > 0);
    if (twin) await this.store.remove(twin);
    if (!this.store.isDue(loop, loop.pace.total, stored)) return false;
    const { replica, namespace, crds, advisor } = this.options;
    const entry = entryOfLoop(loop, replica, Date.now());
    const base = this.withCurrentHold(
      withLoopEntry(stored ?? newLoopReport(loop, namespace, siblings), entry, loop, {}),
    );
    if (!stored && !(await this.hasPlaceFor(base, room, all))) return false;
    const advice = crds.storable(await inSlices(advisor.onLoop(loop)));
    const told = [advice.suggestedPolicy, advice.noRemedy];
    if (!this.store.isNews(loop, told, (last) => isLoopNews(last, entry))) return false;
    const report = crds.withAdviceKept(withLoopEntry(base, entry, loop, advice));
    if (!stored) room.occupy(report);
    await this.store.write(report, loop, { writes: loop.pace.total, entry, told });
    return true;
  }

  /** An idle report makes way for a loop that is going on, and any report for a held object. It does in the next turn. */
  private async hasPlaceFor(report: LoopReport, room: Room, all: readonly LoopReport[]): Promise<boolean> {
    if (!report.held && !room.wantsExample(report)) return false;
    if (room.fits(report)) return true;
    const { namespace } = report.metadata;
    const inTheWay = all.filter(({ metadata }) => room.hasShareLeft(namespace) || metadata.namespace === namespace);
    const idle =
      inTheWay.find((other) => report.state !== 'Ended' && isIdle(other, Date.now())) ??
      inTheWay.findLast((other) => report.held && !other.held);
    if (idle && !this.removed.has(idle)) await this.store.remove(idle);
    if (idle) this.removed.add(idle);
    return false;
  }
}
