// Loops of creations and refusals, as the webhook, `audit` and `watch` each see them.
import { randomBytes, randomUUID } from 'node:crypto';
import t from 'tap';
import { surveyText } from '../../dist/report/survey/terminal.js';
import { leadsIn } from '../../dist/report/survey/wording.js';
import { CREATION_LOOPS, findsOf, loopsIn, ORDINARY_WORK, play, requestWithKey, stageFor } from '../cases/creations.js';
import { eventOf } from '../support/audit.js';
import { configMap, inNamespace, pod, widget } from '../support/objects.js';
import { atMetadata, auditOf, WitnessedCluster } from '../support/witnessed.js';

const NO_COLOUR = new Proxy({}, { get: () => (text) => text });

async function played(story, seconds) {
  const cluster = new WitnessedCluster();
  const [stage, end] = [await stageFor(cluster, 'shop'), cluster.now + 1000 * seconds];
  await play(story, stage, cluster.wait, () => cluster.now < end);
  return { ...(await cluster.findings()), stage, events: cluster.events };
}

const namersOf = (found) =>
  ['webhook', 'audit', 'watch'].filter((source) => found[source].looping.length + found[source].culprits.length > 0);

for (const loop of Object.values(CREATION_LOOPS)) {
  t.test(loop.title, async (t) => {
    const { namedBy, helps = /No policy ends this/ } = loop;
    t.same(namersOf(await played(loop, 59)), [], 'it is not named within a minute');
    const found = await played(loop, 100);
    t.same(namersOf(found), namedBy);
    for (const source of namedBy) {
      const finds = findsOf(loop, source);
      const named = { rule: finds.rule, name: finds.name, likelyFix: finds.says, policy: undefined, noRemedy: helps };
      t.match(loopsIn(found[source]), { length: 1, 0: named }, source);
      if (source === 'watch') continue;
      const culprit = { user: found.stage.user, state: 'Looping', likelyFix: finds.says, noRemedy: helps };
      t.match(found[source].culprits, { length: 1, 0: culprit }, `${source} names the writer`);
    }
  });
}

for (const work of Object.values(ORDINARY_WORK)) {
  t.test(`${work.title}: no loop`, async (t) => {
    t.same(namersOf(await played(work, 200)), []);
  });
}

const job = () => ({ apiVersion: 'batch/v1', kind: 'Job', spec: { template: { spec: pod().spec } } });
const COMPLETE = { status: { conditions: [{ type: 'Complete', status: 'True' }] } };

t.test('a schedule is no loop, and the same at a quicker pace is', async (t) => {
  const turns = {
    'under new names': ({ make }, turn) => make(job(), { name: `backup-${turn}` }),
    async 'under one name, cleared away by the control plane'({ make, cluster }) {
      const { body } = await make(job(), { name: 'backup' });
      await cluster.as('system:kube-controller-manager').merge(body, COMPLETE, '/status');
      await cluster.as('system:kube-controller-manager').remove(body);
    },
  };
  for (const [title, turn] of Object.entries(turns)) {
    t.same(namersOf(await played({ turn, everyMs: 60_000 }, 3600)), [], title);
    t.same(namersOf(await played({ turn, everyMs: 10_000 }, 200)), ['webhook', 'audit', 'watch']);
  }
});

t.test('copies that somebody submits, and that are taken up, are work', async (t) => {
  const submitting = (object, answer) => ({
    everyMs: 4000,
    async turn(stage, turn) {
      const { body } = await stage.make(object, { name: `run-${turn}`, ownerReferences: undefined });
      await answer?.(stage.cluster, body);
    },
  });
  const completed = (cluster, body) => cluster.as('system:kube-controller-manager').merge(body, COMPLETE, '/status');
  const queued = (cluster, body) => cluster.as('runner').merge(body, { status: { phase: 'Queued' } }, '/status');
  t.same(namersOf(await played(submitting(job(), completed), 100)), [], 'Jobs');
  t.same(namersOf(await played(submitting(widget(), queued), 100)), [], 'a custom kind');
  t.same(namersOf(await played(submitting(widget()), 100)), ['webhook', 'audit', 'watch'], 'but not if none is');
});

t.test("one owner's copies pile up with a nonce, and not with a commit of their own", async (t) => {
  const namersWith = async (objectAt) => {
    const turn = ({ make }, number) => make(objectAt(number), { generateName: 'request-' });
    return namersOf(await played({ turn, everyMs: 30_000 }, 330)).length;
  };
  const holding = (valueOf) => () => configMap({ data: { value: valueOf() } });
  t.equal(await namersWith(requestWithKey), 3, 'a key');
  t.equal(await namersWith(holding(randomUUID)), 3, 'a UUID');
  t.equal(await namersWith(holding(() => randomBytes(32).toString('base64'))), 3, 'a token');
  t.equal(await namersWith((turn) => configMap({ data: { nonce: `n${turn}` } })), 3, 'a field that is called one');
  t.equal(await namersWith(holding(() => randomBytes(20).toString('hex'))), 0, 'a commit');
  t.equal(await namersWith(holding(() => `app@sha256:${randomBytes(32).toString('hex')}`)), 0, 'an image');
});

t.test("a request for each of somebody else's edits of its owner is work", async (t) => {
  const editedBy = (editorOf) => ({
    everyMs: 12_000,
    async turn(stage, number) {
      await editorOf(stage).merge(stage.owner, { spec: { count: number } });
      await stage.make(requestWithKey(number), { generateName: 'request-' });
    },
  });
  t.same(
    namersOf(
      await played(
        editedBy(({ cluster }) => cluster.as('portal')),
        150,
      ),
    ),
    [],
  );
  t.match(
    loopsIn(
      (
        await played(
          editedBy(({ operator }) => operator),
          150,
        )
      ).webhook,
    ),
    [{ name: 'request-*' }],
  );
});

t.test('the Pods that Kubernetes makes and deletes only answer a change of scale', async (t) => {
  for (const name of [{ generateName: 'web-' }, { name: 'web-0' }]) {
    async function turn({ cluster, namespace }) {
      const manager = cluster.person('system:kube-controller-manager', 'kube-controller-manager');
      const ownerReferences = [{ kind: 'ReplicaSet', name: 'web', uid: 'web' }];
      const managedFields = [{ manager: 'kube-controller-manager', operation: 'Update', fieldsV1: { 'f:spec': {} } }];
      await manager.remove(
        manager.create({ ...pod(), metadata: { namespace, ownerReferences, managedFields, ...name } }),
      );
    }
    t.same(loopsIn((await played({ turn, everyMs: 5000 }, 100)).audit), []);
  }
});

t.test('a Job with 200 completions is no loop, though every third Pod fails', async (t) => {
  const turn = async ({ make, setPhase }, number) =>
    setPhase((await make(pod(), { generateName: 'task-' })).body, number % 3 ? 'Succeeded' : 'Failed');
  t.same(namersOf(await played({ turn, everyMs: 1000 }, 300)), []);
});

t.test('a Pod that exits cleanly once it is deleted has not done its work', async (t) => {
  async function turn({ make, cluster, operator, setPhase }) {
    const { body } = await make(pod(), { generateName: 'worker-' });
    await operator.merge(body, { metadata: { deletionTimestamp: new Date(cluster.now).toISOString() } });
    await setPhase(body, 'Succeeded');
    await cluster.as('system:node:fake').remove(body);
  }
  t.match(loopsIn((await played({ turn, everyMs: 3000 }, 100)).watch), [{ name: 'worker-*' }]);
});

t.test('copies pile up for twenty owners in turn', async (t) => {
  const turn = ({ make }, number) =>
    make(configMap(), { generateName: 'settings-', ownerReferences: [{ kind: 'Widget', uid: `${number % 20}` }] });
  t.same(namersOf(await played({ turn, everyMs: 200 }, 100)), ['webhook', 'audit', 'watch']);
});

t.test('a person who keeps trying is no loop', async (t) => {
  const object = inNamespace('shop', configMap());
  const turns = [
    ({ cluster }) => cluster.person('dana', 'kubectl-create').post(object),
    ({ cluster }) => cluster.person('dana', 'kubectl-create').remove(cluster.person('dana').create(object)),
  ];
  for (const turn of turns) {
    const { webhook, audit } = await played({ turn, everyMs: 20_000 }, 600);
    t.same([loopsIn(webhook), loopsIn(audit)], [[], []]);
  }
});

const CONTROL_PLANE = { user: { username: 'system:serviceaccount:kube-system:replicaset-controller' } };

/** A refused write at each of these times. */
const refusals = (object, times, responseStatus, more) =>
  times.map((seconds) =>
    eventOf('operator', inNamespace('shop', object), seconds, { responseStatus, responseObject: undefined, ...more }),
  );

const every = (seconds, count) => Array.from({ length: count }, (_, turn) => turn * seconds);

t.test('a log says what is refused, and why', async (t) => {
  const backOff = Array.from({ length: 16 }, (_, turn) => 0.005 * 2 ** turn);
  const quota = { code: 403, reason: 'Forbidden', message: 'pods "web-x" is forbidden: exceeded quota: compute, more' };
  const sent = { verb: 'create', requestObject: { metadata: { generateName: 'web-' } }, ...CONTROL_PLANE };
  const pods = refusals(pod({ metadata: { name: undefined } }), backOff, quota, sent);
  t.match(loopsIn(await auditOf(pods)), [{ name: 'web-*', likelyFix: '403 Forbidden (exceeded quota: compute)' }]);
  t.match(loopsIn(await auditOf(pods.map(atMetadata))), [{ name: '*', rule: 'rejected' }], 'at Metadata');

  const invalid = { code: 422, message: 'Invalid value: "hunter2"', details: { causes: [{ field: 'spec.size' }] } };
  const storm = await auditOf(refusals(widget(), every(0.05, 600), invalid));
  t.match(loopsIn(storm), [{ rule: 'rejected', likelyFix: '422 Invalid', paths: [{ path: '/spec/size' }] }]);
  t.match(surveyText(storm, NO_COLOUR), 'in 0 logged writes and 600 refused writes over 30s');
  t.notMatch(JSON.stringify(storm), 'hunter2', 'a message may quote a value');

  for (const code of [429, 500]) {
    const busy = await auditOf(refusals(widget(), every(1, 100), { code }));
    t.match(busy, { looping: { length: 0 }, notes: [/Left out: 100 writes/] }, `${code} is not the writer's fault`);
  }
});

t.test('where a log has only names', async (t) => {
  const lives = (seconds, more) =>
    every(seconds, 13).flatMap((time) => {
      const event = (at, fields) =>
        atMetadata(eventOf('manager', inNamespace('shop', configMap()), at, { user: { username: 'ops' }, ...fields }));
      return [event(time, { verb: 'delete' }), event(time + 0.1, { responseStatus: { code: 201 }, ...more })];
    });
  const apply = { requestURI: '/api/v1/namespaces/shop/configmaps/subject?fieldManager=operator&force=true' };
  t.match(loopsIn(await auditOf(lives(10, apply))), [{ rule: 'recreate' }], "an operator under a person's name");
  t.same(loopsIn(await auditOf(lives(90, apply))), [], 'at a slower pace, each may have new content');
  t.same(loopsIn(await auditOf(lives(10, { verb: 'create' }))), [], "a test suite's fixture");

  const pile = await auditOf((await played(CREATION_LOOPS.pile, 100)).events.map(atMetadata));
  t.match(pile.notes.join(), "doesn't show what 51 creations made (ConfigMap, Widget)");
  t.match(leadsIn(pile), [
    /busiest objects.*: ConfigMap shop\/settings-\* \(50\)/,
    /busiest writers.*operator-of-shop/,
  ]);
});

t.test('Endpoints', async (t) => {
  const withAddresses = (addressesAt) => ({
    everyMs: 500,
    turn({ make, operator }, number, last) {
      const subsets = [{ addresses: addressesAt(number).map((host) => ({ ip: `10.0.0.${host}` })) }];
      return last
        ? operator.merge(last.body, { subsets })
        : make({ apiVersion: 'v1', kind: 'Endpoints', subsets }, { name: 'web' });
    },
  });
  const reordered = await played(
    withAddresses((turn) => (turn % 2 ? [1, 2, 3] : [3, 1, 2])),
    20,
  );
  t.same(namersOf(reordered), ['webhook', 'audit', 'watch'], 'a new order of the same addresses is a loop');
  const current = await played(
    withAddresses((turn) => (turn % 2 ? [1, 2, 3] : [1, 2])),
    120,
  );
  t.same(namersOf(current), [], 'an address that comes and goes is none');
});

t.test('a loop makes its operator resend and remake its children, which are its symptoms', async (t) => {
  async function turn({ make, operator, owner, cluster }, number, last) {
    const message = `last checked ${new Date(cluster.now).toISOString()}`;
    await operator.merge(owner, { status: { conditions: [{ type: 'Ready', status: 'True', message }] } }, '/status');
    const child = last ?? (await make(configMap(), { name: 'resent' })).body;
    await operator.remove((await make(configMap(), { name: 'remade' })).body);
    await operator.put(operator.get(child));
    return child;
  }
  const found = await played({ turn, everyMs: 400 }, 90);
  for (const source of ['webhook', 'audit'])
    t.match(loopsIn(found[source]), { length: 1, 0: { name: 'shop', rule: 'churn', likelyFix: /timestamps/ } }, source);
});

t.test('two versions of an operator fight over an image, and its hash follows', async (t) => {
  async function turn({ cluster, owner }, number) {
    const [hash, colour] = [`933438957987104640${number % 2}`, `image-${number % 2}`];
    await cluster.as(`version-${number % 2}`).merge(owner, { metadata: { annotations: { hash } }, spec: { colour } });
  }
  const { audit } = await played({ turn, everyMs: 200 }, 20);
  t.match(loopsIn(audit), { length: 1, 0: { rule: 'oscillation', paths: [{ path: '/spec/colour' }] } });
  t.equal(audit.culprits.length, 2);
});

t.test('an operator that resends its children on each edit only wastes', async (t) => {
  async function turn({ make, operator, owner, cluster }, number, last) {
    const child = last ?? (await make(configMap(), { name: 'resent' })).body;
    await cluster.admin.merge(owner, { spec: { count: number } });
    for (let reconcile = 0; reconcile < 8; reconcile++) await operator.put(operator.get(child));
    return child;
  }
  const { webhook, audit } = await played({ turn, everyMs: 5000 }, 120);
  for (const { looping, culprits } of [webhook, audit])
    t.match(
      { looping, culprits },
      { looping: { length: 0 }, culprits: [{ state: 'Wasteful', note: /Secrets are out of sight/ }] },
    );
});
