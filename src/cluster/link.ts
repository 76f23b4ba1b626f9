import type { Cluster, ErrorSink } from './connection/client.js';

/** What every background task needs: the client, the signal that ends it, and where to report its failures. */
export interface Link {
  readonly cluster: Cluster;
  readonly signal: AbortSignal;
  readonly onError: ErrorSink;
}
