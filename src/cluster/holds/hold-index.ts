// An in-memory index of holds: those that are stored on a page of the list, and those that wait to be written.
import { keyOfName } from '../../history/write.js';
import { isSameWish, type Hold } from '../../incidents/holds.js';
import { contentOf, type PageContent, type PagePlace } from '../../report/hold-page.js';
import type { LoopReport } from '../../report/loop-report.js';
import type { Clock } from '../timing.js';

/** If somebody else removes a hold from its page, it is written again if this replica held the write within this time. */
const RENEWED_MS = 10_000;

export interface Entry {
  readonly hold: Hold;
  /** The page that stores it. It is undefined until the hold has been written. */
  page?: Page;
  /** When this replica last held the write. */
  heldAt: number;
  /** When this replica saw the hold end. */
  endedAt?: number;
  /** Somebody has tried to delete the object. Only the garbage collector can tell whether that worked. */
  mayBeGone?: boolean;
}

export interface Page {
  place: PagePlace;
  entries: Entry[];
}

/** One namespace's part of the list. */
export interface Section {
  readonly namespace: string;
  readonly pages: Map<string, Page>;
  /** The names that a new page must avoid, because a LoopReport that is not a readable page has them. */
  readonly takenNames: Set<string>;
  /** The newest resourceVersion seen for each page's name, including that of a deletion. */
  readonly versions: Map<string, number>;
  /** The pages that are to be written again, with the objects that may be gone first. */
  readonly toReorder: Set<Page>;
  readonly unrecorded: Set<Entry>;
  readonly ended: Set<Entry>;
  /** When a write to it, or a dry run of one, was last tried, and whether that failed. */
  triedAt: number;
  isFailing: boolean;
}

/** All its times are monotonic. */
export class HoldIndex {
  readonly sections = new Map<string, Section>();
  /** The sections that have unrecorded holds and can be written, by when each began to wait, the oldest first. */
  readonly waiting = new Map<Section, number>();
  private readonly byName = new Map<string, Entry[]>();

  /** `home` is the namespace that has the holds on cluster-scoped objects. */
  constructor(
    private readonly home: string,
    private readonly clock: Clock,
  ) {}

  get objects(): number {
    return this.byName.size;
  }

  entriesOn(object: Hold['object']): readonly Entry[] {
    return this.byName.size === 0 ? [] : (this.byName.get(keyOfName(object)) ?? []);
  }

  entryFor(hold: Hold): Entry | undefined {
    return this.entriesOn(hold.object).find((entry) => isSameWish(entry.hold, hold));
  }

  sectionOf(namespace = this.home): Section {
    const section = this.sections.get(namespace) ?? {
      namespace,
      pages: new Map(),
      takenNames: new Set(),
      versions: new Map(),
      toReorder: new Set(),
      unrecorded: new Set(),
      ended: new Set(),
      triedAt: -Infinity,
      isFailing: false,
    };
    this.sections.set(namespace, section);
    return section;
  }

  /** Adds the hold, or renews it. */
  hold(hold: Hold, now: number): Entry {
    const entry = this.entryFor(hold) ?? this.queue(this.indexed(hold), now);
    entry.heldAt = now;
    if (entry.endedAt !== undefined) this.sectionOf(hold.object.namespace).ended.delete(entry);
    entry.endedAt = undefined;
    return entry;
  }

  end(entry: Entry, now: number): void {
    entry.endedAt ??= now;
    this.sectionOf(entry.hold.object.namespace).ended.add(entry);
  }

  suspectGone(entry: Entry): void {
    entry.mayBeGone = true;
    if (entry.page) this.sectionOf(entry.hold.object.namespace).toReorder.add(entry.page);
  }

  /** Applies a page from the watch or from the answer to a write. They can come in either order, so an older version is ignored. */
  observe(report: LoopReport, isDeleted = false): void {
    const { name, namespace, resourceVersion } = report.metadata;
    const { versions } = this.sectionOf(namespace);
    if (Number(resourceVersion) <= (versions.get(name) ?? 0)) return;
    versions.set(name, Number(resourceVersion));
    this.applyPage(report, isDeleted);
  }

  /** Applies a full list of these sections' pages. A known page that is not in it has been deleted. */
  observeList(reports: readonly LoopReport[], sections: Iterable<Section>): void {
    const listed = new Set(reports.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`));
    for (const { namespace, pages, versions } of [...sections]) {
      versions.clear();
      for (const [name, page] of pages) if (!listed.has(`${namespace}/${name}`)) this.observeDeletion(page);
    }
    for (const report of reports) this.observe(report);
  }

  forget(entry: Entry): void {
    const { object } = entry.hold;
    const rest = this.entriesOn(object).filter((other) => other !== entry);
    if (rest.length > 0) this.byName.set(keyOfName(object), rest);
    else this.byName.delete(keyOfName(object));
    const section = this.sectionOf(object.namespace);
    section.ended.delete(entry);
    this.unqueue(entry, section);
  }

  /** An unreadable page is left in the cluster, so that `release` reports it. Its known holds are written to another page. */
  private applyPage(report: LoopReport, isDeleted: boolean): void {
    const { name, namespace } = report.metadata;
    const { pages, takenNames } = this.sectionOf(namespace);
    const content = isDeleted ? undefined : contentOf(report);
    const page = pages.get(name);
    if (content) this.observeContent(content);
    else if (page) this.observeDeletion(page);
    if (!content && !isDeleted) takenNames.add(name);
  }

  private observeContent({ place, holds, gone }: PageContent): void {
    const now = this.clock.monotonic();
    const section = this.sectionOf(place.namespace);
    const page = section.pages.get(place.name) ?? { place, entries: [] };
    const earlier = page.entries;
    for (const entry of earlier) entry.page = undefined;
    page.place = place;
    page.entries = [...holds, ...gone].map((hold) => {
      const isFree = (entry: Entry): boolean => !entry.page && isSameWish(entry.hold, hold);
      const entry = this.entriesOn(hold.object).find(isFree) ?? this.indexed(hold);
      entry.page = page;
      this.unqueue(entry, section);
      return entry;
    });
    section.pages.set(place.name, page);
    for (const entry of page.entries.slice(holds.length)) this.end(entry, -Infinity);
    for (const entry of earlier.filter((one) => !one.page)) {
      if (entry.endedAt === undefined && now - entry.heldAt < RENEWED_MS) this.queue(entry, now);
      else this.forget(entry);
    }
  }

  /** A page is deleted on purpose only once it is empty. So the holds on any other are recorded again. */
  private observeDeletion(page: Page): void {
    const now = this.clock.monotonic();
    this.sectionOf(page.place.namespace).pages.delete(page.place.name);
    for (const entry of page.entries) {
      entry.page = undefined;
      if (entry.endedAt === undefined) this.queue(entry, now);
      else this.forget(entry);
    }
  }

  private indexed(hold: Hold): Entry {
    const entry = { hold, heldAt: -Infinity };
    this.byName.set(keyOfName(hold.object), [...this.entriesOn(hold.object), entry]);
    return entry;
  }

  private queue(entry: Entry, now: number): Entry {
    const section = this.sectionOf(entry.hold.object.namespace);
    section.unrecorded.add(entry);
    if (!section.isFailing && !this.waiting.has(section)) this.waiting.set(section, now);
    return entry;
  }

  private unqueue(entry: Entry, section: Section): void {
    if (section.unrecorded.delete(entry) && section.unrecorded.size === 0) this.waiting.delete(section);
  }
}
