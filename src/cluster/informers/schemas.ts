// Keeps a catalog in step with the cluster's /openapi/v3.
import { Catalog } from '../../schema/catalog.js';
import { compileTable } from '../../schema/compile.js';
import { tableOfOpenApi, type OpenApiDocument } from '../../schema/openapi.js';
import { Backoff } from '../backoff.js';
import { runReflector } from './reflector.js';
import type { Link } from '../link.js';
import { Pool, repeat } from '../timing.js';

interface Index {
  readonly paths: Record<string, { readonly serverRelativeURL: string }>;
}

const GROUP_VERSION = /^(?:api|apis\/[^/]+)\/[^/]+$/;

const TICK_MS = 200;
const POLL_MS = 10_000;
const CONCURRENT_DOWNLOADS = 4;

/** The API server publishes a CRD's schema a moment after the CRD changes, so poll at every tick for this long. */
const EAGER_MS = 3000;

/** The feed counts as ready after this long without progress, so that a hanging aggregated API can't block it. */
const FIRST_LOAD_MS = 5000;

export class SchemaFeed {
  readonly catalog = new Catalog();
  /** Goes up with every change to the catalog. */
  version = 0;
  ready = false;

  /** The URL that was loaded, by source. It has a hash of the document, so it changes when the document does. */
  private readonly loadedUrls = new Map<string, string>();
  private readonly loading = new Set<string>();
  /** The URLs that could not be loaded, by source. They share one back-off, which delays no other URL. */
  private readonly failedUrls = new Map<string, string>();
  private readonly backoffs = { index: new Backoff(), documents: new Backoff() };
  private readonly downloads = new Pool(CONCURRENT_DOWNLOADS);
  private dueAt = 0;
  private eagerUntil = 0;
  private progressAt = 0;

  constructor(
    private readonly link: Link,
    private readonly wanted: (groupVersion: string) => boolean = () => true,
  ) {}

  start(): void {
    const { cluster, signal, onError } = this.link;
    const lookSoon = (): void => {
      this.eagerUntil = performance.now() + EAGER_MS;
    };
    const crds = { path: '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', changesOnly: true };
    const failed = (error: unknown): undefined => {
      onError('crds', error);
    };
    void runReflector(cluster, crds, { page: lookSoon, event: lookSoon, failed }, signal);
    void repeat(TICK_MS, signal, () => this.tick());
  }

  /** Whether the cluster serves this group and version, and its current schema has not been loaded. */
  isAwaiting(source: string): boolean {
    return this.loading.has(source) || this.failedUrls.has(source);
  }

  /** Loads what is new. It rejects only if the index can't be read: a group that fails has no schemas meanwhile. */
  async refresh(): Promise<void> {
    await Promise.all(await this.startLoads());
  }

  private async tick(): Promise<void> {
    const now = performance.now();
    if (this.progressAt > 0 && now - this.progressAt > FIRST_LOAD_MS) this.ready = true;
    const { index, documents } = this.backoffs;
    const isWanted = now >= this.dueAt || now <= this.eagerUntil || (this.failedUrls.size > 0 && documents.isDue);
    if (!isWanted || !index.isDue) return;
    this.dueAt = now + POLL_MS;
    try {
      const loads = await this.startLoads();
      index.succeeded();
      if (loads.length > 0) void this.becomeReadyAfter(loads);
    } catch (error) {
      this.dueAt = 0;
      this.fail(index, error);
    }
  }

  private async becomeReadyAfter(loads: readonly Promise<void>[]): Promise<void> {
    await Promise.all(loads);
    if (this.loading.size === 0) this.ready = true;
  }

  private async startLoads(): Promise<Promise<void>[]> {
    const { paths } = await this.link.cluster.get<Index>('/openapi/v3', this.link.signal);
    this.progressAt ||= performance.now();
    for (const source of this.loadedUrls.keys()) if (!(source in paths)) this.forget(source);
    if (this.failedUrls.size === 0 && this.loading.size === 0) this.backoffs.documents.succeeded();
    if (this.backoffs.documents.isDue) this.failedUrls.clear();
    return Object.entries(paths)
      .filter(([source]) => GROUP_VERSION.test(source) && this.wanted(source) && !this.loading.has(source))
      .filter(([source, { serverRelativeURL }]) => this.loadedUrls.get(source) !== serverRelativeURL)
      .filter(([source, { serverRelativeURL }]) => this.failedUrls.get(source) !== serverRelativeURL)
      .map(([source, { serverRelativeURL }]) => this.load(source, serverRelativeURL));
  }

  private async load(source: string, url: string): Promise<void> {
    const { cluster, signal } = this.link;
    this.loading.add(source);
    try {
      // A gateway that serves the cluster under a path may or may not add that path to the index's URLs.
      const path = url.slice(url.indexOf('/openapi/v3/'));
      const document = await this.downloads.run(() => cluster.get<OpenApiDocument>(path, signal));
      this.catalog.set(source, compileTable(tableOfOpenApi(document)));
      this.loadedUrls.set(source, url);
      this.progressAt = performance.now();
      this.version++;
    } catch (error) {
      // The schema that we have is known to be out of date, and could call a real change redundant.
      this.forget(source);
      this.failedUrls.set(source, url);
      this.fail(this.backoffs.documents, error);
    }
    this.loading.delete(source);
  }

  private forget(source: string): void {
    this.catalog.remove(source);
    if (this.loadedUrls.delete(source)) this.version++;
  }

  private fail(backoff: Backoff, error: unknown): void {
    backoff.failed(error);
    if (!this.link.signal.aborted) this.link.onError('schemas', error);
  }
}
