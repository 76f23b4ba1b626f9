import t from 'tap';
import { changesOf, schemasOf, START } from '../support/engine.js';
import {
  accessPolicy,
  condition,
  configMap,
  containerOf,
  crdOf,
  deployment,
  edited,
  podSpecOf,
  widget,
} from '../support/objects.js';

const specs = (before, after, options) => changesOf(widget({ spec: before }), widget({ spec: after }), options);
const statuses = (before, after) =>
  changesOf(widget({ status: { conditions: before } }), widget({ status: { conditions: after } }));
const verdicts = (object, change) => Object.values(changesOf(object, edited(object, change)));

/** How a field with this schema goes from one value to another. */
function verdictFor(field, before, after, more) {
  const crd = crdOf('Sample', { field });
  Object.assign(crd.spec.versions[0].schema.openAPIV3Schema.properties.spec, more);
  const sample = (value) => ({ spec: value === undefined ? {} : { field: value } });
  return Object.values(changesOf(sample(before), sample(after), { schema: schemasOf(crd)[0] })).join();
}

const MAP = { type: 'object', additionalProperties: { type: 'string' } };
const LIST = { type: 'array', items: { type: 'string' } };

t.test('empty against absent', async (t) => {
  t.same(specs({}, { nodeSelector: {}, args: [], data: null }), {
    '/spec/nodeSelector': 'empty',
    '/spec/args': 'empty',
    '/spec/data': 'empty',
  });
  t.same(specs({}, { automated: { labels: {} } }), { '/spec/automated': 'real' }, 'a struct is a switch');
  t.same(specs({ steps: [] }, { steps: [{}] }), { '/spec/steps': 'real' }, 'a list item is never empty');
  t.same(
    specs({ free: {} }, { free: { a: {} } }),
    { '/spec/free/a': 'real' },
    'without a schema only identical is equal',
  );
  t.same(specs({}, { colour: '', count: 0, suspend: false }), {
    '/spec/colour': 'real',
    '/spec/count': 'real',
    '/spec/suspend': 'real',
  });
  t.equal(verdictFor(LIST, undefined, [], { required: ['field'] }), 'real', 'a required field');
  t.equal(verdictFor(LIST, undefined, [], { oneOf: [{ required: ['field'] }] }), 'real', 'one of several alternatives');
  t.equal(verdictFor({ ...LIST, minItems: 1 }, undefined, []), 'real', 'an invalid empty list goes on to its error');
  t.equal(verdictFor({ ...LIST, default: ['a'] }, undefined, []), 'real', 'a field with another default');
  t.equal(
    verdictFor({ type: 'object', additionalProperties: LIST }, {}, { key: [] }),
    'real',
    "a map's key is a value",
  );
});

t.test('empty is never absent in the spec of an access policy', async (t) => {
  const object = accessPolicy({ spec: { rules: [{ port: '80' }] } });
  t.same(
    verdicts(object, ({ spec }) => (spec.rules[0].from = [])),
    ['real'],
  );
  t.same(
    verdicts(object, ({ metadata }) => (metadata.labels = {})),
    ['empty'],
  );
});

t.test("an empty value or an order that the schema's authors gave a meaning", async (t) => {
  const emptied = (description) => verdictFor({ ...LIST, description }, undefined, []);
  t.equal(emptied('To have no taints, set this field to an empty slice.'), 'real');
  t.equal(emptied('If nil, every host is used. If empty, none is.'), 'real');
  t.equal(emptied('If empty or not set, every host is used.'), 'empty');
  const exclusive = { 'x-kubernetes-validations': [{ rule: 'has(self.field) != has(self.other)' }] };
  t.equal(verdictFor(LIST, undefined, [], exclusive), 'real', 'a rule asks whether it is there');
  const [schema] = schemasOf(crdOf('Project', { resourceWhitelist: LIST }));
  t.same(changesOf({ spec: {} }, { spec: { resourceWhitelist: [] } }, { schema }), {
    '/spec/resourceWhitelist': 'real',
  });

  const reordered = (description) =>
    verdictFor({ ...LIST, 'x-kubernetes-list-type': 'set', description }, ['a', 'b'], ['b', 'a']);
  t.equal(reordered('The protocols, in order of preference.'), 'real');
  t.equal(reordered('A list of DNS search domains.'), 'real');
  t.equal(reordered('Labels to keep in order to group alerts.'), 'order');
});

t.test('built-in structs', async (t) => {
  const object = deployment({ podSpec: { volumes: [{ name: 'a' }] } });
  t.same(
    verdicts(object, (copy) => Object.assign(podSpecOf(copy), { affinity: {}, securityContext: {} })),
    ['empty', 'empty'],
  );
  t.same(
    verdicts(object, (copy) => (containerOf(copy).resources = { limits: {} })),
    ['empty'],
  );
  t.same(
    verdicts(object, (copy) => (podSpecOf(copy).volumes[0].emptyDir = {})),
    ['real'],
  );
  t.same(
    verdicts(object, (copy) => (containerOf(copy).securityContext = { capabilities: {} })),
    ['real'],
  );
});

t.test('defaults', async (t) => {
  t.equal(verdictFor({ type: 'integer', default: 3 }, 3, undefined), 'default');
  t.equal(verdictFor({ type: 'integer', default: 3 }, 4, undefined), 'real');
  t.equal(verdictFor({ ...MAP, default: { a: 'b' } }, undefined, { a: 'b' }), 'default');
  const object = deployment({ container: { ports: [{ containerPort: 80, protocol: 'TCP' }], env: [{ name: '' }] } });
  t.same(
    verdicts(object, (copy) => delete containerOf(copy).ports[0].protocol),
    ['default'],
  );
  t.same(
    verdicts(object, (copy) => delete containerOf(copy).env[0].name),
    ['real'],
    "Go's zero values are no defaults",
  );
});

t.test('spellings count only where the schema marks them', async (t) => {
  const before = { size: '1Gi', timeout: '90s', notBefore: '2026-01-01T00:00:00Z', colour: '1Gi' };
  const after = { size: 1073741824, timeout: '1m30s', notBefore: '2026-01-01T01:00:00.000+01:00', colour: '1024Mi' };
  t.same(Object.values(specs(before, after)), ['quantity', 'duration', 'date-time', 'real']);
  t.same(specs({ size: '1Gi' }, { size: '1G' }), { '/spec/size': 'real' });
  t.same(specs({ count: 9007199254740992n }, { count: 9007199254740993n }), { '/spec/count': 'real' });
});

t.test('order', async (t) => {
  const [a, b] = [{ name: 'a' }, { name: 'b' }];
  t.same(specs({ tags: ['a', 'b'] }, { tags: ['b', 'a'] }), { '/spec/tags': 'order' });
  t.same(specs({ args: ['a', 'b'] }, { args: ['b', 'a'] }), { '/spec/args': 'real' });
  t.same(specs({ ports: [a, b] }, { ports: [b, a] }), { '/spec/ports': 'real' }, 'list-type: map alone keeps order');
  const reversed = (env) => verdicts(deployment({ container: { env } }), (copy) => containerOf(copy).env.reverse());
  t.same(reversed([a, b]), ['order']);
  t.same(reversed([a, { ...b, value: '$(a)' }]), ['real']);
  t.same(reversed([a, { ...a, value: 'wins' }]), ['real']);
});

t.test('a keyed list is compared item by item while its keys stay', async (t) => {
  const port = (name, size) => ({ name, size });
  t.same(specs({ ports: [port('a', '1'), port('b', '1')] }, { ports: [port('a', '1000m'), port('b', '2')] }), {
    '/spec/ports/0/size': 'quantity',
    '/spec/ports/1/size': 'real',
  });
  t.same(specs({ ports: [port('a', '1')] }, { ports: [port('b', '1')] }), { '/spec/ports': 'real' });
});

t.test('conditions', async (t) => {
  const later = '2026-06-01T00:00:00Z';
  const ready = (more) => [condition('Ready', more)];
  t.same(Object.values(statuses(ready(), ready({ lastTransitionTime: later }))), ['transition-time']);
  t.same(Object.values(statuses(ready(), ready({ lastTransitionTime: later, status: 'False' }))), ['real', 'real']);
  t.same(
    Object.values(statuses(ready({ lastHeartbeatTime: '2026-01-01T00:00:00Z' }), ready({ lastHeartbeatTime: later }))),
    ['real'],
  );
  t.same(statuses([condition('A'), condition('B')], [condition('B'), condition('A')]), {
    '/status/conditions': 'order',
  });
});

t.test('a map is compared key by key, whatever the keys', async (t) => {
  const data = JSON.parse('{"__proto__":"1","a/b":"2","a~b":"3","0":"4"}');
  const changes = changesOf(configMap({ data: {} }), configMap({ data }));
  t.same(Object.keys(changes).sort(), ['/data/0', '/data/__proto__', '/data/a~0b', '/data/a~1b']);
});

t.test("a policy's equivalences", async (t) => {
  const declared = (as, before, after) =>
    Object.values(
      specs({ free: before }, { free: after }, { spec: { equivalences: [{ paths: ['/spec/free/k*'], as }] } }),
    ).join();
  t.equal(declared('EmptyIsAbsent', {}, { key: { inner: [] } }), 'empty');
  t.equal(declared('EmptyIsAbsent', {}, { other: {} }), 'real');
  t.equal(declared('Unordered', { key: [1, 2, 2] }, { key: [2, 1, 2] }), 'order');
  t.equal(declared('Unordered', { key: [1, 2, 2] }, { key: [2, 1, 1] }), 'real');
  t.equal(declared('Quantity', { key: '0.5' }, { key: '500m' }), 'quantity');
  t.equal(declared('Duration', { key: '1h' }, { key: '60m0s' }), 'duration');
  t.equal(declared('JSON', { key: '{"a":1,"b":2}' }, { key: '{ "b": 2, "a": 1 }' }), 'json');
  t.equal(declared('JSON', { key: '[9007199254740992]' }, { key: '[9007199254740993]' }), 'real');
  t.equal(declared('JSON', { key: '{"__proto__":{"a":1}}' }, { key: '{"__proto__":{"a":2}}' }), 'real');
});

t.test('noise is a timestamp, or an id inside a message under /status', async (t) => {
  const isNoise = (place, before, after, annotations) => {
    const [section, key] = place.split('.');
    const [was, is] = [before, after].map((value) =>
      widget({ metadata: { annotations }, [section]: { [key]: value } }),
    );
    return Object.values(changesOf(was, is, { read: ({ noise }) => noise })).every(Boolean);
  };
  const [first, second] = ['123e4567-e89b-12d3-a456-426614174000', '00000000-e89b-12d3-a456-426614174fff'];
  const now = START / 1000;
  const noisy = [
    ['spec.note', 'synced at 2026-01-01T10:00:00Z.', 'synced at 2026-01-01T11:00:01.5+01:00.'],
    ['spec.note', '{"at":"2026-01-01T10:00:00Z"}', '{"at":"2026-01-01T10:00:01Z"}'],
    ['status.at', '2026-01-01 10:00:00.1 +0000 UTC m=+1.000000001', '2026-01-01 10:00:01.2 +0000 UTC m=+2.000000002'],
    ['status.detail', `access denied (${first})`, `access denied (${second})`],
    ['status.message', 'RequestID: 4KX9Z2T7Q1M8B3V6', 'RequestID: 7HD2P5N9W4C1R8F3'],
    ['status.at', `${now - 5}`, `${now}`],
    ['status.at', START - 5, START],
    ['status.at', '20260301115959', '20260301120000'],
  ];
  const meaningful = [
    ['status.message', '3 of 5 ready', '4 of 5 ready'],
    ['status.version', 'v1.2.3', 'v1.2.4'],
    ['status.reason', 'ContainerCreating', 'CrashLoopBackOff'],
    ['status.request', first, second],
    ['status.message', first, second],
    ['status.revision', `main@sha1:${'a1'.repeat(20)}`, `main@sha1:${'b2'.repeat(20)}`],
    ['spec.note', `handle request ${first}`, `handle request ${second}`],
    ['status.bytes', '1610612736', '2147483648'],
    ['status.backup', 'backup-20260301-115959', 'backup-20260301-120000'],
    ['spec.image', 'app:2026-03-01T11-59-59', 'app:2026-03-01T12-00-00'],
    ['status.caughtUpTo', '2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z'],
    ['status.migration', '20240101120000', '20240202120000'],
  ];
  for (const row of noisy) t.ok(isNoise(...row), row.join(' '));
  for (const row of meaningful) t.notOk(isNoise(...row), row.join(' '));
  const times = ['2026-01-01T10:00:00Z', '2026-01-01T10:00:01Z'];
  t.notOk(isNoise('status.handledAt', ...times, { requestedAt: times[1] }), 'a time that acknowledges a request');
});

t.test('a time that leaps is real, in every spelling and inside a message', async (t) => {
  const iso = (time) => new Date(time).toISOString();
  const utc = (time) => new Date(time).toUTCString();
  const spellings = {
    'RFC 3339': iso,
    'with an offset': (time) => iso(time + 2 * 3600_000).replace('Z', '+02:00'),
    "Go's Time.String": (time) => iso(time).replace('T', ' ').replace('Z', ' +0000 UTC'),
    "Go's log": (time) => iso(time).slice(0, 19).replace('T', ' ').replaceAll('-', '/'),
    'for a label': (time) => iso(time).slice(0, 19).replaceAll(':', '-'),
    compact: (time) => iso(time).replace(/[-:]|\.\d+/g, ''),
    'RFC 1123': utc,
    JavaScript: (time) => utc(time).replace(/, (\d+) (\w+)/, ' $2 $1'),
    'date(1)': (time) => utc(time).replace(/, (\d+) (\w+) (\d+) (.*)/, ' $2 $1 $4 $3'),
    Unix: (time) => String(time / 1000),
  };
  const DAY = 86_400_000;
  for (const [name, spell] of Object.entries(spellings)) {
    for (const textOf of [spell, (time) => `checked at ${iso((time % 60_000) + START)}, expires ${spell(time)}`]) {
      const isNoise = (before, after) => {
        const [was, is] = [before, after].map((time) => widget({ status: { phase: textOf(time) } }));
        return changesOf(was, is, { read: ({ noise = false }) => noise })['/status/phase'];
      };
      const found = [1000, 30 * DAY, 365 * DAY].map((leap) => isNoise(START, START + leap));
      t.same(found, [true, false, false], `${name}: ${textOf(START)}`);
    }
  }
});

t.test("emptiness and order are doubtful in a custom kind's spec, unless a policy names the path", async (t) => {
  const doubts = (before, after, spec) => changesOf(before, after, { spec, read: ({ doubtful = false }) => doubtful });
  const [before, after] = [
    { tags: ['a', 'b'], size: '1Gi' },
    { tags: ['b', 'a'], size: '1024Mi', args: [] },
  ].map((spec) => widget({ spec }));
  t.same(doubts(before, after), { '/spec/tags': true, '/spec/size': false, '/spec/args': true });
  const declaring = (path) => ({ equivalences: [{ paths: [path], as: 'EmptyIsAbsent' }] });
  t.same(
    ['/spec/args', '/spec', '/spec/*'].map((path) => doubts(before, after, declaring(path))['/spec/args']),
    [false, true, true],
  );
  t.same(doubts(widget(), widget({ metadata: { labels: {} } })), { '/metadata/labels': false });
});

t.test("a pod's own empty resources are no mere container", async (t) => {
  t.same(
    verdicts(deployment(), (copy) => (podSpecOf(copy).resources = {})),
    ['real'],
  );
});
