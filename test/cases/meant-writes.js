// Writes that somebody meant, beside or after something that looks like a loop. Each story is given the object and:
// `meant(client, patch, suffix)`, which fails unless the merge patch is stored as sent; `loop`, for a write that may be held.
import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { condition, configMap, containerOf, deployment, pod, widget } from '../support/objects.js';

const timeAt = (index) => new Date(Date.UTC(2026, 0, 1, 0, index)).toISOString().replace('.000', '');
const commit = (index) => createHash('sha1').update(String(index)).digest('hex');
const labelled = (labels) => ({ metadata: { labels } });
const annotated = (annotations) => ({ metadata: { annotations } });
const sideAt = (turn) => `side-${turn % 2}`;

async function repeat(times, step) {
  for (let turn = 0; turn < times; turn++) await step(turn);
}

/** What `object` has at each place that the merge patch sets. */
export const partOf = (object, patch) =>
  patch?.constructor === Object && Object.keys(patch).length > 0
    ? Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, partOf(object?.[key], value)]))
    : (object ?? null);

const DROP = { redundant: { action: 'Drop' } };
const GUARD_LABELS = { overwrite: { action: 'Hold' } };

const movesImage = (title, writerOf) => ({
  title,
  object: deployment(),
  story: ({ cluster, object, expect }) =>
    repeat(8, async (turn) => {
      const image = `app:${2 - (turn % 2)}`;
      const { body } = await writerOf(cluster).edit(object, (copy) => (containerOf(copy).image = image));
      expect(containerOf(body).image, image);
    }),
});

/** Without a `policy`, a case runs under one that counts. */
export const MEANT_WRITES = [
  {
    title: 'a new revision comes with each flip of a label, and then alone',
    object: widget(),
    async story({ cluster, meant }) {
      const operator = cluster.as('operator');
      await repeat(8, (turn) =>
        meant(operator, { ...labelled({ parent: sideAt(turn) }), spec: { colour: commit(turn) } }),
      );
      await meant(operator, { spec: { colour: commit('last') } });
    },
  },
  {
    title: "one writer's heartbeat comes after another's churn",
    object: widget(),
    async story({ cluster, meant, loop }) {
      const beat = (index) => ({ status: { conditions: [condition('Ready', { lastHeartbeatTime: timeAt(index) })] } });
      await meant(cluster.as('agent'), beat(0), '/status');
      await repeat(26, (turn) => loop(cluster.as('syncer'), { status: { refreshTime: timeAt(turn) } }, '/status'));
      await meant(cluster.as('agent'), beat(1), '/status');
      await meant(cluster.as('syncer'), beat(2), '/status');
    },
  },
  {
    title: 'a request with a new id is acknowledged by its removal',
    object: widget(),
    story: ({ cluster, meant }) =>
      repeat(6, async () => {
        await meant(cluster.as('requester'), annotated({ 'example.com/work': randomUUID() }));
        await meant(cluster.as('worker'), annotated({ 'example.com/work': null }));
      }),
  },
  {
    title: "a controller keeps answering kubectl's one request",
    object: widget(),
    story: ({ cluster, meant }) =>
      repeat(6, async () => {
        await meant(cluster.person('pat', 'kubectl-annotate'), annotated({ 'example.com/backup': 'now' }));
        await meant(cluster.as('worker'), annotated({ 'example.com/backup': null }));
      }),
  },
  movesImage('helm, under a service account, moves an image up and back', (cluster) => cluster.as('ci', 'helm')),
  movesImage('a person does the same with any client', (cluster) => cluster.person('pat', 'some-script')),
  {
    title: 'a label is toggled slowly after a burst of flips was held',
    object: configMap(),
    policy: { oscillation: { action: 'Hold', window: '2s' } },
    async story({ cluster, object, meant, loop, expect }) {
      const operator = cluster.as('operator');
      let isHeld = false;
      for (let turn = 0; turn < 100 && !isHeld; turn++) {
        isHeld = /held/.test((await loop(operator, labelled({ mode: sideAt(turn) }))).warnings.join());
      }
      expect(isHeld, true);
      await repeat(3, async () => {
        await sleep(2100);
        const { labels } = (await operator.get(object)).metadata;
        await meant(operator, labelled({ mode: sideAt(labels.mode === sideAt(0) ? 1 : 0) }));
      });
    },
  },
  {
    title: 'one user sets a label with kubectl apply, and corrects it with kubectl label',
    object: configMap(),
    policy: { overwrite: { action: 'Deny' } },
    async story({ cluster, meant }) {
      await meant(cluster.person('pat', 'kubectl-client-side-apply'), labelled({ team: 'rde' }));
      await meant(cluster.person('pat', 'kubectl-label'), labelled({ team: 'red' }));
    },
  },
  {
    title: "a person corrects a controller's label",
    object: configMap(labelled({ team: 'red' })),
    policy: GUARD_LABELS,
    story: ({ cluster, meant }) => meant(cluster.person('pat', 'kubectl-label'), labelled({ team: 'blue' })),
  },
  {
    title: "a second controller promotes a new Pod's role",
    object: pod(labelled({ role: 'replica' })),
    policy: GUARD_LABELS,
    story: ({ cluster, meant }) => meant(cluster.as('failover'), labelled({ role: 'primary' })),
  },
  {
    title: 'a controller sends one empty value, and then another',
    object: widget(),
    async story({ cluster, meant }) {
      for (const spec of [{ nodeSelector: {} }, { args: [] }, { nodeSelector: null }])
        await meant(cluster.as('operator'), { spec });
    },
  },
  {
    title: 'a status field is a commit hash, and a count of bytes changes beside a flip',
    object: widget(),
    async story({ cluster, meant }) {
      const operator = cluster.as('operator');
      await repeat(28, (turn) => meant(operator, { status: { phase: commit(turn) } }, '/status'));
      await repeat(8, (turn) =>
        meant(operator, {
          ...labelled({ parent: sideAt(turn) }),
          spec: { colour: String(1610612736 + turn * 2 ** 24) },
        }),
      );
    },
  },
  {
    title: "Patroni's synchronous standby goes between two members",
    object: configMap(),
    story: ({ cluster, meant }) =>
      repeat(8, (turn) => meant(cluster.as('patroni'), annotated({ sync_standby: `db-${turn % 2}` }))),
  },
  {
    title: 'a person gives a custom resource an empty list',
    object: widget(),
    policy: DROP,
    story: ({ cluster, meant }) => meant(cluster.person('pat', 'kubectl-edit'), { spec: { args: [] } }),
  },
  {
    title: 'a controller reorders a set on purpose, and has it by its third attempt on any one replica',
    object: widget({ spec: { tags: ['a', 'b'] } }),
    policy: DROP,
    async story({ cluster, loop, expect }) {
      let tags;
      for (let attempt = 0; attempt <= 2 * cluster.replicas.length && tags !== 'b,a'; attempt++) {
        tags = (await loop(cluster.as('operator'), { spec: { tags: ['b', 'a'] } })).body.spec.tags.join();
      }
      expect(tags, 'b,a');
    },
  },
];
