import t from 'tap';
import * as pem from '../../dist/cluster/certificates/pem.js';
import { nextSecret, servingPair } from '../../dist/cluster/certificates/renewal.js';

const DAY_MS = 24 * 3_600_000;
const LIFETIME_MS = 30 * DAY_MS;
const START = Date.parse('2026-01-01T00:00:00Z');

/** The Secret on each day, where it gets one step a day and a new bundle takes `lag` days to be published. */
async function secretsOver(days, lag) {
  const secrets = [];
  let data = { 'ca.crt': '', 'ca.key': '', 'tls.crt': '', 'tls.key': '' };
  for (let day = 0; day < days; day++) {
    const now = START + day * DAY_MS;
    const published = pem.certificatesIn(secrets[day - lag]?.data['ca.crt'] ?? '');
    data = (await nextSecret(data, { hosts: ['a.b.svc'], lifetimeMs: LIFETIME_MS, now, published, inUse: [] })) ?? data;
    secrets.push({ data, now, published, serving: pem.certificateOf(servingPair(data)) });
  }
  return secrets.slice(lag);
}

for (const lag of [1, 8]) {
  t.test(`over two replaced authorities, each taking ${lag} day(s) to publish`, async (t) => {
    const secrets = await secretsOver(200, lag);
    const daysLeft = secrets.map(({ serving, now }) => (pem.expiryOf(serving) - now) / DAY_MS);
    t.equal(new Set(secrets.map(({ data }) => data['ca.key'])).size, 3);
    t.equal(Math.min(...daysLeft), 10, 'the serving certificate always has a third of its life left');
    t.ok(
      secrets.every(({ serving, published }) => pem.isSignedBy(serving, published)),
      'and is always trusted',
    );
    t.equal(pem.certificatesIn(secrets.at(-1).data['ca.crt']).length, 1, 'old authorities leave');
  });
}
