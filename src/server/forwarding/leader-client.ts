// Requests to one leader. After a failure it gets no more reviews until it has answered a probe.
import type { ClientRequest } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlToHttpOptions } from 'node:url';
import type { Received } from '../body.js';
import { PinnedAgent } from './pinned-agent.js';

/** Marks a review that has been forwarded. Whoever gets it judges it. */
export const FORWARDED_HEADER = 'deadband-forwarded';

/** A quarter of the chart's timeout, which leaves a standby the time to judge the review itself. */
const ANSWER_MS = 500;

const PROBE_EVERY_MS = 250;

const HEADERS = ['host', 'leader', 'content-type', 'application/json', FORWARDED_HEADER, 'true'];

export interface LeaderAnswer {
  readonly statusCode?: number;
  readonly body: Buffer;
}

export class LeaderClient {
  isAnswering = true;
  private isClosed = false;
  private readonly agent: PinnedAgent;
  private readonly target?: RequestOptions;

  constructor(
    readonly address: string,
    fingerprint: () => string,
    private readonly onError: (error: unknown) => void,
  ) {
    this.agent = new PinnedAgent(fingerprint, 2 * ANSWER_MS);
    const url = URL.parse(`https://${address}`);
    if (url)
      this.target = { host: urlToHttpOptions(url).hostname, port: url.port || 443, servername: '', agent: this.agent };
  }

  /** Calls `done` once: with the answer, or with nothing if the leader doesn't answer in time. */
  review(path: string, { chunks, length }: Received, done: (answer?: LeaderAnswer) => void): void {
    // Node sends headers that are given as a list without copying them into a map.
    const headers = [...HEADERS, 'content-length', String(length)];
    this.send({ method: 'POST', path, headers }, chunks, (answer) => {
      if (!answer && this.isAnswering) void this.probeUntilAnswered();
      done(answer);
    });
  }

  /** Reviews that are under way still get their answers. */
  close(): void {
    this.isClosed = true;
    setTimeout(() => {
      this.agent.destroy();
    }, ANSWER_MS).unref();
  }

  private async probeUntilAnswered(): Promise<void> {
    this.isAnswering = false;
    // Whatever broke one connection has probably broken the idle ones too.
    for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
    const probe = (): Promise<LeaderAnswer | undefined> =>
      new Promise((resolve) => {
        this.send({ method: 'HEAD', path: '/' }, [], resolve);
      });
    while (!this.isClosed && !(await probe())) await sleep(PROBE_EVERY_MS, undefined, { ref: false });
    this.isAnswering = true;
  }

  /** Nothing if the request can't even be made. The review must then be judged here, so no error may escape. */
  private open(options: RequestOptions): ClientRequest | undefined {
    try {
      if (!this.target) throw new Error('the Lease has no valid address');
      return request({ ...this.target, ...options });
    } catch (error) {
      this.onError(error);
      return undefined;
    }
  }

  /**
   * It calls back at the answer's last byte. A promise, or the `end` event, would first wait for Node to put the
   * connection back into its pool, and the write would wait that much longer.
   */
  private send(options: RequestOptions, chunks: readonly Buffer[], done: (answer?: LeaderAnswer) => void): void {
    const call = this.open(options);
    if (!call) {
      done();
      return;
    }
    let isSettled = false;
    const settle = (answer?: LeaderAnswer): void => {
      if (isSettled) return;
      isSettled = true;
      done(answer);
      clearTimeout(deadline);
    };
    const fail = (error: Error): void => {
      if (isSettled) return;
      this.onError(error);
      settle();
      call.destroy();
    };
    // Timers run before sockets are read. If this process has stalled, the answer may be waiting already.
    const deadline = setTimeout(() => setImmediate(fail, new Error(`no answer in ${ANSWER_MS} ms`)), ANSWER_MS);
    call.on('error', fail);
    call.on('response', (response) => {
      const parts: Buffer[] = [];
      const answered = (): void => {
        if (!isSettled) settle({ statusCode: response.statusCode, body: Buffer.concat(parts) });
      };
      response.on('error', fail);
      response.on('end', answered);
      response.on('data', (part: Buffer) => {
        parts.push(part);
        if (response.complete && response.readableLength === 0) answered();
      });
    });
    for (const chunk of chunks.slice(0, -1)) call.write(chunk);
    call.end(chunks.at(-1));
  }
}
