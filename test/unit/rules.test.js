// The rules under a policy that sets a count. hot-loops.test.js has them without one.
import t from 'tap';
import { admit, repeat, Story } from '../support/engine.js';
import { widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';

const label =
  (team) =>
  ({ metadata }) =>
    (metadata.labels = team ? { team } : {});
const paint =
  (colour) =>
  ({ spec }) =>
    (spec.colour = colour);
const emptyMap = ({ spec }) => (spec.nodeSelector = {});
const noMap = ({ spec }) => delete spec.nodeSelector;
const COUNTING = { oscillation: { action: 'Hold', after: 3 } };
const STATUS = { subResource: 'status' };

t.test('redundant', async (t) => {
  t.equal(new Story(widget()).write('a', emptyMap), 'redundant Warn', 'the default only warns');
  t.equal(new Story(widget(), { redundant: { action: 'Allow' } }).write('a', emptyMap), 'clean');

  const story = new Story(widget({ spec: { size: '1Gi' } }), { redundant: { action: 'Drop', admitOnAttempt: 3 } });
  t.same(
    repeat(3, () => story.write('a', emptyMap)),
    ['redundant Drop', 'redundant Drop', 'redundant Warn (admitted)'],
  );
  t.equal(repeat(3, () => story.write('b', noMap)).at(-1), 'redundant Warn (admitted)', 'and taken back');
  t.same(new Set(repeat(5, () => story.write('a', emptyMap))), new Set(['redundant Drop']), 'once in each direction');
  story.wait(31 * 60);
  t.equal(story.write('a', emptyMap), 'redundant Warn (admitted)', 'in 30 minutes');
  t.same(
    new Set(repeat(5, () => story.write('a', ({ spec }) => (spec.size = '1024Mi')))),
    new Set(['redundant Drop']),
    'a spelling never is',
  );

  const lenient = new Story(widget({ spec: { tags: ['a', 'b'] } }), {
    redundant: { action: 'Drop', admitOnAttempt: 1 },
  });
  const twiceAndNoMore = ['redundant Warn (admitted)', 'redundant Warn (admitted)', 'redundant Drop'];
  t.same(
    [emptyMap, noMap, emptyMap].map((change) => lenient.write('a', change)),
    twiceAndNoMore,
  );
  t.same(
    repeat(3, () => lenient.write('a', ({ spec }) => spec.tags.reverse())),
    twiceAndNoMore,
    'an order too',
  );
});

t.test('overwrite', async (t) => {
  const story = new Story(widget(), { overwrite: { action: 'Deny' }, exempt: { users: ['*:argo*'] } });
  t.same(
    [story.write('a', label('red')), story.write('a', label('green'))],
    ['clean', 'clean'],
    'a writer may change its own',
  );
  t.same([story.write('b', label('blue')), story.write('b', label())], ['overwrite Deny', 'overwrite Deny']);
  story.wait(30);
  t.equal(story.write('b', label('blue')), 'clean', 'the window has passed');
  t.equal(story.write('argocd', label('pink')), 'overwrite Warn (exempt-writer)');
  story.stored.metadata.labels.team = 'set-elsewhere';
  t.equal(story.write('a', label('teal')), 'clean', 'unknown is not different');
});

t.test('overwrite reads managedFields on a replica that has never seen the object', async (t) => {
  const fieldsV1 = { 'f:metadata': { 'f:labels': { 'f:team': {} } } };
  const managedFields = [{ manager: 'red-operator', operation: 'Update', time: '2026-03-01T11:59:50Z', fieldsV1 }];
  const writeAs = (fieldManager) =>
    new Story(widget({ metadata: { labels: { team: 'red' }, managedFields } }), {
      overwrite: { action: 'Deny' },
    }).write('b', label('blue'), {
      options: { fieldManager },
    });
  t.same(['blue-operator', 'red-operator'].map(writeAs), ['overwrite Deny', 'clean']);
});

t.test('oscillation', async (t) => {
  const story = new Story(widget(), COUNTING);
  const flips = repeat(5, (turn) => story.write('a', paint(turn % 2 ? 'green' : 'blue')));
  t.same(flips, ['clean', 'clean', 'clean', 'clean', 'oscillation Hold']);
  story.wait(60);
  t.equal(story.write('a', paint('blue')), 'oscillation Warn (cooldown)');
  t.equal(story.write('a', paint('green')), 'oscillation Hold', 'a loop that resumes is stopped at once');
  t.equal(story.write('person', paint('green')), 'oscillation Warn (no-repeat)');
});

t.test('oscillation finds a long cycle', async (t) => {
  const story = new Story(widget(), { oscillation: { action: 'Deny', after: 3 } });
  t.equal(repeat(30, (turn) => story.write('a', paint(`shade-${turn % 9}`))).indexOf('oscillation Deny'), 18);
});

t.test('oscillation counts only what was stored', async (t) => {
  const story = new Story(widget({ metadata: { generation: 1 } }), COUNTING);
  const retry = (moved) => () => {
    const { metadata } = story.stored;
    metadata.resourceVersion = String(Number(metadata.resourceVersion ?? 0) + 2);
    if (moved === 'generation') metadata.generation += 2;
    return story.write('a', paint('blue'), { lost: true });
  };
  t.same(new Set(repeat(10, retry('resourceVersion'))), new Set(['clean']), 'a new resourceVersion is no sign');
  t.equal(
    repeat(12, retry('generation')).at(-1),
    'oscillation Hold',
    'two new generations are, on a replica that sees one side',
  );
});

t.test('oscillation stops the remover, never the addition', async (t) => {
  const story = new Story(widget(), COUNTING);
  const turns = repeat(6, (turn) =>
    turn % 2
      ? story.write('remover', ({ spec }) => delete spec.args)
      : story.write('adder', ({ spec }) => (spec.args = ['x'])),
  );
  t.same(turns.slice(4), ['oscillation Warn (better-state)', 'oscillation Hold']);
});

t.test('oscillation under /status is enforced only where paths names it', async (t) => {
  const lastFlip = (more, statusAt) => {
    const story = new Story(widget({ status: { phase: 'New' } }), {
      oscillation: { action: 'Hold', after: 3, ...more },
    });
    return repeat(5, (turn) =>
      story.write('a', (object) => (object.status = { phase: `P${turn % 2}`, ...statusAt?.(turn) }), STATUS),
    ).at(-1);
  };
  t.equal(lastFlip(), 'oscillation Warn (outside-paths)');
  t.equal(
    lastFlip({}, (progress) => ({ progress })),
    'clean',
    'the whole status must come back',
  );
  t.equal(lastFlip({ paths: ['/status/phase'] }), 'oscillation Hold');
});

t.test('the remover is stopped inside an unkeyed list too', async (t) => {
  const story = new Story(widget({ spec: { steps: [{}] } }), COUNTING);
  const turns = repeat(6, (turn) =>
    story.write(`side-${turn % 2}`, ({ spec }) => (spec.steps = [turn % 2 ? {} : { name: 'x' }])),
  );
  t.same(turns.slice(4), ['oscillation Warn (better-state)', 'oscillation Hold']);
});

t.test('the cooldown ends for the remover of an empty list, also beside an autoscaler', async (t) => {
  const story = new Story(widget({ spec: { free: {} } }), COUNTING);
  const remove = () => story.write('remover', ({ spec }) => delete spec.free.from);
  const rounds = repeat(3, () => story.write('adder', ({ spec }) => (spec.free.from = [])) && remove());
  t.same(rounds, ['clean', 'clean', 'oscillation Hold']);
  story.wait(60);
  const scale = (replicas) => ({ ...story.stored, spec: { replicas } });
  const resource = { group: 'example.com', version: 'v1', resource: 'widgets' };
  admit(story.reviewer, admissionReview(scale(1), scale(2), { subResource: 'scale', resource }), story.now);
  t.equal(remove(), 'oscillation Warn (cooldown)');
});

t.test('a new spelling of the stored value does not restart the cooldown', async (t) => {
  const story = new Story(widget({ spec: { size: '1Gi' } }), COUNTING);
  const resize = (size) => story.write('a', ({ spec }) => (spec.size = size));
  t.equal(repeat(5, (turn) => resize(turn % 2 ? '1Gi' : '2Gi')).at(-1), 'oscillation Hold');
  story.wait(61);
  story.stored.spec.size = '1024Mi';
  t.match(resize('2Gi'), 'oscillation Warn');
});

t.test('a clock that steps back a little does not restart the cooldown', async (t) => {
  const story = new Story(widget(), COUNTING);
  repeat(4, (turn) => story.write('a', paint(turn % 2 ? 'red' : 'blue')));
  story.wait(-0.5);
  t.equal(story.write('a', paint('blue')), 'oscillation Hold');
  story.wait(61);
  t.equal(story.write('a', paint('blue')), 'oscillation Warn (cooldown)');
});

t.test('a hold spares what comes with the flip', async (t) => {
  const template = (time) => ({
    pools: [{ metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': `2026-01-01T00:00:0${time}Z` } } }],
  });
  const owner = (digit) => [{ name: 'parent', uid: `0000000${digit}-0000-0000-0000-000000000000` }];
  const companions = {
    'a label that another rule only warns of': label('new'),
    'a command inside a list': ({ spec }) => (spec.free = template(1)),
    "an owner's new uid": ({ metadata }) => (metadata.ownerReferences = owner(1)),
  };
  for (const [title, companion] of Object.entries(companions)) {
    const story = new Story(widget({ metadata: { ownerReferences: owner(0) }, spec: { free: template(0) } }), {
      ...COUNTING,
    });
    story.write('person', label('old'));
    repeat(4, (turn) => story.write('a', paint(`shade-${turn % 2}`)));
    t.match(
      story.write('a', (object) => paint('shade-0')(object) && companion(object)),
      /oscillation Warn \((other-changes|protected-path)\)/,
      title,
    );
  }
});

t.test('overwrite guards an empty label, and an old stop gives no free pass', async (t) => {
  const story = new Story(widget(), { overwrite: { action: 'Deny' } });
  story.write('a', ({ metadata }) => (metadata.labels = { team: '' }));
  t.equal(story.write('b', label('blue')), 'overwrite Deny');
  story.wait(3600);
  story.write('a', label('green'));
  t.equal(story.write('b', label('pink')), 'overwrite Deny');
});

t.test('a slow fight is reported, and never stopped', async (t) => {
  const story = new Story(widget(), { oscillation: { action: 'Deny' } });
  const turns = repeat(6, (turn) => {
    story.wait(600);
    return story.write(`side-${turn % 2}`, paint(`shade-${turn % 2}`));
  });
  t.same(turns.slice(3), ['clean', 'oscillation Warn (not-hot)', 'oscillation Warn (not-hot)']);
});

t.test('churn', async (t) => {
  const story = new Story(widget({ status: { refreshTime: '2026-01-01T00:00:00Z' } }), {
    churn: { action: 'Hold', after: 20 },
    wasted: { action: 'Allow' },
  });
  const stamp = (afterSeconds) => {
    story.wait(afterSeconds);
    return story.write('a', ({ status }) => (status.refreshTime = new Date(story.now).toISOString()), STATUS);
  };
  t.same(new Set(repeat(40, () => stamp(10))), new Set(['clean']), 'a heartbeat at its normal pace');
  story.wait(600);
  t.equal(repeat(25, () => stamp(1)).indexOf('churn Hold'), 19);
  t.same([stamp(60), stamp(1)], ['churn Warn (cooldown)', 'churn Hold'], 'one passes each cooldown');
  t.same([stamp(121), stamp(1)], ['clean', 'clean'], 'until it has been quiet for a window');
  repeat(25, () => stamp(1));
  t.equal(repeat(25, () => stamp(10)).at(-1), 'clean', 'or has fallen back to the pace of a heartbeat');
});

t.test('churn outside /status is reported, never held', async (t) => {
  const story = new Story(widget(), { churn: { action: 'Hold', after: 20 } });
  t.equal(repeat(20, (turn) => story.write('a', paint(`shade-${turn}`))).at(-1), 'churn Warn (no-repeat)');
});

t.test('wasted', async (t) => {
  const story = new Story(widget(), { wasted: { action: 'Throttle', after: 20 } });
  const resend = (user) => story.write(user, () => {});
  t.equal(repeat(25, () => resend('a')).indexOf('wasted Throttle'), 19);
  t.match(story.last.response.status, { code: 429, details: { retryAfterSeconds: 1 } });
  t.same([resend('b'), story.write('a', paint('blue'))], ['clean', 'clean'], 'other writers and real changes pass');
  story.wait(60);
  t.equal(resend('a'), 'wasted Warn (cooldown)');
});
