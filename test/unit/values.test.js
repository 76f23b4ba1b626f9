// What a report shows of a change.
import t from 'tap';
import { reportedSidesOf } from '../../dist/report/values.js';

const PASSWORD = 'hunter2';
const HIDDEN = '"(hidden without --show-values)"';

const stepOf = (segment) => (/^\d+$/.test(segment) ? { index: Number(segment) } : segment);

function shown(path, before, after, { kind = 'Widget', ...options } = {}) {
  const change = { path: path.split(' ').map(stepOf), before, after };
  return Object.values(reportedSidesOf(change, { group: '', version: 'v1', kind }, 500, options));
}

const [password, mode] = [
  { name: 'DB_PASSWORD', value: PASSWORD },
  { name: 'MODE', value: 'fast' },
];

t.test('a new order shows the keys', async (t) => {
  for (const showValues of [false, true]) {
    t.same(shown('spec env', [password, mode], [mode, password], { showValues }), [
      '["DB_PASSWORD","MODE"]',
      '["MODE","DB_PASSWORD"]',
    ]);
  }
  t.same(shown('spec args', ['-p', PASSWORD], [PASSWORD, '-p']), ['["#1","#2"]', '["#2","#1"]']);
  t.same(shown('spec hosts', ['a', 'b'], ['b', 'a']), ['["a","b"]', '["b","a"]']);
});

t.test('unchanged neighbours are left out', async (t) => {
  const container = (image) => ({ name: 'web', image, motto: PASSWORD });
  const sidecar = { name: 'sidecar', motto: PASSWORD };
  t.same(shown('spec containers', [container('web:1'), sidecar], [container('web:2'), sidecar], { showValues: true }), [
    '["...",{"name":"web","image":"web:1"}]',
    '["...",{"name":"web","image":"web:2"}]',
  ]);
  t.same(shown('spec env', [mode], [mode, password]), ['["..."]', `["...",{"name":"DB_PASSWORD","value":${HIDDEN}}]`]);
});

t.test('what may be a password is shown only on request', async (t) => {
  const places = {
    'spec containers 0 env 0 value': PASSWORD,
    'spec containers': [{ name: 'web', args: ['-p', PASSWORD], command: [PASSWORD] }],
    'spec extraEnvs PG': PASSWORD,
    'data url': PASSWORD,
    'binaryData file': PASSWORD,
    'spec probe httpHeaders 0 value': PASSWORD,
    'spec database adminPassword': PASSWORD,
    'spec s3 accessKey': PASSWORD,
    'metadata annotations example.com/api-token': PASSWORD,
    'metadata annotations kubectl.kubernetes.io/last-applied-configuration': `{"x":"${PASSWORD}"}\n`,
    'metadata annotations packed': PASSWORD + 'H4sI'.repeat(30),
    'spec config': `user: root\nlogin: ${PASSWORD}`,
    'spec url': `postgres://shop:${PASSWORD}@db/shop`,
    'status message': `could not connect to host=db password=${PASSWORD}`,
  };
  for (const [path, value] of Object.entries(places)) {
    t.notMatch(shown(path, undefined, value).join(), PASSWORD, path);
    t.match(shown(path, undefined, value, { showValues: true }).join(), PASSWORD);
  }
  t.same(shown('data key', 'a', PASSWORD, { kind: 'Secret', showValues: true }), ['"(hidden)"', '"(hidden)"']);
});

t.test('ordinary values are shown', async (t) => {
  const places = {
    'metadata labels team': 'shop',
    'spec containers 0 image': `registry.example.com:5000/web:1@sha256:${'ab'.repeat(32)}`,
    'spec replicas': 3,
    'spec tolerations 0 key': 'gpu',
    'status tokenRenewedAt': '2025-01-31T22:00:00Z',
  };
  for (const [path, value] of Object.entries(places)) t.equal(shown(path, undefined, value)[1], JSON.stringify(value));
});
