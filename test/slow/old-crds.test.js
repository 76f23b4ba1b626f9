// Helm leaves the released CRDs in place, and they prune what they don't know.
import t from 'tap';
import { parse } from 'yaml';
import { FIELD_LOOPS } from '../cases/field-loops.js';
import { LOOPS } from '../cases/loops.js';
import { CULPRITS } from '../cases/operator-storm.js';
import { HOT_PACE_MS, LOOP_MS, runLoop } from '../cases/running.js';
import { REPORTS } from '../cases/storm.js';
import { inRepo } from '../support/deadband.js';
import { probeFor, startGuardedCluster } from '../support/guarded-cluster.js';
import { until } from '../support/processes.js';
import { required } from '../support/tools.js';

const cluster = await required(t, () => startGuardedCluster({ crds: 'test/released/d8911b6/crds' }));
t.teardown(() => cluster.stop());
const { admin } = cluster;

const loops = [FIELD_LOOPS.lines, LOOPS.transitionTime];
const runs = await Promise.all(
  loops.map(async (loop) => runLoop(cluster, { paceMs: HOT_PACE_MS, ...loop }, await cluster.guarded())),
);
t.teardown(() => Promise.all(runs.map((run) => run.stop())));

const reportOf = async ({ object }) =>
  (await admin.list(REPORTS)).find(({ metadata }) => metadata.namespace === object.metadata.namespace);
const reportWith = (run, isReady) =>
  until('its report', async () => isReady(await reportOf(run)) && reportOf(run), LOOP_MS);

t.test('on the released CRDs', async (t) => {
  t.match(
    await reportWith(runs[0], ({ likelyFix }) => /CRDs/.test(likelyFix)),
    {
      suggestedPolicy: undefined,
      likelyFix: /Sort the map's keys.*looppolicies\.deadband\.dev, clusterlooppolicies\.deadband\.dev/,
    },
    'a policy that they would prune is not suggested, and the report says what to apply',
  );
  const { suggestedPolicy } = await reportWith(runs[1], (report) => report.suggestedPolicy);
  await t.resolves(
    cluster.kubectl(['apply', '--validate=strict', '-f', '-'], { input: suggestedPolicy }),
    'one that they know is',
  );
  const warnings = cluster.replicas[0].logs().filter(({ level, rule }) => level === 'warn' && !rule);
  t.match(
    warnings,
    { length: 1, 0: { msg: /culpritreports\.deadband\.dev/ } },
    'the log says so once, and has no error',
  );
});

t.test("once this release's are applied, without a restart", async (t) => {
  await cluster.kubectl(['apply', '--server-side', '--force-conflicts', '-f', inRepo('charts/kube-deadband/crds')]);
  const { suggestedPolicy } = await reportWith(runs[0], (report) => report.suggestedPolicy);
  t.match(parse(suggestedPolicy).spec.equivalences, [{ as: 'Lines' }]);
  const culprit = await until('a culprit', async () =>
    (await admin.list(CULPRITS)).find(({ writer }) => writer.manager === 'renderer'),
  );
  t.match(parse(culprit.suggestedPolicy).spec.match, { users: [culprit.writer.user], kinds: [{ kind: 'ConfigMap' }] });

  const namespace = await cluster.guarded({ match: { users: ['another'] }, redundant: { action: 'Drop' } });
  t.ok(await (await probeFor(cluster, namespace))(/the same\)$/), 'a policy for one user holds for no other');
});
