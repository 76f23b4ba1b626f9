// Lists a collection and watches it for good. client-node's informer gives up on most errors, and can stall forever.
import { ApiError, hasStatus, type Cluster, type Resource } from '../connection/client.js';
import { pause, type Pool } from '../timing.js';

export interface Collection {
  readonly path: string;
  readonly fieldSelector?: string;
  readonly labelSelector?: string;
  /** Skip what exists, and report only later changes. */
  readonly changesOnly?: boolean;
  /** Shared by collections that shouldn't all be listed at once. */
  readonly listing?: Pool;
}

export type EventType = 'ADDED' | 'MODIFIED' | 'DELETED';

export interface WatchHandler<T> {
  /** One page of a full list. The list may come again later, whenever a watch can't be resumed. */
  page(items: T[], position: { first: boolean; last: boolean }): void;
  event(type: EventType, object: T): void;
  /** The watch is open. */
  watching?(): void;
  /** It will try again, unless this returns `stop`. */
  failed(error: unknown): 'stop' | undefined;
}

const PAGE_SIZE = 250;

/** The server ends each watch after this long. One that is silent for longer has stalled. */
const WATCH_SECONDS = 20;
const STALL_MS = WATCH_SECONDS * 1000 + 5000;

const BACKOFF_MS = { first: 100, most: 2000 };

interface Page<T> {
  readonly items: T[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

type WatchEvent<T> =
  { type: EventType | 'BOOKMARK'; object: T } | { type: 'ERROR'; object: { code: number; message: string } };

class Reflector<T extends Resource> {
  private resourceVersion: string | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly collection: Collection,
    private readonly handler: WatchHandler<T>,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    let backoff = BACKOFF_MS.first;
    while (!this.signal.aborted) {
      try {
        this.resourceVersion ??= await (this.collection.listing?.run(() => this.list()) ?? this.list());
        await this.watch(this.resourceVersion);
        backoff = BACKOFF_MS.first;
      } catch (error) {
        // The API server answers 429 while it fills its cache for a kind. That is a failure only if it lasts.
        const isBriefWait = hasStatus(error, 429) && backoff < BACKOFF_MS.most;
        if (!isBriefWait && this.givesUpOn(error)) return;
        backoff = Math.min(2 * backoff, BACKOFF_MS.most);
      }
      await pause(backoff, this.signal);
    }
  }

  private givesUpOn(error: unknown): boolean {
    // A broken connection resumes where it was. Any answer from the server, such as 410, starts afresh.
    if (error instanceof ApiError) this.resourceVersion = undefined;
    return this.signal.aborted || (!hasStatus(error, 410) && this.handler.failed(error) === 'stop');
  }

  private async list(): Promise<string> {
    const { path, changesOnly } = this.collection;
    const query = this.query({ limit: String(changesOnly ? 1 : PAGE_SIZE) });
    for (;;) {
      const { items, metadata } = await this.cluster.get<Page<T>>(`${path}?${query.toString()}`, this.signal);
      const last = Boolean(changesOnly) || !metadata.continue;
      this.handler.page(items ?? [], { first: !query.has('continue'), last });
      if (last) return metadata.resourceVersion;
      query.set('continue', metadata.continue ?? '');
    }
  }

  private async watch(resourceVersion: string): Promise<void> {
    const timeoutSeconds = String(WATCH_SECONDS);
    const query = this.query({ watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds });
    const path = `${this.collection.path}?${query.toString()}`;
    const events = await this.cluster.stream<WatchEvent<T>>(path, STALL_MS, this.signal);
    this.handler.watching?.();
    for await (const { type, object } of events) {
      if (type === 'ERROR') throw new ApiError(object.code, object.message);
      this.resourceVersion = object.metadata.resourceVersion;
      if (type !== 'BOOKMARK') this.handler.event(type, object);
    }
  }

  private query(parameters: Record<string, string>): URLSearchParams {
    const { fieldSelector = '', labelSelector = '' } = this.collection;
    return new URLSearchParams({ ...parameters, fieldSelector, labelSelector });
  }
}

/** Resolves at the abort, or when the handler says to stop. */
export const runReflector = <T extends Resource>(
  cluster: Cluster,
  collection: Collection,
  handler: WatchHandler<T>,
  signal: AbortSignal,
): Promise<void> => new Reflector(cluster, collection, handler, signal).run();
