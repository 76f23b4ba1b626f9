// Writes that resemble a loop and aren't. Each step is a change to PUT, or a function of the clients and the object.
import {
  accessPolicy,
  condition,
  configMap,
  containerOf,
  deployment,
  pod,
  podSpecOf,
  widget,
} from '../support/objects.js';

const times = (count, stepAt) => Array.from({ length: count }, (_, index) => stepAt(index));
const timeAt = (index) => new Date(Date.UTC(2026, 0, 1, 0, index)).toISOString().replace('.000', '');

const put = (change, suffix) => (client, object) => client.edit(object, change, suffix);
const putStatus = (status) => put((object) => (object.status = status), '/status');
const annotate = (annotations) => (client, object) => client.merge(object, { metadata: { annotations } });

/** As text, since JavaScript would round the number or lose the key. */
const mergeText = (json) => (client, object) => client.merge(object, json);

const applyAs =
  (manager, fields) =>
  (_client, { apiVersion, kind, metadata: { name, namespace } }, cluster) =>
    cluster.as(manager).apply({ apiVersion, kind, metadata: { name, namespace }, ...fields });

const networkPolicy = (from) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'NetworkPolicy',
  metadata: { name: 'subject' },
  spec: { podSelector: {}, ingress: [{ from }] },
});

const container = (name) => ({ name, image: 'app:1' });

const commandAnnotation = (name) => [
  `${name}, however often`,
  widget(),
  times(25, (index) => annotate({ [name]: timeAt(index) })),
];

/** Title, object and steps. */
export const LOOK_ALIKES = [
  [
    'a volume becomes an emptyDir',
    deployment({ podSpec: { volumes: [{ name: 'cache', configMap: { name: 'cache' } }] } }),
    [put((object) => (podSpecOf(object).volumes = [{ name: 'cache', emptyDir: {} }]))],
  ],
  [
    'an empty struct is a switch, whatever empty things it holds',
    widget(),
    [
      put(({ spec }) => (spec.automated = {})),
      put(({ spec }) => delete spec.automated),
      put(({ spec }) => (spec.automated = { labels: {} })),
    ],
  ],
  [
    'a list gains an empty item',
    widget(),
    [put(({ spec }) => (spec.steps = [{}])), put(({ spec }) => spec.steps.push({}))],
  ],
  [
    "a peer's empty namespaceSelector",
    networkPolicy([{ podSelector: {} }]),
    [put(({ spec }) => (spec.ingress[0].from[0].namespaceSelector = {}))],
  ],
  [
    "a disruption budget's empty selector",
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'subject' },
      spec: { maxUnavailable: 1 },
    },
    [put(({ spec }) => (spec.selector = {}))],
  ],
  [
    'zero values against absent',
    widget({ spec: {} }),
    [
      put(({ spec }) => (spec.colour = '')),
      put(({ spec }) => (spec.count = 0)),
      put(({ spec }) => (spec.suspend = false)),
    ],
  ],
  [
    'zero values against absent, in a built-in kind',
    deployment(),
    [
      put((object) => (podSpecOf(object).automountServiceAccountToken = false)),
      put((object) => (podSpecOf(object).runtimeClassName = 'x')),
    ],
  ],
  [
    'order that matters',
    deployment({
      container: {
        args: ['a', 'b'],
        env: [
          { name: 'A', value: '1' },
          { name: 'B', value: '$(A)' },
        ],
      },
      podSpec: { initContainers: [container('first'), container('second')] },
    }),
    [
      put((object) => containerOf(object).args.reverse()),
      put((object) => podSpecOf(object).initContainers.reverse()),
      put((object) => containerOf(object).env.reverse()),
    ],
  ],
  commandAnnotation('reconcile.fluxcd.io/requestedAt'),
  commandAnnotation('crossplane.io/external-create-pending'),
  [
    'kubectl rollout restart, however often',
    deployment(),
    times(25, (index) =>
      put(({ spec }) => (spec.template.metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': timeAt(index) })),
    ),
  ],
  [
    'a refresh is asked for and done',
    widget(),
    times(10, (index) => annotate({ 'argocd.argoproj.io/refresh': index % 2 ? null : 'normal' })),
  ],
  [
    'locks in annotations',
    configMap(),
    times(25, (index) =>
      annotate({
        'control-plane.alpha.kubernetes.io/leader': `{"renewTime":"${timeAt(index)}"}`,
        leader: `db-${index % 2}`,
        renewTime: timeAt(index),
      }),
    ),
  ],
  [
    'timestamps that are read back',
    widget(),
    times(9, (index) =>
      putStatus({
        conditions: [condition('Ready', { lastHeartbeatTime: timeAt(index) })],
        lastActiveTime: timeAt(index),
        refreshTime: timeAt(index),
      }),
    ),
  ],
  ['scaling up and down', deployment(), times(10, (index) => put(({ spec }) => (spec.replicas = 1 + (index % 2))))],
  [
    'scaling by /scale',
    deployment(),
    times(10, (index) => (client, object) => client.merge(object, { spec: { replicas: 1 + (index % 2) } }, '/scale')),
  ],
  [
    "a rollout's counters",
    deployment(),
    times(12, (index) => putStatus({ replicas: 3 + (index % 2), updatedReplicas: index >> 2 })),
  ],
  ['a progress counter', widget(), times(30, (progress) => putStatus({ progress }))],
  [
    'a role label, through failover and back',
    pod(),
    times(10, (index) => put(({ metadata }) => (metadata.labels = { role: index % 2 ? 'replica' : 'primary' }))),
  ],
  [
    'finalizers come and go',
    widget(),
    times(10, (index) => put(({ metadata }) => (metadata.finalizers = index % 2 ? [] : ['example.com/a']))),
  ],
  [
    'writes to an object that is being deleted',
    widget({ metadata: { finalizers: ['example.com/a'] } }),
    [
      (client, object) => client.remove(object),
      put(({ spec }) => (spec.nodeSelector = {})),
      ...times(10, (index) => put(({ spec }) => (spec.colour = `shade-${index % 2}`))),
    ],
  ],
  [
    'an apply only claims fields, and then releases them',
    widget({ spec: { colour: 'red', size: '1Gi' } }),
    [
      applyAs('claimant', { spec: { colour: 'red' } }),
      applyAs('claimant', { spec: { size: '1Gi' } }),
      applyAs('claimant', {}),
    ],
  ],
  [
    'an apply claims a field beside a redundant change',
    widget(),
    [applyAs('claimant', { spec: { colour: 'red', nodeSelector: {} } })],
  ],
  [
    'a real change comes with a redundant one',
    widget(),
    [put(({ spec }) => Object.assign(spec, { colour: 'blue', nodeSelector: {} }))],
  ],
  [
    'integers above 2^53',
    widget(),
    ['2', '3', '4'].map((last) => mergeText(`{"spec":{"count":900719925474099${last}}}`)),
  ],
  [
    'awkward keys',
    widget(),
    ['__proto__', 'constructor', 'a/b', 'a~b', '0'].flatMap((key) =>
      ['"1"', '"2"', 'null'].map((value) => mergeText(`{"spec":{"data":{"${key}":${value}}}}`)),
    ),
  ],
  [
    'a rule gains an empty list of sources',
    accessPolicy({ spec: { rules: [{ port: '80' }] } }),
    [put(({ spec }) => (spec.rules[0].from = []))],
  ],
  [
    'a transition moves its condition to the end',
    widget(),
    [
      putStatus({ conditions: [condition('Running', { status: 'False' }), condition('Restarting')] }),
      putStatus({ conditions: [condition('Restarting'), condition('Running', { lastTransitionTime: timeAt(5) })] }),
    ],
  ],
];
