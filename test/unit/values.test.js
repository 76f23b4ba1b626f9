// What a report shows of a change.
import t from 'tap';
import { ReportedValues } from '../../dist/report/values.js';
import { catalog, schemasOf } from '../support/engine.js';
import { configMap, crdOf, deployment, secret, widget } from '../support/objects.js';
import { kindOf } from '../support/reviews.js';

const PASSWORD = 'hunter2';

const stepOf = (segment) => (/^\d+$/.test(segment) ? { index: Number(segment) } : segment);

function shown(path, before, after, { make = widget, showValues, values = new ReportedValues({ showValues }) } = {}) {
  const change = { path: path.split(' ').map(stepOf), before, after };
  const kind = kindOf(make());
  return Object.values(values.sidesOf(change, kind, catalog.ofKind(kind).shape, 500));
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
  t.same(shown('metadata finalizers', ['a', 'b'], ['b', 'a']), ['["a","b"]', '["b","a"]']);
});

t.test('unchanged neighbours are left out', async (t) => {
  const container = (image) => ({ name: 'web', image, motto: PASSWORD });
  const sidecar = { name: 'sidecar', motto: PASSWORD };
  t.same(shown('spec containers', [container('web:1'), sidecar], [container('web:2'), sidecar], { showValues: true }), [
    '["...",{"name":"web","image":"web:1"}]',
    '["...",{"name":"web","image":"web:2"}]',
  ]);
  t.same(shown('spec env', [mode], [mode, password]), ['["..."]', `["...",{"name":"DB_PASSWORD","value":"(text 1)"}]`]);
});

/** Made up. No list of names or of forms would catch them all. */
const CREDENTIALS = {
  'spec slack': `https://hooks.example.com/services/T01/B02/${PASSWORD}`,
  'spec key': `ghp_${PASSWORD}`,
  'spec psk': PASSWORD,
  'spec header': `Basic ${PASSWORD}`,
  'spec code': '20406080',
  'spec type': PASSWORD,
  'spec image': `shop:${PASSWORD}@registry.example.com/web`,
  'spec keys 0 key': PASSWORD,
  'spec args 0': PASSWORD,
  'status message': `could not log in with ${PASSWORD}`,
  'metadata annotations note': PASSWORD,
};

t.test('any other text is shown only on request', async (t) => {
  for (const [path, value] of Object.entries(CREDENTIALS)) {
    t.same(shown(path, undefined, value), ['(absent)', '"(text 1)"'], path);
    t.same(shown(path, undefined, value, { showValues: true }), ['(absent)', JSON.stringify(value)]);
  }
  const container = { name: 'web', args: ['-p', PASSWORD], env: [password] };
  t.notMatch(shown('spec template spec containers', undefined, [container], { make: deployment }).join(), PASSWORD);
  t.notMatch(shown('data mode', undefined, PASSWORD, { make: configMap }).join(), PASSWORD, 'a key is no field name');
  t.same(shown('data key', 'a', PASSWORD, { make: secret, showValues: true }), ['"(hidden)"', '"(hidden)"']);
});

t.test('equal texts have one stand-in throughout a report', async (t) => {
  const values = new ReportedValues();
  t.same(shown('spec colour', 'red', 'blue', { values }), ['"(text 1)"', '"(text 2)"']);
  t.same(shown('spec colour', 'blue', 'red', { values }), ['"(text 2)"', '"(text 1)"']);
});

t.test("a condition's message is shown without what it quotes", async (t) => {
  const message = `try=3: Get "https://hooks.example.com/${PASSWORD}" failed with password=${PASSWORD}`;
  t.equal(shown('status conditions 0 message', '', message)[1], '"try=3: Get (text 1) failed with (text 2)"');
});

t.test('what is known to be harmless is shown', async (t) => {
  const places = [
    ['metadata labels team', 'shop'],
    ['spec replicas', 3],
    ['spec size', '1024Mi'],
    ['spec interval', '90s'],
    ['status tokenRenewedAt', '2025-01-31T22:00:00Z'],
    ['status conditions 0 reason', 'Reconciled'],
    ['status phase', 'Ready'],
    ['spec template spec containers 0 image', `example.com:5000/web:1@sha256:${'ab'.repeat(32)}`, deployment],
    ['spec template spec containers 0 imagePullPolicy', 'Always', deployment],
    ['spec template spec containers 0 resources limits cpu', '2', deployment],
    ['spec template spec tolerations 0 key', 'gpu', deployment],
  ];
  for (const [path, value, make] of places) t.equal(shown(path, undefined, value, { make })[1], JSON.stringify(value));
  const [{ shape }] = schemasOf(crdOf('Lamp', { glow: { type: 'string', enum: ['dim', 'bright'] } }));
  t.equal(new ReportedValues().maskFor(shape)('dim', ['spec', 'glow']), 'dim', "an enum of the kind's schema");
});
