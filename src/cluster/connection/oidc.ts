// The `oidc` auth provider. A refresh can use up the refresh token that kubectl keeps, so kubectl makes it, and saves it.
import { member, type Json } from '../../schema/json.js';
import { outputOf } from './exec-plugin.js';
import { loadKubeconfig, type ConnectOptions } from './kubeconfig.js';
import type { Credential } from './login.js';

function expiryOf(token: string): number {
  try {
    return (
      1000 * Number(member(JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()) as Json, 'exp'))
    );
  } catch {
    return 0;
  }
}

function savedToken(options: ConnectOptions) {
  const token = loadKubeconfig(options).user['auth-provider']?.config?.['id-token'] ?? '';
  return { token, expiresAt: expiryOf(token) };
}

export async function oidcCredential(options: ConnectOptions): Promise<Credential> {
  const saved = savedToken(options);
  if (saved.expiresAt > Date.now()) return saved;
  const flags = (['kubeconfig', 'context', 'cluster', 'user'] as const).flatMap((name) =>
    options[name] ? [`--${name}=${options[name]}`] : [],
  );
  const installHint = 'It is needed to refresh the expired id-token.';
  await outputOf({ command: 'kubectl', args: [...flags, 'get', '--raw=/version'], installHint });
  return savedToken(options);
}
