// `check --envtest` with an API server that only writes a log, so that minutes of a suite take no time.
import { chmodSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import t from 'tap';
import { urlOf } from '../support/api-client.js';
import { eventOf, linesOf } from '../support/audit.js';
import { deadband, fileWith } from '../support/deadband.js';
import { configMap, service, widget } from '../support/objects.js';

const server = fileWith(
  '#!/bin/sh\nfor flag; do case $flag in --audit-log-path=*) cat "$EVENTS" >"${flag#*=}" ;; esac; done\n',
  'kube-apiserver',
);
chmodSync(server, 0o700);

async function check(events, args = [], { flags = '', ...variables } = {}) {
  const env = {
    EVENTS: fileWith(linesOf(events)),
    KUBEBUILDER_ASSETS: dirname(server),
    TEST_ASSET_KUBE_APISERVER: undefined,
    GITHUB_ACTIONS: undefined,
    ...variables,
  };
  const run = await deadband(
    ['check', '--envtest', ...args, '--', 'sh', '-c', `"$TEST_ASSET_KUBE_APISERVER" ${flags}`],
    { env },
  );
  return args.includes('json') ? { code: run.code, ...JSON.parse(run.stdout) } : run;
}

const times = (count, make) => Array.from({ length: count }, (_, turn) => make(turn)).flat();

const version = (make, uid, resourceVersion, metadata) =>
  make({
    metadata: {
      namespace: 'shop',
      uid,
      resourceVersion: String(resourceVersion),
      creationTimestamp: '2026-03-01T22:00:00Z',
      ...metadata,
    },
  });

const byAdmin = (object, seconds, more) => eventOf('suite', object, seconds, { user: { username: 'admin' }, ...more });
const created = (object, seconds) => byAdmin(object, seconds, { verb: 'create', responseStatus: { code: 201 } });
const deleted = (object, seconds) => byAdmin(object, seconds, { verb: 'delete' });

/** The operator requeues itself after `gap` seconds. */
const nullPatches = (count, gap = 60, object = version(widget, 'w', 1)) => [
  created(object, 0),
  ...times(count, (turn) => byAdmin(object, gap * (turn + 1), { requestObject: { spec: { nodeSelector: null } } })),
];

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

t.test('a few idle writes to each fixture pass, though all fixtures have one name', async (t) => {
  const specs = times(60, (turn) => {
    const fixture = version(widget, `w${turn}`, turn + 1);
    const idle = times(3, (write) => byAdmin(fixture, turn / 4 + (write + 1) / 20, { verb: 'update' }));
    return [created(fixture, turn / 4), ...idle, deleted(fixture, turn / 4 + 0.2)];
  });
  t.match(await check(specs, ['-o', 'json']), { code: 0, culprits: [{ state: 'Wasteful' }] });
});

t.test('an update that is resent gets the fields that it likely lacks', async (t) => {
  const object = { ...version(service, 's', 1), spec: { sessionAffinity: 'None' } };
  const updates = times(30, (turn) => byAdmin(object, turn + 1, { verb: 'update' }));
  t.match(await check([created(object, 0), ...updates]), {
    code: 1,
    stdout: /updates the whole object[^]*likely lacks these server defaults: \/spec\/sessionAffinity/,
  });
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
function applies() {
  const child = version(configMap, 'c', 1, ownedBy('w'));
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
  t.match(await check(flips(30, 1), ['--show-policies']), { code: 1, stdout: 'LoopPolicy' });
});

t.test('a run that saw nothing does not pass', async (t) => {
  t.match(await check([]), { code: 2, stderr: 'made no write' });
  t.match(await check([], [], { KUBEBUILDER_ASSETS: '/absent' }), {
    code: 3,
    stderr: 'there is no /absent/kube-apiserver',
  });
  t.match(await check([], [], { flags: '--audit-policy-file=own.yaml' }), {
    code: 2,
    stderr: 'Give its log to deadband audit',
  });
  t.match(await check(nullPatches(3), ['--ignore-writer=admin']), { stdout: /left out 4 of 4 writes.*nearly all/ });
  t.match(await deadband(['check', '--envtest']), { code: 2, stderr: 'needs a command' });
});

t.test("the user's own TEST_ASSET_KUBE_APISERVER comes first", async (t) => {
  t.match(await check(nullPatches(3), [], { TEST_ASSET_KUBE_APISERVER: server, KUBEBUILDER_ASSETS: '/absent' }), {
    code: 1,
  });
});
