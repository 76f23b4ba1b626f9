// `audit` on a real API server's own log. Each story is played twice, in namespaces that are logged at different levels.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { accountOf, urlOf } from '../support/api-client.js';
import { audited, auditing, cloudLoggingEntry } from '../support/audit.js';
import { fileWith, policy } from '../support/deadband.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { configMap, deployment, inNamespace, secret, widget, WIDGET_CRD } from '../support/objects.js';
import { scratch } from '../support/processes.js';
import { required } from '../support/tools.js';

const STORIES = ['storm', 'pass', 'shared', 'resent', 'gaps', 'scaled', 'harmless', 'lives', 'secret'];

const log = auditing([
  { level: 'RequestResponse', namespaces: STORIES.map((story) => `${story}-full`) },
  { level: 'Metadata' },
]);
const cluster = await required(t, () => startTestCluster({ apiServerFlags: log.apiServerFlags }));
t.teardown(() => cluster.stop());
t.jobs = 2;

const range = (length) => Array.from({ length }, (_, index) => index);
const WITH_CRD = ['--crd', fileWith(WIDGET_CRD)];

/** The same lines, as if they had come at an even pace over that long. */
function spreadOver(seconds, lines) {
  const events = lines.map((line) => JSON.parse(line));
  const start = Date.parse(events[0].stageTimestamp);
  const timeOf = (index) => new Date(start + (1000 * seconds * index) / events.length).toISOString();
  return events.map((event, index) => JSON.stringify({ ...event, stageTimestamp: timeOf(index) }));
}

/** Plays `story(create)` at both levels, and gives the lines of each. By the log's clock it takes `seconds`. */
async function logsOf(name, story, seconds = 15) {
  const play = async (namespace) => {
    await cluster.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    await story((object, client = cluster.admin) => client.create(inNamespace(namespace, object)));
    const lines = await log.lines(cluster.admin);
    return spreadOver(
      seconds,
      lines.filter((line) => line.includes(`/namespaces/${namespace}/`)),
    );
  };
  const [full, metadata] = await Promise.all([play(`${name}-full`), play(`${name}-metadata`)]);
  return { full, metadata };
}

const widgets = (create, count) =>
  Promise.all(range(count).map((n) => create(widget({ metadata: { name: `w${n}` } }))));
const renew = (client, object) =>
  client.merge(object, { status: { refreshTime: new Date().toISOString() } }, '/status');
const usersOf = ({ culprits }) => culprits.map(({ writer }) => writer.split(' ')[0]);
const loopsOf = ({ looping }) => looping.flatMap(({ loops }) => loops);
const isQuiet = (t, { culprits, looping }, title) =>
  t.same({ culprits, looping }, { culprits: [], looping: [] }, title);

t.test('an operator that loops over many objects comes before a heartbeat', async (t) => {
  const { full, metadata } = await logsOf(
    'storm',
    async (create) => {
      const [own, ...others] = await widgets(create, 31);
      for (let round = 0; round < 8; round++) {
        // In turn, so that the log has no pause between their answers. Without content, a pause makes it a busy client.
        for (const object of others) await renew(cluster.as('operator'), object);
        for (let beat = 0; beat < 2; beat++) await renew(cluster.as('agent'), own);
      }
    },
    60,
  );
  const page = join(scratch(), 'night.html');
  const seen = await audited(full, '--html', page);
  t.equal(usersOf(seen)[0], accountOf('operator'));
  t.match(JSON.stringify(seen.culprits[0]), '/status/refreshTime');
  t.match(readFileSync(page, 'utf8'), accountOf('operator'));
  t.match(seen.notes.join(), 'no schema for Widget');
  t.same(await audited(full.toReversed()), seen, 'newest first');
  const entries = full.map((line) => JSON.parse(line)).filter(({ stage }) => stage === 'ResponseComplete');
  t.same(usersOf(await audited(entries.map(cloudLoggingEntry))), usersOf(seen), 'as GKE would log it');

  const byRate = await audited(metadata);
  t.equal(usersOf(byRate)[0], accountOf('operator'), 'at Metadata');
  t.match(byRate.notes.join(), /doesn't show what 256 writes changed .*doesn't name the kind of widgets\.example\.com/);
  t.notMatch((await audited(metadata, ...WITH_CRD)).notes.join(), 'widgets');
});

t.test('one pass over every object is no culprit', async (t) => {
  const logs = await logsOf('pass', async (create) => {
    const pass = async (object) => {
      await cluster.as('migrator').put(object);
      await renew(cluster.as('operator'), object);
    };
    await Promise.all((await widgets(create, 70)).map(pass));
  });
  for (const [level, lines] of Object.entries(logs)) {
    const result = await audited(lines, ...WITH_CRD);
    t.equal(result.writes, 210);
    isQuiet(t, result, level);
  }
});

t.test('of two operators that are both "manager", the one that loops is blamed', async (t) => {
  const logs = await logsOf(
    'shared',
    async (create) => {
      const objects = await widgets(create, 20);
      for (let round = 0; round < 18; round++) {
        for (const object of objects) {
          await renew(cluster.as('looper', 'manager'), object);
          if (round % 6 === 0) await cluster.as('worker', 'manager').merge(object, { spec: { count: round } });
        }
      }
    },
    70,
  );
  for (const [level, lines] of Object.entries(logs)) {
    t.same(
      (await audited(lines, ...WITH_CRD)).culprits.map(({ writer }) => writer),
      [`${accountOf('looper')} (manager)`],
      level,
    );
  }
});

t.test('a resent object is wasted at either level, and --policy applies', async (t) => {
  const logs = await logsOf('resent', async (create) => {
    const objects = await Promise.all([create(widget()), create(configMap())]);
    for (let turn = 0; turn < 24; turn++) {
      await Promise.all(objects.map((object) => cluster.as('operator').put(object, '?fieldManager=resender')));
    }
  });
  const wasted = { rule: 'wasted', writers: [`${accountOf('operator')} (resender)`] };
  for (const [level, lines] of Object.entries(logs)) t.match(loopsOf(await audited(lines)), [wasted, wasted], level);
  isQuiet(t, await audited(logs.full, '--policy', fileWith(policy({ wasted: { action: 'Allow' } }))));
});

t.test('what a writer outside the log did is not blamed on the next one in it', async (t) => {
  const { full } = await logsOf('gaps', async (create) => {
    const object = await create(deployment({ container: { env: [{ name: 'MODE', value: 'a' }] } }));
    for (let turn = 0; turn < 24; turn++) {
      const env = [{ name: 'MODE', value: turn % 2 ? 'a' : 'b' }];
      const inContainer = (client, fields) =>
        client.send(
          'PATCH',
          urlOf(object),
          { spec: { template: { spec: { containers: [{ name: 'main', ...fields }] } } } },
          'application/strategic-merge-patch+json',
        );
      await inContainer(cluster.as('flipper'), { env });
      await inContainer(cluster.as('deployer'), { image: `app:${turn + 2}` });
    }
  });
  const result = await audited(full.filter((line) => !line.includes(accountOf('flipper'))));
  const flips = loopsOf(result).filter(({ paths }) => paths.some(({ path }) => path.includes('/env/')));
  t.same(
    flips.map(({ writers }) => writers),
    [['flipper']],
  );
  t.match(result.notes.join(), 'lacks writes by flipper');
});

t.test("a write to /scale or /status is its own writer's", async (t) => {
  const { full } = await logsOf(
    'scaled',
    async (create) => {
      const object = await create(deployment());
      for (let turn = 0; turn < 22; turn++)
        await cluster.as('autoscaler').merge(object, { spec: { replicas: 0 } }, '/scale');
      for (let turn = 1; turn <= 3; turn++) {
        await cluster.as('autoscaler').merge(object, { spec: { replicas: turn % 3 } }, '/scale');
        await cluster.as('controller').merge(object, { status: { replicas: turn } }, '/status');
        await cluster.as('labeller').merge(object, { metadata: { labels: { turn: String(turn) } } });
      }
    },
    30,
  );
  const [{ loops, timeline }] = (await audited(full)).looping;
  t.match(loops, [{ rule: 'wasted', writers: [/autoscaler/] }]);
  const edits = timeline.flatMap(({ writer, edits }) =>
    edits.map(({ path }) => `${/\((.*)\)/.exec(writer)[1]} ${path}`),
  );
  t.same(
    [...new Set(edits)],
    ['autoscaler /spec/replicas', 'controller /status/replicas', 'labeller /metadata/labels/turn'],
  );
});

t.test('dry runs, a short burst of conflicts and Leases make no loop', async (t) => {
  const logs = await logsOf(
    'harmless',
    async (create) => {
      const [object, reported] = await widgets(create, 2);
      const lease = await create({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'lock' } });
      await renew(cluster.admin, reported);
      for (let turn = 0; turn < 25; turn++) {
        await Promise.all([
          cluster.as('differ').merge(object, { spec: { colour: `shade-${turn % 2}` } }, '?dryRun=All'),
          cluster.as('latecomer').put(reported),
          cluster.as('leader').put(lease),
        ]);
      }
    },
    5,
  );
  for (const [level, lines] of Object.entries(logs)) {
    const result = await audited(lines);
    t.match(result, { writes: 3, refusedWrites: 25 });
    isQuiet(t, result, level);
  }
});

t.test('an object that is made again and again', async (t) => {
  const logs = await logsOf(
    'lives',
    async (create) => {
      const operator = cluster.as('operator');
      for (let life = 0; life < 12; life++) await operator.remove(await create(configMap(), operator));
    },
    120,
  );
  for (const [level, lines] of Object.entries(logs)) {
    t.match(loopsOf(await audited(lines)), [{ rule: 'recreate', writers: [/operators:operator/] }], level);
  }
});

t.test("a Secret's loop is found, and its values are not shown", async (t) => {
  const values = ['first-password', 'other-password'].map((value) => btoa(value));
  const { full } = await logsOf('secret', async (create) => {
    const object = await create(secret());
    for (let turn = 0; turn < 16; turn++)
      await cluster.as(`side-${turn % 2}`).merge(object, { data: { key: values[turn % 2] } });
  });
  const result = await audited(full);
  t.match(loopsOf(result), [{ rule: 'oscillation' }]);
  t.ok(full.join().includes(values[0]));
  t.notMatch(JSON.stringify(result), RegExp(values.map((value) => value.slice(0, 8)).join('|')));
});
