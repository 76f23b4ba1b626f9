import { compileGlob } from '../diff/pattern.js';

/**
 * Who a control plane writes as, as globs. Its administrators' names, such as `system:admin` and AKS's `masterclient`,
 * are people's, and don't belong here.
 */
const USERS = [
  // Kubernetes
  'system:node:*',
  'system:apiserver',
  'system:kube-*',
  'system:cloud-controller-manager',
  'system:addon-manager',
  // Anything may have an account in kube-system, as Argo CD has. These are the forms of Kubernetes' own.
  ...[
    '*-controller',
    '*-garbage-collector',
    '*-cleaner',
    '*-publisher',
    '*cloud-provider',
    '*cloud-controller-manager',
    'kube-*',
    'bootstrap-signer',
    'horizontal-pod-autoscaler',
    'persistent-volume-binder',
  ].map((name) => `system:serviceaccount:kube-system:${name}`),
  // EKS. The controllers of Auto Mode act under the service-linked role.
  'eks:*',
  'arn:*:assumed-role/AWSServiceRoleForAmazonEKS/*',
  // AKS
  'aksService',
  'acsService',
  'hcpService',
  // GKE
  'system:gke-*',
  'system:gcp-*',
  'system:controller:*',
  'system:cluster-autoscaler',
  'system:l4-lb-controller*',
  'system:l7-lb-controller*',
  'system:maintenance-controller',
  'system:managed-certificate-controller',
  'system:metrics-server-nanny',
  'system:node-problem-detector',
  'system:pdcsi-controller',
  'system:snapshot-controller',
  'system:vpa-recommender',
  'system:serviceaccount:gke-*',
  // OpenShift
  'system:openshift-*',
  'system:serviceaccount:openshift-*',
  // k3s and RKE2
  'system:k3s-*',
  'system:rke2-*',
  'k3s-cloud-controller-manager',
  'rke2-cloud-controller-manager',
].map(compileGlob);

export const isControlPlane = (user: string): boolean => USERS.some((matches) => matches(user));

const COMPONENTS = /^(?:kube-(?:apiserver|controller-manager|scheduler)|kubelet|k3s)$/;

/**
 * Whether the writer is a part of Kubernetes itself, which only answers what others have asked for. Its field manager
 * tells best, since a platform's own operators are among the control plane's users too.
 */
export const isKubernetes = ({ user = '', manager }: { readonly user?: string; readonly manager?: string }): boolean =>
  manager === undefined ? isControlPlane(user) : COMPONENTS.test(manager);
