// Busy work and slow loops under production.yaml, side by side on a real control plane. The webhook is registered as the
// chart does it, so it sees nothing that the control plane writes.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { parse } from 'yaml';
import { requestWithKey, stageFor } from '../cases/creations.js';
import { CULPRITS } from '../cases/operator-storm.js';
import { REPORTS } from '../cases/storm.js';
import { inRepo } from '../support/deadband.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { condition, configMap, deployment, inNamespace, pod, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';
import { ROLLOUT_MS, startFakeKubelet } from '../support/workloads.js';

const PRODUCTION = parse(readFileSync(inRepo('examples/policies/production.yaml'), 'utf8')).spec;

/** A slow loop is named once it has lasted a minute. */
const SLOW_NAMED_WITHIN_MS = 90_000;

/** Longer than a report takes to be published. */
const PUBLISHING_MS = 8000;

const cluster = await required(t, () => helm(4) && startGuardedCluster({ chart: {}, controllers: true }));
t.teardown(() => cluster.stop());
const { admin } = cluster;

/** Calls `turn` on a timer, for as long as `goesOn(number)`. */
async function every(milliseconds, goesOn, turn) {
  for (let number = 0; goesOn(number); number++) await Promise.all([turn(number), sleep(milliseconds)]);
}

const times = (count) => (number) => number < count;

const reportsIn = async ({ namespace }) =>
  (await admin.list(REPORTS)).filter(({ object }) => object.namespace === namespace);

const setStatus = async ({ operator }, object, status) =>
  (await operator.merge(object, { status }, '/status')).body.status;

const JOB = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  spec: { template: { spec: { ...pod().spec, restartPolicy: 'Never' } } },
};

const HEALTHY = {
  async "a queue's counter goes up and down while its controller admits one job after another"(t, stage) {
    await every(1000, times(45), async (turn) => {
      const job = await admin.create(inNamespace(stage.namespace, widget({ metadata: { name: `job-${turn}` } })));
      await setStatus(stage, stage.owner, { progress: 1 });
      await setStatus(stage, job, { phase: 'Admitted' });
      t.match(await setStatus(stage, stage.owner, { progress: 0 }), { progress: 0 });
    });
  },

  async 'a time in a status is renewed each second, and every beat is stored'(t, stage) {
    await every(1000, times(45), async () => {
      const lastActiveTime = new Date().toISOString();
      t.same(await setStatus(stage, stage.owner, { lastActiveTime }), { lastActiveTime });
    });
  },

  async 'twenty like Jobs are submitted 4 s apart, and complete'(t, { operator, namespace }) {
    t.teardown(startFakeKubelet(cluster, [namespace]));
    await every(4000, times(20), (turn) => operator.create({ ...JOB, metadata: { namespace, name: `run-${turn}` } }));
    const jobs = () => admin.list(`/apis/batch/v1/namespaces/${namespace}/jobs`);
    const areComplete = async () => (await jobs()).filter(({ status }) => status.completionTime).length === 20;
    await until('the Jobs to complete', areComplete, ROLLOUT_MS);
  },
};

/** `start(stage)` gives the loop's turn. */
const LOOPS = {
  'an operator has a real loop, and some real work beside it': {
    everyMs: 200,
    finds: { rule: 'churn', object: { name: 'shop' } },
    start: (stage) => async (turn) => {
      const message = `checked at ${new Date().toISOString()}`;
      await setStatus(stage, stage.owner, { conditions: [condition('Ready', { message })] });
      if (turn % 10 === 0) await stage.make(configMap({ data: { shard: String(turn) } }), { name: `shard-${turn}` });
    },
  },
  'one writer scales a Deployment between 0 and 1 every 4 s': {
    everyMs: 4000,
    finds: { rule: 'oscillation', paths: ['/spec/replicas'], suggestedPolicy: undefined },
    async start({ operator, namespace }) {
      const object = await admin.create(inNamespace(namespace, deployment()));
      return (turn) => operator.merge(object, { spec: { replicas: 1 - (turn % 2) } }, '/scale');
    },
  },
  'an operator deletes its Pod and makes it again under the same name, every 5 s': {
    everyMs: 5000,
    finds: { rule: 'recreate', object: { kind: 'Pod', name: 'subject' } },
    start:
      ({ operator, make, namespace }) =>
      async () => {
        await operator.remove(inNamespace(namespace, pod()));
        await make(pod(), { name: 'subject' });
      },
  },
  'a request is made again and again under one owner, each time with a new key': {
    everyMs: 6000,
    finds: { rule: 'recreate', object: { name: 'request-*' } },
    start: (stage) => async (turn) => {
      const { body } = await stage.make(requestWithKey(turn), { generateName: 'request-' });
      await admin.merge(body, { status: { phase: 'Pending' } }, '/status');
    },
  },
  'a writer creates a report, and the garbage collector deletes it': {
    everyMs: 3000,
    finds: { rule: 'recreate', object: { name: 'report' }, likelyFix: /garbage collector/ },
    start({ make }) {
      const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name: 'gone', uid: 'gone' }];
      return () => make(configMap(), { name: 'report', ownerReferences });
    },
  },
};

const newStage = async () => stageFor(cluster, await cluster.guarded(PRODUCTION));

t.jobs = Object.keys({ ...HEALTHY, ...LOOPS }).length + 1;

for (const [title, story] of Object.entries(HEALTHY)) {
  t.test(title, async (t) => {
    const stage = await newStage();
    await story(t, stage);
    await sleep(PUBLISHING_MS);
    t.same(await reportsIn(stage), [], 'it has no LoopReport');
    const own = (await admin.list(CULPRITS)).filter(({ writer }) => writer.user === stage.user);
    t.same(
      own.filter(({ state, suggestedPolicy }) => state === 'Looping' || suggestedPolicy),
      [],
      'its writer is not looping, and gets no policy',
    );
  });
}

t.test('a status names a new revision five times a second for 15 s, and each is stored', async (t) => {
  const stage = await newStage();
  await every(200, times(75), async () => {
    const conditions = [condition('Ready', { message: `Applied revision ${randomBytes(20).toString('hex')}` })];
    t.same(await setStatus(stage, stage.owner, { conditions }), { conditions });
  });
});

for (const [title, { everyMs, finds, start }] of Object.entries(LOOPS)) {
  t.test(title, async (t) => {
    const stage = await newStage();
    let goesOn = true;
    const running = every(everyMs, () => goesOn, await start(stage));
    async function named() {
      await sleep(1000);
      const reports = await reportsIn(stage);
      return reports.some(({ suggestedPolicy, noRemedy }) => suggestedPolicy ?? noRemedy) && reports;
    }
    const reports = await until('its LoopReport', named, SLOW_NAMED_WITHIN_MS).finally(() => (goesOn = false));
    await running;
    t.match(reports, { length: 1, 0: finds });
  });
}
