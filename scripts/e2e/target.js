// The cluster under test. Every call names its context, so switching contexts during a run moves nothing.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from '../../dist/cluster/connection/client.js';
import { loadKubeconfig } from '../../dist/cluster/connection/kubeconfig.js';

/** Long enough for a node to pull the image. */
export const WAIT_SECONDS = 300;
const POLL_MS = 1000;

/** It runs in a process group of its own, so that Ctrl-C doesn't cut a change or a removal short. */
async function output(program, args, input) {
  // Helm would prefer this variable to the context's server.
  const { HELM_KUBEAPISERVER, ...env } = process.env;
  const child = spawn(program, args, { env, detached: true });
  await once(child, 'spawn').catch((cause) => {
    throw new Error(`${program} must be on PATH: ${cause.message}`, { cause });
  });
  // A program that exits without reading its input says why on its standard error.
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  if (code !== 0) throw new Error(`${program} ${args.join(' ')} failed: ${stderr.trim()}`);
  return stdout;
}

export class Target {
  /** `name` is unique to the run. It names the release and its namespace. `signal` ends every wait. */
  static async of(chosenContext, name, signal) {
    const { context } = loadKubeconfig({ context: chosenContext });
    if (!context) throw new Error('there is no kubeconfig with a context: set KUBECONFIG, or pass --context');
    return new Target(context, await Cluster.connect({ context }), name, signal);
  }

  constructor(context, admin, name, signal) {
    this.context = context;
    this.admin = admin;
    this.name = name;
    this.signal = signal;
    this.workNamespace = `${name}-work`;
    this.labels = { 'deadband.dev/e2e': name };
    this.selector = `deadband.dev/e2e=${name}`;
  }

  userOf(writer) {
    return `system:serviceaccount:${this.workNamespace}:${writer}`;
  }

  /** A client that acts as a service account, since deadband never holds a person's writes. */
  clientOf(writer) {
    return Cluster.connect({ context: this.context, as: this.userOf(writer), asGroup: [] });
  }

  kubectl(args, input) {
    return output('kubectl', [`--context=${this.context}`, ...args], input);
  }

  helm(args, input) {
    return output('helm', [`--kube-context=${this.context}`, `--namespace=${this.name}`, ...args], input);
  }

  async list(path) {
    return (await this.admin.get(path)).items;
  }

  /** Creates objects with the run's label. It fails on a name that is taken, so it never adopts an object. */
  async create(objects) {
    const items = objects.map(({ metadata, ...object }) => ({
      ...object,
      metadata: { ...metadata, labels: { ...metadata.labels, ...this.labels } },
    }));
    await this.kubectl(['create', '--filename=-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  }

  /** Polls until `probe` gives something truthy, and returns that. A probe that throws is tried again. */
  async until(what, probe) {
    const deadline = performance.now() + WAIT_SECONDS * 1000;
    let cause;
    while (performance.now() < deadline) {
      this.signal.throwIfAborted();
      try {
        const result = await probe();
        if (result) return result;
        cause = undefined;
      } catch (error) {
        cause = error;
      }
      await sleep(POLL_MS);
    }
    throw new Error(`waited ${WAIT_SECONDS} s for ${what}${cause ? `: ${cause.message}` : ''}`, { cause });
  }
}
