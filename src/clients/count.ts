// Counts each client's requests of any verb. The engine sees only writes, and takes no part in this.
import { Costs, type ClientCost } from './costs.js';
import type { Repeater } from './repeater.js';
import { Repeats } from './repeats.js';
import type { Request } from './request.js';

export interface ClientCount {
  readonly requests: number;
  /** The gets and lists among them. */
  readonly reads: number;
  /** The costliest first. */
  readonly clients: readonly ClientCost[];
  /** Those that poll, or flood Events. */
  readonly repeaters: readonly Repeater[];
  /** A table had no room for all. */
  readonly wasFull: boolean;
}

/** `requests` are oldest first, and each comes once. */
export function countClients(requests: Iterable<Request>): ClientCount {
  const costs = new Costs();
  const repeats = new Repeats();
  let reads = 0;
  for (const request of requests) {
    costs.add(request);
    repeats.add(request);
    reads += Number(request.verb === 'get' || request.verb === 'list');
  }
  return {
    requests: costs.all.requests,
    reads,
    clients: costs.costliestFirst(),
    repeaters: repeats.found(),
    wasFull: costs.wasFull || repeats.wasFull,
  };
}
