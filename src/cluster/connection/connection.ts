// What a request needs to reach the server and be known there: TLS, a proxy, a credential and impersonation.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import tls from 'node:tls';
import type { Cluster, KubeConfig, User } from '@kubernetes/client-node';
import { messageOf } from '../../report/text.js';
import { runExecPlugin } from './exec-plugin.js';
import type { UserEntry } from './kubeconfig-file.js';
import { ConnectionError, type Access } from './kubeconfig.js';
import { Login, type Credential } from './login.js';
import { oidcCredential } from './oidc.js';

const libraryCluster = ({ cluster, proxy }: Access): Cluster => ({
  name: 'cluster',
  server: cluster.server,
  caFile: cluster['certificate-authority'],
  caData: cluster['certificate-authority-data'],
  // The library wants this to be set for plain HTTP too.
  skipTLSVerify: Boolean(cluster['insecure-skip-tls-verify']) || cluster.server.startsWith('http:'),
  tlsServerName: cluster['tls-server-name'],
  proxyUrl: proxy,
});

const libraryUser = (user: UserEntry): User => ({
  name: 'user',
  certFile: user['client-certificate'],
  certData: user['client-certificate-data'],
  keyFile: user['client-key'],
  keyData: user['client-key-data'],
  username: user.username,
  password: user.password,
  // These are gcp and azure, which kubectl has dropped. Its refresh for oidc doesn't work.
  authProvider: user['auth-provider']?.name === 'oidc' ? undefined : user['auth-provider'],
});

/** A credential that stands in the kubeconfig wins over a plugin. */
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
  private readonly user: UserEntry;
  private readonly login: Login | undefined;
  private readonly impersonation: OutgoingHttpHeaders;

  private constructor(
    private readonly library: KubeConfig,
    access: Access,
  ) {
    // No credential is sent over plain HTTP.
    this.user = access.cluster.server.startsWith('https:') ? access.user : {};
    this.login = loginFor(this.user, access);
    this.impersonation = impersonationOf(access.user);
    library.loadFromClusterAndUser(libraryCluster(access), libraryUser(this.user));
  }

  static async to(access: Access): Promise<Connection> {
    if (!access.cluster['certificate-authority'] && !access.cluster['certificate-authority-data'])
      trustSystemAuthorities();
    // The library takes 65 MiB and most of a second, so only a run with a cluster loads it.
    const { KubeConfig } = await import('@kubernetes/client-node');
    return new Connection(new KubeConfig(), access);
  }

  /** Where a plugin's credential is refused and it has another, the request is made once more. */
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

  private async optionsWith({ token, cert, key }: Credential = {}): Promise<RequestOptions> {
    try {
      const bearer = token ?? (await tokenOf(this.user));
      // Go accepts a chain that ends at any certificate that it was given, self-signed or not.
      const options = { cert, key, allowPartialTrustChain: true, headers: { ...this.impersonation } };
      await this.library.applyToHTTPSOptions(options);
      if (bearer) options.headers.Authorization = `Bearer ${bearer}`;
      return options;
    } catch (error) {
      throw new ConnectionError(`cannot use the kubeconfig: ${messageOf(error)}`);
    }
  }
}
