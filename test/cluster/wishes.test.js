import { readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { partOf } from '../cases/meant-writes.js';
import { WISHES } from '../cases/wishes.js';
import { inRepo } from '../support/deadband.js';
import { electing } from '../support/guarded-cluster.js';
import { inNamespace } from '../support/objects.js';
import { sharedGuardedCluster } from '../support/shared.js';

const PRODUCTION = parse(readFileSync(inRepo('examples/policies/production.yaml'), 'utf8')).spec;
const HOLDING = { ...PRODUCTION, oscillation: { action: 'Hold' }, churn: { action: 'Hold' } };

const one = await sharedGuardedCluster(t);

t.test('wishes', async (t) => {
  const two = await one.guardedBy('two', [...one.replicas, await one.startReplica(electing())]);
  t.jobs = 2 * WISHES.length;
  for (const { title, object: template, policy = HOLDING, story } of WISHES) {
    for (const cluster of [one, two]) {
      t.test(`${title}, with ${cluster.replicas.length} replica(s)`, async (t) => {
        const namespace = await cluster.guarded(policy === 'production' ? PRODUCTION : policy);
        const object = await cluster.as('creator').create(inNamespace(namespace, template));
        const [stored, sent] = [[], []];
        const expect = (found, wanted) => stored.push(found) && sent.push(wanted);
        const wish = async (client, patch) => expect(partOf((await client.merge(object, patch)).body, patch), patch);
        await story({ cluster, object, wish, expect });
        t.ok(sent.length > 0);
        t.strictSame(stored, sent);
      });
    }
  }
});
