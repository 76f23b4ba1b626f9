// The product as its users run it: a process.
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { constants, setPriority } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { exchange } from './http.js';
import { run, scratch, start, untilStarted } from './processes.js';

export const inRepo = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const MAIN = inRepo('dist/cli/main.js');

/** A replica runs as it does in the image. */
const DOCKERFILE = readFileSync(inRepo('Dockerfile'), 'utf8');
const IMAGE_NODE_FLAGS = /^ENTRYPOINT .*/m.exec(DOCKERFILE)[0].match(/--[^"]+/g);
const IMAGE_ENV = Object.fromEntries(Array.from(DOCKERFILE.matchAll(/^ENV (\w+)=(.*)/gm), (line) => line.slice(1)));

export const startDeadband = (args, { program = process.execPath, node = [], main = MAIN, ...options } = {}) =>
  start(program, [...node, main, ...args], options);

export const deadband = (args, options) => run(process.execPath, [MAIN, ...args], options);

/** A file with this text, or with this object as JSON. */
export function fileWith(content, name = 'input.yaml') {
  const file = join(scratch(), name);
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return file;
}

export const policy = (spec, namespace, name = 'test') => ({
  apiVersion: 'deadband.dev/v1alpha1',
  kind: namespace ? 'LoopPolicy' : 'ClusterLoopPolicy',
  metadata: { name, namespace },
  spec,
});

/** A kubeconfig with no credentials. */
export const kubeconfigAt = (server) =>
  fileWith({
    'current-context': 'test',
    clusters: [{ name: 'test', cluster: { server } }],
    users: [],
    contexts: [{ name: 'test', context: { cluster: 'test' } }],
  });

/** Gives a `serve` process that is listening its ports and a client. Its own certificate is in `cwd`/certs. */
export async function attachTo(server, cwd, timeoutMs) {
  const logs = () =>
    server.stdout
      .split('\n')
      .slice(0, -1)
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line));
  const { host, port, metricsPort } = await untilStarted(
    'serve to listen',
    server,
    () => logs().find(({ msg }) => msg === 'listening'),
    timeoutMs,
  );
  const address = host.startsWith('127.') ? host : '127.0.0.1';
  const plain = (path) => exchange(`http://${address}:${metricsPort}${path}`);
  const ca = () => readFileSync(join(cwd, 'certs/ca.crt'), 'utf8');
  let agent;
  return Object.assign(server, {
    port,
    url: `https://${address}:${port}`,
    logs,
    plain,
    ca,
    ready: () => untilStarted('serve to be ready', server, async () => (await plain('/readyz')).status === 200),
    post: (body, path = '/mutate', options = {}) =>
      exchange(`https://${address}:${port}${path}`, {
        method: 'POST',
        agent: (agent ??= new Agent({ ca: options.ca ?? ca() })),
        headers: { 'content-type': 'application/json' },
        body: typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
        ...options,
      }),
    /** The sum of the samples whose line has every one of `parts`. */
    async metric(...parts) {
      const samples = (await plain('/metrics')).text.split('\n').filter((line) => !line.startsWith('#'));
      const matching = samples.filter((line) => parts.every((part) => line.includes(part)));
      return matching.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    },
  });
}

export function launchServe(args = [], { cwd = scratch(), node = [], env, ...options } = {}) {
  const settings = { cwd, node: [...IMAGE_NODE_FLAGS, ...node], env: { ...IMAGE_ENV, ...env }, ...options };
  return attachTo(startDeadband(['serve', '--port=0', '--metrics-port=0', ...args], settings), cwd);
}

export async function startServe(args, options) {
  const server = await launchServe(args, options);
  await server.ready();
  try {
    // It stands in for a pod's CPU request. A replica that other tests starve allows writes unjudged, as it should.
    setPriority(server.pid, constants.priority.PRIORITY_ABOVE_NORMAL);
  } catch {
    // Only a privileged user may raise a priority.
  }
  return server;
}
