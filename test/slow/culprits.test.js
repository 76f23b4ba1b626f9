import { readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { TELLS_THE_PRESENT_MS } from '../cases/new-user.js';
import { abridged, createWidgets, CULPRITS, stamp, startHeartbeat, startStorm } from '../cases/operator-storm.js';
import { REPORTS } from '../cases/storm.js';
import { accountOf } from '../support/api-client.js';
import { watching } from '../support/commands.js';
import { inRepo } from '../support/deadband.js';
import { startGuardedCluster } from '../support/guarded-cluster.js';
import { until } from '../support/processes.js';
import { helm, required } from '../support/tools.js';

/** A storm needs a few passes over its objects, to be seen and to be ended. */
const PASSES_MS = 240_000;

const IN_README = 'widget-operator';

/** A sample without what differs from run to run: its rates, durations, first object and columns' widths. */
const shapeOf = (text) =>
  text
    .replaceAll(/(?<= )\d[\dms]*(?=\s|$)/g, 'N')
    .replaceAll(/\s+/g, ' ')
    .replaceAll(/ns-\d+\/item-\d+|(?<=zz-writer-\S+-)\w{10}\b/g, 'X')
    .trim();

const three = await required(t, () => helm(4) && startGuardedCluster({ replicas: 3, chart: {} }));
t.teardown(() => three.stop());
const one = await three.guardedBy('one', three.replicas.slice(0, 1), { chart: {} });
const { admin } = three;

const reportOn = async (name) => (await admin.list(CULPRITS)).find(({ writer }) => writer.user === accountOf(name));

async function isNamedAndEnded(t, cluster, name, { objects: count, perSecond }) {
  const namespaces = await Promise.all(Array.from({ length: 20 }, () => cluster.guarded()));
  // Both write under one field manager's name, so only their users tell them apart.
  const [operator, agent] = [name, `${name}-agent`].map((user) => cluster.as(user, 'manager'));
  const objects = await createWidgets(admin, namespaces, count);
  const [beating] = await createWidgets(admin, [await cluster.guarded()], 1);
  const heartbeat = startHeartbeat(agent, beating, 3000);
  const storm = startStorm(operator, objects, { perSecond });
  t.teardown(() => Promise.all([storm.stop(), heartbeat.stop()]));

  const hasItsRate = ({ suggestedPolicy, storedPerMinute, namespaces: spread } = {}) =>
    suggestedPolicy && storedPerMinute > 30 * perSecond && spread === 20;
  const report = await until('its report', async () => hasItsRate(await reportOn(name)) && reportOn(name), PASSES_MS);
  t.match(report, {
    kinds: ['Widget'],
    paths: ['/status/refreshTime'],
    action: 'Warn',
    state: 'Looping',
    note: 'heartbeat',
    wouldStopPercent: 100,
  });
  t.ok(report.storedPerMinute < 90 * perSecond, 'the rate is that of all replicas together');
  const [header, ...rows] = (await cluster.kubectl(['get', 'culprits'])).split('\n');
  const row = rows.find((text) => text.includes(accountOf(name)));
  t.match(row, `${accountOf(name)} (manager)`, 'kubectl lists it');
  if (name === IN_README) {
    const readme = shapeOf(readFileSync(inRepo('README.md'), 'utf8'));
    for (const sample of [header, row, abridged(report.suggestedPolicy)])
      t.match(readme, shapeOf(sample), 'as in the README');
  }

  await admin.create(parse(report.suggestedPolicy));
  await until(
    'the report to show the action',
    async () => (await reportOn(name)).action === 'Hold',
    TELLS_THE_PRESENT_MS,
  );
  t.ok(await until('the loop to end on every object', storm.isQuiet, PASSES_MS), 'its one policy ends it all');
  const ended = await until(
    'the report to say so',
    async () => (await reportOn(name)).state === 'Ended' && reportOn(name),
    TELLS_THE_PRESENT_MS,
  );
  t.match(ended, { ratePerMinute: 0, policy: parse(report.suggestedPolicy).metadata.name, note: 'it was a loop' });

  const { body } = await operator.merge(
    objects[0],
    { status: { phase: 'Done', refreshTime: new Date().toISOString() } },
    '/status',
  );
  t.equal(body.status.phase, 'Done', "the operator's real changes are stored");
  t.same([heartbeat.beats > 3, heartbeat.lost], [true, 0], 'and so is every heartbeat');
  t.not((await reportOn(`${name}-agent`))?.state, 'Looping', 'whose writer is not blamed');
  const inStorm = (items, read) => items.filter((item) => namespaces.includes(read(item)));
  const lines = inStorm(
    cluster.replicas.flatMap((replica) => replica.logs()),
    ({ object }) => object?.namespace,
  );
  const [reports, events] = [await admin.list(REPORTS), await admin.list('/api/v1/events')].map((items) =>
    inStorm(items, ({ metadata }) => metadata.namespace),
  );
  t.ok(reports.length <= 25 && events.length <= 25, `${reports.length} reports and ${events.length} Events`);
  t.ok(lines.length > 0 && lines.length <= 60, `${lines.length} log lines`);
  t.ok(await cluster.replicas[0].metric('deadband_repeats_total', `writer="${accountOf(name)}"`, 'stopped'));
}

t.test('200 objects at 20 writes a second', async (t) => {
  t.jobs = 2;
  t.test('with one replica', (t) => isNamedAndEnded(t, one, IN_README, { objects: 200, perSecond: 20 }));
  t.test('with three', (t) => isNamedAndEnded(t, three, 'spread', { objects: 200, perSecond: 20 }));
});

t.test('2,000 objects', (t) => isNamedAndEnded(t, one, 'wide', { objects: 2000, perSecond: 60 }));

t.test('watch puts the operator first, and neither it nor the webhook blames one pass over every object', async (t) => {
  const namespaces = await Promise.all(Array.from({ length: 20 }, () => one.guarded()));
  const objects = await createWidgets(admin, namespaces, 200);
  const { result } = await watching(one, ['widgets', '-A', '-o', 'json'], async () => {
    for (const object of objects)
      await stamp(one.as('restarted'), object).then(({ body }) => one.as('migrator').put(body));
    const heartbeat = startHeartbeat(one.as('agent'), objects[0], 500);
    const storm = startStorm(one.as('watched'), objects.slice(1), { perSecond: 40 });
    // Its repeats start with the second pass, and are a loop after 30 s.
    await until('nine passes', () => storm.stored > 1800, PASSES_MS);
    await Promise.all([storm.stop(), heartbeat.stop()]);
    return objects.slice(0, 2);
  });
  t.same(
    result.culprits.map(({ writer }) => writer),
    ['watched', 'agent'],
  );
  t.same([await reportOn('restarted'), await reportOn('migrator')], [undefined, undefined]);
});
