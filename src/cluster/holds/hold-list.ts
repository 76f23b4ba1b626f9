// No hold without a record. A change is held only while the list of held objects has room for it, and is being written.
import type { Outcome } from '../../engine/outcome.js';
import { objectNameOf, type ObjectName, type Write } from '../../history/write.js';
import { endsHold, holdIn, type Hold } from '../../incidents/holds.js';
import { API_VERSION } from '../../policy/spec.js';
import { contentOf, HELD_OBJECTS } from '../../report/hold-page.js';
import type { LoopReport } from '../../report/loop-report.js';
import { qualifiedName } from '../../report/text.js';
import { oscillation } from '../../rules/oscillation.js';
import { hasStatus } from '../connection/client.js';
import { runReflector, type WatchHandler } from '../informers/reflector.js';
import type { Link } from '../link.js';
import { RateLimit, repeat } from '../timing.js';
import { HoldIndex, type Page } from './hold-index.js';
import { LINGERS_MS, PageWriter, pathOfPage } from './page-writer.js';

const MAX_OBJECTS = 30_000;
const MAX_HOLDS_ON_ONE_OBJECT = 8;

/** Past either of these the writer is behind, and new holds wait until it has caught up. */
const BACKLOG = { ms: 4000, namespaces: 40 };

const TICK_MS = 100;

/** A namespace where a field flips is probed this often, so that the first hold there knows that it can be recorded. */
const PROBES = { everyMs: 8000, burst: 5, intervalMs: 2000 };

export interface HoldListOptions {
  /** It has the holds on cluster-scoped objects. */
  readonly namespace: string;
  readonly uidOfNamespace: (name: string) => string | undefined;
}

export class HoldList {
  /** The list has been read, or that has failed. */
  isSettled = false;
  isListed = false;
  private readonly index: HoldIndex;
  private readonly writer: PageWriter;
  private readonly probes = new RateLimit(PROBES.burst, PROBES.intervalMs);

  constructor(
    private readonly link: Link,
    { namespace, uidOfNamespace }: HoldListOptions,
  ) {
    this.index = new HoldIndex(namespace);
    this.writer = new PageWriter(link, this.index, uidOfNamespace);
  }

  get objects(): number {
    return this.index.objects;
  }

  start(): void {
    const { cluster, signal } = this.link;
    const pages = { path: `/apis/${API_VERSION}/loopreports`, labelSelector: HELD_OBJECTS };
    this.writer.toProbe.add(this.index.sectionOf());
    void runReflector(cluster, pages, this.watchHandler(), signal);
    void repeat(TICK_MS, signal, () => {
      if (this.isListed) this.writer.startRounds();
    });
  }

  /** The holds that stand on the object. */
  holdsOn(object: ObjectName): Hold[] {
    const standing = this.index
      .entriesOn(object)
      .filter(({ endedAt = Infinity }) => performance.now() - endedAt < LINGERS_MS);
    return standing.map(({ hold }) => hold).filter((hold) => hold.object.uid === object.uid);
  }

  /** Whether the outcome holds no wanted change, or one that is recorded or will be within seconds. */
  admits(write: Write, outcome: Outcome): boolean {
    const hold = holdIn(write, outcome, 0);
    if (!hold) return true;
    const entry = this.index.entryFor(hold);
    if (entry?.page && entry.endedAt === undefined) return true;
    return this.isWritable(hold) && (entry !== undefined || this.hasRoomFor(hold));
  }

  /** To be told of every write that was judged. */
  record(write: Write, outcome: Outcome): void {
    const { index } = this;
    const now = performance.now();
    const hold = holdIn(write, outcome, Date.now());
    const renewed = hold && index.hold(hold, now);
    for (const entry of index.objects === 0 ? [] : index.entriesOn(objectNameOf(write)))
      if (entry !== renewed && endsHold(entry.hold, write, outcome)) index.end(entry, now);
    if (!hold) this.probeIfHoldIsNear(write, outcome, now);
  }

  /** For a hold that an earlier release has left in a report. */
  adopt(hold: Hold): void {
    if (this.holdsOn(hold.object).length === 0) this.index.hold(hold, performance.now());
  }

  /** Resolves once every hold is recorded, or can't be. */
  async flush(): Promise<void> {
    const done = new AbortController();
    await repeat(TICK_MS, AbortSignal.any([done.signal, this.link.signal]), () => {
      if (this.index.waiting.size === 0) done.abort();
    });
  }

  /** Deletes the pages that are empty. The version keeps it from deleting one that another replica has just filled. */
  async publish(): Promise<void> {
    for (const section of this.index.sections.values()) {
      for (const { place, entries } of section.pages.values()) {
        if (entries.length > 0 || section.unrecorded.size > 0 || section.isFailing) continue;
        await this.link.cluster
          .remove(pathOfPage(place), { resourceVersion: place.resourceVersion })
          .catch((error: unknown) => {
            section.isFailing ||= !hasStatus(error, 409);
          });
      }
    }
  }

  private isWritable({ object }: Hold): boolean {
    const { index } = this;
    const section = index.sectionOf(object.namespace);
    const [oldest = Infinity] = index.waiting.values();
    const isCrowded = index.waiting.size >= BACKLOG.namespaces && !index.waiting.has(section);
    const isBehind = isCrowded || performance.now() - oldest > BACKLOG.ms;
    return this.isListed && !isBehind && !section.isFailing && !index.sectionOf().isFailing;
  }

  private hasRoomFor({ object }: Hold): boolean {
    const { length } = this.index.entriesOn(object);
    return length === 0 ? this.index.objects < MAX_OBJECTS : length < MAX_HOLDS_ON_ONE_OBJECT;
  }

  private probeIfHoldIsNear({ namespace }: Write, { judged }: Outcome, now: number): void {
    if (judged?.repeat?.rule !== oscillation.name || judged.settings.of(oscillation).action !== 'Hold') return;
    const section = this.index.sectionOf(namespace);
    const isDue = now - section.triedAt > PROBES.everyMs && !this.writer.toProbe.has(section);
    if (isDue && this.probes.take()) this.writer.toProbe.add(section);
  }

  private watchHandler(): WatchHandler<LoopReport> {
    let unlisted = new Map<string, Page>();
    return {
      page: (reports, { first, last }) => {
        if (first) unlisted = new Map(this.pages().map((page) => [qualifiedName(page.place), page]));
        for (const report of reports) {
          unlisted.delete(qualifiedName(report.metadata));
          this.observe(report);
        }
        if (!last) return;
        for (const page of unlisted.values()) this.index.observeDeletion(page, performance.now());
        this.isListed = this.isSettled = true;
      },
      event: (type, report) => {
        const page = this.pageOf(report);
        // The answer to this replica's own write may have overtaken the event.
        if (Number(report.metadata.resourceVersion) <= Number(page?.place.resourceVersion)) return;
        if (type !== 'DELETED') this.observe(report);
        else if (page) this.index.observeDeletion(page, performance.now());
      },
      failed: (error): undefined => {
        this.isSettled = true;
        this.link.onError('holds', error);
      },
    };
  }

  private pages(): Page[] {
    return [...this.index.sections.values()].flatMap(({ pages }) => [...pages.values()]);
  }

  private pageOf({ metadata }: LoopReport): Page | undefined {
    return this.index.sectionOf(metadata.namespace).pages.get(metadata.name);
  }

  /** The holds of a page that can't be read go to another, as far as they are known. It stays, so that `release` names it. */
  private observe(report: LoopReport): void {
    const content = contentOf(report);
    const page = this.pageOf(report);
    if (content) this.index.observe(content, performance.now());
    else if (page) this.index.observeDeletion(page, performance.now());
    if (!content) this.index.sectionOf(report.metadata.namespace).spoilt.add(report.metadata.name);
  }
}
