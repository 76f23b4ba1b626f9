import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { urlOf } from '../support/api-client.js';
import { register } from '../support/guarded-cluster.js';
import {
  condition,
  configMap,
  containerOf,
  deployment,
  edited,
  inNamespace,
  podSpecOf,
  secret,
  service,
  widget,
} from '../support/objects.js';
import { until } from '../support/processes.js';
import { sharedGuardedCluster } from '../support/shared.js';

/** managedFields times are whole seconds, so a write within the same second could be a no-op by luck. */
const nextSecond = () => sleep(1100);

/** With a count, a doubtful change is dropped at its first attempt too. */
const DROP = { redundant: { action: 'Drop', admitOnAttempt: 3 } };

const cluster = await sharedGuardedCluster(t);
const [replica] = cluster.replicas;
const [alice, bob] = [cluster.as('alice'), cluster.as('bob')];

const created = async (spec, object, client = alice) => client.create(inNamespace(await cluster.guarded(spec), object));
const label = (client, object, team, more) => client.merge(object, { metadata: { labels: { team } }, ...more });
const applied = ({ apiVersion, kind, metadata: { name, namespace } }, fields) => ({
  apiVersion,
  kind,
  ...fields,
  metadata: { name, namespace, ...fields.metadata },
});

const HOLD_LABELS = { overwrite: { action: 'Hold' } };
const LABELLED = { metadata: { labels: { team: 'red' } } };

const UNDONE_WRITES = {
  'an empty map, by PUT': [DROP, widget(), (object) => bob.put(edited(object, ({ spec }) => (spec.nodeSelector = {})))],
  'an empty list, by merge patch': [DROP, widget(), (object) => bob.merge(object, { spec: { args: [] } })],
  'a quantity, by apply': [
    DROP,
    widget({ spec: { size: '1Gi' } }),
    (object) => bob.apply(applied(object, { spec: { size: '1024Mi' } })),
  ],
  'a duration and a time, by JSON patch': [
    DROP,
    widget({ spec: { timeout: '90s', notBefore: '2026-01-01T00:00:00Z' } }),
    (object) => {
      const patch = Object.entries({ timeout: '1m30s', notBefore: '2026-01-01T01:00:00+01:00' });
      return bob.send(
        'PATCH',
        urlOf(object),
        patch.map(([key, value]) => ({ op: 'add', path: `/spec/${key}`, value })),
        'application/json-patch+json',
      );
    },
  ],
  'the order of a set': [
    DROP,
    widget({ spec: { tags: ['a', 'b'] } }),
    (object) => bob.merge(object, { spec: { tags: ['b', 'a'] } }),
  ],
  'empty built-in structs': [
    DROP,
    deployment(),
    (object) =>
      bob.put(edited(object, (copy) => ([podSpecOf(copy).affinity, containerOf(copy).securityContext] = [{}, {}]))),
  ],
  'a built-in quantity, by a PUT with no metadata': [
    DROP,
    deployment({ container: { resources: { limits: { memory: '1Gi' } } } }),
    ({ metadata }) =>
      bob.put(
        inNamespace(metadata.namespace, deployment({ container: { resources: { limits: { memory: '1073741824' } } } })),
      ),
  ],
  'a held label on a Service, sent without its addresses': [
    HOLD_LABELS,
    service(LABELLED),
    ({ metadata }) => bob.put(inNamespace(metadata.namespace, service({ metadata: { labels: { team: 'blue' } } }))),
  ],
  'a held label, by apply': [
    HOLD_LABELS,
    widget(LABELLED),
    (object) => bob.apply(applied(object, { metadata: { labels: { team: 'blue' } } })),
  ],
};

for (const [title, [spec, template, write]] of Object.entries(UNDONE_WRITES)) {
  t.test(`an undone write is a true no-op: ${title}`, async (t) => {
    const object = await created(spec, template);
    const events = [];
    t.teardown(await alice.watch(object, (event) => events.push(event.object)));
    await nextSecond();
    const { status, body, warnings } = await write(object);
    t.same([status, body], [200, object], 'the resourceVersion and managedFields stay');
    t.match(warnings, [/^deadband: .*(dropped|held)/]);
    await alice.merge(object, { metadata: { annotations: { marker: 'set' } } });
    await until('the marker', () => events.length > 0);
    t.equal(events[0].metadata.annotations?.marker, 'set', 'no event came before the next real write');
  });
}

t.test('an undone write is a true no-op: beside an integer above 2^53', async (t) => {
  const object = await created(DROP, widget({ spec: { size: '1Gi' } }));
  const { text } = await alice.merge(object, '{"spec":{"count":9007199254740993}}');
  await nextSecond();
  t.equal((await bob.merge(object, { spec: { size: '1024Mi' } })).text, text);
});

t.test('no write is torn', async (t) => {
  const object = await created({ ...DROP, ...HOLD_LABELS }, widget(LABELLED));
  const { body, warnings } = await label(bob, object, 'blue', { spec: { colour: 'green', nodeSelector: {} } });
  t.same([body.metadata.labels, body.spec], [{ team: 'blue' }, { colour: 'green', nodeSelector: {} }]);
  t.match(warnings, [/overwrite.*allowed despite Hold: it has other changes/]);
});

t.test('Trim takes out only what is redundant, and saves a rollout', async (t) => {
  const object = await created({ redundant: { action: 'Drop', mixedWrites: 'Trim' } }, deployment());
  const { body } = await bob.put(
    edited(object, (copy) => ([copy.metadata.labels, podSpecOf(copy).affinity] = [{ team: 'blue' }, {}])),
  );
  t.same([body.metadata.labels, body.metadata.generation, body.spec], [{ team: 'blue' }, 1, object.spec]);
});

for (const action of ['Hold', 'Deny']) {
  t.test(`nobody is stranded by ${action}`, async (t) => {
    const object = await created({ cooldown: '2s', overwrite: { action, window: '1h' } }, configMap(LABELLED));
    await label(bob, object, 'blue');
    t.equal((await alice.get(object)).metadata.labels.team, 'red', 'it is stopped at first');
    await sleep(2100);
    t.equal((await label(bob, object, 'blue')).body.metadata.labels.team, 'blue', 'and passes after the cooldown');
  });
}

t.test('doubt allows: an object that is too deep to judge', async (t) => {
  const deep = (leaf) => JSON.parse(`${'{"a":'.repeat(300)}${leaf}${'}'.repeat(300)}`);
  const object = await created(HOLD_LABELS, widget({ ...LABELLED, spec: { free: deep(1) } }));
  t.match(await label(bob, object, 'blue', { spec: { free: deep(2) } }), {
    status: 200,
    body: { metadata: { labels: { team: 'blue' } } },
  });
  t.ok(await replica.metric('deadband_unjudged_total', 'too-deep'));
});

t.test('failure allows: a webhook that is down', async (t) => {
  const doomed = await cluster.startReplica();
  await register(cluster, doomed, { name: 'doomed' });
  const object = await alice.create(
    inNamespace(await cluster.guarded(DROP, 'doomed'), widget({ spec: { size: '1Gi' } })),
  );
  const respell = (query) => bob.merge(object, { spec: { size: '1024Mi' } }, query);
  await until('a drop', async () => (await respell('?dryRun=All')).body.spec.size === '1Gi');
  await doomed.stop('SIGKILL');
  t.equal((await respell()).body.spec.size, '1024Mi');
});

const LOUD = {
  Drop: ['redundant', widget({ spec: { size: '1Gi' } }), (object) => bob.merge(object, { spec: { size: '1024Mi' } })],
  Hold: ['overwrite', widget(LABELLED), (object) => label(bob, object, 'blue')],
  Deny: ['overwrite', widget(LABELLED), (object) => label(bob, object, 'blue')],
  Throttle: ['wasted', widget(), (object) => bob.put(object).then(() => bob.put(object))],
};

for (const [action, [rule, template, write]] of Object.entries(LOUD)) {
  t.test(`nothing is silent: ${action}`, async (t) => {
    const object = await created({ [rule]: { action, ...(rule === 'wasted' && { after: 2 }) } }, template);
    const { warnings, body } = await write(object);
    t.match([...warnings, body.message].join(), `deadband: ${rule}:`, 'the client is told');
    const isLogged = (line) => line.object?.namespace === object.metadata.namespace && line.action === action;
    t.match(await until('the log line', () => replica.logs().find(isLogged)), { rule });
    t.ok(await replica.metric('deadband_findings_total', `rule="${rule}"`, `action="${action}"`, 'kind="Widget"'));
    if (action === 'Deny')
      t.match(body, { code: 403, message: /\/metadata\/labels\/team.*alice.*LoopPolicy ns-\d+\/test until 20/ });
  });
}

t.test("a Secret's values never leave", async (t) => {
  const values = ['canary-one', 'canary-two'];
  const spec = {
    ...DROP,
    oscillation: { action: 'Hold', after: 3 },
    overwrite: { action: 'Deny', paths: ['/data', '/metadata/annotations'] },
  };
  // The shared replica may have spent its Events on other tests.
  const fresh = await cluster.startReplica();
  const namespace = await (await cluster.guardedBy('secrets', [fresh])).guarded(spec);
  const object = await alice.create(inNamespace(namespace, secret({ stringData: { password: 'first' } })));
  const told = [];
  for (let index = 0; index < 12; index++) {
    const value = values[index % 2];
    const { warnings, body } = await (index < 9 ? alice : bob).merge(object, {
      metadata: { annotations: { note: value } },
      data: { password: btoa(value) },
    });
    told.push(...warnings, body.message);
  }
  const published = () =>
    Promise.all(
      [`/apis/deadband.dev/v1alpha1/namespaces/${namespace}/loopreports`, `/api/v1/namespaces/${namespace}/events`].map(
        async (path) => (await cluster.admin.send('GET', path)).text,
      ),
    );
  await until('a report and an Event', async () => {
    const [reports, events] = await published();
    return reports.includes('/data/password') && events.includes('LoopOverwrite');
  });
  await until('the log to have the denial', () => fresh.logs().some(({ action }) => action === 'Deny'));
  const everything = [...told, ...(await published()), fresh.stdout, (await fresh.plain('/metrics')).text].join();
  t.match(told.join(), /a Secret is never patched.*denied/);
  for (const value of [...values, ...values.map(btoa)]) t.notMatch(everything, value);
  await fresh.stop();
});

t.test('a stale write goes on to its 409', async (t) => {
  const object = await created({ overwrite: { action: 'Deny' } }, configMap(LABELLED));
  await alice.merge(object, { data: { mode: 'test' } });
  t.match(await bob.put(edited(object, ({ metadata }) => (metadata.labels.team = 'blue'))), {
    status: 409,
    warnings: { length: 0 },
  });
});

t.test('a dry run gets the real answer, and leaves no trace', async (t) => {
  const object = await created(DROP, widget());
  for (let attempt = 0; attempt < 5; attempt++)
    t.match((await bob.merge(object, { spec: { nodeSelector: {} } }, '?dryRun=All')).warnings, [/dropped/]);
  t.match(
    (await bob.merge(object, { spec: { nodeSelector: {} } })).warnings,
    [/dropped/],
    'this is still the first attempt',
  );
});

t.test('what the server discards is no change', async (t) => {
  const object = await created(DROP, widget());
  const { body } = await alice.merge(object, { status: { conditions: [condition('Ready')] } }, '/status');
  await nextSecond();
  const sent = edited(
    body,
    (copy) => ([copy.spec.colour, copy.status.conditions[0].lastTransitionTime] = ['ignored', '2026-02-02T00:00:00Z']),
  );
  t.same((await bob.put(sent, '/status')).body, body);
});

t.test('a validating webhook refuses alike, and warns where it cannot patch', async (t) => {
  await register(cluster, replica, { name: 'validating', type: 'Validating' });
  const namespace = await cluster.guarded({ ...DROP, overwrite: { action: 'Deny' } }, 'validating');
  const object = await alice.create(inNamespace(namespace, widget(LABELLED)));
  await until(
    'a denial',
    async () => (await bob.merge(object, { metadata: { labels: { team: 'blue' } } }, '?dryRun=All')).status === 403,
  );
  const { body, warnings } = await cluster.person('pat').merge(object, { spec: { nodeSelector: {} } });
  t.same(body.spec.nodeSelector, {});
  t.match(warnings, [/cannot patch/]);
});
