// Lists a collection and keeps watching it. client-node's informer gives up on most errors, and can stall forever.
import { Backoff, isServerTrouble } from '../backoff.js';
import { ApiError, hasStatus, type Cluster, type Resource } from '../connection/client.js';
import type { Pool } from '../timing.js';

export interface Collection {
  readonly path: string;
  readonly fieldSelector?: string;
  readonly labelSelector?: string;
  /** Skip what exists, and report only later changes. */
  readonly changesOnly?: boolean;
  /** Limits how many collections are listed at once. */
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

/** A watch that ends sooner has failed, even with no error. */
const SHORTEST_WATCH_MS = 1000;

/** The API server answers 429 while it fills its cache for a kind. That is a failure only if it takes longer. */
const CACHE_FILL_MS = 5000;

interface Page<T> {
  readonly items: T[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

interface Status {
  readonly code: number;
  readonly message: string;
  readonly details?: { readonly retryAfterSeconds?: number };
}

type WatchEvent<T> = { type: EventType | 'BOOKMARK'; object: T } | { type: 'ERROR'; object: Status };

class Reflector<T extends Resource> {
  private readonly backoff = new Backoff();
  /** Where the next watch resumes. Without it, a list comes first. */
  private resourceVersion: string | undefined;
  /** The sum of the waits since the last watch that worked. */
  private waitedMs = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly collection: Collection,
    private readonly handler: WatchHandler<T>,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<void> {
    while (!this.signal.aborted) {
      try {
        this.resourceVersion ??= await (this.collection.listing?.run(() => this.list()) ?? this.list());
        await this.watch(this.resourceVersion);
      } catch (error) {
        if (this.givesUpOn(error)) return;
      }
      await this.backoff.wait(this.signal);
    }
  }

  private givesUpOn(error: unknown): boolean {
    // List again after a refusal such as 410 or 404. If the server is in trouble, only resume: a list would add load.
    if (error instanceof ApiError && !isServerTrouble(error)) this.resourceVersion = undefined;
    this.backoff.failed(error);
    this.waitedMs += this.backoff.remainingMs;
    const isRoutine = hasStatus(error, 410) || (hasStatus(error, 429) && this.waitedMs <= CACHE_FILL_MS);
    return this.signal.aborted || (!isRoutine && this.handler.failed(error) === 'stop');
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
    const openedAt = performance.now();
    let failure: ApiError | undefined;
    try {
      failure = await this.deliver(events);
    } finally {
      // A watch that has lasted resets the back-off, even if its connection then broke.
      if (!failure) {
        const hasLasted = performance.now() - openedAt >= SHORTEST_WATCH_MS;
        if (hasLasted) this.recovered();
        else this.backoff.failed();
      }
    }
    if (failure) throw failure;
  }

  /** Resolves at the end of the watch, to the error with which the server ended it, if any. */
  private async deliver(events: AsyncIterable<WatchEvent<T>>): Promise<ApiError | undefined> {
    for await (const { type, object } of events) {
      if (type === 'ERROR') {
        // List again, because a watch that resumes from this version may fail at the same event each time.
        if (object.code !== 429) this.resourceVersion = undefined;
        return new ApiError(object.code, object.message, object.details?.retryAfterSeconds);
      }
      this.resourceVersion = object.metadata.resourceVersion;
      if (type !== 'BOOKMARK') this.handler.event(type, object);
    }
    return undefined;
  }

  private recovered(): void {
    this.backoff.succeeded();
    this.waitedMs = 0;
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
