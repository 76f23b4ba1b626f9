import { qualifiedName } from '../../report/text.js';
import { hasStatus, type ErrorSink, type Resource } from '../connection/client.js';
import type { Link } from '../link.js';
import { runReflector, type Collection, type WatchHandler } from './reflector.js';

interface InformerOptions<T> extends Collection {
  /** Its name in logs and metrics. */
  readonly task: string;
  /** Returns the part of an object that is cached. */
  readonly keep?: (object: T) => T;
  readonly onChange?: () => void;
  readonly onDeleted?: (object: T) => unknown;
}

/** A local copy of a collection. A resource that isn't installed counts as empty. */
export class Informer<T extends Resource> {
  private objects = new Map<string, T>();
  private failingSince: number | undefined;
  private running: AbortController | undefined;
  synced = false;

  constructor(private readonly options: InformerOptions<T>) {}

  /** Calling it again starts afresh, with a new list. */
  start({ cluster, signal, onError }: Link): void {
    this.running?.abort();
    this.running = new AbortController();
    void runReflector(cluster, this.options, this.handler(onError), AbortSignal.any([signal, this.running.signal]));
  }

  get(name: string, namespace?: string): T | undefined {
    return this.objects.get(qualifiedName({ name, namespace }));
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  /** For how long the copy may have been missing changes. */
  get staleMs(): number {
    return this.failingSince === undefined ? 0 : performance.now() - this.failingSince;
  }

  private handler(onError: ErrorSink): WatchHandler<T> {
    const { task, keep = (object: T) => object, onChange, onDeleted } = this.options;
    let listed = new Map<string, T>();
    const replaceAll = (objects: Map<string, T>): void => {
      this.objects = objects;
      this.synced = true;
      this.failingSince = undefined;
      onChange?.();
    };
    return {
      page: (items, { first, last }) => {
        if (first) listed = new Map();
        for (const item of items) listed.set(qualifiedName(item.metadata), keep(item));
        if (last) replaceAll(listed);
      },
      event: (type, object) => {
        const key = qualifiedName(object.metadata);
        if (type === 'DELETED') {
          this.objects.delete(key);
          onDeleted?.(object);
        } else {
          this.objects.set(key, keep(object));
        }
        onChange?.();
      },
      watching: () => (this.failingSince = undefined),
      failed: (error) => {
        if (hasStatus(error, 404)) replaceAll(new Map());
        else this.failingSince ??= performance.now();
        onError(task, error);
        return undefined;
      },
    };
  }
}
