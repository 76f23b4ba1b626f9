// Controllers that follow an outside input, believe a 200 and never resync. Each story is given the object and
// `wish(client, patch)`, which fails unless the merge patch is stored as sent.
import { setTimeout as sleep } from 'node:timers/promises';
import { configMap, containerOf, deployment, edited, service, widget } from '../support/objects.js';
import { until } from '../support/processes.js';

async function every(milliseconds, times, step) {
  for (let turn = 0; turn < times; turn++) await Promise.all([step(turn), turn < times - 1 && sleep(milliseconds)]);
}

const annotated = (annotations) => ({ metadata: { annotations } });

const refusing = (namespace) => [
  {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingAdmissionPolicy',
    metadata: { name: namespace },
    spec: {
      matchConstraints: {
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] }],
      },
      validations: [{ expression: "object.data.mode != 'forbidden'" }],
    },
  },
  {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata: { name: namespace },
    spec: { policyName: namespace, validationActions: ['Deny'] },
  },
];

/** Without a `policy`, a case runs under the production example with flips held too. */
export const WISHES = [
  {
    title: "a Service's selector follows a primary that flaps",
    object: service(),
    story: ({ cluster, wish }) =>
      every(3000, 7, (turn) => wish(cluster.as('failover'), { spec: { selector: { app: `db-${turn % 2}` } } })),
  },
  {
    title: 'a busy mark is set and removed for each item of a batch',
    object: widget(),
    story: ({ cluster, wish }) =>
      every(90, 30, (turn) => wish(cluster.as('worker'), annotated({ busy: turn % 2 ? null : 'true' }))),
  },
  {
    title: 'a backend in a crash loop leaves and joins a list',
    object: configMap(),
    story: ({ cluster, wish }) =>
      every(2500, 9, (turn) => wish(cluster.as('balancer'), { data: { backends: turn % 2 ? 'a,b,c' : 'a,b' } })),
  },
  {
    title: 'a custom resource gets its first empty map',
    object: widget(),
    policy: { redundant: { action: 'Drop' } },
    story: ({ cluster, wish }) => wish(cluster.as('operator'), { spec: { nodeSelector: {} } }),
  },
  {
    title: 'an empty list is given, taken back and given again',
    object: widget(),
    story: ({ cluster, wish }) =>
      every(4000, 5, (turn) => wish(cluster.as('operator'), { spec: { args: turn % 2 ? null : [] } })),
  },
  {
    title: 'a heartbeat each second is never six seconds old',
    object: widget(),
    async story({ cluster, object, expect }) {
      const beats = [];
      await every(1000, 24, async (turn) => {
        const refreshTime = new Date().toISOString();
        const { body } = await cluster.as('agent').merge(object, { status: { refreshTime } }, '/status');
        if (body.status.refreshTime === refreshTime) beats.push(turn);
      });
      expect(
        [...beats, 24].filter((turn, index) => turn - (beats[index - 1] ?? 0) >= 6),
        [],
      );
    },
  },
  {
    title: 'two versions of an operator fight over an image, and the one whose image stands is removed',
    object: deployment(),
    policy: 'production',
    async story({ cluster, object, expect }) {
      const set = async (image) => {
        const { body } = await cluster
          .as(`operator-${image.at(-1)}`)
          .edit(object, (copy) => (containerOf(copy).image = image));
        expect(containerOf(body).image, image);
      };
      await every(300, 50, (turn) => set(`app:${2 - (turn % 2)}`));
      await set('app:2');
    },
  },
  {
    title: "Flux's helm-controller upgrades and rolls back five times",
    object: deployment(),
    story: ({ cluster, object, expect }) =>
      every(2200, 10, async (turn) => {
        const flux = cluster.as('system:serviceaccount:flux-system:helm-controller', 'helm-controller');
        const wanted = edited(await flux.get(object), (copy) => (containerOf(copy).image = `app:${2 - (turn % 2)}`));
        expect(containerOf((await flux.put(wanted)).body).image, containerOf(wanted).image);
      }),
  },
  {
    title: "an admission policy refuses a value each time, while the key's owner edits other keys",
    object: configMap(),
    async story({ cluster, object, wish, expect }) {
      for (const policy of refusing(object.metadata.namespace)) await cluster.admin.create(policy);
      const ask = (query) => cluster.as('insister').merge(object, { data: { mode: 'forbidden' } }, query);
      await until('the policy to be in force', async () => (await ask('?dryRun=All')).status === 422);
      await every(200, 80, async (turn) => {
        expect((await ask()).status, 422);
        await wish(cluster.as('creator'), { data: { [`key-${turn}`]: 'set' } });
      });
    },
  },
];
