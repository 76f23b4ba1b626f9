import { readFileSync } from 'node:fs';
import t from 'tap';
import { stringify } from 'yaml';
import { deadband, fileWith, inRepo, policy } from '../support/deadband.js';
import { configMap, edited, secret, service, WIDGET_CRD, widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';

const [STORED, WRITTEN, REVIEW, DROP] = [
  'stored.yaml',
  'written.yaml',
  'review.json',
  'policies/drop-redundant.yaml',
].map((name) => inRepo(`examples/${name}`));
const textOf = (file) => readFileSync(file, 'utf8');

const explain = (args, options) => deadband(['explain', ...args], options);
const explained = async (args, options) => JSON.parse((await explain([...args, '-o', 'json'], options)).stdout).writes;
const listOf = (...items) => ({ apiVersion: 'v1', kind: 'List', items });

t.jobs = 2;

t.test('two manifests', async (t) => {
  const { code, stdout } = await explain([STORED, WRITTEN]);
  t.equal(code, 0);
  t.match(
    stdout,
    /^Deployment shop\/web\n +redundant +\/spec\/template\/spec\/affinity: empty and absent[^]*Verdict: Warn/,
  );
  t.match(await explained([STORED, WRITTEN, '--policy', DROP]), [
    { verdict: 'Drop', changes: { length: 3 }, patch: { length: 2 } },
  ]);
  t.match(await explained([STORED, STORED]), [{ verdict: 'Allow', summary: 'nothing changes' }]);
});

t.test('a review, from standard input', async (t) => {
  t.match(await explained(['-', '--policy', DROP], { input: textOf(REVIEW) }), [
    { verdict: 'Drop', changes: [{ reason: 'only the order differs' }] },
  ]);
});

t.test('it gives the remedy for a write that may mean nothing, and says what holds a rule back', async (t) => {
  const hosts = (text) => fileWith(configMap({ data: { hosts: text } }));
  t.match(await explained([hosts('a\nb'), hosts('b\na')]), [{ policy: /action: Drop[^]*as: Lines/ }]);
  t.match(await explained([hosts('a'), hosts('b')]), [{ policy: undefined }]);
  const byPerson = admissionReview(widget(), widget({ spec: { colour: 'red', args: [] } }), {
    userInfo: { username: 'pat' },
  });
  t.match(await explained([fileWith(byPerson), '--policy', DROP, '--crd', fileWith(WIDGET_CRD)]), [
    { verdict: 'Warn', changes: [{ doubtful: true }], messages: [/a person does not send again.*match.users/] },
  ]);
});

t.test('it says why a change is real, and when it lacks a schema', async (t) => {
  const files = [
    widget({ spec: { args: ['a', 'b'] } }),
    widget({ spec: { args: ['b', 'a'], automated: {}, data: {} } }),
  ].map((object) => fileWith(object));
  const [{ changes }] = await explained([...files, '--crd', fileWith(WIDGET_CRD)]);
  t.match(
    changes.map(({ reason }) => reason),
    ['order matters', 'an empty struct can turn a feature on', 'empty and absent'],
  );
  t.match(await explained(files), [{ verdict: 'Allow', summary: '--crd', changes: { length: 3 } }]);
});

t.test('a field that only the stored object has may be a default that is not known', async (t) => {
  const manifest = service();
  const metadata = { ...manifest.metadata, creationTimestamp: '2026-01-01T00:00:00Z' };
  const stored = (spec) => fileWith({ ...manifest, metadata, spec: { ...manifest.spec, ...spec } });
  const noteOn = async (spec) => (await explain([stored(spec), fileWith(manifest)])).stderr;
  t.match(await noteOn({ trafficDistribution: 'PreferClose' }), 'may be a server default that deadband does not know');
  t.equal(await noteOn({ sessionAffinity: 'None' }), '');
});

t.test('a default that is left out is no change, and any other value is one', async (t) => {
  const deployment = (spec, container) => ({
    metadata: { name: 'web' },
    spec: { ...spec, template: { spec: { containers: [{ name: 'web', image: 'web:1', ...container }] } } },
  });
  const stored = (...fields) => fileWith({ apiVersion: 'apps/v1', kind: 'Deployment', ...deployment(...fields) });
  // A typed Go client's dump has no kind.
  const sent = fileWith(deployment());
  const meanings = ({ changes }) => changes.map(({ path, meaning }) => `${path.split('/').at(-1)} ${meaning}`).sort();
  const [same] = await explained([stored({ replicas: 1 }, { imagePullPolicy: 'IfNotPresent' }), sent]);
  t.same(meanings(same), ['imagePullPolicy redundant', 'replicas redundant']);
  t.match(same.summary, /^nothing is stored/);
  const [other] = await explained([stored({ replicas: 3 }, { imagePullPolicy: 'Always' }), sent]);
  t.same(meanings(other), ['imagePullPolicy real', 'replicas real']);
  t.match(await explain([sent, sent]), { code: 2, stderr: 'has no kind' });
});

t.test('files as people save them give the same result', async (t) => {
  const clean = await explained([STORED, WRITTEN, '--policy', DROP]);
  const savings = {
    'a byte-order mark and CRLF': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
    'UTF-16, from PowerShell': (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    'CR alone': (text) => text.replaceAll('\n', '\r'),
    'comments and empty documents': (text) => `# saved\n---\n---\n${text}...\n---\n# end\n`,
    'a List': (text) => `apiVersion: v1\nkind: List\nitems:\n  -\n${text.replace(/^/gm, '    ')}`,
  };
  for (const [how, saved] of Object.entries(savings)) {
    const [old, written, policies] = [STORED, WRITTEN, DROP].map((file) => fileWith(saved(textOf(file))));
    t.same(await explained([old, written, '--policy', policies]), clean, how);
  }
});

t.test('JSON objects in a row, with no namespace, meet a LoopPolicy', async (t) => {
  const inARow = (more) =>
    fileWith(['a', 'b'].map((name) => JSON.stringify(configMap({ metadata: { name }, ...more }), null, 2)).join('\n'));
  const drop = fileWith(policy({ redundant: { action: 'Drop' } }, 'shop'));
  t.match(await explained([inARow(), inARow({ binaryData: {} }), '--policy', drop]), [
    { verdict: 'Drop' },
    { verdict: 'Drop' },
  ]);
});

t.test('several objects are paired by kind and name', async (t) => {
  const [a, b, c] = ['a', 'b', 'c'].map((name) => configMap({ metadata: { name, resourceVersion: '1' } }));
  const changed = edited(b, (copy) => ([copy.data.mode, copy.metadata.resourceVersion] = ['test', '2']));
  const { stdout, stderr } = await explain([
    fileWith(listOf(a, b)),
    fileWith([changed, c, a].map((object) => stringify(object)).join('---\n')),
    '-o',
    'json',
  ]);
  t.match(JSON.parse(stdout).writes, [
    { object: { name: 'b' }, changes: [{ path: '/data/mode' }] },
    { object: { name: 'a' }, changes: { length: 0 } },
  ]);
  t.match(stderr, /skipped: .*ConfigMap c is not in/);
});

t.test("users' text stays text, and a Secret's is hidden", async (t) => {
  const outputs = async (make, data) => {
    const files = [make(), make({ data })].map((object) => fileWith(object));
    return (await explain(files)).stdout + (await explain([...files, '-o', 'json'])).stdout;
  };
  t.notMatch(await outputs(configMap, { 'a\x1b[2J\u009b': '\x07\u202e' }), /[^\n -~]/);
  t.match(await outputs(secret, { password: 'canary' }), /^(?![^]*canary)[^]*\/data\/password/);
});

t.test('a bad file gets its name, line and cause', async (t) => {
  const policyText = (spec) => stringify(policy(spec));
  const mistakes = [
    [[], 'apiVersion: v1\nkind: ConfigMap\ndata:\n\ta: b\n', /bad.yaml:4: a tab/],
    [[], 'apiVersion: v1\nkind: A\ndata: *missing\n', /bad.yaml:3: this alias has no anchor/],
    [[], '# only this\njust words\n', /bad.yaml:2: expected a Kubernetes object/],
    [[], 'apiVersion: v1\n', /bad.yaml:1: the object has no kind/],
    [[], '', /bad.yaml holds no object/],
    [[], Buffer.from([0x1f, 0x8b, 8, 0, 0xff]), /bad.yaml:1: expected a Kubernetes object/],
    [[], '{"apiVersion": "v1",\n "kind": "A"\n', /bad.yaml:\d: /],
    [[], stringify(configMap()), /bad.yaml:1: not an AdmissionReview/],
    [
      [REVIEW, '--policy'],
      policyText({ redundant: { action: 'drop' } }),
      /bad.yaml:7: spec.redundant.action must be one of Allow, Warn, Drop/,
    ],
    [
      [REVIEW, '--policy'],
      policyText({ cooldown: '2h' }),
      /bad.yaml:6: spec.cooldown must be a duration from 1s to 1h/,
    ],
    [[REVIEW, '--policy'], policyText({ churns: {} }), /spec.churns is not a known field; allowed: match, /],
    [[REVIEW, '--policy'], policyText({}).replace('ClusterLoop', 'Clusterloop'), /bad.yaml:2: kind must be one of/],
    [[REVIEW, '--policy'], stringify(configMap()), /holds no LoopPolicy/],
    [
      [REVIEW, '--crd'],
      stringify(edited(WIDGET_CRD, ({ spec }) => delete spec.group)),
      /bad.yaml:\d+: spec.group must be a string/,
    ],
  ];
  for (const [args, content, message] of mistakes) {
    const { code, stderr } = await explain([...args, fileWith(content, 'bad.yaml')]);
    t.match(
      { code, stderr, lines: stderr.split('\n').length },
      { code: 2, stderr: message, lines: 2 },
      String(message),
    );
  }
});

t.test('usage', async (t) => {
  for (const args of [
    [],
    ['explain'],
    ['explain', '-', '-'],
    ['explain', 'missing.yaml'],
    ['explian'],
    ['check', '--fail-on=all'],
    ['watch', '--for=1'],
  ]) {
    t.equal((await deadband(args)).code, 2, args.join(' '));
  }
  for (const command of ['serve', 'explain', 'watch', 'check'])
    t.match(await deadband([command, '--help']), { code: 0, stdout: 'Examples:' });
});
