// The pace and the caps of what a leader writes to the cluster, as docs/caps.md gives them.
import t from 'tap';
import { ApiError } from '../../dist/cluster/connection/client.js';
import { inBursts, isWithinAQuarter } from '../cases/paced-writers.js';
import { BY_COUNT, findingOn } from '../cases/storm.js';
import { repeat, START } from '../support/engine.js';
import { startPublishers } from '../support/publishers.js';

const MINUTE = 60;

// A file that is run by itself, with `node`, would have 30 s.
t.setTimeout(300_000);

const start = (t, options) => startPublishers(t, BY_COUNT.spec, options);

/** The first write is no repeat. */
const loopOn = (leader, namespace, name, writes = 3) =>
  repeat(writes, () => leader.review(findingOn(namespace, name, name)));

/** So many writers, each with a loop that goes on. */
const storm = (leader, count, namespaceOf = (index) => `ns-${index}`) =>
  function round() {
    repeat(count, (index) => loopOn(leader, namespaceOf(index), `item-${index}`, 1));
  };

const gapsIn = (seconds) => seconds.slice(1).map((second, index) => second - seconds[index]);

const namesOf = (reports) => reports.map(({ object }) => object.name);

t.test('each kind of report is written 20 at once, and then one a second', async (t) => {
  const leader = await start(t);
  repeat(3, storm(leader, 40));
  await leader.wait(10.5, storm(leader, 40));
  for (const kind of ['loopreports', 'culpritreports'])
    t.same(leader.writesTo(kind), [...Array(20).fill(0), ...repeat(10, (index) => index + 1)], kind);
});

t.test('Events are sent 25 at once, and then one in 10 s', async (t) => {
  const leader = await start(t);
  repeat(3, storm(leader, 40));
  await leader.wait(35, storm(leader, 40), 1000);
  const seconds = leader.writesTo('events');
  t.same(seconds.slice(0, 25), Array(25).fill(0));
  t.same(
    seconds.slice(25).map((second) => Math.floor(second / 10)),
    [1, 2, 3],
  );
});

t.test('one loop gets one Event in half an hour', async (t) => {
  const leader = await start(t);
  await leader.wait(45 * MINUTE, () => loopOn(leader, 'shop', 'subject'), 10_000);
  t.same(leader.writesTo('events'), [0, 30 * MINUTE]);
});

t.test('the reports stop at their cap, and a namespace has a fifth of them at most', async (t) => {
  const leader = await start(t, { maxReports: 40 });
  await leader.wait(
    2 * MINUTE,
    storm(leader, 72, (index) => `ns-${Math.floor(index / 12)}`),
    2000,
  );
  const homes = leader.store.list('loopreports').map(({ metadata }) => metadata.namespace);
  t.equal(homes.length, 40);
  t.equal(Math.max(...homes.map((home) => homes.filter((other) => other === home).length)), 8);
  t.equal(leader.store.list('culpritreports').length, 40);
});

t.test('a report is written again when its rate has moved, and no sooner than after 5 s', async (t) => {
  const leader = await start(t);
  loopOn(leader, 'shop', 'steady');
  loopOn(leader, 'shop', 'rising');
  await leader.wait(1);
  loopOn(leader, 'shop', 'steady', 4);
  loopOn(leader, 'shop', 'rising', 5);
  await leader.wait(9);
  t.same(leader.writesTo('loopreports'), [0, 0, 5]);
  t.match(leader.store.list('loopreports'), [
    { object: { name: 'steady' }, ratePerMinute: 2 },
    { object: { name: 'rising' }, ratePerMinute: 7 },
  ]);
});

t.test("a steady loop's report is written every five minutes", async (t) => {
  const leader = await start(t);
  await leader.wait(20 * MINUTE, storm(leader, 1), 1000);
  const settled = leader.writesTo('loopreports').filter((second) => second > 3 * MINUTE);
  t.same(
    gapsIn(settled).map((seconds) => Math.floor(seconds / MINUTE)),
    [5, 5],
  );
});

t.test('a refused report waits 30 s, and after a 429 it waits as long as it is told', async (t) => {
  for (const [error, least, most] of [
    [new ApiError(403, 'forbidden'), 30, 30],
    [new ApiError(429, 'busy', 12), 12, 13],
  ]) {
    const leader = await start(t);
    leader.store.error = error;
    loopOn(leader, 'ns-0', 'item-0');
    await leader.wait(1);
    leader.store.error = undefined;
    await leader.wait(35, storm(leader, 1));
    const [gap] = gapsIn(leader.writesTo('loopreports'));
    t.ok(gap >= least && gap <= most, `${gap} s after ${error.statusCode}`);
    t.ok(leader.errors.includes('reports'), 'and the failure is counted');
  }
});

t.test('a report gives its place after ten quiet minutes, and goes after an hour', async (t) => {
  const leader = await start(t, { maxReports: 5 });
  const named = () => namesOf(leader.store.list('loopreports'));
  const waitMinutes = (minutes, round) => leader.wait(minutes * MINUTE, round, 10_000);
  loopOn(leader, 'shop', 'earlier');
  await waitMinutes(9);
  await waitMinutes(1, () => loopOn(leader, 'shop', 'later'));
  t.same(named(), ['earlier']);
  await waitMinutes(1, () => loopOn(leader, 'shop', 'later'));
  t.same(named(), ['later']);
  await waitMinutes(60);
  t.match(leader.store.list('loopreports'), [{ state: 'Ended', ratePerMinute: 0 }]);
  await waitMinutes(6);
  t.same(named(), []);
});

t.test("a dead leader's report ends after 16 s", async (t) => {
  const leader = await start(t);
  await leader.store.create('/apis/deadband.dev/v1alpha1/namespaces/shop/loopreports', {
    kind: 'LoopReport',
    metadata: { name: 'inherited', namespace: 'shop' },
    state: 'Looping',
    ratePerMinute: 240,
    lastSeen: new Date(START).toISOString(),
  });
  await leader.wait(16);
  t.match(leader.store.list('loopreports'), [{ state: 'Looping' }]);
  await leader.wait(1);
  t.match(leader.store.list('loopreports'), [{ state: 'Ended', ratePerMinute: 0 }]);
});

t.test('30 equally bad writers in bursts have their true average, keep their names, and settle', async (t) => {
  const leader = await start(t);
  const reports = () => [...leader.store.list('loopreports'), ...leader.store.list('culpritreports')];
  // A burst is 160 a minute and the average is 80, which would change the first digit of a name that had the rate.
  const round = storm(leader, 30, () => 'shop');
  const burstsFor = (seconds) => leader.wait(seconds, (elapsedMs) => inBursts(elapsedMs) && round(), 375);
  await burstsFor(84);
  const settled = reports();
  // The second look is half a turn on from the first, when a rate that followed the bursts would differ most.
  await burstsFor(36);
  const written = leader.store.requests.filter(({ collection }) => collection.endsWith('reports'));
  const uids = new Set(written.map(({ body }) => body.metadata.uid));
  t.same([reports().length, uids.size], [60, 60], 'each has two reports, and none was made again');
  t.same(
    reports().filter(({ ratePerMinute }) => !isWithinAQuarter(ratePerMinute, 80)),
    [],
    'all say about 80 a minute',
  );
  t.same(reports(), settled, 'and none has been rewritten');
});

t.test("a policy's counts are written once in 30 s, and none is lost", async (t) => {
  const leader = await startPublishers(t, { redundant: { action: 'Drop' } });
  let writes = 0;
  await leader.wait(61, () => loopOn(leader, 'shop', `item-${writes++ % 61}`, 1), 1000);
  const statuses = leader.store.requests.filter(({ collection }) => collection === 'statuses');
  t.same(
    statuses.map(({ second, body }) => [second, body.status.stopped]),
    [
      [0, 1],
      [30, 30],
      [60, 30],
    ],
  );
});

const holdOn = (namespace, name) => ({
  object: { group: '', version: 'v1', kind: 'ConfigMap', namespace, name, uid: `uid-${namespace}-${name}` },
  writer: { user: 'writer' },
  standing: { manager: 'other' },
  rule: 'oscillation',
  paths: ['/data/mode'],
  since: START,
  resourceVersion: '1',
});

t.test("a namespace's held objects are written in one round a second", async (t) => {
  const leader = await start(t);
  await leader.wait(3.1, (elapsedMs) => leader.holds.adopt(holdOn('shop', `item-${elapsedMs}`)), 100);
  t.same(leader.writesTo('pages'), [0, 1, 2, 3]);
});

t.test('the list of held objects is written 40 pages at once, and then 20 a second', async (t) => {
  const leader = await start(t);
  repeat(200, (index) => leader.holds.adopt(holdOn(`ns-${index}`, 'subject')));
  await leader.wait(5.1, undefined, 100);
  const { length } = leader.writesTo('pages');
  t.ok(length > 130 && length <= 140, `${length} pages in 5 s`);
});
