// Raw JSON over the API server's REST interface. client-node's generated models drop and rename fields.
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../report/text.js';
import { Connection } from './connection.js';
import { ConnectionError, loadKubeconfig, type ConnectOptions } from './kubeconfig.js';

/** Not an `import`: that reads every export, which on Node 24 loads a whole WebSocket client. */
const http = process.getBuiltinModule('node:http');

export class ApiError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
    /** From the `Retry-After` header. */
    readonly retryAfterSeconds = 0,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, ...codes: number[]): boolean =>
  codes.includes((error as Partial<ApiError> | undefined)?.statusCode ?? 0);

export interface Resource {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly generation?: number;
    readonly labels?: Record<string, string>;
    readonly annotations?: Record<string, string>;
  };
}

/** Called for each failure of a background task. The task then tries again. */
export type ErrorSink = (task: string, error: unknown) => void;

/** The API server also uses it as the field manager of deadband's writes. */
const USER_AGENT = 'deadband';

const TIMEOUT_MS = 20_000;

const PATCH_TYPES = { merge: 'application/merge-patch+json', json: 'application/json-patch+json' };

interface Call {
  readonly method?: string;
  readonly type?: string;
  readonly body?: object;
  readonly signal?: AbortSignal;
  /** The longest that the server may be silent. */
  readonly timeout?: number;
}

const isJson = ({ headers }: IncomingMessage): boolean => headers['content-type'] === 'application/json';

async function apiErrorOf(response: IncomingMessage): Promise<ApiError> {
  const { statusCode = 0, statusMessage = '' } = response;
  const body = await text(response);
  const status = isJson(response) && body ? (JSON.parse(body) as { message?: string }) : {};
  // Like client-go, this reads a number of seconds and no date.
  const retryAfterSeconds = Number(response.headers['retry-after']) || 0;
  return new ApiError(statusCode, status.message ?? `${statusCode} ${statusMessage}`, retryAfterSeconds);
}

/**
 * A gateway may answer with a login page, or cut an answer short.
 * The parse error is hidden: it could quote a Secret.
 */
function parseAnswer(answer: string): unknown {
  try {
    return JSON.parse(answer);
  } catch {
    throw new ConnectionError("the server's answer is not JSON: is it an API server, and are you logged in?");
  }
}

async function* jsonLinesIn<T>(response: IncomingMessage): AsyncIterable<T> {
  try {
    for await (const line of createInterface(response)) yield parseAnswer(line) as T;
  } finally {
    response.destroy();
  }
}

export class Cluster {
  private constructor(
    private readonly connection: Connection,
    readonly server: string,
    readonly namespace: string,
  ) {}

  static async connect(options: ConnectOptions): Promise<Cluster> {
    const access = loadKubeconfig(options);
    return new Cluster(await Connection.to(access), access.cluster.server, access.namespace);
  }

  get<T>(path: string, signal?: AbortSignal): Promise<T> {
    return this.send(path, { signal });
  }

  /** Resolves once the server has begun to answer. The caller must iterate, or the connection stays open. */
  async stream<T>(path: string, timeout: number, signal: AbortSignal): Promise<AsyncIterable<T>> {
    return jsonLinesIn<T>(await this.open(path, { signal, timeout }));
  }

  create<T>(collection: string, object: object, signal?: AbortSignal): Promise<T> {
    return this.send(collection, { method: 'POST', body: object, signal });
  }

  replace<T>(path: string, object: object, signal?: AbortSignal): Promise<T> {
    return this.send(path, { method: 'PUT', body: object, signal });
  }

  patch<T>(path: string, type: keyof typeof PATCH_TYPES, patch: object): Promise<T> {
    return this.send(path, { method: 'PATCH', type: PATCH_TYPES[type], body: patch });
  }

  /** Succeeds too if the object is gone already. */
  async remove(path: string, preconditions?: { resourceVersion?: string }): Promise<void> {
    await this.send(path, { method: 'DELETE', body: { preconditions } }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }

  private async send<T>(path: string, call: Call): Promise<T> {
    const response = await this.open(path, call);
    const body = await text(response).catch(this.unreachable);
    return parseAnswer(body) as T;
  }

  private async open(path: string, call: Call): Promise<IncomingMessage> {
    const response = await this.connection.send((options) => this.request(path, options, call).catch(this.unreachable));
    if ((response.statusCode ?? 0) >= 300) throw await apiErrorOf(response);
    return response;
  }

  private request(path: string, options: https.RequestOptions, call: Call): Promise<IncomingMessage> {
    const { method, type = 'application/json', body, signal, timeout = TIMEOUT_MS } = call;
    const payload = Buffer.from(body ? JSON.stringify(body) : '');
    const own = { accept: 'application/json', 'content-type': type, 'user-agent': USER_AGENT };
    const headers = { ...own, 'content-length': payload.length, ...(options.headers as object) };
    const transport = this.server.startsWith('http:') ? http : https;
    return new Promise((resolve, reject) => {
      const request = transport.request(this.server + path, { ...options, method, headers, signal });
      const giveUp = (stream: { destroy(error: Error): unknown }) =>
        stream.destroy(new Error('it did not answer in time'));
      // This needs a timer, because a socket's own timeout takes twice as long during a TLS handshake.
      const deadline = setTimeout(giveUp, timeout, request);
      request.on('close', () => {
        clearTimeout(deadline);
      });
      request.on('response', (response) => {
        clearTimeout(deadline);
        request.setTimeout(timeout, () => giveUp(response));
        resolve(response);
      });
      request.on('error', reject);
      request.end(payload);
    });
  }

  private readonly unreachable = (error: unknown): never => {
    throw new ConnectionError(`cannot reach the API server at ${this.server}: ${messageOf(error)}`);
  };
}
