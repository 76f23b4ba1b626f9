// Writes the index's changes to the stored pages. Every replica does this, because a standby that can't reach the leader
// holds writes too.
import { API_VERSION } from '../../policy/spec.js';
import { bytesOfHold, HELD_OBJECTS, MAX_PAGE_BYTES, pageWith, type PagePlace } from '../../report/hold-page.js';
import type { LoopReport } from '../../report/loop-report.js';
import { messageOf } from '../../report/text.js';
import { WriteBackoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import { RateLimit, type ClockedLink } from '../timing.js';
import type { Entry, HoldIndex, Page, Section } from './hold-index.js';

const WRITES = { burst: 40, intervalMs: 50, atOnce: 8 };

/** The least time between two rounds of writes to one namespace. */
const ROUND_MS = 1000;

/** An empty section is forgotten after this long, since namespaces come and go. */
const UNUSED_MS = 600_000;

/** An ended hold stays on its page this long. In a fight it soon starts again, and this saves two writes of the page. */
export const LINGERS_MS = 3000;

const collectionIn = (namespace: string): string => `/apis/${API_VERSION}/namespaces/${namespace}/loopreports`;

export const pathOfPage = ({ namespace, name }: PagePlace): string => `${collectionIn(namespace)}/${name}`;

const isNamespaceGone = (error: unknown): boolean =>
  hasStatus(error, 403, 404) && /namespaces? \S+ (?:not found|because it is being terminated)/.test(messageOf(error));

function freeName({ pages, takenNames }: Section): string {
  for (let number = 1; ; number++) {
    const name = `held-objects-${number}`;
    if (!pages.has(name) && !takenNames.has(name)) return name;
  }
}

/** Takes from `queue` as many entries as fit on a page beside the others. */
function filled(entries: readonly Entry[], queue: Entry[]): Entry[] {
  let bytes = queue.length === 0 ? 0 : entries.reduce((sum, { hold }) => sum + bytesOfHold(hold), 0);
  const firstLeft = queue.findIndex(({ hold }) => (bytes += bytesOfHold(hold)) > MAX_PAGE_BYTES);
  return [...entries, ...queue.splice(0, firstLeft < 0 ? queue.length : firstLeft)];
}

export class PageWriter {
  /** The sections where a dry run is to show whether a hold could be recorded. */
  readonly toProbe = new Set<Section>();
  private readonly limit: RateLimit;
  private readonly backoff: WriteBackoff;
  private readonly busy = new Set<Section>();

  constructor(
    private readonly link: ClockedLink,
    private readonly index: HoldIndex,
    private readonly uidOfNamespace: (name: string) => string | undefined,
  ) {
    this.limit = new RateLimit(WRITES, link.clock);
    this.backoff = new WriteBackoff(link.clock.monotonic);
  }

  /** Starts the writes that are due. New holds go first. */
  startRounds(): void {
    const { waiting, sections } = this.index;
    for (const section of new Set([...waiting.keys(), ...sections.values()])) {
      if (this.busy.size >= WRITES.atOnce || !this.limit.hasToken) return;
      if (this.isUnused(section)) sections.delete(section.namespace);
      if (!this.isDue(section)) continue;
      this.busy.add(section);
      void this.round(section).finally(() => this.busy.delete(section));
    }
  }

  private readonly isDueToGo = ({ endedAt = Infinity }: Entry): boolean =>
    this.link.clock.monotonic() - endedAt >= LINGERS_MS;

  private isUnused(section: Section): boolean {
    const { pages, unrecorded, ended, isFailing, triedAt } = section;
    const isIdle = !isFailing && !this.toProbe.has(section) && this.link.clock.monotonic() - triedAt > UNUSED_MS;
    return isIdle && pages.size + unrecorded.size + ended.size === 0;
  }

  private isDue(section: Section): boolean {
    const { unrecorded, ended, toReorder, isFailing, triedAt } = section;
    if (this.busy.has(section) || this.link.clock.monotonic() - triedAt < ROUND_MS) return false;
    const hasWork =
      unrecorded.size + toReorder.size > 0 || isFailing || this.toProbe.has(section) || [...ended].some(this.isDueToGo);
    return hasWork && this.backoff.isDue(section);
  }

  private async round(section: Section): Promise<void> {
    const { index, link } = this;
    section.triedAt = this.link.clock.monotonic();
    try {
      await this.writeChanges(section).catch((error: unknown) => this.catchUp(section, error));
      section.isFailing = false;
      this.backoff.succeeded(section);
    } catch (error) {
      if (isNamespaceGone(error)) {
        for (const entry of section.unrecorded) index.forget(entry);
        section.isFailing = section === index.sectionOf();
      } else {
        section.isFailing = true;
        link.onError('holds', error);
      }
      index.waiting.delete(section);
      this.backoff.failed(section, error);
      // A dry run in the home namespace shows whether writes fail everywhere, or only in this namespace.
      this.toProbe.add(index.sectionOf());
    }
  }

  /** After a conflict, or a write to a page that is gone, the next round starts from the pages as they are. */
  private async catchUp(section: Section, error: unknown): Promise<void> {
    if (!hasStatus(error, 404, 409) || isNamespaceGone(error)) throw error;
    const tried = freeName(section);
    const path = `${collectionIn(section.namespace)}?labelSelector=${HELD_OBJECTS}`;
    const { items } = await this.link.cluster.get<{ items: LoopReport[] }>(path);
    this.index.observeList(items, [section]);
    if (messageOf(error).includes(`"${tried}" already exists`) && !section.pages.has(tried))
      section.takenNames.add(tried);
  }

  private async writeChanges(section: Section): Promise<void> {
    const { namespace, pages, unrecorded, ended, toReorder } = section;
    const needsProof = this.toProbe.delete(section) || section.isFailing;
    for (const entry of ended) if (!entry.page && this.isDueToGo(entry)) this.index.forget(entry);
    const queue = [...unrecorded];
    if (needsProof && queue.length === 0) await this.probe(namespace);
    const toWrite = new Set([...toReorder, ...[...ended].filter(this.isDueToGo).map(({ page }) => page)]);
    if (queue.length > 0) toWrite.add([...pages.values()].at(-1));
    for (const page of toWrite) if (page) await this.rewrite(page, queue, section);
    while (queue.length > 0)
      await this.write(filled(queue.splice(0, 1), queue), { namespace, name: freeName(section) });
    // Holds that came during this round count as waiting since the round began.
    this.index.waiting.delete(section);
    if (unrecorded.size > 0) this.index.waiting.set(section, section.triedAt);
  }

  /** Writes the page without the holds that have ended, and with as many of `queue` as fit. */
  private async rewrite(page: Page, queue: Entry[], { pages, toReorder }: Section): Promise<void> {
    const isReordered = toReorder.delete(page);
    if (pages.get(page.place.name) !== page) return;
    const staying = page.entries.filter((entry) => !this.isDueToGo(entry));
    const entries = filled(staying, queue);
    if (isReordered || staying.length < page.entries.length || entries.length > staying.length)
      await this.write(entries, page.place);
  }

  private async probe(namespace: string): Promise<void> {
    this.limit.take();
    const page = pageWith([], { namespace, name: 'held-objects-probe' }, this.link.clock.now());
    await this.link.cluster.create(`${collectionIn(namespace)}?dryRun=All`, page);
  }

  private async write(entries: readonly Entry[], place: PagePlace): Promise<void> {
    const { cluster } = this.link;
    const suspectsFirst = entries.toSorted((a, b) => Number(b.mayBeGone ?? false) - Number(a.mayBeGone ?? false));
    const holds = suspectsFirst.map(({ hold }) => hold);
    const page = pageWith(
      holds,
      { ...place, namespaceUid: this.uidOfNamespace(place.namespace) },
      this.link.clock.now(),
    );
    this.limit.take();
    const stored = await (place.resourceVersion
      ? cluster.replace<LoopReport>(pathOfPage(place), page)
      : cluster.create<LoopReport>(collectionIn(place.namespace), page));
    this.index.observe(stored);
  }
}
