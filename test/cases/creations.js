// Loops of creations and refusals, and ordinary work that looks like them. Each takes a turn every `everyMs`.
import { randomBytes } from 'node:crypto';
import { accountOf } from '../support/api-client.js';
import { configMap, deployment, inNamespace, pod, widget } from '../support/objects.js';

/** `operator` and `kubelet` are clients. What `make` creates belongs to `owner`, and it gives the server's answer. */
export async function stageFor(cluster, namespace) {
  const [operator, kubelet] = [cluster.as(`operator-of-${namespace}`), cluster.as('system:node:fake')];
  const owner = await cluster.admin.create(inNamespace(namespace, widget({ metadata: { name: 'shop' } })));
  const { apiVersion, kind, metadata } = owner;
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  const make = (object, name) =>
    operator.post({
      ...object,
      metadata: { ...object.metadata, name: undefined, namespace, ownerReferences, ...name },
    });
  const setPhase = (object, phase) => kubelet.merge(object, { status: { phase } }, '/status');
  return { cluster, namespace, operator, user: accountOf(`operator-of-${namespace}`), owner, make, setPhase };
}

const daemonSet = () => {
  const { spec, ...rest } = deployment();
  return { ...rest, kind: 'DaemonSet', spec: { ...spec, replicas: undefined } };
};

const EVERY_SOURCE = ['webhook', 'audit', 'watch'];

/** The webhook sees creations alone, and not what becomes of them. */
const UNSEEN_END = { rule: 'recreate', says: /^No deletion was seen\. If the garbage collector/ };

export const requestWithKey = (revision) =>
  widget({
    metadata: { annotations: { revision: String(revision) } },
    spec: { data: { request: randomBytes(700).toString('base64') } },
  });

/** What one source should say of a loop. */
export const findsOf = ({ finds, webhookFinds }, source) => ({ ...finds, ...(source === 'webhook' && webhookFinds) });

/** `turn(stage, number, last)` is given what its last turn gave. `namedBy` are the sources that can see the loop. */
export const CREATION_LOOPS = {
  pile: {
    title: 'numbered ConfigMaps with the same content pile up',
    everyMs: 2000,
    turn: ({ make }, turn) => make(configMap(), { name: `settings-${turn}` }),
    namedBy: EVERY_SOURCE,
    finds: { rule: 'recreate', name: 'settings-*', says: /ConfigMap named settings-\* for Widget shop.*pile up/ },
    helps: /ResourceQuota/,
  },
  replacedPod: {
    title: 'an operator keeps deleting its Pod, and making another under a new name',
    everyMs: 3000,
    async turn({ make, operator }, turn, last) {
      if (last) await operator.remove(last.body);
      return make(pod(), { generateName: 'worker-' });
    },
    namedBy: EVERY_SOURCE,
    finds: { rule: 'recreate', name: 'worker-*', says: /Pod named worker-\* for Widget shop.*soon deleted or fails/ },
  },
  failingPod: {
    title: 'each Pod fails, and the next is the same',
    everyMs: 4000,
    async turn({ make, setPhase }, turn) {
      await setPhase((await make(pod(), { name: `migration-${turn}` })).body, 'Failed');
    },
    // Kubelets are not reviewed.
    namedBy: ['audit', 'watch'],
    finds: { rule: 'recreate', name: 'migration-*', says: /soon deleted or fails/ },
  },
  madeAgain: {
    title: 'each reconcile deletes a ConfigMap and makes it again',
    everyMs: 5000,
    async turn({ make, operator }, turn, last) {
      if (last) await operator.remove(last.body);
      return make(configMap(), { name: 'startup' });
    },
    namedBy: EVERY_SOURCE,
    finds: { rule: 'recreate', name: 'startup', says: /update in place/ },
  },
  exists: {
    title: 'an operator keeps creating a DaemonSet that exists',
    everyMs: 3000,
    turn: ({ make }) => make(daemonSet(), { name: 'agent' }),
    namedBy: ['webhook', 'audit'],
    finds: { rule: 'rejected', name: 'agent', says: /creation with 409 AlreadyExists/ },
    webhookFinds: UNSEEN_END,
  },
  existsAndIsUpdated: {
    title: 'the same, where the updates of another writer prove that it exists',
    everyMs: 3000,
    async turn({ make, cluster, namespace }, turn) {
      await make(configMap(), { name: 'shared' });
      const shared = inNamespace(namespace, configMap({ metadata: { name: 'shared' } }));
      await cluster.admin.merge(shared, { data: { turn: String(turn) } });
    },
    namedBy: ['webhook', 'audit'],
    finds: { rule: 'rejected', name: 'shared', says: /creation with 409 AlreadyExists/ },
  },
  collected: {
    title: 'a writer creates a report, and the control plane deletes it',
    everyMs: 3000,
    async turn({ make, cluster }) {
      await cluster.as('system:kube-controller-manager').remove((await make(configMap(), { name: 'report' })).body);
    },
    namedBy: EVERY_SOURCE,
    finds: { rule: 'recreate', name: 'report', says: /If two do/ },
    webhookFinds: UNSEEN_END,
  },
  samePod: {
    title: 'an operator keeps deleting its Pod, and making it again under the same name',
    everyMs: 5000,
    async turn({ make, operator }, turn, last) {
      if (last) await operator.remove(last.body);
      return make(pod(), { name: 'database' });
    },
    namedBy: EVERY_SOURCE,
    finds: { rule: 'recreate', name: 'database', says: /update in place/ },
  },
  newKey: {
    title: 'a request is made again and again under one owner, each time with a new key',
    everyMs: 6000,
    turn: ({ make }, turn) => make(requestWithKey(turn), { generateName: 'request-' }),
    namedBy: EVERY_SOURCE,
    finds: { rule: 'recreate', name: 'request-*', says: /Widget named request-\* for Widget shop.*pile up/ },
  },
  staleCopy: {
    title: 'a status is sent from the same stale copy',
    everyMs: 10_000,
    async turn({ operator, owner, cluster }, turn) {
      if (turn === 0) await cluster.admin.merge(owner, { spec: { colour: 'blue' } });
      await operator.put({ ...owner, status: { phase: 'Ready' } }, '/status');
    },
    namedBy: ['webhook', 'audit'],
    finds: { rule: 'rejected', name: 'shop', says: /update with 409 Conflict.*stale copy/ },
  },
};

export const ORDINARY_WORK = {
  scaleUp: {
    title: 'a scale-up to 500 Pods',
    everyMs: 700,
    async turn({ make }, turn) {
      for (let index = 0; index < 5 && turn < 100; index++) await make(pod(), { generateName: 'web-' });
    },
  },
  completions: {
    title: 'Pods that succeed, and are cleared away',
    everyMs: 1000,
    async turn({ make, setPhase, operator }) {
      const { body } = await make(pod(), { generateName: 'task-' });
      await setPhase(body, 'Succeeded');
      await operator.remove(body);
    },
  },
  everyNamespace: {
    title: 'one new object in each of 200 namespaces',
    everyMs: 350,
    async turn({ cluster, operator }, turn) {
      if (turn < 200) await operator.post(inNamespace(await cluster.guarded(), configMap()));
    },
  },
  newContent: {
    title: 'numbered ConfigMaps, each with content of its own',
    everyMs: 2000,
    turn: ({ make }, turn) => make(configMap({ data: { shard: String(turn) } }), { name: `shard-${turn}` }),
  },
  edits: {
    title: 'a ConfigMap is made anew for each edit',
    everyMs: 4000,
    async turn({ make, operator }, turn, last) {
      if (last) await operator.remove(last.body);
      return make(configMap({ data: { rule: String(turn) } }), { name: 'rules' });
    },
  },
  retries: {
    title: 'conflicts that are resolved on a retry',
    everyMs: 3000,
    async turn({ operator, owner, cluster }, turn) {
      const copy = await operator.get(owner);
      await cluster.admin.merge(owner, { spec: { count: turn } });
      await operator.put({ ...copy, status: { progress: turn } }, '/status');
      await operator.put({ ...(await operator.get(owner)), status: { progress: turn } }, '/status');
    },
  },
  tidying: {
    title: 'each reconcile deletes what is not there',
    everyMs: 3000,
    turn: ({ operator, namespace }) => operator.remove(inNamespace(namespace, configMap())),
  },
};

/** Takes turns for as long as `goesOn()`. `wait` lets the time between two pass. */
export async function play({ turn, everyMs }, stage, wait, goesOn) {
  let last;
  for (let number = 0; goesOn(); number++) {
    last = await turn(stage, number, last);
    await wait(everyMs);
  }
}

/** The loops of a survey, each with the name of its object. */
export const loopsIn = ({ looping }, namespace) =>
  looping
    .filter(({ object }) => !namespace || object.namespace === namespace)
    .flatMap(({ object, loops }) => loops.map((loop) => ({ ...loop, name: object.name })));
