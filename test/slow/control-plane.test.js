// With every rule enforcing, and kube-controller-manager not exempt, a cluster does what it does without the webhook.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { accountOf, urlOf } from '../support/api-client.js';
import { helmClient } from '../support/chart.js';
import { policy } from '../support/deadband.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { configMap, containerOf, deployment, edited, inNamespace, podSpecOf, service } from '../support/objects.js';
import { scratch, until } from '../support/processes.js';
import { helm as findHelm, required } from '../support/tools.js';
import { isRolledOut, ROLLOUT_MS, startFakeKubelet } from '../support/workloads.js';

const EVERYTHING = {
  redundant: { action: 'Drop', mixedWrites: 'Trim' },
  overwrite: { action: 'Deny' },
  oscillation: { action: 'Hold' },
  churn: { action: 'Hold' },
  wasted: { action: 'Throttle' },
};

const cluster = await required(
  t,
  () =>
    findHelm(3) && findHelm(4) && startGuardedCluster({ controllers: true, controllerUser: accountOf('controllers') }),
);
t.teardown(() => cluster.stop());
const { admin } = cluster;
await admin.create(policy(EVERYTHING));
await until('the policy', async () => (await admin.get(policy())).status);

const isGone = async (object) => (await admin.send('GET', urlOf(object))).status === 404;
const untilControllers = (what, probe) => until(what, probe, ROLLOUT_MS);
const rolledOut = (object) => untilControllers('the rollout', async () => isRolledOut(await admin.get(object)));
const podsIn = (namespace) => admin.list(`/api/v1/namespaces/${namespace}/pods`);

async function stateOf(object) {
  const { metadata, spec } = await admin.get(object);
  const sets = await admin.list(`/apis/apps/v1/namespaces/${metadata.namespace}/replicasets`);
  const revisionOf = ({ annotations }) => annotations?.['deployment.kubernetes.io/revision'];
  return {
    spec,
    revision: revisionOf(metadata),
    sets: sets.map((set) => [revisionOf(set.metadata), containerOf(set).image, set.spec.replicas].join()).sort(),
    pods: (await podsIn(metadata.namespace)).map((pod) => pod.spec.containers[0].image),
  };
}

function workloadChart() {
  const chart = scratch();
  const web = deployment({
    replicas: 2,
    container: { image: '{{ .Values.image }}' },
    metadata: { labels: { release: '{{ .Values.label }}' } },
  });
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
  writeFileSync(
    join(chart, 'templates/web.yaml'),
    [web, service()].map((object) => JSON.stringify(object)).join('\n---\n'),
  );
  return chart;
}

const helmStory = (major) => async (namespace) => {
  const [helm, chart, web] = [
    helmClient(major, cluster.kubeconfig),
    workloadChart(),
    inNamespace(namespace, deployment()),
  ];
  const release = (version) => [
    'upgrade',
    '--install',
    'web',
    chart,
    '--set',
    `image=app:${version},label=v${version}`,
  ];
  for (const args of [release(1), release(2), ['rollback', 'web'], release(3), ['rollback', 'web']]) {
    await helm.run(...args, '-n', namespace);
    await rolledOut(web);
  }
  return stateOf(web);
};

/** Each runs in a namespace, and gives how things stand at its end. */
const STORIES = {
  async 'rollouts, a restart and a rollback'(namespace) {
    const web = await admin.create(inNamespace(namespace, deployment({ replicas: 3 })));
    const target = ['deployment/subject', '-n', namespace];
    for (const args of [
      ['set', 'image', ...target, 'main=app:2'],
      ['rollout', 'undo', ...target],
      ['rollout', 'restart', ...target],
      ['set', 'image', ...target, 'main=app:3'],
    ]) {
      await rolledOut(web);
      await cluster.kubectl(args);
    }
    await rolledOut(web);
    return edited(await stateOf(web), ({ spec }) => delete spec.template.metadata.annotations);
  },

  async 'scaling up and down behind a Service'(namespace) {
    const web = await admin.create(inNamespace(namespace, deployment({ replicas: 1 })));
    await admin.create(inNamespace(namespace, service()));
    for (const replicas of [3, 1, 3, 1, 3, 1, 3, 2]) {
      await admin.merge(web, { spec: { replicas } }, '/scale');
      await rolledOut(web);
    }
    return stateOf(web);
  },

  async 'a StatefulSet is updated'(namespace) {
    const set = await admin.create(inNamespace(namespace, { ...deployment({ replicas: 2 }), kind: 'StatefulSet' }));
    await rolledOut(set);
    await admin.edit(set, (object) => (containerOf(object).image = 'app:2'));
    await rolledOut(set);
    return stateOf(set);
  },

  async 'a Job completes'(namespace) {
    const template = { spec: { ...podSpecOf(deployment()), restartPolicy: 'Never' } };
    const job = await admin.create({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'subject', namespace },
      spec: { completions: 8, parallelism: 2, template },
    });
    await untilControllers('the Job', async () => (await admin.get(job)).status.completionTime);
    return (await admin.get(job)).status.succeeded;
  },

  async 'a CronJob runs, and its Job is cleared away'(namespace) {
    const template = { spec: { ...podSpecOf(deployment()), restartPolicy: 'Never' } };
    const cronJob = await admin.create({
      apiVersion: 'batch/v1',
      kind: 'CronJob',
      metadata: { name: 'subject', namespace },
      spec: { schedule: '* * * * *', successfulJobsHistoryLimit: 0, jobTemplate: { spec: { template } } },
    });
    // A run that it seems to have missed starts at once.
    await admin.merge(
      cronJob,
      { status: { lastScheduleTime: new Date(Date.now() - 120_000).toISOString() } },
      '/status',
    );
    await untilControllers('its run', async () => (await admin.get(cronJob)).status.lastSuccessfulTime);
    return untilControllers(
      'its Job to go',
      async () => (await admin.list(`/apis/batch/v1/namespaces/${namespace}/jobs`)).length === 0,
    );
  },

  async 'garbage is collected'(namespace) {
    const create = (name) => admin.create(inNamespace(namespace, deployment({ replicas: 2, metadata: { name } })));
    for (const [web, propagationPolicy] of [
      [await create('first'), 'Foreground'],
      [await create('second'), 'Background'],
    ]) {
      await rolledOut(web);
      await admin.send('DELETE', urlOf(web), { propagationPolicy });
      await untilControllers('the Deployment to go', () => isGone(web));
    }
    return untilControllers('their pods to go', async () => (await podsIn(namespace)).length === 0);
  },

  async 'a namespace is deleted'(name) {
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    await admin.create(inNamespace(name, configMap()));
    await rolledOut(await admin.create(inNamespace(name, deployment({ replicas: 2 }))));
    await admin.remove(namespace);
    return untilControllers('the namespace to go', () => isGone(namespace));
  },

  'helm upgrade and rollback, with Helm 3': helmStory(3),
  'helm upgrade and rollback, with Helm 4': helmStory(4),
};

t.test('the control plane', async (t) => {
  const served = [];
  t.teardown(startFakeKubelet(cluster, served));
  t.jobs = 4;
  for (const [title, story] of Object.entries(STORIES)) {
    t.test(title, async (t) => {
      const namespaces = [await cluster.guarded(), await cluster.namespace()];
      served.push(...namespaces);
      const [guarded, twin] = await Promise.all(namespaces.map(story));
      t.same(guarded, twin);
    });
  }
});

t.test('the webhook', async (t) => {
  const [replica] = cluster.replicas;
  t.ok((await replica.metric('deadband_reviews_total')) > 300, 'it was in the path');
  t.same(
    replica.logs().filter(({ action }) => ['Hold', 'Deny', 'Throttle'].includes(action)),
    [],
    'and stopped nothing',
  );
  const reported = await Promise.all(
    ['loopreports', 'culpritreports'].map((plural) => admin.list(`/apis/deadband.dev/v1alpha1/${plural}`)),
  );
  t.same(reported.flat(), [], 'and reports nothing');
  t.same(
    replica.logs().filter(({ rule }) => ['recreate', 'growth', 'churn'].includes(rule)),
    [],
    'not even of what has been deleted',
  );
});
