// Each platform's values, against the rules that it documents. docs/managed-clusters.md names the sources.
import t from 'tap';
import { helmClient } from '../support/chart.js';
import { platformValues } from '../support/platforms.js';
import { required } from '../support/tools.js';

const helms = await required(t, () => [3, 4].map((major) => helmClient(major)));

const REFUSED_BY_AUTOPILOT = [
  ['', 'nodes'],
  ['', 'persistentvolumes'],
  ['certificates.k8s.io', 'certificatesigningrequests'],
  ['authentication.k8s.io', 'tokenreviews'],
];

const covers = ({ apiGroups, resources }, [group, resource]) =>
  apiGroups.some((name) => ['*', group].includes(name)) &&
  resources.some((name) => ['*', resource].includes(name.split('/')[0]));

const leavesOut = (webhooks, key, value) =>
  webhooks.every(({ namespaceSelector }) =>
    namespaceSelector.matchExpressions.some(
      (term) => term.key === key && term.operator === 'NotIn' && term.values.includes(value),
    ),
  );

/** The rules that a render breaks, by platform. */
const BROKEN = {
  'gke-autopilot': ({ webhooks, pod }) => [
    ...REFUSED_BY_AUTOPILOT.filter((refused) =>
      webhooks.some(({ rules }) => rules.some((rule) => covers(rule, refused))),
    ),
    !leavesOut(webhooks, 'kubernetes.io/metadata.name', 'kube-node-lease') && 'kube-node-lease is reviewed',
    pod.hostNetwork && "it uses the host's network",
    ![443, 10250].includes(pod.containers[0].ports[0].containerPort) && 'the firewall closes its port',
  ],
  aks: ({ webhooks, annotations }) => [
    annotations?.['admissions.enforcer/disabled'] !== 'true' && 'the enforcer would change it',
    !leavesOut(webhooks, 'kubernetes.azure.com/managedby', 'aks') && "AKS's namespaces are reviewed",
  ],
  eks: ({ webhooks }) => [
    webhooks.some(({ failurePolicy }) => failurePolicy !== 'Ignore') && 'it can block the control plane',
    !JSON.stringify(webhooks).includes("startsWith('eks:')") && "EKS's own users are reviewed",
    !leavesOut(webhooks, 'kubernetes.io/metadata.name', 'kube-node-lease') && 'kube-node-lease is reviewed',
  ],
  openshift: ({ pod }) => [
    ...(JSON.stringify(pod).match(/"(runAsUser|runAsGroup|fsGroup|hostNetwork|hostPath)"/g) ?? []),
    pod.securityContext.seccompProfile.type !== 'RuntimeDefault' && 'its seccomp profile',
    !pod.containers[0].securityContext.capabilities.drop.includes('ALL') && 'it keeps capabilities',
  ],
};

async function rendered(helm, values) {
  const objects = await helm.render(values);
  const { webhooks, metadata } = objects.find(({ kind }) => kind.endsWith('WebhookConfiguration'));
  return {
    webhooks,
    annotations: metadata.annotations,
    pod: objects.find(({ kind }) => kind === 'Deployment').spec.template.spec,
  };
}

const defaults = await rendered(helms[1]);

for (const [platform, broken] of Object.entries(BROKEN)) {
  t.test(platform, async (t) => {
    t.ok(broken(defaults).some(Boolean), 'the default values would not do');
    for (const helm of helms) t.same(broken(await rendered(helm, platformValues(platform))).filter(Boolean), []);
  });
}
