// Connections to the leader, which is known by its certificate's fingerprint and not by a name.
import { Agent, type RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { connect } from 'node:tls';

/** Shorter than the time for which the leader keeps an idle connection, so that it never closes one under a review. */
const IDLE_MS = 60_000;

/** The TLS server name under which a replica goes on serving a certificate, also after it has been renewed. */
export const serverNameOf = (fingerprint: string): string =>
  `${fingerprint.replaceAll(':', '').slice(0, 32).toLowerCase()}.deadband.invalid`;

export class PinnedAgent extends Agent {
  constructor(
    private readonly fingerprint: () => string,
    private readonly handshakeMs: number,
  ) {
    super({ keepAlive: true, timeout: IDLE_MS });
  }

  /** It has one pool. The default name is built from twenty options, several times for each request. */
  override getName(): string {
    return 'leader';
  }

  /** A request gets the socket only once the certificate has been checked, so no review reaches anybody else. */
  override createConnection(
    { host, port }: RequestOptions,
    done: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const expected = this.fingerprint();
    const target = { host: host ?? undefined, port: Number(port), servername: serverNameOf(expected) };
    const socket = connect({ ...target, rejectUnauthorized: false }).setNoDelay();
    const deadline = setTimeout(() => socket.destroy(new Error('it did not accept a connection')), this.handshakeMs);
    const finish = (error: Error | null): void => {
      clearTimeout(deadline);
      socket.off('error', finish);
      done(error, socket);
    };
    socket.on('error', finish).once('secureConnect', () => {
      if (socket.getPeerCertificate().fingerprint256 === expected) finish(null);
      else socket.destroy(new Error('it does not have the expected certificate'));
    });
  }
}
