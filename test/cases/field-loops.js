// Loops of the kinds that people report. Each has the rule and path that its one report should name, and unless it
// `cannotEnd`, what must stand once its suggested policy has ended it.
import { randomInt, randomUUID } from 'node:crypto';
import { urlOf } from '../support/api-client.js';
import {
  condition,
  configMap,
  containerOf,
  deployment,
  inNamespace,
  podSpecOf,
  secret,
  widget,
} from '../support/objects.js';
import { LOOPS, shuffled, wants, WATCH_ONLY_LOOPS } from './loops.js';

const now = () => new Date().toISOString();
const wantsStatus = (statusOf) => wants((object) => (object.status = statusOf(object.status ?? {})), '/status');

const AUTOSCALER = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';

const scaledAgainst = (title, replicas) => ({
  title,
  object: deployment({ replicas: 1 }),
  writers: {
    deployer: wants(({ spec }) => spec.replicas !== 1 && delete spec.replicas),
    [AUTOSCALER]: {
      reconcile: (object, client) =>
        object.spec.replicas !== replicas && client.merge(object, { spec: { replicas } }, '/scale'),
    },
  },
  finds: { rule: 'oscillation', path: '/spec/replicas' },
  keeps: ({ spec }) => spec.replicas === replicas,
});

const MOUNTS = ['a', 'b', 'c', 'd'].map((name) => ({ name, mountPath: `/${name}` }));
const ARGS = ['--one', '--two', '--three', '--four'];

const mounting = (container) =>
  deployment({
    container: { volumeMounts: MOUNTS, ...container },
    podSpec: { volumes: MOUNTS.map(({ name }) => ({ name, emptyDir: {} })) },
  });

const declared = ({ equivalences = [] }) => equivalences.flatMap(({ paths }) => paths).join();

const job = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'subject' },
  spec: { suspend: true, template: { spec: { ...podSpecOf(deployment()), restartPolicy: 'Never' } } },
};

const address = (ip) => wantsStatus(() => ({ loadBalancer: { ingress: [{ ip }] } }));

const tainting = (value) => wants(({ spec }) => (spec.taints = [{ key: 'pool', value, effect: 'NoSchedule' }]));

export const FIELD_LOOPS = {
  autoscaler: scaledAgainst('an operator PUTs a Deployment without replicas, and the autoscaler scales it up again', 2),
  scaleToZero: scaledAgainst('the same, where it is scaled to zero', 0),
  job: {
    title: 'a Job is deleted and made again',
    object: job,
    writers: {
      recreator: {
        async reconcile(object, client) {
          if (!object) return;
          await client.send('DELETE', `${urlOf(object)}?propagationPolicy=Background`);
          await client.create(inNamespace(object.metadata.namespace, job));
        },
      },
    },
    finds: { rule: 'recreate' },
    cannotEnd: /a deletion is never refused/,
  },
  ingress: {
    title: "two controllers each put their own address in an Ingress's status",
    object: {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      metadata: { name: 'subject' },
      spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } },
    },
    writers: { inner: address('192.0.2.1'), outer: address('192.0.2.2') },
    finds: { rule: 'oscillation', path: '/status/loadBalancer/ingress' },
  },
  stub: {
    title: "a controller replaces a route's status with a stub, and its owner restores it with a new time",
    object: widget(),
    writers: {
      stubber: wantsStatus(() => ({ free: { routers: [{ host: 'shop' }] } })),
      router: wantsStatus((status) =>
        status.free?.routers[0].conditions
          ? status
          : {
              free: { routers: [{ host: 'shop', conditions: [condition('Admitted', { lastTransitionTime: now() })] }] },
            },
      ),
    },
    finds: { rule: 'oscillation', path: '/status/free/routers' },
    keeps: ({ status }) => status.free.routers[0].conditions,
  },
  readiness: {
    title: 'Ready drops to False and returns on each pass',
    object: widget(),
    writers: {
      flapper: {
        async reconcile(object, client) {
          const report = (more) =>
            client.merge(
              object,
              { status: { conditions: [condition('Ready', { lastTransitionTime: now(), ...more })] } },
              '/status',
            );
          return [await report({ status: 'False', message: 'reconciling' }), await report()];
        },
      },
    },
    finds: { rule: 'oscillation', path: '/status/conditions/0/status' },
    keeps: ({ status }) => status.conditions[0].status === 'True',
  },
  temporaryFile: {
    title: "a condition's message names a new temporary file",
    object: widget(),
    writers: {
      applier: wantsStatus(() => ({
        conditions: [condition('Failed', { message: `cannot apply /tmp/apply-${randomInt(1e7, 1e8)}` })],
      })),
    },
    finds: { rule: 'churn', path: '/status/conditions/0/message' },
  },
  counter: {
    title: 'a counter in the status goes up on each pass',
    object: widget(),
    writers: { counter: { ...wantsStatus(({ free }) => ({ free: { passes: (free?.passes ?? 0) + 1 } })), paceMs: 50 } },
    finds: { rule: 'churn', path: '/status/free/passes' },
  },
  statusOrder: {
    title: 'an unkeyed list in the status is shuffled on each pass',
    object: widget(),
    writers: { lister: wantsStatus(({ free }) => ({ free: { members: shuffled(free?.members ?? [...'abcdefgh']) } })) },
    finds: { path: '/status/free/members' },
  },
  argsOrder: {
    title: 'volumeMounts and args are shuffled together',
    object: mounting({ args: ARGS }),
    writers: {
      builder: wants((object) => {
        const container = containerOf(object);
        Object.assign(container, { args: shuffled(container.args), volumeMounts: shuffled(container.volumeMounts) });
      }),
    },
    finds: { path: '/spec/template/spec/containers/0/args' },
    suggests: (spec) => !declared(spec).includes('args'),
  },
  lines: {
    title: "the lines of a ConfigMap's value are shuffled",
    object: configMap({ data: { hosts: 'a\nb\nc\nd\ne\n' } }),
    writers: {
      renderer: wants(({ data }) => (data.hosts = `${shuffled(data.hosts.trim().split('\n')).join('\n')}\n`)),
    },
    finds: { path: '/data/hosts' },
  },
  secret: {
    title: 'a Secret is generated afresh on each pass',
    object: secret({ data: { password: '' } }),
    writers: { generator: wants(({ data }) => (data.password = btoa(randomUUID()))) },
    finds: { rule: 'churn', path: '/data/password' },
    cannotEnd: /a Secret is never patched/,
  },
  blankedMap: {
    title: 'a map is blanked, and refilled with a new key each time',
    object: configMap(),
    writers: {
      blanker: wants((object) => delete object.data),
      filler: wants((object) => (object.data ??= { [`token-${randomUUID().slice(0, 5)}`]: 'set' })),
    },
    finds: { rule: 'oscillation', path: '/data' },
    keeps: ({ data }) => Object.keys(data).length === 1,
  },
  blankedList: { ...LOOPS.blankedList, policy: undefined },
  webhookSelector: { ...WATCH_ONLY_LOOPS.webhookSelector, cannotEnd: /sends this kind to no webhook/ },
  taint: {
    title: "two controllers fight over a Node's taint",
    object: { apiVersion: 'v1', kind: 'Node', metadata: { name: 'contested' }, spec: {} },
    writers: { pooler: tainting('a'), drainer: tainting('b') },
    finds: { rule: 'oscillation', path: '/spec/taints' },
    cannotEnd: /a Node is only reported on/,
  },
  growing: {
    title: 'a list in the status only grows',
    object: widget(),
    writers: { appender: wantsStatus(({ conditions = [] }) => ({ conditions: [...conditions, condition('Synced')] })) },
    finds: { rule: 'growth', path: '/status/conditions' },
    cannotEnd: /each new item may be meant/,
  },
  mountOrder: {
    title: 'volumeMounts alone come in a new order each time',
    object: mounting(),
    writers: {
      mounter: wants((object) => (containerOf(object).volumeMounts = shuffled(containerOf(object).volumeMounts))),
    },
    finds: { path: '/spec/template/spec/containers/0/volumeMounts' },
  },
  pullSecretOrder: {
    title: "a ServiceAccount's imagePullSecrets come in a new order each time",
    object: {
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'subject' },
      imagePullSecrets: [...'abc'].map((name) => ({ name })),
    },
    writers: { puller: wants((account) => (account.imagePullSecrets = shuffled(account.imagePullSecrets))) },
    finds: { path: '/imagePullSecrets' },
  },
};
