import { X509Certificate } from 'node:crypto';
import type { Server } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { fastify, type FastifyInstance, type FastifyReply } from 'fastify';
import { expiryOf, type KeyPair } from '../cluster/certificates/pem.js';
import type { Reviewer } from '../engine/reviewer.js';
import { NotAReviewError, type Stage } from '../sources/admission.js';
import { answer, type Answer, type Reviewed } from './answer.js';
import { Batch } from './batch.js';
import { bodyOf, readBody, type Received } from './body.js';
import type { Forwarder } from './forwarding/forwarder.js';
import { FORWARDED_HEADER } from './forwarding/leader-client.js';
import { serverNameOf } from './forwarding/pinned-agent.js';
import { LoadGauge } from './load.js';
import { ReviewParser } from './parsing/review-parser.js';

/** The API server keeps a connection idle for up to 90 s, and doesn't retry a POST on one that we have closed. */
const KEEP_ALIVE_MS = 120_000;

/** The API server gives up on a webhook after 30 s at most. */
const REQUEST_TIMEOUT_MS = 30_000;

/** The chart's timeout, after which nobody waits for an answer. */
const CLOSE_GRACE_MS = 2000;

export type Observer = (reviewed: Reviewed, seconds: number) => void;

/**
 * A long answer can reach the caller before Node has noted that it is sent. If the next request starts by then, Node
 * pauses its parser, and loses the rest of what TLS has already decrypted.
 */
function readAfterDrain(socket: Socket): void {
  if (socket.writableNeedDrain) socket.pause().once('drain', () => socket.resume());
}

interface Call {
  readonly body: Received;
  readonly stage: Stage;
  readonly reply: FastifyReply;
}

/** `POST /mutate` and `POST /validate`, over HTTPS. */
export class WebhookServer {
  private readonly app: FastifyInstance<Server>;
  private readonly load = new LoadGauge();
  private readonly parser = new ReviewParser();
  private readonly batch = new Batch<Call>((calls) => {
    this.serve(calls);
  });
  private draining = false;
  /** Those of the certificates that it has served, the current one last. */
  readonly fingerprints: string[] = [];
  /** Set on a replica that may be a standby. */
  forwarder?: Forwarder;
  /** When the served certificate expires, or 0 before there is one. */
  certifiedUntil = 0;

  constructor(
    private readonly reviewer: Reviewer,
    private readonly observe: Observer,
    /** Told of an exception in `observe`, which comes after the answer. */
    private readonly onFault: (error: unknown) => void,
  ) {
    this.app = fastify({
      https: {},
      keepAliveTimeout: KEEP_ALIVE_MS,
      requestTimeout: REQUEST_TIMEOUT_MS,
      return503OnClosing: false,
    });
    this.app.removeAllContentTypeParsers();
    this.app.addContentTypeParser('application/json', (request, _payload, done) => {
      readBody(request.raw, this.load, done);
    });
    for (const stage of ['mutate', 'validate'] as const) {
      this.app.post<{ Body?: Received }>(`/${stage}`, ({ body }, reply) => {
        if (!body) throw new NotAReviewError('the body is empty');
        this.route({ body, stage, reply });
      });
    }
  }

  /** Takes effect for new connections, and leaves open ones alone. */
  useCertificate(pair: KeyPair): void {
    const certificate = new X509Certificate(pair.cert);
    this.app.server.setSecureContext(pair);
    // A standby may not have heard of a renewal yet, so it asks for the certificate that it expects.
    this.app.server.addContext(serverNameOf(certificate.fingerprint256), pair);
    this.fingerprints.push(certificate.fingerprint256);
    this.certifiedUntil = expiryOf(certificate);
  }

  waitingFor(): string[] {
    if (this.draining) return ['shutdown'];
    return this.certifiedUntil === 0 ? ['a certificate'] : [];
  }

  /** Resolves to the port, which the system chooses if it is given as 0. */
  async listen(host: string, port: number): Promise<number> {
    await this.app.listen({ host, port });
    return (this.app.server.address() as AddressInfo).port;
  }

  /** Goes on answering, but ends each connection after its next answer, so that the caller moves to another replica. */
  drain(): void {
    this.draining = true;
  }

  /** Waits for the reviews under way, but not for a spare connection that the API server opened and never used. */
  async close(): Promise<void> {
    this.load.stop();
    await Promise.race([this.app.close(), sleep(CLOSE_GRACE_MS)]);
  }

  private route(call: Call): void {
    const { forwarder } = this;
    const { body, stage, reply } = call;
    if (!forwarder?.isForwarding || body.shed || reply.request.headers[FORWARDED_HEADER]) {
      this.batch.add(call, body.length);
    } else if (this.load.isBehind || !forwarder.hasRoomFor(body)) {
      this.batch.add({ ...call, body: { ...body, shed: true } }, body.length);
    } else {
      forwarder.forward(`/${stage}`, body, (response) => {
        if (response) this.relay(call, response);
        else this.batch.add(call, body.length);
      });
    }
  }

  private relay({ body, reply }: Call, response: Buffer): void {
    // Node keeps a request for as long as its connection, so its body is let go here.
    body.chunks.length = 0;
    this.respond(reply, response);
  }

  /** The answer is text already, so Fastify's serialising and hooks have nothing to add. */
  private respond(reply: FastifyReply, response: string | Buffer): void {
    const { raw } = reply.hijack();
    const headers = ['content-type', 'application/json', 'content-length', String(Buffer.byteLength(response))];
    if (this.draining) headers.push('connection', 'close');
    raw.writeHead(200, headers).end(response);
    readAfterDrain(reply.request.raw.socket);
  }

  private serve(calls: readonly Call[]): void {
    const judged = calls.map((call) => this.judge(call)).filter((call) => call !== undefined);
    for (const { reply, answered } of judged) this.respond(reply, answered.response);
    for (const { answered, seconds } of judged) {
      try {
        this.observe(answered, seconds);
      } catch (error) {
        this.onFault(error);
      }
    }
  }

  /** A body that is no AdmissionReview gets its error at once, and nothing is returned. */
  private judge({ body, stage, reply }: Call): { reply: FastifyReply; answered: Answer; seconds: number } | undefined {
    const started = performance.now();
    try {
      const answered = answer(bodyOf(body, body.shed || this.load.isBehind), stage, this.reviewer, this.parser);
      return { reply, answered, seconds: (performance.now() - started) / 1000 };
    } catch (error) {
      void reply.send(error);
      return undefined;
    }
  }
}
