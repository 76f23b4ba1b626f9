// What fails `check --envtest`, and what does not.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { urlOf } from '../support/api-client.js';
import { NIGHT } from '../support/audit.js';
import { deadband, fileWith } from '../support/deadband.js';
import { byAdmin, check, created, deleted, nullPatches, server, times, version } from '../support/logged-suite.js';
import { configMap, service, widget } from '../support/objects.js';

const IN_VAIN = { writer: 'admin', kind: 'Widget.example.com', rule: 'wasted', path: '/spec/nodeSelector' };

t.jobs = 2;

t.test('the third patch that is sent in vain fails it, at any pace', async (t) => {
  t.match(await check(nullPatches(2), ['-o', 'json']), { code: 0 });
  t.match(await check(nullPatches(3), ['-o', 'json']), {
    code: 1,
    failing: [IN_VAIN],
    sentInVain: [{ fields: [{ why: 'nil' }] }],
  });
});

t.test('--fail-on and --baseline let it pass', async (t) => {
  t.match(await check(nullPatches(3), ['--fail-on=churn']), {
    code: 0,
    stdout: /Left out by --fail-on\n +wasted by admin/,
  });
  const file = fileWith('');
  t.match(await check(nullPatches(3), ['--baseline', file, '--update-baseline']), { code: 0 });
  t.same(JSON.parse(readFileSync(file, 'utf8')), { accepted: [IN_VAIN] });
  const fromWebhook = fileWith({ accepted: [{ ...IN_VAIN, path: '' }] });
  t.match(await check(nullPatches(3), ['--baseline', fromWebhook, '-o', 'json']), {
    code: 0,
    accepted: [IN_VAIN],
    gone: { length: 0 },
  });
});

const ownedBy = (uid) => ({
  ownerReferences: [{ apiVersion: 'example.com/v1', kind: 'Widget', name: 'subject', uid }],
});

t.test("each spec's fixtures pass, and a child that is made again for one owner fails", async (t) => {
  const life = (object, seconds) => [created(object, seconds), deleted(object, seconds + 1)];
  const specs = times(30, (turn) => [
    created(version(widget, `w${turn}`, turn + 1), 5 * turn),
    ...life(version(configMap, `c${turn}`, turn + 1, ownedBy(`w${turn}`)), 5 * turn + 1),
    deleted(version(widget, `w${turn}`, turn + 1), 5 * turn + 3),
  ]);
  t.match(await check(specs, ['-o', 'json']), { code: 0, looping: { length: 0 } });
  const remade = times(30, (turn) => life(version(configMap, `c${turn}`, turn + 1, ownedBy('w')), 5 * turn + 1));
  t.match(await check([created(version(widget, 'w', 1), 0), ...remade], ['-o', 'json']), {
    code: 1,
    failing: [{ kind: 'ConfigMap', rule: 'recreate' }],
  });
});

t.test('a fixture passes with an owner that never existed, too', async (t) => {
  const specs = times(40, (turn) => {
    const fixture = version(configMap, `c${turn}`, turn + 1, ownedBy('1234'));
    const idle = times(2, (write) => byAdmin(fixture, 5 * turn + write + 1, { verb: 'update' }));
    return [created(fixture, 5 * turn), ...idle, deleted(fixture, 5 * turn + 3)];
  });
  t.match(await check(specs, ['-o', 'json']), { code: 0, looping: { length: 0 } });
});

t.test('a few idle writes to each fixture pass, though all fixtures have one name', async (t) => {
  const specs = times(60, (turn) => {
    const fixture = version(widget, `w${turn}`, turn + 1);
    const idle = times(3, (write) => byAdmin(fixture, turn / 4 + (write + 1) / 20, { verb: 'update' }));
    return [created(fixture, turn / 4), ...idle, deleted(fixture, turn / 4 + 0.2)];
  });
  t.match(await check(specs, ['-o', 'json']), { code: 0, culprits: [{ state: 'Wasteful' }] });
});

t.test('idle updates count over all objects, but not the first on each', async (t) => {
  const idle = (onEach) =>
    times(40, (turn) => {
      const object = version(widget, `w${turn}`, turn + 1, { name: `w${turn}` });
      const put = (write) => byAdmin(object, 10 * turn + write + 1, { verb: 'update', subresource: 'status' });
      return [created(object, 10 * turn), ...times(onEach, put)];
    });
  t.match(await check(idle(1)), { code: 0 });
  t.match(await check(idle(2)), { code: 1, stdout: /80 updates stored nothing, on 40 objects\n.*It sends a status/ });
});

t.test(
  'the update that takes off the last finalizer is not idle, though its response has the old version',
  async (t) => {
    const lives = times(40, (turn) => {
      const at = (resourceVersion, metadata) =>
        version(widget, `w${turn}`, resourceVersion, { name: `w${turn}`, ...metadata });
      const finalizers = ['example.com/clean-up'];
      const deleting = { deletionTimestamp: '2026-03-01T22:00:00Z', deletionGracePeriodSeconds: 0 };
      const object = at(2 * turn + 1, { finalizers });
      const removed = at(2 * turn + 2, deleting);
      return [
        created(object, 10 * turn),
        byAdmin(object, 10 * turn + 1, { verb: 'update' }),
        deleted(at(2 * turn + 2, { ...deleting, finalizers }), 10 * turn + 2),
        byAdmin(removed, 10 * turn + 3, { verb: 'update', requestObject: removed }),
      ];
    });
    t.match(await check(lives), { code: 0 });
  },
);

t.test('the time of a write in a message fails it, also beside real changes', async (t) => {
  const passes = (hoursAhead) =>
    times(6, (life) =>
      times(2, (turn) => {
        const seconds = 100 * life + 10 * turn;
        const time = new Date(NIGHT + 1000 * seconds + 3_500_000 * hoursAhead).toISOString();
        const status = { phase: `Step${turn}`, conditions: [{ type: 'Ready', message: `Checked at ${time}` }] };
        const object = { ...version(widget, `w${life}`, 10 * life + turn + 1), status };
        return turn === 0 ? created(object, seconds) : byAdmin(object, seconds, { subresource: 'status' });
      }),
    );
  t.match(await check(passes(0), ['-o', 'json']), {
    code: 1,
    failing: [{ rule: 'churn', path: '/status/conditions/*/message' }],
    causes: [{ likelyFix: 'Leave the time out of the message' }],
  });
  t.match(await check(passes(1)), { code: 0 }, 'a deadline is news');
});

t.test('an update that is resent gets the fields that it likely lacks', async (t) => {
  const object = { ...version(service, 's', 1), spec: { sessionAffinity: 'None' } };
  const updates = times(30, (turn) => byAdmin(object, turn + 1, { verb: 'update' }));
  t.match(await check([created(object, 0), ...updates]), {
    code: 1,
    stdout: /updates the whole object[^]*likely lacks these server defaults: \/spec\/sessionAffinity/,
  });
  const shortLives = times(30, (turn) => {
    const child = { ...version(service, `s${turn}`, turn + 1, { name: `s${turn}` }), spec: object.spec };
    return [created(child, 10 * turn), ...times(2, (put) => byAdmin(child, 10 * turn + put + 1, { verb: 'update' }))];
  });
  t.match(await check(shortLives), { stdout: /on 30 objects[^]*server defaults: \/spec\/sessionAffinity/ });
});

t.test('an idle write is explained by what was sent', async (t) => {
  const object = version(widget, 'w', 1);
  const fixFor = async (request) => {
    const writes = times(30, (turn) => byAdmin(object, turn + 1, request));
    return (await check([created(object, 0), ...writes])).stdout;
  };
  const status = await fixFor({ verb: 'update', subresource: 'status' });
  t.match(status, 'It sends a status that is stored already');
  t.notMatch(status, 'defaults');
  const empty = await fixFor({ requestObject: {} });
  t.match(empty, 'The patch is empty');
  t.notMatch(empty, 'null');
  const withKind = { apiVersion: object.apiVersion, kind: object.kind, spec: { nodeSelector: null } };
  t.match(await fixFor({ requestObject: withKind }), 'at /spec/nodeSelector', 'a merge patch with a kind is no apply');
});

t.test('a fixture that each spec tries to make is shown, and an update that is always refused fails', async (t) => {
  const object = version(configMap, 'c', 1);
  const refused = (verb) => [
    created(object, 0),
    ...times(30, (turn) =>
      byAdmin(object, turn + 1, { verb, responseStatus: { code: 409 }, responseObject: undefined }),
    ),
  ];
  t.match(await check(refused('create'), ['-o', 'json']), { code: 0, mayBeSuite: [{ rule: 'rejected' }] });
  t.match(await check(refused('update'), ['-o', 'json']), { code: 1, failing: [{ rule: 'rejected' }] });
});

/** A child is applied again twice a second for 30 s. */
function applies(owner = 'w') {
  const child = version(configMap, 'c', 1, ownedBy(owner));
  const apply = { requestObject: child, requestURI: `${urlOf(child)}?fieldManager=operator` };
  return [created(child, 0), ...times(60, (turn) => byAdmin(child, (turn + 1) / 2, apply))];
}

t.test('applies that answer one spec after another pass, and those that go on by themselves fail', async (t) => {
  const specs = times(30, (turn) => created(version(widget, `w${turn}`, turn + 1), turn + 0.1));
  t.match(await check([...specs, ...applies()], ['-o', 'json']), { code: 0, looping: { length: 0 } });
  t.match(await check(applies(), ['-o', 'json']), { code: 1, failing: [{ kind: 'ConfigMap', rule: 'wasted' }] });
});

t.test('what is resent beside a patch sent in vain is part of that finding', async (t) => {
  const { stdout } = await check([...nullPatches(60, 0.5), ...applies()]);
  t.same(stdout.match(/^\d\. .*/gm), ['1. wasted by admin on Widget.example.com at /spec/nodeSelector']);
  t.match(stdout, /also +It resends these too.*: ConfigMap\n/);
});

t.test('bugs that nothing links are separate findings', async (t) => {
  const titlesBeside = async (events) => (await check([...nullPatches(60, 0.5), ...events])).stdout.match(/^\d\. .*/gm);
  t.equal((await titlesBeside(applies('another'))).length, 2, "applies to another owner's child");
  const child = version(configMap, 'c', 1, ownedBy('w'));
  const updates = times(60, (turn) => byAdmin(child, (turn + 1) / 2, { verb: 'update' }));
  t.equal((await titlesBeside([created(child, 0), ...updates])).length, 2, 'idle updates, which need their own fix');
});

t.test('an operator that undoes itself is no drift test', async (t) => {
  const flips = (count, gap) =>
    times(count, (turn) =>
      byAdmin(version(configMap, 'c', turn + 1, { labels: { team: `t${turn % 2}` } }), gap * turn),
    );
  t.match(
    await check(flips(80, 0.05), ['-o', 'json']),
    { code: 1, failing: [{ rule: 'oscillation' }] },
    'in a short spec',
  );
  t.match(await check(flips(30, 1)), { code: 1, stdout: /^(?![^]*LoopPolicy)[^]*values +"t/ });
  t.match((await check(flips(80, 0.05))).stdout, /^(?![^]*No loop found)[^]*If two controllers set the field/);
  t.match(await check(flips(30, 1), ['--show-policies']), { code: 1, stdout: 'LoopPolicy' });
});

t.test('a client that polls or floods Events is listed, and fails it only under --fail-on', async (t) => {
  const object = version(widget, 'w', 1);
  const atMetadata = (turn, more) => byAdmin(object, turn / 5, { responseObject: undefined, ...more });
  const event = { resource: 'events', namespace: 'shop', name: 'subject.1', apiVersion: 'v1' };
  const busy = times(200, (turn) => [
    atMetadata(turn, { verb: 'get' }),
    atMetadata(turn, { objectRef: event, requestURI: '/api/v1/namespaces/shop/events/subject.1' }),
  ]);
  const log = [created(object, 0), ...busy];
  const baseline = fileWith('');
  t.match(await check(log, ['--baseline', baseline, '--update-baseline']), {
    code: 0,
    stdout: /poll or flood Events(?=[^]*polling by admin on widgets)(?=[^]*flooding by admin on events)/,
  });
  t.same(JSON.parse(readFileSync(baseline, 'utf8')), { accepted: [] });
  t.match(await check(log), { stdout: /To fail on these too, pass --fail-on \S*wasted\S*,polling,flooding\n/ });
  t.match(await check(log, ['--fail-on=polling']), { code: 1, stdout: /1. polling by admin[^]*request +get widgets/ });
});

t.test('a run that saw nothing does not pass', async (t) => {
  t.match(await check([]), { code: 2, stderr: 'made no write' });
  t.match(await check([], [], { KUBEBUILDER_ASSETS: '/absent' }), {
    code: 3,
    stderr: 'there is no /absent/kube-apiserver',
  });
  t.match(await check(nullPatches(3), ['--ignore-writer=admin']), {
    code: 2,
    stdout: /every user that wrote[^]*left out 4 of 4 writes.*nearly all/,
  });
  const byOperator = byAdmin(version(configMap, 'c', 1), 1, { verb: 'create', user: { username: 'operator' } });
  t.match(await check([...nullPatches(3), byOperator], ['--ignore-writer=admin']), { code: 0 });
  t.match(await deadband(['check', '--envtest']), { code: 2, stderr: 'needs a command' });
});

t.test("the user's own TEST_ASSET_KUBE_APISERVER comes first", async (t) => {
  t.match(await check(nullPatches(3), [], { TEST_ASSET_KUBE_APISERVER: server, KUBEBUILDER_ASSETS: '/absent' }), {
    code: 1,
  });
});
