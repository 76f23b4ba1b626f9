// Adds what this replica has stopped to each policy's status. The patch has a resourceVersion, so no other
// replica's counts are overwritten.
import type { PolicyCounts } from '../../incidents/policy-counts.js';
import { policyName } from '../../policy/settings.js';
import { countsWith } from '../../report/policy-status.js';
import { WriteBackoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import type { PolicyFeed, StoredPolicy } from '../informers/policies.js';
import type { ClockedLink } from '../timing.js';
import type { OwnCrds } from './own-crds.js';
import { statusPath } from './policy-status.js';

/** The least time between two of a replica's writes to one policy. */
const INTERVAL_MS = 30_000;

export class PolicyCountPublisher {
  private readonly writtenAt = new Map<string, number>();
  private readonly backoff: WriteBackoff;

  constructor(
    private readonly link: ClockedLink,
    private readonly policies: PolicyFeed,
    private readonly counts: PolicyCounts,
    private readonly crds: OwnCrds,
  ) {
    this.backoff = new WriteBackoff(link.clock.monotonic);
  }

  /** A replica that `isStopping` writes what it has, without waiting for the interval. */
  async publish(isStopping = false): Promise<void> {
    const stored = this.policies.stored();
    this.counts.keepOnly(new Set(stored.map(policyName)));
    for (const [name, at] of this.writtenAt)
      if (isStopping || this.link.clock.monotonic() - at >= INTERVAL_MS) this.writtenAt.delete(name);
    for (const policy of stored) {
      const isDue = !this.writtenAt.has(policyName(policy)) && this.backoff.isDue(policy);
      if (isDue && policy.status) await this.publishOne(policy);
    }
  }

  private async publishOne(policy: StoredPolicy): Promise<void> {
    const name = policyName(policy);
    const count = this.counts.take(name);
    const status = count && countsWith(policy.status ?? {}, count);
    if (!count || !this.crds.keeps(policy.kind, { status })) return;
    try {
      const { resourceVersion } = policy.metadata;
      await this.link.cluster.patch(statusPath(policy), 'merge', { metadata: { resourceVersion }, status });
      this.backoff.succeeded(policy);
      this.writtenAt.set(name, this.link.clock.monotonic());
    } catch (error) {
      this.counts.putBack(name, count);
      if (hasStatus(error, 404, 409)) return;
      this.backoff.failed(policy, error);
      this.link.onError('policy-status', error);
    }
  }
}
