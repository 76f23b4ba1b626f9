import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { labelFight, LOOPS, runLoop } from '../cases/loops.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { until } from '../support/processes.js';
import { required } from '../support/tools.js';

/** Over a second, since managedFields times are whole seconds and a shorter calm could be luck. */
const CALM_MS = 2200;

/** Stored writes that one replica may take to reach each rule's threshold, with some to spare. */
const STORED_BEFORE_THE_END = { redundant: 4, oscillation: 14, churn: 23 };

async function sideBySide(t, cluster, loop) {
  const [namespace, unguarded] = [await cluster.guarded(loop.policy), await cluster.namespace()];
  const runs = await Promise.all([runLoop(cluster, loop, namespace), runLoop(cluster, loop, unguarded)]);
  t.teardown(() => Promise.all(runs.map((run) => run.stop())));
  return runs;
}

const namesIt = ({ finds: { rule, path = '' } }, run) =>
  run.messages().some((message) => message.startsWith(`deadband: ${rule}:`) && message.includes(path));

const failures = (run) => run.responses().filter(({ status }) => status >= 400 && status !== 409);

async function ends(t, cluster, loop) {
  const [guarded, twin] = await sideBySide(t, cluster, loop);
  const lastStored = () => guarded.stored.at(-1)?.at ?? 0;
  await until('the loop to be named', () => namesIt(loop, guarded));
  const namedAt = Date.now();
  await until('calm', () => Date.now() - Math.max(lastStored(), namedAt) > CALM_MS);
  await until(
    'the twin to go on',
    () => twin.stored.filter(({ at }) => at > Math.max(lastStored(), namedAt)).length >= 10,
  );
  const limit = STORED_BEFORE_THE_END[loop.finds.rule] * cluster.replicas.length;
  t.ok(guarded.stored.length <= limit, `${guarded.stored.length} writes were stored, of at most ${limit}`);
  t.same(failures(guarded), [], 'the controllers see no error');
  // kube-controller-manager is rate-limited, and the twin's loop can make its last write late.
  const isKept = async () => loop.keeps(await cluster.admin.get(guarded.object));
  if (loop.keeps) t.ok(await until('what matters to stand', isKept), 'what matters is kept');
}

async function isSlowed(t, cluster, loop) {
  const [guarded, twin] = await sideBySide(t, cluster, loop);
  await until('a throttle', () => failures(guarded).length > 0);
  const [before, twinBefore] = [guarded.responses().length, twin.responses().length];
  await until('the twin to go on', () => twin.responses().length >= twinBefore + 40);
  t.ok(guarded.responses().length - before < 30, 'it sends fewer requests than its twin');
  for (const { status, headers, body } of failures(guarded)) {
    t.match(
      { status, wait: headers['retry-after'], ...body },
      { code: 429, wait: '1', message: /denied the request: deadband: wasted:/ },
    );
  }
}

const ownersOfLabel = ({ managedFields }) =>
  managedFields.filter(({ fieldsV1 }) => fieldsV1['f:metadata']?.['f:labels']?.['f:team']);

async function changesOnceAWindow(t, cluster, verb, action) {
  const loop = labelFight(verb, action, '4s');
  const [guarded, twin] = await sideBySide(t, cluster, loop);
  await until('a writer to be stopped', () => guarded.messages().some((message) => /held|denied/.test(message)));
  await sleep(1100);
  const { metadata } = await cluster.admin.get(guarded.object);
  t.same(
    ownersOfLabel(metadata).map(({ manager }) => manager),
    [`${metadata.labels.team}-operator`],
    'the writer whose value stands still owns it',
  );
  await until('two more changes', () => guarded.stored.length >= 3);
  const seconds = guarded.stored.map(({ object }) => Date.parse(ownersOfLabel(object.metadata)[0].time) / 1000);
  const gaps = seconds.slice(1).map((second, index) => second - seconds[index]);
  // The server's times are whole seconds, taken before the review, so one of the four can be missing.
  t.ok(Math.min(...gaps) >= 3, `changes are a window apart: ${gaps.join(', ')} s`);
  t.ok(twin.stored.length > 3 * guarded.stored.length, 'the twin goes on');
  t.ok(namesIt(loop, guarded));
  t.same([...new Set(failures(guarded).map(({ status }) => status))], action === 'Deny' ? [403] : []);
}

const first = await required(t, () => startGuardedCluster({ controllers: true }));

for (const replicas of [1, 3]) {
  await t.test(`with ${replicas} replica(s)`, async (t) => {
    const cluster = replicas === 1 ? first : await startGuardedCluster({ controllers: true, replicas });
    t.teardown(() => cluster.stop());
    t.jobs = 4;
    for (const loop of Object.values(LOOPS).filter(({ finds }) => finds.rule !== 'overwrite')) {
      t.test(loop.title, (t) => (loop.finds.rule === 'wasted' ? isSlowed : ends)(t, cluster, loop));
    }
    for (const verb of ['PUT', 'merge patch', 'forced apply']) {
      for (const action of ['Deny', 'Hold']) {
        t.test(`a label fight by ${verb}, under ${action}`, (t) => changesOnceAWindow(t, cluster, verb, action));
      }
    }
  });
}
