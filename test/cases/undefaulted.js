// Valid manifests that leave out every default, with each case of those that depend on another field.
const labels = { app: 'web' };
const selector = { matchLabels: labels };
const DIGEST = `@sha256:${'ab'.repeat(32)}`;
const IMAGES = [
  'web',
  'web:1',
  'web:latest',
  'host:5000/web',
  'host:5000/web:1',
  `web${DIGEST}`,
  `web:latest${DIGEST}`,
];

const podSpec = (more) => ({
  serviceAccountName: 'web',
  initContainers: IMAGES.map((image, index) => ({ name: `init-${index}`, image })),
  containers: [
    {
      name: 'web',
      image: 'web',
      imagePullPolicy: 'Never',
      ports: [{ containerPort: 80 }, { containerPort: 53, protocol: 'UDP' }],
      env: [
        { name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
        { name: 'CPU', valueFrom: { resourceFieldRef: { resource: 'limits.cpu' } } },
      ],
      livenessProbe: { httpGet: { port: 80 } },
      readinessProbe: { grpc: { port: 80 }, periodSeconds: 3 },
      lifecycle: { preStop: { httpGet: { port: 80 } } },
    },
  ],
  volumes: [
    { name: 'bare' },
    { name: 'config', configMap: { name: 'web' } },
    { name: 'secret', secret: { secretName: 'web', defaultMode: 0 } },
    { name: 'host', hostPath: { path: '/tmp' } },
    { name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } },
  ],
  ...more,
});

/** A Pod gets more defaults from these than a template does. */
const ON_HOST = {
  hostNetwork: true,
  initContainers: [{ name: 'init', image: 'web:1', resources: { limits: { cpu: '1' } } }],
  containers: [
    {
      name: 'web',
      image: 'web:1',
      ports: [{ containerPort: 80 }],
      resources: { limits: { cpu: '1', memory: '1Gi' }, requests: { cpu: '100m' } },
    },
  ],
};

const binding = {
  apiVersion: 'rbac.authorization.k8s.io/v1',
  roleRef: { kind: 'ClusterRole', name: 'view' },
  subjects: [
    { kind: 'User', name: 'web' },
    { kind: 'Group', name: 'web' },
    { kind: 'ServiceAccount', namespace: 'shop', name: 'web' },
  ],
};

const crd = {
  group: 'example.com',
  scope: 'Namespaced',
  names: { kind: 'Lamp', plural: 'lamps' },
  versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
};
const conversion = {
  strategy: 'Webhook',
  webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: { namespace: 'shop', name: 'web' } } },
};

const template = (more) => ({ metadata: { labels }, spec: podSpec(more) });
const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
const workload = { selector, template: template() };
const job = { template: template({ restartPolicy: 'Never' }) };
const ports = [
  { name: 'a', port: 80 },
  { name: 'b', port: 81, targetPort: 0 },
  { name: 'c', port: 82, targetPort: 'http' },
];
const scaler = { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 3 };
const webhooks = [
  {
    name: 'web.example.com',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    clientConfig: { service: { namespace: 'shop', name: 'web' } },
    rules: [{ operations: ['CREATE'], apiGroups: ['example.com'], apiVersions: ['v1'], resources: ['nothings'] }],
  },
];

/** One manifest for each variant of the spec. */
const specs = (apiVersion, kind, spec, ...variants) =>
  [{}, ...variants].map((variant) => ({ apiVersion, kind, spec: { ...spec, ...variant } }));

const strategies = (field, other) => [{ type: other }, { type: 'RollingUpdate' }].map((value) => ({ [field]: value }));

export const MANIFESTS = [
  ...specs('v1', 'Pod', podSpec(), ON_HOST),
  { apiVersion: 'v1', kind: 'PodTemplate', template: template(ON_HOST) },
  { apiVersion: 'v1', kind: 'PodTemplate', template: template() },
  ...specs('v1', 'ReplicationController', { template: template() }),
  ...specs('apps/v1', 'ReplicaSet', workload, { replicas: 0 }),
  ...specs('apps/v1', 'Deployment', workload, ...strategies('strategy', 'Recreate'), {
    strategy: { rollingUpdate: { maxSurge: 2 } },
  }),
  ...specs('apps/v1', 'DaemonSet', workload, ...strategies('updateStrategy', 'OnDelete')),
  ...specs('apps/v1', 'StatefulSet', workload, ...strategies('updateStrategy', 'OnDelete'), {
    updateStrategy: { rollingUpdate: { partition: 1 } },
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
  }),
  { apiVersion: 'apps/v1', kind: 'ControllerRevision', revision: 1, data: { any: 'thing' } },
  ...specs(
    'batch/v1',
    'Job',
    job,
    { parallelism: 2, backoffLimit: 0 },
    { completionMode: 'Indexed', completions: 2, backoffLimitPerIndex: 1 },
    { podFailurePolicy: { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }] } },
  ),
  ...specs('batch/v1', 'CronJob', { schedule: '@daily', jobTemplate: { spec: job } }),
  ...specs('autoscaling/v1', 'HorizontalPodAutoscaler', scaler),
  ...specs('autoscaling/v2', 'HorizontalPodAutoscaler', scaler, { behavior: { scaleUp: { selectPolicy: 'Min' } } }),
  ...specs('policy/v1', 'PodDisruptionBudget', { selector, minAvailable: 1 }),
  ...specs('v1', 'PersistentVolumeClaim', claim),
  { apiVersion: 'v1', kind: 'Secret' },
  ...specs(
    'v1',
    'Service',
    { ports },
    { type: 'NodePort', sessionAffinity: 'ClientIP' },
    { type: 'LoadBalancer' },
    { type: 'ExternalName', externalName: 'example.com' },
  ),
  { apiVersion: 'v1', kind: 'Endpoints', subsets: [{ addresses: [{ ip: '192.0.2.1' }], ports: [{ port: 80 }] }] },
  {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    addressType: 'IPv4',
    endpoints: [{ addresses: ['192.0.2.1'] }],
    ports: [{ port: 80 }],
  },
  ...specs('networking.k8s.io/v1', 'Ingress', { defaultBackend: { service: { name: 'web', port: { number: 80 } } } }),
  ...specs('networking.k8s.io/v1', 'IngressClass', {
    controller: 'example.com/a',
    parameters: { kind: 'A', name: 'a' },
  }),
  ...specs('networking.k8s.io/v1', 'NetworkPolicy', {}, { egress: [{ ports: [{ port: 53 }] }] }),
  ...specs('networking.k8s.io/v1', 'ServiceCIDR', { cidrs: ['192.0.2.0/24'] }),
  {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'IPAddress',
    metadata: { name: '192.0.2.1' },
    spec: { parentRef: { resource: 'services', name: 'web' } },
  },
  { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'MutatingWebhookConfiguration', webhooks },
  { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration', webhooks },
  { ...binding, kind: 'RoleBinding' },
  { ...binding, kind: 'ClusterRoleBinding' },
  { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', provisioner: 'example.com/disk' },
  ...specs('storage.k8s.io/v1', 'CSIDriver', {}),
  ...specs('v1', 'PersistentVolume', {
    accessModes: ['ReadWriteOnce'],
    capacity: { storage: '1Gi' },
    hostPath: { path: '/tmp' },
  }),
  ...specs('v1', 'LimitRange', {
    limits: [
      {
        type: 'Container',
        max: { cpu: '2', memory: '1Gi' },
        default: { cpu: '1' },
        min: { 'ephemeral-storage': '1Mi' },
      },
      { type: 'Pod', max: { cpu: '4' } },
    ],
  }),
  { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', value: 1 },
  ...specs('apiextensions.k8s.io/v1', 'CustomResourceDefinition', crd, { conversion }).map((manifest) => ({
    ...manifest,
    metadata: { name: 'lamps.example.com' },
  })),
];
