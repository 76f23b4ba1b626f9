// Loops of creations and refusals, and their look-alikes, side by side on a real control plane. The webhook is
// registered as the chart does it, `watch` runs meanwhile, and `audit` reads the API server's log afterwards.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { CREATION_LOOPS, findsOf, loopsIn, ORDINARY_WORK, play, stageFor } from '../cases/creations.js';
import { PATCH_THAT_REMOVES_NOTHING, REPORTED_LOOPS } from '../cases/reported-loops.js';
import { REPORTS } from '../cases/storm.js';
import { accountOf } from '../support/api-client.js';
import { audited, auditing } from '../support/audit.js';
import { watching } from '../support/commands.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { configMap, deployment, inNamespace, pod, secret } from '../support/objects.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';
import { startFakeKubelet } from '../support/workloads.js';

/** Ten turns of the slowest loop take 90 s. */
const NAMED_WITHIN_MS = 150_000;

const log = auditing([
  { level: 'RequestResponse', verbs: ['create', 'update', 'patch', 'delete'], omitStages: ['RequestReceived'] },
  { level: 'Metadata', users: ['admin'], verbs: ['get'], resources: [{ group: '', resources: ['namespaces'] }] },
]);
const cluster = await required(
  t,
  () => helm(4) && startGuardedCluster({ chart: {}, controllers: true, apiServerFlags: log.apiServerFlags }),
);
t.teardown(() => cluster.stop());
const { admin } = cluster;

const named = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: 'subject' }, spec });
const template = { spec: { ...pod().spec, restartPolicy: 'Never' } };

const STRICTEST = {
  redundant: { action: 'Drop' },
  overwrite: { action: 'Deny' },
  oscillation: { action: 'Hold' },
  churn: { action: 'Hold' },
  wasted: { action: 'Throttle' },
};

async function createIn(...objects) {
  const namespace = await cluster.guarded();
  for (const object of objects) await admin.create(inNamespace(namespace, object));
  return namespace;
}

const stories = await Promise.all(
  Object.values({ ...CREATION_LOOPS, ...ORDINARY_WORK }).map(async (story) => ({
    ...story,
    stage: await stageFor(cluster, await cluster.guarded(STRICTEST)),
  })),
);

const reported = await Promise.all(
  [PATCH_THAT_REMOVES_NOTHING, ...Object.values(REPORTED_LOOPS)].map(async (story) => {
    const stage = await stageFor(cluster, await cluster.guarded());
    const object = await admin.create(inNamespace(stage.namespace, story.object));
    return { ...story, stage, turn: () => story.write(stage.operator, object, stage) };
  }),
);

const loops = stories.filter(({ finds }) => finds);
const reportsIn = async (namespace) =>
  (await admin.list(REPORTS)).filter(({ object }) => object.namespace === namespace);
const areComplete = (reports) =>
  loops
    .filter(({ namedBy }) => namedBy.includes('webhook'))
    .every(({ stage }) =>
      reports.some((report) => report.noRemedy && JSON.stringify(report).includes(`"${stage.user}"`)),
    );
const builtIn = {};
let culprits;

const { result: watched } = await watching(cluster, ['-A', '-o', 'json', 'cm,pods,ds,jobs,widgets'], async () => {
  builtIn.quota = await createIn(named('v1', 'ResourceQuota', { hard: { pods: '0' } }));
  const quota = inNamespace(builtIn.quota, named('v1', 'ResourceQuota'));
  await until('the quota to be in force', async () => (await admin.get(quota)).status.used, NAMED_WITHIN_MS);
  await admin.create(inNamespace(builtIn.quota, deployment({ replicas: 1 })));
  builtIn.jobs = await createIn(
    named('batch/v1', 'Job', { completions: 200, parallelism: 4, template }),
    named('batch/v1', 'CronJob', { schedule: '* * * * *', jobTemplate: { spec: { template } } }),
  );
  const stopKubelet = startFakeKubelet(cluster, [builtIn.jobs]);

  let goesOn = true;
  const playing = [...stories, ...reported].map((story) => play(story, story.stage, sleep, () => goesOn));
  async function isOver() {
    await sleep(1000);
    const reports = await admin.list(REPORTS);
    culprits = await admin.list('/apis/deadband.dev/v1alpha1/culpritreports');
    const job = await admin.get(inNamespace(builtIn.jobs, named('batch/v1', 'Job')));
    return job.status.completionTime && [reports, culprits].every(areComplete);
  }
  await until('the reports, and the end of the Job', isOver, NAMED_WITHIN_MS).finally(() => (goesOn = false));
  await Promise.all([...playing, stopKubelet()]);
});

const lines = await log.lines(admin);
const surveys = { audit: await audited(lines), watch: watched };

for (const story of loops) {
  const { title, stage, finds, namedBy, helps = /No policy ends this/ } = story;
  t.test(title, async (t) => {
    const { rule, name, says: likelyFix } = finds;
    const live = findsOf(story, 'webhook');
    const once = (source, loop) => (namedBy.includes(source) ? { length: 1, 0: loop } : { length: 0 });
    for (const [source, survey] of Object.entries(surveys))
      t.match(loopsIn(survey, stage.namespace), once(source, { rule, name, likelyFix, noRemedy: helps }), source);
    t.match(
      await reportsIn(stage.namespace),
      once('webhook', {
        rule: live.rule,
        object: { name },
        likelyFix: live.says,
        noRemedy: helps,
        suggestedPolicy: undefined,
      }),
      'its LoopReport',
    );
    const own = culprits.filter(({ writer }) => writer.user === stage.user);
    t.match(own, once('webhook', { state: 'Looping', likelyFix: live.says, noRemedy: helps }), 'its CulpritReport');
  });
}

t.test('a control-plane controller keeps creating a Pod that a quota refuses', async (t) => {
  const loop = {
    rule: 'rejected',
    users: ['system:kube-controller-manager'],
    likelyFix: /403 Forbidden \(exceeded quota: subject\)/,
  };
  t.match(loopsIn(surveys.audit, builtIn.quota), { length: 1, 0: loop });
});

for (const { title, stage, finds } of reported.filter(({ finds }) => finds)) {
  t.test(title, async (t) => {
    const { onlyInLog, ...loop } = finds;
    t.match(loopsIn(surveys.audit, stage.namespace), { length: 1, 0: loop }, 'audit');
    t.match(await reportsIn(stage.namespace), onlyInLog ? { length: 0 } : { length: 1, 0: loop }, 'its LoopReport');
  });
}

t.test('nothing else is named', async (t) => {
  const stages = [...stories, ...reported].filter(({ finds }) => finds).map(({ stage }) => stage);
  const looping = [builtIn.quota, ...stages.map(({ namespace }) => namespace)];
  const elsewhere = (found) => found.filter(({ object }) => !looping.includes(object.namespace));
  t.same([surveys.audit.looping, watched.looping, await admin.list(REPORTS)].flatMap(elsewhere), []);
  const users = ['system:kube-controller-manager', accountOf('openshift'), ...stages.map(({ user }) => user)];
  const blamed = [...surveys.audit.culprits, ...culprits.map(({ writer }) => writer)].map(({ user }) => user);
  t.same(
    blamed.filter((user) => !users.includes(user)),
    [],
  );
});

t.test('no creation or deletion was changed or refused', async (t) => {
  const events = lines.map((line) => JSON.parse(line)).filter(({ verb }) => verb === 'create' || verb === 'delete');
  const answers = events.flatMap(({ annotations = {} }) =>
    Object.entries(annotations).flatMap(([key, text]) => (key.startsWith('mutation.webhook') ? JSON.parse(text) : [])),
  );
  t.ok(answers.length > 800, `${answers.length} were reviewed`);
  t.same(
    answers.filter(({ mutated }) => mutated),
    [],
  );
  t.same(
    events.filter(({ responseStatus }) => /webhook "[^"]*deadband/.test(responseStatus.message)),
    [],
  );
});

t.test('no review of a token or of access, Event or Secret reaches the webhook', async (t) => {
  const [namespace, operator, [replica]] = [await cluster.guarded(), cluster.as('operator'), cluster.replicas];
  // A kind that has no namespace is sent whatever the labels of namespaces are.
  async function isReviewed(path, object) {
    const before = await replica.metric('deadband_reviews_total');
    t.equal((await operator.send('POST', path, object)).status, 201, path);
    return (await replica.metric('deadband_reviews_total')) > before;
  }
  const [core, access] = [`/api/v1/namespaces/${namespace}`, '/apis/authorization.k8s.io/v1'];
  const resourceAttributes = { namespace, verb: 'get', resource: 'pods' };
  const event = { metadata: { name: 'subject' }, involvedObject: { namespace } };
  const newEvent = { eventTime: '2026-01-01T00:00:00.000000Z', type: 'Normal', action: 'a', reason: 'b' };
  t.ok(await isReviewed(`${core}/configmaps`, configMap()));
  t.ok(await isReviewed(`${core}/serviceaccounts`, { metadata: { name: 'subject' } }));
  for (const [path, object] of Object.entries({
    '/apis/authentication.k8s.io/v1/tokenreviews': { spec: { token: 'made-up' } },
    '/apis/authentication.k8s.io/v1/selfsubjectreviews': {},
    [`${access}/subjectaccessreviews`]: { spec: { user: 'dana', resourceAttributes } },
    [`${access}/selfsubjectaccessreviews`]: { spec: { resourceAttributes } },
    [`${access}/selfsubjectrulesreviews`]: { spec: { namespace } },
    [`${access}/namespaces/${namespace}/localsubjectaccessreviews`]: { spec: { user: 'dana', resourceAttributes } },
    [`${core}/serviceaccounts/subject/token`]: { spec: {} },
    [`${core}/secrets`]: secret(),
    [`${core}/events`]: event,
    [`/apis/events.k8s.io/v1/namespaces/${namespace}/events`]: {
      ...newEvent,
      metadata: { name: 'other' },
      regarding: { namespace },
      reportingController: 'example.com/operator',
      reportingInstance: 'one',
    },
  }))
    t.notOk(await isReviewed(path, object));
});
