import t from 'tap';
import { LOOK_ALIKES } from '../cases/look-alikes.js';
import { LOOPS } from '../cases/loops.js';
import { runLoopUntil } from '../cases/running.js';
import { urlOf } from '../support/api-client.js';
import { startController } from '../support/controller.js';
import { configMap, inNamespace, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { sharedGuardedCluster } from '../support/shared.js';

/** By count, which stops more than pace does. */
const ENFORCING = {
  redundant: { action: 'Drop', admitOnAttempt: 3 },
  oscillation: { action: 'Hold', after: 3 },
  churn: { action: 'Hold', after: 20 },
};

const cluster = await sharedGuardedCluster(t);
const operator = cluster.as('operator');

/** The stored object as exact text, without what differs between namespaces and moments. */
async function contentOf(object) {
  const { text } = await cluster.admin.send('GET', urlOf(object));
  const managers = JSON.parse(text).metadata.managedFields.map(({ manager, fieldsV1 }) =>
    JSON.stringify([manager, fieldsV1]),
  );
  const fields = /"(namespace|uid|resourceVersion|creationTimestamp|deletionTimestamp|time|lastProbeTime)":"[^"]*"/g;
  return [text.replace(/"managedFields":\[.*?"[^"]*"\}\]/, '').replace(fields, ''), ...managers.sort()];
}

async function isStoredAsSent(t, [, template, steps], spec) {
  const namespaces = [await cluster.guarded(spec), await cluster.namespace()];
  const objects = await Promise.all(namespaces.map((namespace) => operator.create(inNamespace(namespace, template))));
  let before = await contentOf(objects[1]);
  for (const [index, step] of steps.entries()) {
    const responses = await Promise.all(objects.map((object) => step(operator, object, cluster)));
    const [guarded, twin] = await Promise.all(objects.map(contentOf));
    t.same([responses[0].status, guarded], [200, twin], `step ${index + 1} is stored as it is without the webhook`);
    t.notSame(twin, before, 'and it is a change');
    before = twin;
  }
}

for (const lookAlike of LOOK_ALIKES) t.test(lookAlike[0], (t) => isStoredAsSent(t, lookAlike, ENFORCING));

t.test('under Trim, a transition still moves its condition to the end', (t) =>
  isStoredAsSent(t, LOOK_ALIKES.at(-1), { ...ENFORCING, redundant: { action: 'Drop', mixedWrites: 'Trim' } }),
);

t.test('one unchanged write to each of many objects is no finding', async (t) => {
  const namespace = await cluster.guarded({ ...ENFORCING, wasted: { action: 'Throttle', after: 20 } });
  for (let index = 0; index < 40; index++) {
    const object = await operator.create(inNamespace(namespace, configMap({ metadata: { name: `item-${index}` } })));
    t.match(await cluster.as('migrator').put(object), { status: 200, warnings: { length: 0 } });
  }
});

t.test('a newcomer writes to a path that is being held', async (t) => {
  const isHeld = (run) => run.messages().some((message) => message.includes('held'));
  const loop = await runLoopUntil(cluster, LOOPS.twoParents, await cluster.guarded(ENFORCING), isHeld);
  for (const newcomer of [cluster.person('pat'), cluster.as('third-controller')]) {
    const parent = (await operator.get(loop.object)).metadata.labels.parent === 'a' ? 'b' : 'a';
    const { body } = await newcomer.merge(loop.object, { metadata: { labels: { parent } } });
    t.equal(body.metadata.labels.parent, parent, `${newcomer.user} gets its way`);
  }
});

t.test('first writes beside a busy status writer', async (t) => {
  const object = await operator.create(inNamespace(await cluster.guarded(ENFORCING), widget()));
  let progress = 0;
  let isBusy = true;
  const busy = Array.from({ length: 3 }, async () => {
    while (isBusy) await cluster.as('reporter').merge(object, { status: { progress: ++progress } }, '/status');
  });
  for (let index = 0; index < 15; index++) {
    const { body, warnings } = await operator.merge(object, {
      metadata: { labels: { [`key-${index}`]: 'set' } },
      spec: { colour: `c${index}` },
    });
    t.same([body.metadata.labels[`key-${index}`], body.spec.colour, warnings], ['set', `c${index}`, []]);
  }
  isBusy = false;
  await Promise.all(busy);
});

t.test('a strict controller gets its empty map on the third attempt, and settles', async (t) => {
  const object = await operator.create(inNamespace(await cluster.guarded(ENFORCING), widget()));
  const reconcile = ({ spec }, client) => !spec.nodeSelector && client.merge(object, { spec: { nodeSelector: {} } });
  const controller = await startController(operator, object, { reconcile, requeues: true });
  await until('the empty map', async () => (await operator.get(object)).spec.nodeSelector);
  await controller.stop();
  t.equal(controller.responses.length, 3);
});
