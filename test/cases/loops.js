// Controllers that loop. Each case has the object, its writers, a policy that ends it, and what should be named.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  condition,
  configMap,
  containerOf,
  deployment,
  edited,
  inNamespace,
  service,
  widget,
} from '../support/objects.js';

export const DROP = { redundant: { action: 'Drop' } };
const HOLD = { oscillation: { action: 'Hold' } };
const THROTTLE = { wasted: { action: 'Throttle' } };

const now = () => new Date().toISOString();

/** A writer that PUTs whenever `change` makes a difference. */
export const wants = (change, suffix) => ({
  reconcile(object, client) {
    const desired = edited(object, change);
    return !isDeepStrictEqual(desired, object) && client.put(desired, suffix);
  },
});

/** Another order than `items` has, as a Go map gives sooner or later. */
export const shuffled = (items) => {
  const by = 1 + Math.floor(Math.random() * (items.length - 1));
  return [...items.slice(by), ...items.slice(0, by)];
};

const LABEL_VERBS = {
  PUT: (object, labels, client) => client.put(edited(object, (copy) => (copy.metadata.labels = labels))),
  'merge patch': (object, labels, client) => client.merge(object, { metadata: { labels } }),
  'forced apply': ({ apiVersion, kind, metadata: { name, namespace } }, labels, client) =>
    client.apply({ apiVersion, kind, metadata: { name, namespace, labels } }),
};

export function labelFight(verb, action, { window = '30s', paceMs } = {}) {
  const writer = (team) => ({
    reconcile: (object, client) => object.metadata.labels?.team !== team && LABEL_VERBS[verb](object, { team }, client),
    requeues: true,
    paceMs,
  });
  return {
    title: `two writers fight over a label by ${verb}`,
    object: configMap(),
    writers: { 'red-operator': writer('red'), 'blue-operator': writer('blue') },
    policy: { overwrite: { action, window } },
    finds: { rule: 'overwrite', path: '/metadata/labels/team', writers: ['blue-operator', 'red-operator'] },
  };
}

const sharedService = (title, parents, annotations) => ({
  title,
  object: service(),
  writers: {
    'parent-operator': {
      async reconcile(object, client) {
        const responses = [];
        for (const parent of parents) {
          responses.push(
            await client.edit(object, ({ metadata }) =>
              Object.assign(metadata, { labels: { parent }, annotations: annotations() }),
            ),
          );
        }
        return responses;
      },
    },
  },
  policy: HOLD,
  finds: { rule: 'oscillation', path: '/metadata/labels/parent', writers: ['parent-operator'] },
});

const resends = (title, object) => ({
  title,
  object,
  writers: {
    resender: {
      reconcile: ({ metadata }, client) => client.put({ ...object, metadata }),
      requeues: true,
    },
  },
  policy: THROTTLE,
  finds: { rule: 'wasted', writers: ['resender'] },
});

const kustomize = (title, policy, rule) => ({
  title,
  object: widget({ spec: { source: { path: 'apps' }, automated: {} } }),
  writers: {
    generator: wants(({ spec }) => (spec.source.kustomize = {})),
    normaliser: wants(({ spec }) => delete spec.source.kustomize),
  },
  policy,
  finds: { rule, path: '/spec/source/kustomize', writers: ['generator', 'unknown'] },
  keeps: ({ spec }) => spec.automated,
});

const REVISION = 'deployment.kubernetes.io/revision';
const SETTINGS = 'example.com/settings';

export const LOOPS = {
  emptyMap: {
    title: 'one writer sets an empty map, another removes it',
    object: widget(),
    writers: {
      setter: wants(({ spec }) => (spec.nodeSelector = {})),
      remover: wants(({ spec }) => delete spec.nodeSelector),
    },
    policy: DROP,
    finds: { rule: 'redundant', path: '/spec/nodeSelector', writers: ['setter', 'unknown'] },
  },
  nullPatch: {
    title: 'a controller patches null, and requeues itself',
    object: widget(),
    writers: {
      patcher: {
        reconcile: (object, client) => client.merge(object, { spec: { nodeSelector: null } }),
        requeues: true,
      },
    },
    policy: THROTTLE,
    finds: { rule: 'wasted', writers: ['patcher'] },
  },
  resentService: resends('a Service is resent without its defaults', service()),
  resentDeployment: resends('a Deployment is resent without its defaults', deployment()),
  twoParents: sharedService("a shared Service's label names two parents in turn", ['a', 'b'], () => ({})),
  threeParents: sharedService('it names three parents in turn, with a timestamp', ['a', 'b', 'c'], () => ({
    stamp: now(),
  })),
  labelFight: labelFight('merge patch', 'Deny'),
  transitionTime: {
    title: 'a status write only moves lastTransitionTime',
    object: widget(),
    writers: {
      reporter: wants(
        (object) => (object.status = { conditions: [condition('Ready', { lastTransitionTime: now() })] }),
        '/status',
      ),
    },
    policy: DROP,
    finds: { rule: 'redundant', path: '/status/conditions/0/lastTransitionTime', writers: ['reporter'] },
  },
  requestId: {
    title: "a condition's message has a new request id each time",
    object: widget(),
    writers: {
      provider: wants((object) => {
        object.status = {
          conditions: [condition('Failed', { message: `access denied, request id: ${randomUUID()}` })],
        };
      }, '/status'),
    },
    policy: { churn: { action: 'Hold', paths: ['/status/conditions/*/message'] } },
    finds: { rule: 'churn', path: '/status/conditions/0/message', writers: ['provider'] },
  },
  envOrder: {
    title: 'env comes in a new order each time',
    object: deployment({ container: { env: ['A', 'B', 'C', 'D'].map((name) => ({ name, value: name })) } }),
    writers: { mapper: wants((object) => (containerOf(object).env = shuffled(containerOf(object).env))) },
    policy: DROP,
    finds: { rule: 'redundant', path: '/spec/template/spec/containers/0/env' },
    keeps: ({ metadata }) => metadata.generation === 1,
  },
  quantity: {
    title: 'two writers spell one quantity differently',
    object: widget({ spec: { size: '1Gi' } }),
    writers: { gibi: wants(({ spec }) => (spec.size = '1Gi')), mebi: wants(({ spec }) => (spec.size = '1024Mi')) },
    policy: DROP,
    finds: { rule: 'redundant', path: '/spec/size', writers: ['gibi', 'mebi'] },
  },
  revision: {
    title: 'an operator strips the revision that kube-controller-manager puts back',
    object: deployment(),
    writers: { stripper: wants(({ metadata }) => delete metadata.annotations?.[REVISION]) },
    policy: HOLD,
    finds: {
      rule: 'oscillation',
      path: '/metadata/annotations/deployment.kubernetes.io~1revision',
      writers: ['kube-controller-manager', 'unknown'],
    },
    keeps: ({ metadata }) => metadata.annotations[REVISION],
  },
  blankedList: {
    title: 'an operator blanks a list that another refills with new names',
    object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'subject', labels: { app: 'web' } } },
    writers: {
      blanker: wants((account) => delete account.imagePullSecrets),
      filler: wants((account) => (account.imagePullSecrets ??= [{ name: `pull-${randomUUID().slice(0, 5)}` }])),
    },
    policy: { oscillation: { action: 'Hold', paths: ['/imagePullSecrets'] } },
    finds: { rule: 'oscillation', path: '/imagePullSecrets', writers: ['filler', 'unknown'] },
    keeps: ({ imagePullSecrets }) => imagePullSecrets.length === 1,
  },
  emptyStruct: kustomize('an empty struct is added and normalised away', HOLD, 'oscillation'),
  declaredEmpty: kustomize(
    'the same, where a policy says that empty is absent',
    { ...DROP, equivalences: [{ paths: ['/spec/source/kustomize'], as: 'EmptyIsAbsent' }] },
    'redundant',
  ),
  jsonOrder: {
    title: "an annotation's JSON comes with its keys in a new order",
    object: configMap({ metadata: { annotations: { [SETTINGS]: '{"a":1,"b":2,"c":3}' } } }),
    writers: {
      encoder: wants(({ metadata: { annotations } }) => {
        annotations[SETTINGS] = JSON.stringify(
          Object.fromEntries(shuffled(Object.entries(JSON.parse(annotations[SETTINGS])))),
        );
      }),
    },
    policy: { ...DROP, equivalences: [{ paths: ['/metadata/annotations/example.com~1settings'], as: 'JSON' }] },
    finds: { rule: 'redundant', path: '/metadata/annotations/example.com~1settings', writers: ['encoder'] },
  },
};

const selecting = (value) =>
  wants(({ webhooks }) => (webhooks[0].namespaceSelector = { matchLabels: { managed: value } }));

/** Loops that admission never sees, or can't tell from one write. */
export const WATCH_ONLY_LOOPS = {
  webhookSelector: {
    title: "two controllers fight over a webhook configuration's selector",
    object: {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'ValidatingWebhookConfiguration',
      metadata: { name: 'contested' },
      // With no rules, it is never called.
      webhooks: [
        {
          name: 'a.example.com',
          clientConfig: { url: 'https://127.0.0.1:1' },
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
        },
      ],
    },
    writers: { enforcer: selecting('yes'), installer: selecting('no') },
    finds: {
      rule: 'oscillation',
      path: '/webhooks/0/namespaceSelector/matchLabels/managed',
      writers: ['enforcer', 'installer'],
    },
  },
  recreated: {
    title: 'an object is deleted and created again',
    object: configMap(),
    writers: {
      recreator: {
        async reconcile(object, client) {
          await client.remove(object);
          await client.create(inNamespace(object.metadata.namespace, configMap()));
        },
      },
    },
    finds: { rule: 'recreate', writers: ['recreator', 'unknown'] },
  },
  growing: {
    title: 'a list only grows',
    object: widget(),
    writers: { appender: wants(({ spec }) => (spec.args = [...(spec.args ?? []), '--verbose'])) },
    finds: { rule: 'growth', path: '/spec/args', writers: ['appender'] },
  },
};
