// What a new user does about a loop: no policy, then `kubectl get loops`, then what the report suggests.
import { parse } from 'yaml';
import { until } from '../support/processes.js';
import { HOT_PACE_MS, LOOP_MS, runLoop } from './running.js';
import { REPORTS } from './storm.js';

/** Over a second, since managedFields times are whole seconds and a shorter calm could be luck. */
export const CALM_MS = 2200;

/** A report shows a policy's action within this long. */
export const TELLS_THE_PRESENT_MS = 30_000;

export const reportsOn = async ({ admin }, { kind, metadata: { name, namespace } }) =>
  (await admin.list(REPORTS)).filter(
    ({ object }) => object.kind === kind && object.name === name && object.namespace === namespace,
  );

async function isNamed(t, cluster, { finds, cannotEnd }, run) {
  // Fields that loop together may join the report one after the other.
  const isComplete = (report) =>
    report.rule === (finds.rule ?? report.rule) &&
    (!finds.path || report.paths.includes(finds.path)) &&
    (cannotEnd ? report.noRemedy : report.suggestedPolicy);
  await until('its report', async () => (await reportsOn(cluster, run.object)).some(isComplete), 2 * LOOP_MS).catch(
    async (error) => {
      t.comment(JSON.stringify(await reportsOn(cluster, run.object)));
      throw error;
    },
  );
  const reports = await reportsOn(cluster, run.object);
  t.equal(reports.length, 1, 'it has one report');
  return reports[0];
}

async function isEnded(t, cluster, { keeps, suggests }, { run, report }) {
  const policy = parse(report.suggestedPolicy);
  if (suggests) t.ok(suggests(policy.spec), 'its policy does no harm', { policy });
  await cluster.admin.create(policy);
  const dueAt = Date.now() + TELLS_THE_PRESENT_MS;
  const isCalm = () => Date.now() - run.stored.at(-1).at > CALM_MS;
  await until(
    'a stop, and calm',
    () => run.messages().some((message) => /held|dropped/.test(message)) && isCalm(),
    LOOP_MS,
  );
  if (keeps) t.ok(keeps(await cluster.admin.get(run.object)), 'it ends in the better state');
  const isEnforcing = async () => (await reportsOn(cluster, run.object)).some(({ action }) => action !== 'Warn');
  await until('the report to say so', isEnforcing, Math.max(dueAt - Date.now(), 1000));
  t.match(
    await reportsOn(cluster, run.object),
    { length: 1, 0: { metadata: { name: report.metadata.name }, policy: policy.metadata.name } },
    'the same report names the policy',
  );
}

/** Fails unless the loop gets one report, whose policy ends it or which says why none can. */
export async function nameAndEnd(t, cluster, loop) {
  const run = await runLoop(cluster, { paceMs: HOT_PACE_MS, ...loop }, await cluster.guarded());
  t.teardown(() => run.stop());
  const report = await isNamed(t, cluster, loop, run);
  if (loop.cannotEnd)
    t.match(report, { suggestedPolicy: undefined, noRemedy: loop.cannotEnd }, 'it says why no policy ends it');
  else await isEnded(t, cluster, loop, { run, report });
  return run;
}
