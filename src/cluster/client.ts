// Raw JSON over the API server's REST interface. client-node's generated models drop and rename fields.
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import type { KubeConfig, Watch } from '@kubernetes/client-node';
import { messageOf } from '../report/text.js';
import { ConnectionError, loadKubeconfig, type ConnectOptions } from './kubeconfig.js';

export class ApiError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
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

/** Told of each failure in a task that runs in the background and tries again. */
export type ErrorSink = (task: string, error: unknown) => void;

/** It is also our field manager's name. */
const USER_AGENT = 'deadband';

const TIMEOUT_MS = 20_000;

const PATCH_TYPES = { merge: 'application/merge-patch+json', json: 'application/json-patch+json' };

function apiErrorOf({ statusCode = 0, statusMessage = '', headers }: IncomingMessage, body: string): ApiError {
  const status = headers['content-type'] === 'application/json' ? (JSON.parse(body) as { message?: string }) : {};
  return new ApiError(statusCode, status.message ?? `${statusCode} ${statusMessage}`);
}

export class Cluster {
  private constructor(
    private readonly config: KubeConfig,
    readonly watcher: Watch,
  ) {}

  static async connect(options: ConnectOptions): Promise<Cluster> {
    // The library takes 70 MiB and most of a second, so only a run with a cluster loads it.
    const { KubeConfig, Watch } = await import('@kubernetes/client-node');
    const config = loadKubeconfig(() => new KubeConfig(), options);
    return new Cluster(config, new Watch(config));
  }

  get server(): string {
    return this.config.getCurrentCluster()?.server ?? '';
  }

  get namespace(): string {
    return this.config.getContextObject(this.config.currentContext)?.namespace ?? 'default';
  }

  get<T>(path: string, signal?: AbortSignal): Promise<T> {
    return this.send(path, { method: 'GET', signal });
  }

  create<T>(collection: string, object: object): Promise<T> {
    return this.send(collection, { method: 'POST' }, object);
  }

  replace<T>(path: string, object: object): Promise<T> {
    return this.send(path, { method: 'PUT' }, object);
  }

  patch<T>(path: string, type: keyof typeof PATCH_TYPES, patch: object): Promise<T> {
    return this.send(path, { method: 'PATCH', headers: { 'content-type': PATCH_TYPES[type] } }, patch);
  }

  /** Succeeds too if the object is gone already. */
  async remove(path: string, preconditions?: { resourceVersion?: string }): Promise<void> {
    await this.send(path, { method: 'DELETE' }, { preconditions }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }

  private async send<T>(path: string, options: RequestOptions, body?: object): Promise<T> {
    const { response, content } = await this.exchange(path, options, body).catch((error: unknown) => {
      throw new ConnectionError(`cannot reach the API server at ${this.server}: ${messageOf(error)}`);
    });
    if ((response.statusCode ?? 0) >= 300) throw apiErrorOf(response, content);
    return JSON.parse(content) as T;
  }

  private async exchange(path: string, options: RequestOptions, body?: object) {
    const payload = Buffer.from(body ? JSON.stringify(body) : '');
    const headers = { accept: 'application/json', 'content-type': 'application/json', 'user-agent': USER_AGENT };
    const all = {
      ...options,
      headers: { ...headers, 'content-length': payload.length, ...(options.headers as object) },
    };
    await this.config.applyToHTTPSOptions(all);
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const transport = this.server.startsWith('http:') ? http : https;
      const request = transport.request(this.server + path, { ...all, timeout: TIMEOUT_MS }, resolve);
      request.on('timeout', () => request.destroy(new Error('it did not answer in time')));
      request.on('error', reject).end(payload);
    });
    return { response, content: await text(response) };
  }
}
