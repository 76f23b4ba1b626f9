import type { Finding } from '../../engine/outcome.js';
import { EVENT_INTERVAL_MS, eventOf } from '../../report/event.js';
import { Examples } from '../../report/examples.js';
import { hasStatus } from '../connection/client.js';
import type { Link } from '../link.js';
import { RateLimit } from '../timing.js';

/** The API server keeps an Event for an hour, so one replica has at most 385 in etcd. */
const EVENTS = { burst: 25, intervalMs: 10_000 };

/** Puts an Event on a looping object: one for each rule and action in half an hour, on a few of a writer's objects. */
export class EventPublisher {
  private readonly limit = new RateLimit(EVENTS.burst, EVENTS.intervalMs);
  private readonly examples = new Examples({ burst: 8, intervalMs: 60_000, againMs: EVENT_INTERVAL_MS });

  constructor(
    private readonly link: Link,
    private readonly replica: string,
  ) {}

  record(finding: Finding): void {
    if (!this.limit.hasToken || this.examples.take(finding, Date.now()) === undefined || !this.limit.take()) return;
    const event = eventOf(finding, this.replica, Date.now());
    this.link.cluster.create(`/api/v1/namespaces/${event.metadata.namespace}/events`, event).catch((error: unknown) => {
      if (!hasStatus(error, 409)) this.link.onError('events', error);
    });
  }
}
