// Requests to one leader. After a failure it gets no more reviews until it has answered a probe.
import { request, type RequestOptions } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlToHttpOptions } from 'node:url';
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

  /** Nothing if the leader doesn't answer in time. */
  async review(path: string, chunks: readonly Buffer[], length: number): Promise<LeaderAnswer | undefined> {
    // As a list, they are sent with no more work.
    const headers = [...HEADERS, 'content-length', String(length)];
    try {
      return await this.send({ method: 'POST', path, headers }, chunks);
    } catch (error) {
      this.onError(error);
      if (this.isAnswering) void this.probeUntilAnswered();
      return undefined;
    }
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
    const probe = (): Promise<unknown> => this.send({ method: 'HEAD', path: '/' }, []).catch(this.onError);
    while (!this.isClosed && !(await probe())) await sleep(PROBE_EVERY_MS, undefined, { ref: false });
    this.isAnswering = true;
  }

  private send(options: RequestOptions, chunks: readonly Buffer[]): Promise<LeaderAnswer> {
    return new Promise((resolve, reject) => {
      if (!this.target) throw new Error('the Lease has no valid address');
      const call = request({ ...this.target, ...options });
      let isAnswered = false;
      const fail = (error: Error): void => {
        if (isAnswered) return;
        call.destroy();
        reject(error);
      };
      // Timers run before sockets are read. If this process has stalled, the answer may be waiting already.
      const deadline = setTimeout(() => setImmediate(fail, new Error(`no answer in ${ANSWER_MS} ms`)), ANSWER_MS);
      call.on('error', fail).on('response', (response) => {
        const parts: Buffer[] = [];
        response.on('error', fail).on('data', (part: Buffer) => parts.push(part));
        response.on('end', () => {
          isAnswered = true;
          clearTimeout(deadline);
          resolve({ statusCode: response.statusCode, body: Buffer.concat(parts) });
        });
      });
      for (const chunk of chunks.slice(0, -1)) call.write(chunk);
      call.end(chunks.at(-1));
    });
  }
}
