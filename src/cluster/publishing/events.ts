import type { Finding } from '../../engine/outcome.js';
import { EVENT_INTERVAL_MS, eventOf } from '../../report/event.js';
import { Examples } from '../../report/examples.js';
import { Backoff, isServerTrouble } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import { Pool, RateLimit, type ClockedLink } from '../timing.js';

/** The API server keeps an Event for an hour, so one replica has at most 385 in etcd. */
const EVENTS = { burst: 25, intervalMs: 10_000 };

/** How often one Event is sent while the server answers 429 or 5xx, or can't be reached. */
const MAX_TRIES = 10;

/** Puts an Event on a looping object: one for each rule and action in half an hour, on a few of a writer's objects. */
export class EventPublisher {
  private readonly limit: RateLimit;
  private readonly examples = new Examples({ burst: 8, intervalMs: 60_000, againMs: EVENT_INTERVAL_MS });
  private readonly backoff: Backoff;
  private readonly queue = new Pool(1);
  private unsent = 0;

  constructor(
    private readonly link: ClockedLink,
    private readonly replica: string,
  ) {
    this.limit = new RateLimit(EVENTS, link.clock);
    this.backoff = new Backoff(link.clock.monotonic);
  }

  record(finding: Finding): void {
    if (this.unsent >= EVENTS.burst || !this.limit.hasToken) return;
    if (this.examples.take(finding, this.link.clock.now()) === undefined || !this.limit.take()) return;
    const event = eventOf(finding, this.replica, this.link.clock.now());
    this.unsent++;
    void this.queue.run(() => this.send(event)).finally(() => this.unsent--);
  }

  private async send(event: ReturnType<typeof eventOf>): Promise<void> {
    const { cluster, signal, onError } = this.link;
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      await this.backoff.wait(signal);
      if (signal.aborted) return;
      try {
        await cluster.create(`/api/v1/namespaces/${event.metadata.namespace}/events`, event);
        this.backoff.succeeded();
        return;
      } catch (error) {
        if (!hasStatus(error, 409)) onError('events', error);
        if (!isServerTrouble(error)) return;
        this.backoff.failed(error);
      }
    }
  }
}
