import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { labelFight, LOOPS } from '../cases/loops.js';
import { HOT_PACE_MS, LOOP_MS, runLoop, runLoopUntil } from '../cases/running.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';

/** Over a second, since managedFields times are whole seconds and a shorter calm could be luck. */
const CALM_MS = 2200;

const ENDS_WITHIN_MS = 20_000;

/** When a busy machine stalls a loop for this long, that is a pause, and the loop starts again. */
const STALL_MS = 2000;

const FIGHT_WINDOW_SECONDS = 4;

const three = await required(t, () => helm(4) && startGuardedCluster({ controllers: true, replicas: 3 }));
t.teardown(() => three.stop());

/** Each case runs under all of these at once. */
const GUARDS = {
  "one replica, under the chart's registration": await three.guardedBy('chart', three.replicas.slice(0, 1), {
    chart: {},
  }),
  'three replicas': three,
};

const namesIt = ({ finds: { rule, path = '' } }, run) =>
  run.messages().some((message) => message.startsWith(`deadband: ${rule}:`) && message.includes(path));

const failures = (run) => run.responses().filter(({ status }) => status >= 400 && status !== 409);

async function ends(t, loop, run) {
  await until('a write to be stopped', () => run.messages().some((message) => /held|dropped/.test(message)), LOOP_MS);
  const stoppedAt = Date.now();
  t.ok(namesIt(loop, run), 'it is named');
  await until('calm', () => Date.now() - Math.max(run.stored.at(-1)?.at ?? 0, stoppedAt) > CALM_MS, LOOP_MS);
  const times = run.stored.map(({ at }) => at).filter((at) => at <= stoppedAt);
  const startedAt = times.findLast((at, index) => index === 0 || at - times[index - 1] > STALL_MS);
  const lasted = (run.stored.at(-1)?.at ?? 0) - (startedAt ?? stoppedAt);
  t.ok(lasted <= ENDS_WITHIN_MS, `it was stored for ${lasted} ms`);
  t.same(failures(run), [], 'the controllers see no error');
  if (loop.keeps) t.ok(loop.keeps(await three.admin.get(run.object)), 'what matters is kept');
}

async function isSlowed(t, _loop, run) {
  await until('a throttle', () => failures(run).length > 0, LOOP_MS);
  await until('the throttle to last', () => failures(run).length >= 4);
  const since = run.responses().slice(run.responses().indexOf(failures(run)[0]));
  t.equal(since.length, failures(run).length, 'no write passes after the first throttle');
  const refusals = failures(run).map(({ headers, body }) =>
    [body.code, headers['retry-after'], body.message.match(/denied the request: deadband: \w+/)].join(),
  );
  t.same([...new Set(refusals)], ['429,1,denied the request: deadband: wasted'], 'it is told to wait a second');
}

const ownersOfLabel = ({ managedFields }) =>
  managedFields.filter(({ fieldsV1 }) => fieldsV1['f:metadata']?.['f:labels']?.['f:team']);

async function changesOnceAWindow(t, loop, run) {
  await until('a writer to be stopped', () => run.messages().some((message) => /held|denied/.test(message)));
  await sleep(1100);
  const { metadata } = await three.admin.get(run.object);
  t.same(
    ownersOfLabel(metadata).map(({ manager }) => manager),
    [`${metadata.labels.team}-operator`],
    'the writer whose value stands still owns it',
  );
  await until('two more changes', () => run.stored.length >= 3, LOOP_MS);
  // The first label was not reviewed, so its window counts from its managedFields time. The server takes that time
  // before the review, so only the watch tells that the next change came no sooner.
  const madeAt = run.stored.map(({ object }) => Date.parse(ownersOfLabel(object.metadata)[0].time));
  const gaps = run.stored.slice(1).map(({ at }, index) => at - madeAt[index]);
  t.ok(Math.min(...gaps) >= 1000 * FIGHT_WINDOW_SECONDS, `changes are a window apart: ${gaps.join(', ')} ms`);
  t.ok(namesIt(loop, run));
  t.same([...new Set(failures(run).map(({ status }) => status))], loop.policy.overwrite.action === 'Deny' ? [403] : []);
}

/** The twin shows that it was the webhook that ended the loop. It runs afterwards, and only until it has shown that. */
async function twinGoesOn(t, loop, runs) {
  const turnsOf = (run) => (loop.finds.rule === 'wasted' ? run.responses() : run.stored).length;
  const turns = Math.min(...runs.map(turnsOf), 15) + 10;
  const twin = await runLoopUntil(three, loop, await three.namespace(), (run) => turnsOf(run) >= turns);
  t.same(failures(twin), [], `an unguarded twin goes on past ${turns} turns`);
}

function isStopped(title, loop, expectation) {
  t.test(title, async (t) => {
    const runs = [];
    t.jobs = Object.keys(GUARDS).length;
    const underGuard = ([name, cluster]) =>
      t.test(name, async (t) => {
        const run = await runLoop(cluster, { paceMs: HOT_PACE_MS, ...loop }, await cluster.guarded(loop.policy));
        runs.push(run);
        await expectation(t, loop, run).finally(() => run.stop());
      });
    await Promise.all(Object.entries(GUARDS).map(underGuard));
    await twinGoesOn(t, loop, runs);
  });
}

t.jobs = 6;

for (const verb of ['PUT', 'merge patch', 'forced apply']) {
  for (const action of ['Deny', 'Hold']) {
    // The loser keeps trying for two windows, so it does that at a slow pace.
    const fight = labelFight(verb, action, { window: `${FIGHT_WINDOW_SECONDS}s`, paceMs: 250 });
    isStopped(`a label fight by ${verb}, under ${action}`, fight, changesOnceAWindow);
  }
}

for (const loop of Object.values(LOOPS).filter(({ finds }) => finds.rule !== 'overwrite')) {
  isStopped(loop.title, loop, loop.finds.rule === 'wasted' ? isSlowed : ends);
}
