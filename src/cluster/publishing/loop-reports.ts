// Publishes loops as LoopReports, within caps that hold whatever the cluster does.
import { keyOfObject } from '../../history/write.js';
import type { Ledger } from '../../loops/ledger.js';
import type { Loop } from '../../loops/loop.js';
import {
  entryOfLoop,
  isLoopNews,
  isReportOn,
  newLoopReport,
  objectKeyIn,
  withLoopEntry,
  type LoopEntry,
  type LoopReport,
} from '../../report/loop-report.js';
import { isIdle } from '../../report/report-resource.js';
import { policyOfLoop } from '../../report/suggestion.js';
import type { Link } from '../link.js';
import type { OwnCrds } from './own-crds.js';
import { Room } from './report-room.js';
import { ReportStore } from './report-store.js';

export interface ReportOptions {
  readonly replica: string;
  /** Where the reports on cluster-scoped objects go. */
  readonly namespace: string;
  readonly maxReports: number;
}

export class LoopPublisher {
  private readonly store: ReportStore<LoopEntry, LoopReport>;
  private readonly removed = new WeakSet<LoopReport>();

  constructor(
    link: Link,
    private readonly ledger: Ledger,
    private readonly crds: OwnCrds,
    private readonly options: ReportOptions,
  ) {
    this.store = new ReportStore(link, 'loopreports', options.replica);
    // Now, and not at the first report, so that a cluster that is out of reach counts as an error of reports too.
    this.store.start();
  }

  async publish(): Promise<void> {
    const stored = this.store.all();
    if (!stored) return;
    const room = new Room(this.options.maxReports);
    const byObject = await this.sweep(stored, room);
    const written = new Set<string>();
    for (const loop of this.inTurn()) {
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
    return this.ledger
      .roots()
      .filter((loop) => loop.isReportable(Date.now()))
      .sort((a, b) => turn(a) - turn(b) || b.pace.total - a.pace.total);
  }

  /** Gives the reports that stay, by their object. Replicas that filled the last places together leave an excess. */
  private async sweep(stored: readonly LoopReport[], room: Room): Promise<Map<string | undefined, LoopReport[]>> {
    const byObject = new Map<string | undefined, LoopReport[]>();
    for (const report of stored) {
      if (!room.fits(report)) {
        await this.store.remove(report);
      } else if (await this.store.keepsAfterSweep(report)) {
        room.occupy(report);
        byObject.set(objectKeyIn(report), [...(byObject.get(objectKeyIn(report)) ?? []), report]);
      }
    }
    return byObject;
  }

  /** Tells whether it wrote. */
  private async publishOne(loop: Loop, siblings: LoopReport[], room: Room, all: readonly LoopReport[]) {
    const [stored, ...others] = siblings.filter((report) => isReportOn(loop, report));
    // What looked like two fights has turned out to be one.
    const twin = others.find(({ paths = [] }) => paths.length === 0 || loop.footprint.length > 0);
    if (twin) await this.store.remove(twin);
    if (!this.store.isDue(loop, loop.pace.total, stored)) return false;
    const entry = entryOfLoop(loop, this.options.replica, Date.now());
    const base = stored ?? newLoopReport(loop, this.options.namespace, siblings);
    if (!stored && !(await this.hasPlaceFor(withLoopEntry(base, entry, loop, {}), room, all))) return false;
    const remedy = this.ledger.remedyOf(loop, Date.now());
    const advice = this.crds.storable(remedy, policyOfLoop(loop, remedy));
    const last = this.store.progressOf(loop);
    if (last.entry && !isLoopNews(last.entry, entry) && last.advice === JSON.stringify(advice)) return false;
    const report = this.crds.withAdviceKept(withLoopEntry(base, entry, loop, advice));
    if (!stored) room.occupy(report);
    await this.store.write(report, loop, { writes: loop.pace.total, entry, advice: JSON.stringify(advice) });
    return true;
  }

  /** If an idle report keeps out a loop that is going on now, it goes, and leaves its place for the next turn. */
  private async hasPlaceFor(report: LoopReport, room: Room, all: readonly LoopReport[]): Promise<boolean> {
    if (!room.wantsExample(report)) return false;
    if (room.fits(report)) return true;
    const { namespace } = report.metadata;
    const isInTheWay = ({ metadata }: LoopReport): boolean =>
      room.hasShareLeft(namespace) || metadata.namespace === namespace;
    const idle =
      report.ratePerMinute === 0 ? undefined : all.find((other) => isIdle(other, Date.now()) && isInTheWay(other));
    if (idle && !this.removed.has(idle)) await this.store.remove(idle);
    if (idle) this.removed.add(idle);
    return false;
  }
}
