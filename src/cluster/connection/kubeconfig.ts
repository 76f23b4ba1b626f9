// Which server to call and as whom, chosen from the kubeconfigs and flags as kubectl chooses.
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { messageOf } from '../../report/text.js';
import { readKubeconfigFile, type ClusterEntry, type KubeconfigFile, type UserEntry } from './kubeconfig-file.js';
import { proxyFor } from './proxy.js';

export class ConnectionError extends Error {}

export interface ConnectOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly cluster?: string;
  readonly user?: string;
  readonly as?: string;
  readonly asGroup?: string[];
  /** Use the pod's service account, whatever files there are. */
  readonly inPod?: boolean;
}

export interface Access {
  readonly cluster: ClusterEntry & { readonly server: string };
  readonly user: UserEntry;
  readonly namespace: string;
  /** The name of the kubeconfig's context, if one was used. */
  readonly context?: string;
  /** From the kubeconfig or the environment. */
  readonly proxy?: string;
  /** The flags that chose this cluster and user. */
  readonly options: ConnectOptions;
}

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export const isInPod = (): boolean =>
  Boolean(process.env.KUBERNETES_SERVICE_HOST) && existsSync(`${SERVICE_ACCOUNT}/token`);

const podNamespace = (): string =>
  existsSync(`${SERVICE_ACCOUNT}/namespace`) ? readFileSync(`${SERVICE_ACCOUNT}/namespace`, 'utf8').trim() : 'default';

function podAccess(options: ConnectOptions): Access {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return {
    // Some releases of Node match no IPv6 address in a certificate. Every API server's certificate has this name.
    cluster: {
      server,
      'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt`,
      'tls-server-name': 'kubernetes.default.svc',
    },
    user: { tokenFile: `${SERVICE_ACCOUNT}/token` },
    namespace: podNamespace(),
    options,
  };
}

function filesFor({ kubeconfig, inPod }: ConnectOptions): string[] {
  if (kubeconfig) return [kubeconfig];
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  if (inPod) return [];
  const candidates = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  return candidates.filter(existsSync);
}

function read(file: string): KubeconfigFile {
  try {
    return readKubeconfigFile(file);
  } catch (error) {
    throw new ConnectionError(`cannot read the kubeconfig ${file}: ${messageOf(error)}`);
  }
}

/** The first file to define a name wins. */
function entryNamed<T extends { name?: string }>(
  what: string,
  name: string | undefined,
  lists: (T[] | undefined)[],
): T {
  const entry = lists.flatMap((list) => list ?? []).find((candidate) => candidate.name === name);
  if (!entry) throw new ConnectionError(`the kubeconfig has no ${what} "${name ?? ''}"`);
  return entry;
}

/** A server given as `host:port` is plain HTTP. */
function urlOf({ server = '' }: ClusterEntry, name: string): string {
  const url = /^https?:\/\//i.test(server) ? server : `http://${server}`;
  if (!URL.canParse(url)) throw new ConnectionError(`the kubeconfig's cluster "${name}" has no valid server`);
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/+$/, '');
}

function chosenFrom(files: readonly KubeconfigFile[], options: ConnectOptions): Access | undefined {
  const all = <Key extends keyof KubeconfigFile>(key: Key) => files.map((file) => file[key]);
  const contextName = [options.context, ...all('current-context')].find(Boolean);
  const { context = {} } = contextName ? entryNamed('context', contextName, all('contexts')) : {};
  const clusterName = options.cluster ?? context.cluster;
  if (!clusterName) return undefined;
  const { cluster = {} } = entryNamed('cluster', clusterName, all('clusters'));
  const server = urlOf(cluster, clusterName);
  // As in kubectl, a context's undefined user is anonymous, but an undefined `--user` is an error.
  const users = [...all('users'), [{ name: context.user, user: {} }]];
  const { user = {} } = entryNamed('user', options.user ?? context.user, users);
  const namespaceOfPod = !options.inPod && isInPod() ? podNamespace() : '';
  const namespace = [context.namespace, namespaceOfPod].find(Boolean) ?? 'default';
  return {
    cluster: { ...cluster, server },
    user,
    namespace,
    context: contextName,
    proxy: proxyFor(new URL(server), cluster['proxy-url']),
    options,
  };
}

export function loadKubeconfig(options: ConnectOptions): Access {
  const files = filesFor(options).map(read);
  const access = chosenFrom(files, options) ?? (isInPod() ? podAccess(options) : undefined);
  if (!access) {
    throw new ConnectionError(
      files.length > 0
        ? 'the kubeconfig has no current context with a cluster: pass --context'
        : 'no kubeconfig was found: set KUBECONFIG, or pass --kubeconfig',
    );
  }
  const { as = access.user.as, asGroup = access.user['as-groups'] } = options;
  if (asGroup?.length && !as) throw new ConnectionError('acting as a group needs a user too: pass --as');
  return { ...access, user: { ...access.user, as, 'as-groups': asGroup } };
}
