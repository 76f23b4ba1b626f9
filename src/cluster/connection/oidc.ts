// The `oidc` auth provider. A refresh token may work only once, and the new one must be saved in the kubeconfig.
// So kubectl is run to do the refresh.
import { member, type Json } from '../../schema/json.js';
import { outputOf } from './exec-plugin.js';
import { loadKubeconfig, type ConnectOptions } from './kubeconfig.js';
import type { Credential } from './login.js';

/** The `exp` claim of a JWT, in milliseconds. */
function expiryOf(token: string): number {
  try {
    const payload = token.split('.')[1] ?? '';
    const claims = JSON.parse(Buffer.from(payload, 'base64url').toString()) as Json;
    return 1000 * Number(member(claims, 'exp'));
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
