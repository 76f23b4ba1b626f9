// What keeps a write from being held, and what a policy must name to override that.
import t from 'tap';
import { annotate, flip, repeat, Story } from '../support/engine.js';
import { condition, configMap, containerOf, deployment, pod, widget } from '../support/objects.js';

const HOLD = { oscillation: { action: 'Hold', after: 3 }, overwrite: { action: 'Allow' }, wasted: { action: 'Allow' } };
const STATUS = { subResource: 'status' };
const PERSON = { userInfo: { username: 'pat' } };
const HELM = { options: { fieldManager: 'helm' } };

const warningIn = ({ last }) => last.response.warnings?.[0];

t.test('a person or a tool is held only by a policy that names its user', async (t) => {
  const lastFlip = (request, more) => {
    const story = new Story(widget(), { ...HOLD, ...more });
    return [repeat(5, (turn) => story.write('ci', flip(turn), request)).at(-1), warningIn(story)];
  };
  t.match(lastFlip(PERSON), ['oscillation Warn (person)', /a policy must name the user in match.users/]);
  t.match(lastFlip(HELM), ['oscillation Warn (one-shot-tool)']);
  t.match(lastFlip({ options: { fieldManager: 'helm-controller' } }), ['oscillation Hold']);
  t.match(lastFlip(PERSON, { oscillation: { action: 'Deny', after: 3 } }), ['oscillation Deny']);
  t.match(lastFlip(PERSON, { match: { users: ['pat'] } }), [
    'oscillation Hold',
    /by ClusterLoopPolicy test, for up to 60s$/,
  ]);
  t.match(lastFlip(HELM, { match: { users: ['*:ci'] } }), ['oscillation Hold']);
  for (const anyone of ['*', 'system:serviceaccount:*'])
    t.match(lastFlip(HELM, { match: { users: [anyone] } }), ['(one-shot-tool)'], anyone);
  t.match(lastFlip({}, { match: { users: ['another'] } }), ['clean'], "another user's policy does not apply");
});

t.test('a removal that answers a new value is held only at a path that is named itself', async (t) => {
  const lastRemoval = (paths) => {
    const story = new Story(widget(), { ...HOLD, oscillation: { action: 'Hold', after: 3, paths } });
    const remove = ({ metadata }) => delete metadata.annotations.work;
    return repeat(3, (turn) => story.write('a', annotate({ work: `id-${turn}` })) && story.write('b', remove)).at(-1);
  };
  t.equal(lastRemoval(['/metadata/annotations/work']), 'oscillation Hold');
  for (const path of ['/metadata', '/metadata/annotations', '/metadata/annotations/*'])
    t.equal(lastRemoval([path]), 'oscillation Warn (no-repeat)', path);
});

t.test('/status alone names no status field', async (t) => {
  const story = new Story(widget({ status: { phase: 'New' } }), {
    oscillation: { action: 'Hold', after: 3, paths: ['/status'] },
  });
  repeat(5, (turn) => story.write('a', ({ status }) => (status.phase = `P${turn % 2}`), STATUS));
  t.match(warningIn(story), /paths leave it out \(a policy must name the path\)/);
});

t.test("overwrite holds a Pod's label only if the policy names Pod", async (t) => {
  const promotion = (match) => {
    const story = new Story(pod(), { match, overwrite: { action: 'Hold' } });
    return ['a', 'b'].map((role) => story.write(role, ({ metadata }) => (metadata.labels = { role }))).at(-1);
  };
  t.same([{}, { kinds: [{ kind: 'Pod' }] }].map(promotion), ['overwrite Warn (sensitive-kind)', 'overwrite Hold']);
});

t.test('a flip that would be denied gets no 200 by going with a held label', async (t) => {
  const story = new Story(widget(), { overwrite: { action: 'Hold' }, oscillation: { action: 'Deny', after: 3 } });
  repeat(4, (turn) => story.write('a', ({ spec }) => (spec.colour = `shade-${turn % 2}`)));
  story.write('b', ({ metadata }) => (metadata.labels = { team: 'b' }));
  story.write('a', ({ metadata, spec }) => ([metadata.labels.team, spec.colour] = ['a', 'shade-0']));
  t.match(story.last.response, { allowed: false, status: { code: 403 } });
});

t.test('noise is held with a flip only where earlier repeats had it', async (t) => {
  const story = new Story(widget({ metadata: { annotations: { stamp: '00:00:00', deadline: '00:00:00' } } }), HOLD);
  const stamped = (turn, more) => annotate({ side: `side-${turn % 2}`, stamp: `00:00:1${turn}`, ...more });
  t.equal(repeat(5, (turn) => story.write('a', stamped(turn))).at(-1), 'oscillation Hold');
  t.equal(story.write('a', stamped(6, { deadline: '12:00:00' })), 'oscillation Warn (other-changes)');
});

t.test('a doubtful change is not lost with a held flip', async (t) => {
  const story = new Story(widget(), HOLD);
  repeat(5, (turn) => story.write('a', flip(turn)));
  t.equal(
    story.write('a', (object) => flip(0)(object) && (object.spec.args = [])),
    'oscillation Warn (other-changes)',
  );
});

t.test('evidence expires with the window, unless the held loop still sends', async (t) => {
  const afterWaits = (seconds) => {
    const story = new Story(widget(), { ...HOLD, cooldown: '1h' });
    repeat(5, (turn) => story.write('a', flip(turn)));
    return repeat(3, () => story.wait(seconds) ?? story.write('a', flip(0)));
  };
  t.same(afterWaits(100), Array(3).fill('oscillation Hold'));
  t.equal(afterWaits(121)[0], 'clean');
});

t.test('maxCooldown doubles the cooldown of a loop that resumes', async (t) => {
  const story = new Story(widget(), { ...HOLD, cooldown: '10s', maxCooldown: '30s' });
  const storedAt = [];
  for (let second = 0; second < 110; second++) {
    const turn = story.stored.metadata.annotations?.side === 'side-0' ? 1 : 0;
    if (/cooldown/.test(story.write('a', flip(turn)))) storedAt.push(second);
    story.wait(1);
  }
  t.same(
    storedAt.slice(1).map((second, index) => second - storedAt[index] - 1),
    [20, 30, 30],
  );
});

t.test('yields puts back only what it names, for those it names', async (t) => {
  const yields = (users, paths = ['/spec/replicas', '/spec/data/owner', '/metadata/finalizers']) => ({
    yields: [{ users, paths }],
  });
  const object = widget({ spec: { colour: 'red', replicas: 2, data: { owner: 'sre' } } });
  const after = (spec, request) => {
    const story = new Story(object, spec);
    story.write(
      'a',
      (copy) => ([copy.spec, copy.metadata.finalizers] = [{ colour: 'blue', replicas: 1 }, ['f']]),
      request,
    );
    return { ...story.stored.spec, finalizers: story.stored.metadata.finalizers };
  };
  const asSent = { colour: 'blue', replicas: 1, finalizers: ['f'] };
  const yielded = { ...asSent, replicas: 2, data: { owner: 'sre' } };
  t.strictSame(after(yields(['*:a'])), yielded);
  t.strictSame(after(yields(['pat']), PERSON), yielded, 'a person who is named');
  t.strictSame(after(yields(['*']), PERSON), asSent, 'but not one who is only taken in');
  t.strictSame(after(yields(['*:b'])), asSent);
  t.strictSame(after({ ...yields(['*:a']), reportOnly: true }), asSent);
  t.strictSame(after(yields(['*:a']), { stage: 'validate' }), asSent);

  const story = new Story(configMap(), yields(['*:a'], ['/metadata/labels']));
  const before = story.stored;
  t.equal(
    story.write('a', ({ metadata }) => (metadata.labels = { team: 'red' })),
    'yields Hold',
  );
  t.strictSame(story.stored, before, 'with nothing else in it, the write is a true no-op');
});

t.test('a redundant write that is still asked for a minute later passes', async (t) => {
  const passesOf = (object, change, request) => {
    const story = new Story(object, { redundant: { action: 'Drop' }, wasted: { action: 'Allow' } });
    const results = repeat(10, (turn) => story.wait(20) ?? story.write('a', (copy) => change(copy, turn), request));
    return results.flatMap((result, turn) => (/admitted/.test(result) ? [turn] : []));
  };
  const withEnv = (names) => (copy) => (containerOf(copy).env = [...names].map((name) => ({ name })));
  const web = deployment({ container: { env: [...'abc'].map((name) => ({ name })) } });
  t.same(passesOf(web, withEnv('cba')), [3], 'one order');
  t.same(
    passesOf(web, (copy, turn) => withEnv(['cba', 'bca', 'acb'][turn % 3])(copy)),
    [],
    'but not a new one each time',
  );
  const retried = ({ status }, turn) => (status.conditions[0].lastTransitionTime = `2026-02-01T00:00:1${turn}Z`);
  t.same(
    passesOf(widget({ status: { conditions: [condition('Failed')] } }), retried, STATUS),
    [3, 7],
    'a transition time',
  );
});
