// A standby passes each review to the leader unparsed, and returns the leader's answer.
import type { Holder } from '../../cluster/election/lease.js';
import { messageOf } from '../../report/text.js';
import type { Received } from '../body.js';
import { LeaderClient } from './leader-client.js';

/** A body is kept until the leader has answered, in case that it must be judged here. */
const MAX_WAITING_BYTES = 32 * 1024 * 1024;

export interface ForwardingOptions {
  /** Nothing while no other replica leads. */
  readonly leader: () => Holder | undefined;
  /** The certificate that the leader must have, given the one that the Lease names. */
  readonly fingerprintFor: (leader: Holder) => string;
  readonly onError: (error: Error) => void;
}

export class Forwarder {
  readonly forwards = { answered: 0, failed: 0 };
  private current?: { readonly identity: string; readonly client: LeaderClient };
  private waitingBytes = 0;

  constructor(private readonly options: ForwardingOptions) {}

  /** Another replica leads, and is not known to be out of reach. */
  get isForwarding(): boolean {
    return this.client()?.isAnswering === true;
  }

  hasRoomFor({ length }: Received): boolean {
    return this.waitingBytes + length <= MAX_WAITING_BYTES;
  }

  /** Calls `done` once: with the leader's answer, or with nothing if the review must be judged here. */
  forward(path: string, body: Received, done: (response?: Buffer) => void): void {
    const client = this.client();
    if (!client) {
      done();
      return;
    }
    this.waitingBytes += body.length;
    client.review(path, body, (answer) => {
      this.waitingBytes -= body.length;
      this.forwards[answer ? 'answered' : 'failed']++;
      // A body that the leader refuses is judged here, and gets the same error.
      done(answer?.statusCode === 200 ? answer.body : undefined);
    });
  }

  private client(): LeaderClient | undefined {
    const leader = this.options.leader();
    const { identity, client } = this.current ?? {};
    if (leader?.identity === identity && leader?.address === client?.address) return client;
    client?.close();
    this.current = leader && { identity: leader.identity, client: this.connectTo(leader) };
    return this.current?.client;
  }

  private connectTo(leader: Holder): LeaderClient {
    const { leader: latest, fingerprintFor, onError } = this.options;
    const fingerprint = (): string => fingerprintFor(latest() ?? leader);
    return new LeaderClient(leader.address, fingerprint, (error) => {
      onError(new Error(`cannot forward to ${leader.identity} at ${leader.address}: ${messageOf(error)}`));
    });
  }
}
