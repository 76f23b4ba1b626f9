// A report is about what is wrong now, and its policy covers that and nothing else.
import t from 'tap';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { accountOf } from '../support/api-client.js';
import { repeat } from '../support/engine.js';
import { Leader, policiesIn } from '../support/leader.js';
import { condition, widget } from '../support/objects.js';
import { surveyOf } from '../support/survey.js';

const STATUS = { subResource: 'status' };

const newLeader = () => new Leader(widget({ spec: { data: {} }, status: { refreshTime: '2026-03-01T12:00:00Z' } }));

const toggle =
  (field) =>
  ({ spec: { data } }) =>
    (data[field] = data[field] === 'on' ? 'off' : 'on');

const flip = (leader, key, field) => leader.write('operator', key, toggle(field));

const stamp = (leader, key) =>
  leader.write('operator', key, ({ status }) => (status.refreshTime = new Date(leader.now).toISOString()), STATUS);

function covers(text, key) {
  const [namespace, name] = key.split('/');
  const target = { group: 'example.com', kind: 'Widget', namespace, name, labels: {}, user: accountOf('operator') };
  return new PolicySet(policiesIn(text)).settingsFor(target).policies.length > 0;
}

t.test('a writer with two loops has a policy for each, and they stay the same', async (t) => {
  const leader = newLeader();
  const read = new Set();
  leader.run(120, 10, (turn) => {
    // Each is the busier in turn.
    const isFirst = turn % 3 > 0 === turn % 400 < 200;
    flip(leader, isFirst ? 'shop/a' : 'blog/b', isFirst ? 'wall' : 'door');
    if (turn > 200 && turn % 10 === 0) read.add(leader.reportOn('operator').policy);
  });
  t.equal(read.size, 1);
  t.match(policiesIn([...read][0]), {
    length: 2,
    0: { spec: { match: { names: ['a'] }, oscillation: { paths: ['/spec/data/wall'] } } },
    1: { spec: { match: { names: ['b'] }, oscillation: { paths: ['/spec/data/door'] } } },
  });
});

t.test('a loop that has ended gives nothing to the next', async (t) => {
  for (const [field, key] of [
    ['door', 'shop/old'],
    ['wall', 'shop/new'],
  ]) {
    const leader = newLeader();
    leader.run(60, 5, () => flip(leader, 'shop/old', 'wall'));
    t.ok(leader.reportOn('operator').policy);
    leader.now += 20_000;
    leader.run(15, 2, () => flip(leader, key, field));
    const report = leader.reportOn('operator');
    t.match(report, { state: 'Looping', objects: 1 });
    t.same([report.paths, report.examples], [[`/spec/data/${field}`], [`Widget ${key}`]]);
    t.same(
      policiesIn(report.policy).map(({ spec }) => [spec.match.names, spec.oscillation.paths]),
      [[[key.split('/')[1]], [`/spec/data/${field}`]]],
    );
  }
});

t.test('a loop that stops and starts again ends, and then has the same policy', async (t) => {
  const leader = newLeader();
  leader.run(30, 5, () => flip(leader, 'shop/a', 'wall'));
  const { policy } = leader.reportOn('operator');
  leader.now += 30_000;
  t.match(leader.reportOn('operator'), { state: undefined, ratePerMinute: 0, policy });
  leader.run(15, 5, () => flip(leader, 'shop/a', 'wall'));
  t.match(leader.reportOn('operator'), { state: 'Looping', policy });
});

t.test("the writer's ordinary repeats on other objects are no part of its loop", async (t) => {
  const leader = newLeader();
  leader.run(90, 5, (turn) => {
    flip(leader, 'shop/looping', 'wall');
    if (turn % 15 === 0) flip(leader, 'shop/healthy', 'wall');
    if (turn % 15 === 7) stamp(leader, 'shop/beating');
  });
  const { policy, paths } = leader.reportOn('operator');
  t.same(paths, ['/spec/data/wall']);
  t.same(
    ['looping', 'healthy', 'beating'].map((name) => covers(policy, `shop/${name}`)),
    [true, false, false],
  );
});

t.test('a policy covers its objects, and no other pairing of their names and namespaces', async (t) => {
  const leader = newLeader();
  const keys = ['shop/web', 'blog/db'];
  leader.run(20, 10, (turn) => flip(leader, keys[turn % 2], 'wall'));
  const { policy } = leader.reportOn('operator');
  t.same(
    [...keys, 'shop/db', 'blog/web'].map((key) => covers(policy, key)),
    [true, true, false, false],
  );
});

t.test('a policy takes in more objects under its name, and keeps those that it has made quiet', async (t) => {
  const leader = newLeader();
  leader.run(20, 5, () => flip(leader, 'shop/b', 'wall'));
  const first = leader.reportOn('operator').policy;
  leader.apply(first);
  t.notOk(flip(leader, 'shop/b', 'wall'), 'it is held');
  leader.run(40, 5, () => flip(leader, 'shop/a', 'wall'));
  const [before, after] = [first, leader.reportOn('operator').policy].map((text) => policiesIn(text)[0]);
  t.same([after.metadata.name, after.spec.match.names], [before.metadata.name, ['a', 'b']]);
});

t.test("a later loop's policy does not replace the one that has ended an earlier loop", async (t) => {
  const leader = newLeader();
  leader.run(20, 5, () => flip(leader, 'shop/b', 'wall'));
  const first = leader.reportOn('operator').policy;
  leader.apply(first);
  flip(leader, 'shop/b', 'wall');
  leader.now += 30_000;
  leader.run(20, 5, () => flip(leader, 'shop/a', 'wall'));
  const [before, after] = [first, leader.reportOn('operator').policy].map((text) => policiesIn(text)[0]);
  t.not(after.metadata.name, before.metadata.name);
  t.same(after.spec.match.names, ['a']);
});

t.test('the first policy for a loop over many objects has them all, and ends it', async (t) => {
  const leader = newLeader();
  const keys = repeat(1200, (index) => `tenant-${index % 7}/item-${index}`);
  let policy;
  leader.run(90, 40, (turn) => {
    stamp(leader, keys[turn % keys.length]);
    if (turn % 40 === 0) policy ??= leader.reportOn('operator')?.policy;
  });
  t.same(policiesIn(policy)[0].spec.match.objects, keys.toSorted());
  leader.apply(policy);
  t.same(
    keys.filter((key) => stamp(leader, key)),
    [],
  );
});

t.test('a policy that is in force, and lets the loop go on, gives way to another', async (t) => {
  const leader = newLeader();
  leader.run(20, 5, () => flip(leader, 'shop/a', 'door'));
  const first = leader.reportOn('operator').policy;
  leader.apply(first);
  const flipBoth = () =>
    leader.write('operator', 'shop/a', (object) => ['door', 'wall'].map((one) => toggle(one)(object)));
  leader.run(10, 5, flipBoth);
  t.equal(leader.reportOn('operator').policy, first, 'not at once');
  leader.run(20, 5, flipBoth);
  leader.apply(leader.reportOn('operator').policy);
  t.notOk(flipBoth());
});

t.test(
  'writes that store nothing get no throttle beside a loop in bursts, which may be what wakes their writer',
  async (t) => {
    const leader = newLeader();
    const read = new Set();
    leader.run(120, 5, (turn) => {
      // The first bursts are too short to be hot.
      if (turn % 100 < (turn < 200 ? 30 : 70)) flip(leader, 'shop/child', 'wall');
      leader.write('operator', 'blog/parent', () => {});
      read.add(leader.reportOn('operator')?.policy);
    });
    t.match([...read], { length: 2, 0: undefined, 1: /oscillation/ });
    t.notMatch([...read][1], 'Throttle');
  },
);

t.test('a slow fight has not ended while its field is still written each round', async (t) => {
  const leader = newLeader();
  const paint = (user, colour) => leader.write(user, 'shop/a', ({ spec }) => (spec.colour = colour));
  leader.run(60, 1 / 15, () => [paint('rival', 'red'), paint('operator', 'blue')]);
  t.match(leader.reportOn('operator'), { state: 'Looping' });
  // A new value is no finding.
  leader.run(60, 1 / 15, (turn) => paint('operator', `shade-${turn}`));
  t.match(leader.reportOn('operator'), { state: 'Looping' });
  leader.now += 60_000;
  t.match(leader.reportOn('operator'), { state: undefined });
});

t.test('two loops that share a field each get the policy for their own fields', async (t) => {
  const leader = newLeader();
  const flipWith = (key, field) =>
    leader.write('operator', key, (object) => ['door', field].map((one) => toggle(one)(object)));
  const flipAll = () => [flipWith('shop/a', 'wall'), flipWith('shop/b', 'roof')];
  leader.run(20, 5, flipAll);
  leader.apply(leader.reportOn('operator').policy);
  t.same(flipAll(), [false, false]);
});

t.test("a new leader's policy keeps the objects of the one that it would replace", async (t) => {
  const [first, next] = [newLeader(), newLeader()];
  first.run(20, 5, () => ['a', 'b'].map((name) => flip(first, `shop/${name}`, 'wall')));
  const { policy } = first.reportOn('operator');
  next.apply(policy);
  next.run(20, 5, () => flip(next, 'shop/a', 'wall'));
  t.equal(next.reportOn('operator').policy, policy);
});

const ready = (status, message) => ({ conditions: [condition('Ready', { status, message })] });

for (const [title, states, hasPolicy] of [
  ['two phases, of which neither is known to be the better', [{ phase: 'Restarting' }, { phase: 'Idle' }], false],
  ['a flag that is set and removed', [{ phase: 'Idle', restarting: true }, { phase: 'Idle' }], false],
  ['a failure and two such phases', [{ phase: 'Failed' }, { phase: 'Restarting' }, { phase: 'Idle' }], false],
  ['a passing phase and a good one', [{ phase: 'Restarting' }, { phase: 'Ready' }], true],
  ['two messages', [ready('True', 'checking'), ready('True', 'checked')], true],
]) {
  t.test(`a status that flips between ${title} has ${hasPolicy ? 'a' : 'no'} policy`, async (t) => {
    const { loops, culprits } = surveyOf(widget(), 60, (write, turn) =>
      write('operator', (object) => (object.status = states[turn % states.length]), STATUS),
    );
    const expected = hasPolicy ? { policy: /Hold/ } : { policy: undefined, noRemedy: /passing one/ };
    t.match([...loops, ...culprits], [expected, expected]);
  });
}
