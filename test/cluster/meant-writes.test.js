import t from 'tap';
import { MEANT_WRITES, partOf } from '../cases/meant-writes.js';
import { electing } from '../support/guarded-cluster.js';
import { inNamespace } from '../support/objects.js';
import { sharedGuardedCluster } from '../support/shared.js';

/** These stories are too short to be hot, so only a count could stop them. */
const BY_COUNT = {
  redundant: { action: 'Drop', admitOnAttempt: 1 },
  oscillation: { action: 'Hold', after: 3 },
  churn: { action: 'Hold', after: 20 },
};

const one = await sharedGuardedCluster(t);

// The replicas start inside a test. At the top level, the run could end meanwhile with the last test of another file.
t.test('meant writes', async (t) => {
  const others = await Promise.all([one.startReplica(electing()), one.startReplica(electing())]);
  const three = await one.guardedBy('three', [...one.replicas, ...others]);
  t.jobs = 6;
  for (const { title, object: template, policy = BY_COUNT, story } of MEANT_WRITES) {
    for (const cluster of [one, three]) {
      t.test(`${title}, with ${cluster.replicas.length} replica(s)`, async (t) => {
        const object = await cluster.as('creator').create(inNamespace(await cluster.guarded(policy), template));
        const [stored, sent] = [[], []];
        const expect = (found, wanted) => stored.push(found) && sent.push(wanted);
        const loop = (client, patch, suffix) => client.merge(object, patch, suffix);
        const meant = async (client, patch, suffix) =>
          expect(partOf((await loop(client, patch, suffix)).body, patch), patch);
        await story({ cluster, object, meant, loop, expect });
        t.ok(sent.length > 0);
        t.strictSame(stored, sent, 'every meant write is stored as sent');
      });
    }
  }
});
