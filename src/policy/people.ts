// People and one-shot tools don't send a write again after a 200, so a write of theirs that is held would be lost.
import { compileGlob } from '../diff/pattern.js';
import { isControlPlane } from './control-plane.js';

/** Its provider is `HashiCorp` by its user agent. */
const TERRAFORM = ['terraform', 'terraform-provider-*', 'hashicorp'];

/** Field managers, in lower case, of programs that act once for a person or a pipeline. */
const TOOLS = [
  // Command lines. Most that aren't named here end in `ctl`.
  'kubectl*',
  '*ctl',
  'oc',
  'argocd',
  'curl',
  'flux',
  'kn',
  'tkn',
  'velero',
  // Installers.
  'clouddriver',
  'helm',
  'helmfile',
  'kapp',
  'kubeadm',
  'kubecfg',
  'skaffold',
  'tanka',
  'tilt',
  'werf',
  // Infrastructure as code.
  ...TERRAFORM,
  'pulumi*',
  // Consoles, which may write under a service account. A browser is `Mozilla`.
  'k9s',
  'argocd-server',
  'dashboard*',
  'headlamp*',
  'mozilla',
];

function managerAmong(patterns: readonly string[]): (manager: string | undefined) => boolean {
  const globs = patterns.map(compileGlob);
  return (manager) => {
    const name = manager?.toLowerCase().replace(/\.exe$/, '');
    return name !== undefined && globs.some((matches) => matches(name));
  };
}

export const isTool = managerAmong(TOOLS);

export const isTerraform = managerAmong(TERRAFORM);

/** k3s and OpenShift call their administrator `system:admin`. */
export const isPerson = (user: string | undefined): boolean =>
  user !== undefined && (user === 'system:admin' || !(user.startsWith('system:') || isControlPlane(user)));
