import { readdirSync } from 'node:fs';
import t from 'tap';
import { DROP } from '../cases/loops.js';
import { collectionOf } from '../support/api-client.js';
import { inRepo, policy } from '../support/deadband.js';
import { installCrd, probeFor, startGuardedCluster } from '../support/guarded-cluster.js';
import { crdOf, inNamespace, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { admissionReview } from '../support/reviews.js';
import { required } from '../support/tools.js';

const cluster = await required(t, () => startGuardedCluster({ replicas: 2 }));
t.teardown(() => cluster.stop());
const { admin } = cluster;

/** Each call goes to a replica at random. */
const settlesOn = (warns, pattern) =>
  until(`warnings like ${pattern}`, async () =>
    (await Promise.all(Array.from({ length: 8 }, () => warns(pattern)))).every(Boolean),
  );

t.test('a policy takes effect, changes and goes', async (t) => {
  const namespace = await cluster.guarded();
  const warns = await probeFor(cluster, namespace);
  t.ok(await warns(/the same\)$/), 'with none, it only warns');
  await admin.apply(policy(DROP, namespace));
  t.ok(await settlesOn(warns, /dropped/));
  await admin.apply(policy({ redundant: { action: 'Allow' } }, namespace));
  t.ok(await settlesOn(warns, /^$/));
  await admin.remove(policy({}, namespace));
  t.ok(await settlesOn(warns, /the same\)$/));
});

t.test('the API server refuses a malformed policy', async (t) => {
  const malformed = [
    [{ redundant: { action: 'Hold' } }, /action.*supported values/],
    [{ oscillation: { after: 1 } }, /after.*greater than or equal to 2/],
    [{ cooldown: '2h' }, /cooldown.*from 1s to 1h/],
    [{ churn: { window: '500ms' } }, /window.*from 1s to 1h/],
    [{ exempt: { paths: ['spec.replicas'] } }, /exempt.paths/],
    [{ equivalences: [{ paths: ['/spec'] }] }, /as: Required/],
    [{ redundent: {} }, /unknown field "spec.redundent"/],
  ];
  for (const [spec, message] of malformed) {
    const object = policy(spec, 'default');
    t.match((await admin.send('POST', `${collectionOf(object)}?fieldValidation=Strict`, object)).body, {
      status: 'Failure',
      message,
    });
  }
});

t.test("a policy's status names what matches nothing, and follows the CRDs", async (t) => {
  const spec = {
    match: { kinds: [{ group: 'example.com', kind: 'Gadget' }, { kind: 'Widget' }] },
    exempt: { paths: ['/spec/colour', '/spec/dial'] },
  };
  const object = policy(spec, await cluster.guarded(spec));
  t.match((await admin.get(object)).status, {
    conditions: [{ type: 'InForce', status: 'True' }],
    unmatchedKinds: ['Gadget.example.com'],
    unmatchedPaths: ['/spec/dial'],
  });
  await installCrd(cluster, crdOf('Gadget', { dial: { type: 'string' } }));
  const settled = await until('the status to follow', async () => {
    const stored = await admin.get(object);
    return stored.status.conditions[0].reason === 'Accepted' && stored;
  });
  await cluster.guarded(DROP);
  await cluster.guarded(DROP);
  t.same(await admin.get(object), settled, 'two replicas leave it alone after that');
});

t.test('schemas follow a CRD as it is added and changed', async (t) => {
  const BY_COUNT = { redundant: { action: 'Drop', admitOnAttempt: 3 } };
  const map = { type: 'object', additionalProperties: { type: 'string' } };
  await installCrd(cluster, crdOf('Gizmo', { options: map }));
  const gizmo = { apiVersion: 'example.com/v1', kind: 'Gizmo', metadata: { name: 'subject' }, spec: {} };
  const object = await admin.create(inNamespace(await cluster.guarded(BY_COUNT), gizmo));
  const warns = async (pattern) =>
    pattern.test(
      (await cluster.as('operator').merge(object, { spec: { options: {} } }, '?dryRun=All')).warnings.join(),
    );
  t.ok(await settlesOn(warns, /dropped/), 'an empty map is redundant');
  await admin.apply(crdOf('Gizmo', { options: { type: 'object', properties: { on: { type: 'boolean' } } } }));
  t.ok(await settlesOn(warns, /^$/), 'an empty struct is not');
});

t.test('the example policies', async (t) => {
  const namespace = await cluster.guarded();
  const warns = await probeFor(cluster, namespace);
  const kubectl = (verb, name) => cluster.kubectl([verb, '-n', namespace, '-f', inRepo(`examples/policies/${name}`)]);
  await kubectl('apply', 'production.yaml');
  t.ok(await settlesOn(warns, /dropped/), 'production enforces');
  await kubectl('apply', 'cap-tenants.yaml');
  t.ok(await settlesOn(warns, /reportOnly is in force/), 'a tenant is capped');
  await cluster.kubectl(['label', 'namespace', namespace, 'deadband.dev/enforce=true']);
  t.ok(await settlesOn(warns, /dropped/), 'until it is labelled');
  await kubectl('apply', 'off-switch.yaml');
  t.ok(await settlesOn(warns, /reportOnly is in force/), 'the off switch wins');

  for (const name of readdirSync(inRepo('examples/policies'))) {
    await kubectl('apply', name);
    const get = [
      'get',
      '-n',
      namespace,
      '-f',
      inRepo(`examples/policies/${name}`),
      '-o',
      'jsonpath={.status.conditions[0].reason}',
    ];
    t.equal(await until(`a status on ${name}`, () => cluster.kubectl(get)), 'Accepted', name);
  }
});

t.test("a policy's counts are those of all replicas, with what the leader had left when it stopped", async (t) => {
  const namespace = await cluster.guarded(DROP);
  await cluster.kubectl(['delete', 'clusterlooppolicies', '--all']);
  await settlesOn(await probeFor(cluster, namespace), /dropped/);
  const stored = inNamespace(namespace, widget({ spec: { size: '1Gi' } }));
  const review = () => admissionReview(stored, { ...stored, spec: { size: '1024Mi' } });
  const stopped = async () => (await admin.get(policy(DROP, namespace))).status.stopped;
  const [leader, standby] = cluster.replicas;
  await standby.post(review());
  await until('the first count', async () => (await stopped()) === 1);
  for (let turn = 0; turn < 6; turn++) await cluster.replicas[turn % 2].post(review());
  t.equal(await stopped(), 1, 'the leader then waits');
  await leader.stop();
  t.equal(await stopped(), 7);
  await standby.post(review());
  t.ok(await until('the next count', async () => (await stopped()) === 8), 'the next leader adds to it');
});
