// When to try again after a failed request. The steps are those of client-go's reflector.
import { ApiError } from './connection/client.js';
import { ConnectionError } from './connection/kubeconfig.js';
import { pause } from './timing.js';

/** A wait is between one and two steps long, so that replicas don't all retry at once. The longest is 30 s. */
const STEP_MS = { first: 800, most: 15_000 };

/** A cap on `Retry-After`, so that a wrong header from a gateway can't stop a replica's requests forever. */
const MAX_RETRY_AFTER_MS = 600_000;

/** Whether the server is overloaded, failing or unreachable. Other errors are about one request. */
export const isServerTrouble = (error: unknown): boolean =>
  error instanceof ApiError ? error.statusCode === 429 || error.statusCode >= 500 : error instanceof ConnectionError;

export class Backoff {
  private stepMs = 0;
  private dueAt = 0;

  constructor(private readonly now = (): number => performance.now()) {}

  get remainingMs(): number {
    return Math.max(this.dueAt - this.now(), 0);
  }

  get isDue(): boolean {
    return this.remainingMs === 0;
  }

  /** Requests that were under way together count as one failure. */
  failed(error?: unknown): void {
    if (this.isDue) this.stepMs = Math.min(2 * this.stepMs || STEP_MS.first, STEP_MS.most);
    const askedMs = error instanceof ApiError ? Math.min(1000 * error.retryAfterSeconds, MAX_RETRY_AFTER_MS) : 0;
    const jitterMs = Math.random() * this.stepMs;
    const waitMs = Math.max(askedMs, this.stepMs) + jitterMs;
    this.dueAt = Math.max(this.dueAt, this.now() + waitMs);
  }

  /** The next failure starts from the first step. A wait that has begun still runs out. */
  succeeded(): void {
    if (this.isDue) this.stepMs = 0;
  }

  /** Resolves when a request is due, or at the abort. */
  async wait(signal: AbortSignal): Promise<void> {
    while (!this.isDue && !signal.aborted) await pause(this.remainingMs, signal);
  }
}

/** For a task that writes many objects. A refusal delays only that object, and server trouble delays them all. */
export class WriteBackoff {
  private readonly server: Backoff;
  private readonly refused = new WeakMap<object, Backoff>();

  constructor(private readonly now?: () => number) {
    this.server = new Backoff(now);
  }

  isDue(subject: object): boolean {
    return this.server.isDue && (this.refused.get(subject)?.isDue ?? true);
  }

  failed(subject: object, error: unknown): void {
    const own = this.refused.get(subject) ?? new Backoff(this.now);
    this.refused.set(subject, own);
    // A 500 may be about this object alone, as from a broken webhook in its namespace. So it counts for both.
    own.failed(error);
    if (isServerTrouble(error)) this.server.failed(error);
  }

  succeeded(subject: object): void {
    this.refused.delete(subject);
    this.server.succeeded();
  }
}
