// A replica's role: it leads, or forwards reviews to the leader, or judges them itself while it can't reach the leader.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { isIPv6 } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import { Elector, type ElectionOptions } from '../../cluster/election/elector.js';
import type { Holder } from '../../cluster/election/lease.js';
import type { Link } from '../../cluster/link.js';
import { Forwarder } from '../../server/forwarding/forwarder.js';
import type { WebhookServer } from '../../server/webhook.js';

export interface Candidate {
  readonly webhook: WebhookServer;
  /** The host that the other replicas reach it at, which may be a wildcard. */
  readonly host: string;
  readonly port: number;
  readonly isReady: () => boolean;
  /** Every replica serves the same certificate. */
  readonly sharesCertificate: boolean;
}

export interface Leadership {
  readonly isLeader: boolean;
  /** It leads, or no replica is known to. */
  readonly isPublisher: boolean;
  readonly isForwarding: boolean;
  readonly forwards: Forwarder['forwards'];
  waitingFor(): string[];
  campaign(candidate: Candidate): Promise<void>;
  resign(): Promise<void>;
}

const NO_FORWARDS = { answered: 0, failed: 0 };

/** For a replica with no cluster, or no namespace for a Lease. */
export const ALONE: Leadership = {
  isLeader: true,
  isPublisher: true,
  isForwarding: false,
  forwards: NO_FORWARDS,
  waitingFor: () => [],
  campaign: () => Promise.resolve(),
  resign: () => Promise.resolve(),
};

/** The address from which this machine reaches the server. To connect a UDP socket sends nothing. */
async function localAddressTowards(server: string): Promise<string> {
  const host = urlToHttpOptions(new URL(server)).hostname ?? '';
  const socket = createSocket(isIPv6(host) ? 'udp6' : 'udp4');
  socket.connect(443, host);
  await once(socket, 'connect');
  const { address } = socket.address();
  socket.close();
  return address;
}

/**
 * Where the replicas share a certificate, a standby trusts only one that it has served itself. Somebody who can write
 * the Lease, but lacks the certificate's key, is then sent no reviews.
 */
function trustedFingerprint({ fingerprint }: Holder, { webhook: { fingerprints }, sharesCertificate }: Candidate) {
  return !sharesCertificate || fingerprints.includes(fingerprint) ? fingerprint : (fingerprints.at(-1) ?? '');
}

export class ElectedLeadership implements Leadership {
  private readonly elector: Elector;
  private forwarder?: Forwarder;

  constructor(
    private readonly link: Link,
    options: ElectionOptions,
  ) {
    this.elector = new Elector(link, options);
  }

  get isLeader(): boolean {
    return this.elector.isLeader;
  }

  get isPublisher(): boolean {
    return this.elector.isSettled && (this.elector.isLeader || !this.elector.holder);
  }

  get isForwarding(): boolean {
    return this.forwarder?.isForwarding === true;
  }

  get forwards(): Forwarder['forwards'] {
    return this.forwarder?.forwards ?? NO_FORWARDS;
  }

  waitingFor(): string[] {
    return this.elector.isSettled ? [] : ['the Lease'];
  }

  async campaign(candidate: Candidate): Promise<void> {
    const { webhook, port, isReady } = candidate;
    const isWildcard = ['0.0.0.0', '::'].includes(candidate.host);
    const host = isWildcard ? await localAddressTowards(this.link.cluster.server) : candidate.host;
    const address = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
    this.forwarder = new Forwarder({
      leader: () => this.elector.otherHolder,
      fingerprintFor: (leader) => trustedFingerprint(leader, candidate),
      onError: (error) => {
        this.link.onError('forwarding', error);
      },
    });
    webhook.forwarder = this.forwarder;
    this.elector.start(() => (isReady() ? { address, fingerprint: webhook.fingerprints.at(-1) ?? '' } : undefined));
  }

  resign(): Promise<void> {
    return this.elector.resign();
  }
}
