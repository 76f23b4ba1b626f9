// Leader election. Unlike in client-go, a leader that can't renew its Lease keeps leading until it sees another holder.
// Renewals fail when a loop overloads the API server, which is when a leader is needed. Two leaders lose no write.
import { Backoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import { runReflector, type WatchHandler } from '../informers/reflector.js';
import type { Link } from '../link.js';
import { Pool, repeat } from '../timing.js';
import { released, heldBy, holderOf, LEASE_DURATION_SECONDS, type Holder, type Lease } from './lease.js';

const TICK_MS = 100;
const RENEW_EVERY_MS = 3000;

/** Short enough that, if a renewal hangs, there is time for another before the Lease expires. */
const REQUEST_TIMEOUT_MS = 3000;

export interface ElectionOptions {
  readonly namespace: string;
  readonly name: string;
  readonly identity: string;
}

const versionOf = (lease?: Lease): number => Number(lease?.metadata.resourceVersion);

export class Elector {
  /** The last holder that was seen. It stays while the Lease is vacant or missing, until there is another. */
  holder?: Holder;
  /** True once the leader is known, or a request for the Lease has failed. Readiness waits for it. */
  isSettled = false;

  private readonly backoff = new Backoff();
  private readonly requests = new Pool(1);
  private readonly collection: string;
  private lease?: Lease;
  private isListed = false;
  private hasResigned = false;
  /**
   * When the Lease last changed, by this replica's clock.
   * A failed request resets it, as the holder may be cut off too.
   */
  private changedAt = 0;

  constructor(
    private readonly link: Link,
    private readonly options: ElectionOptions,
  ) {
    this.collection = `/apis/coordination.k8s.io/v1/namespaces/${options.namespace}/leases`;
  }

  get isLeader(): boolean {
    return !this.hasResigned && this.holder?.identity === this.options.identity;
  }

  /** The leader, if that is another replica. */
  get otherHolder(): Holder | undefined {
    return this.holder?.identity === this.options.identity ? undefined : this.holder;
  }

  /** `candidate` returns undefined while this replica is not ready to judge. */
  start(candidate: () => Omit<Holder, 'identity'> | undefined): void {
    const { cluster, signal } = this.link;
    const { name, identity } = this.options;
    const collection = { path: this.collection, fieldSelector: `metadata.name=${name}` };
    void runReflector(cluster, collection, this.watchHandler(), signal);
    void repeat(TICK_MS, signal, async () => {
      const own = candidate();
      if (!own || !this.isListed || this.hasResigned || !this.backoff.isDue) return;
      const holder = { identity, ...own };
      if (this.isClaimDue(holder)) await this.requests.run(() => this.claim(holder));
    });
  }

  /** Gives the Lease up, so that another replica takes it at once. */
  async resign(): Promise<void> {
    this.hasResigned = true;
    await this.requests.run(async () => {
      if (this.lease?.spec?.holderIdentity === this.options.identity) await this.write(released(this.lease));
    });
  }

  private watchHandler(): WatchHandler<Lease> {
    return {
      page: ([lease]) => {
        this.isListed = true;
        this.observe(lease);
      },
      event: (type, lease) => {
        // Skip an event that is older than the response to this replica's own write.
        if (versionOf(lease) < versionOf(this.lease)) return;
        this.observe(type === 'DELETED' ? undefined : lease);
      },
      failed: (error): undefined => {
        this.noteFailure(error);
      },
    };
  }

  private observe(lease: Lease | undefined): void {
    if (lease?.metadata.resourceVersion !== this.lease?.metadata.resourceVersion) this.changedAt = performance.now();
    this.lease = lease;
    this.holder = (lease && holderOf(lease)) ?? this.holder;
    this.isSettled ||= this.otherHolder !== undefined;
  }

  private noteFailure(error: unknown): void {
    this.isSettled = true;
    if (this.otherHolder) this.changedAt = performance.now();
    this.link.onError('lease', error);
  }

  private isClaimDue(own: Holder): boolean {
    const { holder, lease } = this;
    if (!holder || (lease && !holderOf(lease))) return true;
    const ageMs = performance.now() - this.changedAt;
    if (holder.identity !== own.identity) return ageMs > 1000 * LEASE_DURATION_SECONDS;
    const isOutdated = holder.address !== own.address || holder.fingerprint !== own.fingerprint;
    return ageMs > RENEW_EVERY_MS || isOutdated || !this.isSettled;
  }

  private async claim(own: Holder): Promise<void> {
    await this.write(heldBy(own, this.lease ?? { metadata: { name: this.options.name } }, Date.now()));
    this.isSettled = true;
  }

  /** The resourceVersion keeps two replicas from taking the Lease at once. The one that loses reads who has won. */
  private async write(lease: Lease): Promise<void> {
    const { cluster } = this.link;
    const path = `${this.collection}/${this.options.name}`;
    const deadline = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const readWinner = (error: unknown): Promise<Lease> => {
      if (!hasStatus(error, 409)) throw error;
      return cluster.get<Lease>(path, deadline);
    };
    const request = this.lease
      ? cluster.replace<Lease>(path, lease, deadline)
      : cluster.create<Lease>(this.collection, lease, deadline);
    try {
      this.observe(await request.catch(readWinner));
      this.backoff.succeeded();
    } catch (error) {
      if (hasStatus(error, 404)) this.observe(undefined);
      this.backoff.failed(error);
      this.noteFailure(error);
    }
  }
}
