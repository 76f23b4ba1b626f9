// Publishes loops as LoopReports, within caps that hold whatever the cluster does.
import { keyOfObject } from '../../history/write.js';
import type { Hold } from '../../loops/holds.js';
import type { Ledger } from '../../loops/ledger.js';
import type { Loop } from '../../loops/loop.js';
import {
  entryOfLoop,
  isLoopNews,
  isReportOn,
  newLoopReport,
  objectKeyIn,
  withHold,
  withLoopEntry,
  withoutHold,
  type LoopEntry,
  type LoopReport,
} from '../../report/loop-report.js';
import { isIdle } from '../../report/report-resource.js';
import { policyOfLoop } from '../../report/suggestion.js';
import type { Link } from '../link.js';
import { inSlices, sliced } from '../timing.js';
import { Room } from './report-room.js';
import { ReportStore, type Progress, type ReportOptions } from './report-store.js';

/** In a fight, a write that passes is undone and held again well within this time. */
const STAYS_HELD_MS = 2000;

const isNews = (last: Progress<LoopEntry>, entry: LoopEntry, advice: string): boolean =>
  !last.entry || isLoopNews(last.entry, entry) || last.advice !== advice;

export class LoopPublisher {
  /** How many reports in the cluster say Held. */
  held = 0;
  private readonly store: ReportStore<LoopEntry, LoopReport>;
  private readonly removed = new WeakSet<LoopReport>();

  constructor(
    link: Link,
    private readonly ledger: Ledger,
    private readonly options: ReportOptions,
  ) {
    this.store = new ReportStore(link, 'LoopReport', options);
    // Now, and not at the first report, so that a cluster that is out of reach counts as an error of reports too.
    this.store.start();
  }

  async publish(): Promise<void> {
    const stored = this.store.all();
    if (!stored) return;
    const held = stored.filter((report) => report.held);
    this.held = held.length;
    this.ledger.passes.held = new Set(held.map(objectKeyIn));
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
      const fits = report.held !== undefined || room.fits(report);
      if (!fits) await this.store.remove(report);
      const kept = fits && (await this.store.swept(report, this.withoutEndedHold(report)));
      if (!kept) continue;
      room.occupy(kept);
      byObject.set(objectKeyIn(kept), [...(byObject.get(objectKeyIn(kept)) ?? []), kept]);
    }
    return byObject;
  }

  private withoutEndedHold(report: LoopReport): LoopReport {
    const { held } = report;
    const hold = held && { paths: held.paths, version: Number(held.resourceVersion) };
    const endedAt = hold && this.ledger.passes.endOf(objectKeyIn(report) ?? '', hold);
    return endedAt && Date.now() - endedAt >= STAYS_HELD_MS ? withoutHold(report) : report;
  }

  /** The loop's hold, if it stands and this replica has not told of it. */
  private untoldHold(loop: Loop): Hold | undefined {
    const { hold, object } = loop;
    const isUntold = hold !== undefined && hold.at > (this.store.progressOf(loop).heldAt ?? 0);
    return isUntold && this.ledger.passes.endOf(keyOfObject(object), hold) === undefined ? hold : undefined;
  }

  /** Tells whether it wrote. */
  private async publishOne(loop: Loop, siblings: LoopReport[], room: Room, all: readonly LoopReport[]) {
    const [stored, ...others] = siblings.filter((report) => isReportOn(loop, report));
    // What looked like two fights has turned out to be one.
    const twin = others.find(({ paths = [] }) => paths.length === 0 || loop.footprint.length > 0);
    if (twin) await this.store.remove(twin);
    if (!this.store.isDue(loop, loop.pace.total, stored)) return false;
    const [{ replica, namespace, crds }, hold] = [this.options, this.untoldHold(loop)];
    const entry = entryOfLoop(loop, replica, Date.now());
    const base = withHold(stored ?? newLoopReport(loop, namespace, siblings), hold);
    if (!stored && !(await this.hasPlaceFor(withLoopEntry(base, entry, loop, {}), room, all))) return false;
    const remedy = await inSlices(this.ledger.remedyOf(loop, Date.now()));
    const advice = crds.storable(remedy, policyOfLoop(loop, remedy));
    const told = JSON.stringify(advice);
    if (!isNews(this.store.progressOf(loop), entry, told) && Boolean(base.held) === Boolean(stored?.held)) return false;
    const report = crds.withAdviceKept(withLoopEntry(base, entry, loop, advice));
    if (!stored) room.occupy(report);
    await this.store.write(report, loop, { writes: loop.pace.total, entry, advice: told, heldAt: loop.hold?.at });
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
