// Turns one kind's watch into writes with their old and new object.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { hasStatus, type Resource } from '../cluster/connection/client.js';
import type { ApiResource } from '../cluster/informers/discovery.js';
import type { EventType, WatchHandler } from '../cluster/informers/reflector.js';
import type { SourceCapabilities, Write } from '../history/write.js';
import { qualifiedName } from '../report/text.js';
import type { JsonObject } from '../schema/json.js';
import { apiVersionOf } from '../schema/shape.js';

/** A watch sees only what was stored. It knows no user, and no writer that managedFields doesn't show. */
const WATCH: SourceCapabilities = { settled: true, certain: true, canPatch: false };

/** Every object stays in memory, so its JSON is deflated. A latin1 string holds it with one byte for each character. */
interface Packed {
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly bytes: number;
  readonly content: string;
}

function pack(object: Resource): Packed {
  const { uid, resourceVersion } = object.metadata;
  const text = JSON.stringify(object);
  return { uid, resourceVersion, bytes: text.length, content: deflateRawSync(text, { level: 1 }).toString('latin1') };
}

const unpack = ({ content }: Packed): Resource =>
  JSON.parse(inflateRawSync(Buffer.from(content, 'latin1')).toString()) as Resource;

export class KindObserver implements WatchHandler<Resource> {
  private readonly known = new Map<string, Packed>();
  private unlisted = new Set<string>();
  private settle: () => void = () => undefined;
  private listed = false;

  /** Resolves when the kind is being watched, or has failed to be. */
  readonly settled = new Promise<void>((resolve) => (this.settle = resolve));
  /** Why the kind isn't being watched now. */
  failure: unknown;

  constructor(
    readonly resource: ApiResource,
    private readonly onWrite: (write: Write) => void,
  ) {}

  get objectCount(): number {
    return this.known.size;
  }

  get refused(): boolean {
    return hasStatus(this.failure, 401, 403);
  }

  /** The first list fills the cache. A later one is compared with the cache, to find the writes that were missed. */
  page(items: Resource[], { first, last }: { first: boolean; last: boolean }): void {
    if (first) this.unlisted = new Set(this.known.keys());
    for (const item of items) {
      this.unlisted.delete(qualifiedName(item.metadata));
      if (this.listed) this.observe(item);
      else this.known.set(qualifiedName(item.metadata), pack(item));
    }
    if (!last) return;
    for (const key of this.unlisted) this.forget(key);
    this.listed = true;
  }

  event(type: EventType, object: Resource): void {
    if (type === 'DELETED') this.forget(qualifiedName(object.metadata));
    else this.observe(object);
  }

  watching(): void {
    this.failure = undefined;
    this.settle();
  }

  failed(error: unknown): 'stop' | undefined {
    this.failure = error;
    this.settle();
    // After the first list, keep trying: an API server that has just restarted refuses everything until RBAC is loaded.
    return !this.listed && hasStatus(error, 400, 401, 403, 404, 405) ? 'stop' : undefined;
  }

  private observe(object: Resource): void {
    const key = qualifiedName(object.metadata);
    if (this.known.get(key)?.uid !== object.metadata.uid) this.forget(key);
    const old = this.known.get(key);
    if (old?.resourceVersion === object.metadata.resourceVersion) return;
    this.known.set(key, pack(object));
    if (old) this.emit('update', object, unpack(old));
    else this.emit('create', object);
  }

  private forget(key: string): void {
    const old = this.known.get(key);
    this.known.delete(key);
    if (old) this.emit('delete', unpack(old));
  }

  private emit(verb: Write['verb'], object: Resource, old = object): void {
    const { group, version, kind } = this.resource;
    const { namespace, name } = object.metadata;
    const sides = { object: this.withTypeMeta(object), oldObject: this.withTypeMeta(old) };
    const bytes = this.known.get(qualifiedName(object.metadata))?.bytes;
    this.onWrite({ verb, bytes, kind: { group, version, kind }, namespace, name, ...sides, source: WATCH });
  }

  /** A list's items have no `apiVersion` and `kind`, but a watch's do. Without this, those would look like changes. */
  private withTypeMeta(object: Resource): JsonObject {
    return { ...object, apiVersion: apiVersionOf(this.resource), kind: this.resource.kind };
  }
}
