// The list of held objects. A change may be held only if the list has room for it and its writes succeed, so that
// `release` can find every held object.
import type { Outcome } from '../../engine/outcome.js';
import { objectNameOf, type ObjectName, type Write } from '../../history/write.js';
import { endsHold, holdIn, type Hold } from '../../incidents/holds.js';
import { API_VERSION } from '../../policy/spec.js';
import { HELD_OBJECTS } from '../../report/hold-page.js';
import type { LoopReport } from '../../report/loop-report.js';
import { oscillation } from '../../rules/oscillation.js';
import { overwrite } from '../../rules/overwrite.js';
import { hasStatus } from '../connection/client.js';
import { runReflector, type WatchHandler } from '../informers/reflector.js';
import { RateLimit, repeat, type ClockedLink } from '../timing.js';
import { HoldIndex } from './hold-index.js';
import { LINGERS_MS, PageWriter, pathOfPage } from './page-writer.js';

const MAX_OBJECTS = 30_000;
const MAX_HOLDS_ON_ONE_OBJECT = 8;

/** Once a hold has waited this long to be written, or this many namespaces wait, no new change is held. */
const BACKLOG = { ms: 4000, namespaces: 40 };

const TICK_MS = 100;

/** A dry run finds out ahead of a namespace's first hold whether a page can be written there. `everyMs` applies while a field flips. */
const PROBES = { everyMs: 8000, rarelyMs: 300_000, burst: 5, intervalMs: 2000 };

export interface HoldListOptions {
  /** The namespace whose pages have the holds on cluster-scoped objects. */
  readonly namespace: string;
  readonly uidOfNamespace: (name: string) => string | undefined;
}

export class HoldList {
  /** The list has been read, or that has failed. */
  isSettled = false;
  isListed = false;
  private readonly index: HoldIndex;
  private readonly writer: PageWriter;
  private readonly probes: RateLimit;

  constructor(
    private readonly link: ClockedLink,
    { namespace, uidOfNamespace }: HoldListOptions,
  ) {
    this.index = new HoldIndex(namespace, link.clock);
    this.probes = new RateLimit(PROBES, link.clock);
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
      this.startDueWrites();
    });
  }

  startDueWrites(): void {
    if (this.isListed) this.writer.startRounds();
  }

  /** The holds that stand on the object. */
  holdsOn(object: ObjectName): Hold[] {
    const standing = this.index
      .entriesOn(object)
      .filter(({ endedAt = Infinity }) => this.link.clock.monotonic() - endedAt < LINGERS_MS);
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

  /** Adds, renews or ends holds. It must be called for every write that was judged. */
  record(write: Write, outcome: Outcome): void {
    const { index } = this;
    const now = this.link.clock.monotonic();
    const hold = holdIn(write, outcome, this.link.clock.now());
    const renewed = hold && index.hold(hold, now);
    for (const entry of index.objects === 0 ? [] : index.entriesOn(objectNameOf(write))) {
      if (entry !== renewed && endsHold(entry.hold, write, outcome)) index.end(entry, now);
      else if (write.verb === 'delete') index.suspectGone(entry);
    }
    if (!hold) this.probeIfHoldIsNear(write, outcome, now);
  }

  /** Lists a hold that an earlier release stored only in a LoopReport. */
  adopt(hold: Hold): void {
    if (this.holdsOn(hold.object).length === 0) this.index.hold(hold, this.link.clock.monotonic());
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
    const isBehind = isCrowded || this.link.clock.monotonic() - oldest > BACKLOG.ms;
    return this.isListed && !isBehind && !section.isFailing && !index.sectionOf().isFailing;
  }

  private hasRoomFor({ object }: Hold): boolean {
    const { length } = this.index.entriesOn(object);
    return length === 0 ? this.index.objects < MAX_OBJECTS : length < MAX_HOLDS_ON_ONE_OBJECT;
  }

  private probeIfHoldIsNear({ namespace }: Write, { judged }: Outcome, now: number): void {
    if (!judged) return;
    const { settings } = judged;
    const flips = judged.repeat?.rule === oscillation.name && settings.of(oscillation).action === 'Hold';
    // `yields` and `overwrite` hold a write with no loop before it, so under them any write calls for a dry run.
    if (!flips && settings.yields.length === 0 && settings.of(overwrite).action !== 'Hold') return;
    const section = this.index.sectionOf(namespace);
    const waitMs = flips ? PROBES.everyMs : PROBES.rarelyMs;
    const isDue = now - section.triedAt > waitMs && !this.writer.toProbe.has(section);
    if (isDue && this.probes.take()) this.writer.toProbe.add(section);
  }

  private watchHandler(): WatchHandler<LoopReport> {
    let listed: LoopReport[] = [];
    return {
      page: (reports, { first, last }) => {
        listed = first ? reports : [...listed, ...reports];
        if (!last) return;
        this.index.observeList(listed.splice(0), this.index.sections.values());
        this.isListed = true;
        this.isSettled = true;
      },
      event: (type, report) => {
        this.index.observe(report, type === 'DELETED');
      },
      failed: (error): undefined => {
        this.isSettled = true;
        this.link.onError('holds', error);
      },
    };
  }
}
