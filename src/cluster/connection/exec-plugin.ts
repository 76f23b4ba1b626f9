// Runs a kubeconfig's exec plugin as client-go does. client-node hides its prompts, and gives it no
// KUBERNETES_EXEC_INFO.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { messageOf } from '../../report/text.js';
import { member, textAt, type Json, type Value } from '../../schema/json.js';
import type { ClusterEntry, ExecPlugin } from './kubeconfig-file.js';
import { ConnectionError } from './kubeconfig.js';
import type { Credential } from './login.js';

const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

const EXIT_EVENTS = ['SIGINT', 'SIGTERM', 'exit'];

const failure = ({ command = '' }: ExecPlugin, what: string): ConnectionError =>
  new ConnectionError(`cannot log in: ${command} ${what}`);

/** The standard output of a program that logs in. Its standard error is inherited, since it may show a login code. */
export async function outputOf(plugin: ExecPlugin, interactive = false): Promise<string> {
  const { command = '', args = [], env = [], installHint = '' } = plugin;
  const child = spawn(command, args, {
    env: { ...process.env, ...Object.fromEntries(env.map(({ name = '', value = '' }) => [name, value])) },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const killChild = (): void => void child.kill();
  for (const event of EXIT_EVENTS) process.on(event, killChild);
  const output = text(child.stdout);
  try {
    await once(child, 'exit');
  } catch (error) {
    throw failure(plugin, `could not be started (${messageOf(error)}). ${installHint.replace(/\s+/g, ' ')}`.trim());
  } finally {
    for (const event of EXIT_EVENTS) process.off(event, killChild);
  }
  if (child.exitCode !== 0) throw failure(plugin, `ended with ${child.exitCode ?? child.signalCode ?? ''}`);
  return output;
}

function clusterInfoOf(cluster: ClusterEntry): object {
  const { extensions, 'certificate-authority': caFile, ...settings } = cluster;
  const config = extensions?.find(({ name }) => name === CLUSTER_EXTENSION)?.extension ?? null;
  return { ...settings, ...(caFile && { 'certificate-authority-data': readFileSync(caFile, 'base64') }), config };
}

function statusIn(output: string): Value {
  try {
    return member(JSON.parse(output) as Json, 'status');
  } catch {
    // The parse error is hidden, because it would quote the credential.
    return undefined;
  }
}

export async function runExecPlugin(plugin: ExecPlugin, cluster: ClusterEntry): Promise<Credential> {
  const { apiVersion, command, env = [], interactiveMode, provideClusterInfo } = plugin;
  if (!command) throw new ConnectionError("the kubeconfig's exec plugin has no command");
  const interactive = interactiveMode !== 'Never' && isatty(0);
  if (interactiveMode === 'Always' && !interactive) throw failure(plugin, 'needs a terminal on standard input');
  const spec = { cluster: provideClusterInfo ? clusterInfoOf(cluster) : undefined, interactive };
  const info = { name: 'KUBERNETES_EXEC_INFO', value: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }) };
  const status = statusIn(await outputOf({ ...plugin, env: [...env, info] }, interactive));
  const token = textAt(status, 'token');
  const cert = textAt(status, 'clientCertificateData');
  const key = textAt(status, 'clientKeyData');
  if (!token && !(cert && key))
    throw failure(plugin, 'printed no ExecCredential with a token, or a certificate and key');
  const expiresAt = Date.parse(textAt(status, 'expirationTimestamp') ?? '');
  // A Go plugin that knows of no expiry may print the year 1.
  return { token, cert, key, expiresAt: expiresAt > 0 ? expiresAt : undefined };
}
