import type { Cluster, ErrorSink } from './connection/client.js';

/** What every background task runs with. */
export interface Link {
  readonly cluster: Cluster;
  readonly signal: AbortSignal;
  readonly onError: ErrorSink;
}
