// A rule that sets no threshold stops a write only in a hot loop.
import t from 'tap';
import { annotate, flip, repeat, stages, Story } from '../support/engine.js';
import { condition, widget } from '../support/objects.js';

const HOLD = { oscillation: { action: 'Hold' }, wasted: { action: 'Allow' } };
const STATUS = { subResource: 'status' };

const away = (story) => flip(story.stored.metadata.annotations?.side === 'side-0' ? 1 : 0);
const flips = (story, count) => repeat(count, () => story.write('a', away(story)));
const stamp = (story) => (object) => (object.status = { refreshTime: new Date(story.now).toISOString() });

t.test('a loop is hot after ten repeats and ten seconds', async (t) => {
  const firstHeld = (gap) => flips(new Story(widget(), HOLD, gap), 200).indexOf('oscillation Hold');
  t.equal(firstHeld(0.1), 102, 'two writes bring something new, and then ten seconds pass');
  t.equal(firstHeld(1.9), 11, 'or ten repeats');
  t.equal(firstHeld(2.1), -1, 'never, with a pause after each');
});

t.test('a pause starts the ten seconds again', async (t) => {
  const story = new Story(widget(), HOLD, 0.1);
  t.same(stages(repeat(10, () => story.wait(2.5) ?? flips(story, 90)).flat()), ['clean']);
});

t.test('respellings that are dropped now and then add up to no loop', async (t) => {
  const story = new Story(widget({ spec: { size: '1Gi' } }), { ...HOLD, redundant: { action: 'Drop' } }, 5);
  const resize = (size) => story.write('operator', ({ spec }) => (spec.size = size));
  for (const size of ['2Gi', '1Gi', '2Gi', '1Gi']) resize(size);
  t.same(stages(repeat(12, () => resize('1024Mi'))), ['redundant Drop']);
  t.equal(story.last.outcome.findings[0].loop, undefined, 'the writer is not accused');
  t.equal(resize('2Gi'), 'clean');
  t.equal(story.stored.spec.size, '2Gi');
});

t.test('under a count, a writer that is held at one value can still set one from before the window', async (t) => {
  const story = new Story(widget(), { oscillation: { action: 'Hold', after: 2, window: '20s' } }, 1);
  const paint = (colour) => story.write('operator', ({ spec }) => (spec.colour = colour));
  for (const colour of ['green', 'grey']) paint(colour);
  story.wait(30);
  t.equal(['pink', 'blue', 'pink', 'blue'].map(paint).at(-1), 'oscillation Hold');
  paint('green');
  t.equal(story.stored.spec.colour, 'green');
});

t.test('a hold is a test', async (t) => {
  const longestWait = (churn) => {
    const story = new Story(widget({ status: { refreshTime: '2026-03-01T12:00:00Z' } }), { churn }, 0.5);
    const ages = repeat(200, () => {
      story.write('a', stamp(story), STATUS);
      return (story.now - Date.parse(story.stored.status.refreshTime)) / 1000;
    });
    return Math.max(...ages);
  };
  const named = { action: 'Hold', paths: ['/status/refreshTime'] };
  t.equal(longestWait({ action: 'Hold' }), 1.5, 'a quick timer is stored once its last write is two seconds old');
  t.equal(longestWait({ action: 'Hold', timers: 'Hold' }), 60, 'unless timers are held');
  t.equal(longestWait(named), 60, 'as they are at a path that is named');
  t.equal(longestWait({ ...named, timers: 'Pass' }), 1.5);
});

t.test('a doubtful change is dropped only in a hot loop, and a spelling at once', async (t) => {
  const story = new Story(widget({ spec: { size: '1Gi' } }), { redundant: { action: 'Drop' } }, 0.5);
  const toggle = ({ spec }) => (spec.args ? delete spec.args : (spec.args = []));
  t.equal(
    story.write('a', ({ spec }) => (spec.size = '1024Mi')),
    'redundant Drop',
  );
  t.equal(
    repeat(25, () => story.write('a', toggle)).findIndex((result) => result.startsWith('redundant Drop')),
    20,
  );
});

t.test('writes that store nothing are throttled only while they are hot', async (t) => {
  const resends = (gap) => {
    const story = new Story(widget(), { wasted: { action: 'Throttle' } }, gap);
    return stages(repeat(40, () => story.write('a', () => {})));
  };
  t.same([resends(0.5), resends(4)], [['clean', 'wasted Throttle'], ['clean']]);
});

t.test('a controller is warned once a minute, and a person each time', async (t) => {
  const warnings = (request) => {
    const story = new Story(widget(), {}, 0.5);
    return repeat(200, () => story.write('a', away(story), request) && story.last.response.warnings).filter(Boolean);
  };
  t.same([warnings().length, warnings({ userInfo: { username: 'pat' } }).length], [2, 178]);
});

t.test('a condition rests in its healthy state, whatever words are inside its name', async (t) => {
  const restOf = (type) => {
    const paths = ['/status/conditions/*/status'];
    const story = new Story(widget(), { oscillation: { action: 'Hold', paths } }, 0.5);
    const report = (status) => (object) => (object.status = { conditions: [condition(type, { status })] });
    repeat(40, (turn) => story.write('a', report(turn % 2 ? 'False' : 'True'), STATUS));
    return story.stored.status.conditions[0].status;
  };
  t.same(['Installed', 'FailoverReady', 'NotificationsReady'].map(restOf), ['True', 'True', 'True']);
  t.same(['Stalled', 'ReplicaFailure', 'NotReady'].map(restOf), ['False', 'False', 'False']);
});

t.test('a release makes a replica forget the object', async (t) => {
  const story = new Story(widget(), { ...HOLD, oscillation: { action: 'Hold', timers: 'Hold' } }, 0.5);
  t.equal(flips(story, 30).at(-1), 'oscillation Hold');
  t.equal(story.write('pat', annotate({ 'deadband.dev/released-at': '2026-03-01T12:00:15Z' })), 'clean');
  t.same(stages(flips(story, 30)), ['clean', 'oscillation Hold'], 'and a loop that returns is held again');
});

t.test('a stopped write has audit annotations', async (t) => {
  const story = new Story(widget(), HOLD, 0.5);
  flips(story, 22);
  t.equal(story.last.response.auditAnnotations, undefined);
  flips(story, 1);
  t.same(story.last.response.auditAnnotations, {
    rule: 'oscillation',
    action: 'Hold',
    policy: 'ClusterLoopPolicy test',
    path: '/metadata/annotations/side',
  });
});
