// What a request needs to reach the server and authenticate: TLS, a proxy, a credential and impersonation.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import tls from 'node:tls';
import type { KubeConfig } from '@kubernetes/client-node';
import { messageOf } from '../../report/text.js';
import { runExecPlugin } from './exec-plugin.js';
import type { ClusterEntry, UserEntry } from './kubeconfig-file.js';
import { ConnectionError, type Access } from './kubeconfig.js';
import { Login, type Credential } from './login.js';
import { oidcCredential } from './oidc.js';

/** A file is read for each request, since it may be replaced. */
async function pemOf(file?: string, base64?: string): Promise<Buffer | undefined> {
  if (file) return readFile(file);
  return base64 ? Buffer.from(base64, 'base64') : undefined;
}

async function tlsOptionsOf(cluster: ClusterEntry, user: UserEntry, plugin: Credential) {
  return {
    ca: await pemOf(cluster['certificate-authority'], cluster['certificate-authority-data']),
    cert: (await pemOf(user['client-certificate'], user['client-certificate-data'])) ?? plugin.cert,
    key: (await pemOf(user['client-key'], user['client-key-data'])) ?? plugin.key,
    servername: cluster['tls-server-name'],
    ...(cluster['insecure-skip-tls-verify'] && { rejectUnauthorized: false }),
    // Go accepts a chain that ends at any certificate that it was given, self-signed or not.
    allowPartialTrustChain: true,
  };
}

/**
 * client-node is used only for proxies, and for the gcp and azure auth providers. Its oidc refresh doesn't work.
 * It takes 65 MiB and most of a second to load, so it is imported only if the kubeconfig needs it.
 */
async function libraryFor({ cluster: { server }, proxy }: Access, user: UserEntry): Promise<KubeConfig | undefined> {
  const authProvider = user['auth-provider']?.name === 'oidc' ? undefined : user['auth-provider'];
  if (!proxy && !authProvider) return undefined;
  const clientNode = await import('@kubernetes/client-node');
  const library = new clientNode.KubeConfig();
  const cluster = { name: 'cluster', server, proxyUrl: proxy, skipTLSVerify: false };
  library.loadFromClusterAndUser(cluster, { name: 'user', authProvider });
  return library;
}

/** The login to run, if one is needed. A credential in the kubeconfig itself wins over a plugin. */
function loginFor(user: UserEntry, { cluster, options }: Access): Login | undefined {
  const { exec, token, tokenFile, username } = user;
  if ([token, tokenFile, username].some(Boolean)) return undefined;
  if (user['auth-provider']?.name === 'oidc') return new Login(() => oidcCredential(options));
  if (user['client-certificate'] || user['client-certificate-data']) return undefined;
  return exec && new Login(() => runExecPlugin(exec, cluster));
}

/** The file is read for each request, since the kubelet and others replace it. */
const tokenOf = async ({ token, tokenFile }: UserEntry): Promise<string | undefined> =>
  tokenFile && (!token || existsSync(tokenFile)) ? (await readFile(tokenFile, 'utf8')).trim() : token;

function impersonationOf(user: UserEntry): OutgoingHttpHeaders {
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) => [`extra-${encodeURIComponent(key)}`, values] as const,
  );
  const claims = [
    ['user', [user.as]],
    ['uid', [user['as-uid']]],
    ['group', user['as-groups'] ?? []],
    ...extras,
  ] as const;
  // Node sends a header's characters as single bytes, and the server reads UTF-8.
  const asBytes = (value?: string): string[] => (value ? [Buffer.from(value).toString('latin1')] : []);
  return Object.fromEntries(claims.map(([name, values]) => [`impersonate-${name}`, values.flatMap(asBytes)]));
}

/** kubectl trusts the system's authorities where a kubeconfig names none. Node can read them from 22.19 on. */
function trustSystemAuthorities(): void {
  const store = tls as { getCACertificates?(kind: string): string[]; setDefaultCACertificates?(all: string[]): void };
  store.setDefaultCACertificates?.(['default', 'system'].flatMap((kind) => store.getCACertificates?.(kind) ?? []));
}

export class Connection {
  private readonly login: Login | undefined;
  private readonly impersonation: OutgoingHttpHeaders;

  private constructor(
    private readonly access: Access,
    private readonly user: UserEntry,
    private readonly library?: KubeConfig,
  ) {
    this.login = loginFor(user, access);
    this.impersonation = impersonationOf(access.user);
  }

  static async to(access: Access): Promise<Connection> {
    const { cluster } = access;
    if (!cluster['certificate-authority'] && !cluster['certificate-authority-data']) trustSystemAuthorities();
    // No credential is sent over plain HTTP.
    const user = cluster.server.startsWith('https:') ? access.user : {};
    return new Connection(access, user, await libraryFor(access, user));
  }

  /** After a 401, it asks the plugin for a new credential. If there is one, it sends the request once more. */
  async send(request: (options: RequestOptions) => Promise<IncomingMessage>): Promise<IncomingMessage> {
    const credential = await this.login?.credential();
    const response = await request(await this.optionsWith(credential));
    if (response.statusCode !== 401 || !this.login || !credential) return response;
    this.login.refused(credential);
    const renewed = await this.login.credential();
    if (renewed === credential) return response;
    response.destroy();
    return request(await this.optionsWith(renewed));
  }

  private async optionsWith(credential: Credential = {}): Promise<RequestOptions> {
    const { username, password = '' } = this.user;
    try {
      const bearer = credential.token ?? (await tokenOf(this.user));
      const options = {
        ...(await tlsOptionsOf(this.access.cluster, this.user, credential)),
        auth: username && `${username}:${password}`,
        headers: { ...this.impersonation },
        // Each request has a connection of its own, so that a connection that hangs fails only one request.
        agent: false,
      };
      await this.library?.applyToHTTPSOptions(options);
      if (bearer) options.headers.Authorization = `Bearer ${bearer}`;
      return options;
    } catch (error) {
      throw new ConnectionError(`cannot use the kubeconfig: ${messageOf(error)}`);
    }
  }
}
