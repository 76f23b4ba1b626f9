// What we take an update to store, against what a real API server stores.
import t from 'tap';
import { Cluster } from '../../dist/cluster/connection/client.js';
import { SchemaFeed } from '../../dist/cluster/informers/schemas.js';
import { diff } from '../../dist/diff/diff.js';
import { withOldBookkeeping, wouldStore } from '../../dist/patch/stored.js';
import { kindNameOf } from '../../dist/schema/shape.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { deployment, edited, pod, service, widget } from '../support/objects.js';
import { until } from '../support/processes.js';
import { startHttpsServer } from '../support/relays.js';
import { required } from '../support/tools.js';

const cluster = await required(t, () => startTestCluster());
t.teardown(() => cluster.stop());
const { admin } = cluster;

const answerJson = (response, value) =>
  response.setHeader('content-type', 'application/json').end(JSON.stringify(value));

let review;
const recorder = await startHttpsServer((_, body, response) => {
  const { apiVersion, kind, request } = JSON.parse(body);
  if (request.userInfo.username === 'admin') review = request;
  answerJson(response, { apiVersion, kind, response: { uid: request.uid, allowed: true } });
});
t.teardown(recorder.stop);
await admin.create({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name: 'recorder' },
  webhooks: [
    {
      name: 'recorder.example.com',
      clientConfig: { url: recorder.url, caBundle: btoa(recorder.ca()) },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      rules: [{ operations: ['UPDATE'], apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'] }],
    },
  ],
});

const feed = new SchemaFeed({
  cluster: await Cluster.connect({ kubeconfig: cluster.kubeconfig }),
  signal: new AbortController().signal,
  onError() {},
});
await feed.refresh();

const objectOf = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: {}, spec });
const schemaOf = ({ apiVersion, kind }) => feed.catalog.ofKind(kindNameOf(apiVersion, kind));
const { selector, template } = deployment().spec;
const daemonSet = objectOf('apps/v1', 'DaemonSet', { selector, template });
const volume = objectOf('v1', 'PersistentVolume', {
  capacity: { storage: '1Gi' },
  accessModes: ['ReadWriteOnce'],
  hostPath: { path: '/data' },
});
const attachment = objectOf('storage.k8s.io/v1', 'VolumeAttachment', {
  attacher: 'a',
  nodeName: 'n',
  source: { persistentVolumeName: 'v' },
});

let made = 0;

async function create(object, metadata) {
  const { namespaced, resource, group } = schemaOf(object);
  const collection = `/${group ? 'apis' : 'api'}/${object.apiVersion}${namespaced ? '/namespaces/default' : ''}/${resource}`;
  const name = `subject-${++made}`;
  await admin.send('POST', collection, { ...object, metadata: { name, ...metadata } });
  return `${collection}/${name}`;
}

/** Resolves to whether the update, made as a dry run, changes the object's content. */
async function isPredicted(t, url, change, subresource) {
  const old = (await admin.send('GET', url)).body;
  review = undefined;
  const put = () => admin.send('PUT', `${url}/${subresource ?? ''}?dryRun=All`, edited(old, change));
  const { body } = await until('the webhook to be called', async () => {
    const response = await put();
    return review && response;
  });
  const stored = withOldBookkeeping(body, old);
  t.strictSame(wouldStore({ ...review, subresource }, schemaOf(old)), stored, `${old.kind} ${subresource ?? ''}`);
  return JSON.stringify(stored) !== JSON.stringify(old);
}

t.test('what the server restores is no change', async (t) => {
  const account = { ...objectOf('v1', 'ServiceAccount'), secrets: [{ name: 'key' }] };
  const updates = [
    [daemonSet, ({ metadata }) => delete metadata.annotations],
    [daemonSet, ({ metadata }) => delete metadata.annotations, 'status'],
    [objectOf('v1', 'Namespace'), (namespace) => delete namespace.spec],
    [objectOf('v1', 'Namespace'), ({ spec }) => spec.finalizers.push('example.com/mine')],
    [service(), ({ spec }) => delete spec.clusterIP && delete spec.clusterIPs],
    [account, ({ secrets }) => (secrets[0].namespace = 'default')],
    [volume, ({ status }) => delete status.lastPhaseTransitionTime, 'status'],
  ];
  for (const [object, ...update] of updates) t.notOk(await isPredicted(t, await create(object), ...update));

  const terminating = await create(widget(), { finalizers: ['example.com/wait'] });
  await admin.send('DELETE', terminating);
  const unmarked = ({ metadata }) => delete metadata.deletionTimestamp && delete metadata.deletionGracePeriodSeconds;
  t.notOk(await isPredicted(t, terminating, unmarked));
});

t.test('a real change beside it is still seen', async (t) => {
  t.ok(await isPredicted(t, await create(daemonSet), ({ metadata }) => (metadata.annotations = { a: 'b' })));
  const account = { ...objectOf('v1', 'ServiceAccount'), secrets: [{ name: 'key' }] };
  t.ok(await isPredicted(t, await create(account), ({ secrets }) => (secrets[0].name = 'other')));
});

t.test('the metadata that comes with a status', async (t) => {
  const owner = { apiVersion: 'v1', kind: 'Node', name: 'a', uid: '1' };
  const marked = ({ metadata }) =>
    Object.assign(metadata, {
      labels: { a: 'b' },
      annotations: { a: 'b' },
      finalizers: ['example.com/a'],
      ownerReferences: [owner],
    });
  // Older servers lack the last two kinds.
  const claim = objectOf('resource.k8s.io/v1', 'ResourceClaim', { devices: {} });
  const range = objectOf('networking.k8s.io/v1', 'ServiceCIDR', { cidrs: ['127.1.0.0/24'] });
  const objects = [pod(), deployment(), service(), widget(), attachment, claim, range].filter(schemaOf);
  const urls = [
    '/apis/apiregistration.k8s.io/v1/apiservices/v1.apps',
    '/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas/probes',
    '/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations/system',
    ...(await Promise.all(objects.map((object) => create(object)))),
  ];
  for (const url of urls) await isPredicted(t, url, marked, 'status');
});

t.test("an aggregated API's kind is not taken for a CRD's", async (t) => {
  const name = { group: 'routes.example.com', version: 'v1', kind: 'Route' };
  const [source, marks] = ['apis/routes.example.com/v1', { 'x-kubernetes-group-version-kind': name }];
  const list = { type: 'array', items: { type: 'string' } };
  const fields = { weight: { type: 'integer', default: 0 }, hosts: { ...list, default: ['*'] }, notes: list };
  const properties = { metadata: { type: 'object' }, spec: { type: 'object', properties: fields } };
  const answers = {
    [`/${source}`]: { kind: 'APIResourceList', groupVersion: 'routes.example.com/v1', resources: [] },
    '/openapi/v3': { paths: { [source]: { serverRelativeURL: `/openapi/v3/${source}?hash=1` } } },
    [`/openapi/v3/${source}`]: {
      paths: { [`/${source}/routes/{name}`]: { put: marks }, [`/${source}/routes/{name}/status`]: { put: marks } },
      components: {
        schemas: { 'com.github.example.api.v1.Route': { properties, 'x-kubernetes-group-version-kind': [name] } },
      },
    },
  };
  const server = await startHttpsServer(({ url }, _, response) => {
    const answer = answers[url.split('?')[0]];
    return answer ? answerJson(response, answer) : response.writeHead(404).end();
  });
  t.teardown(server.stop);
  await admin.create(
    service({
      metadata: { name: 'routes', namespace: 'default' },
      spec: { type: 'ExternalName', externalName: 'localhost' },
    }),
  );
  const port = Number(new URL(server.url).port);
  await admin.send('POST', '/apis/apiregistration.k8s.io/v1/apiservices', {
    metadata: { name: 'v1.routes.example.com' },
    spec: {
      ...name,
      service: { name: 'routes', namespace: 'default', port },
      insecureSkipTLSVerify: true,
      groupPriorityMinimum: 100,
      versionPriority: 1,
    },
  });
  const schema = await until('its schema', async () => (await feed.refresh(), feed.catalog.ofKind(name)));
  t.same(
    feed.catalog.all().filter(({ aggregated }) => aggregated),
    [schema],
  );

  const oldObject = { metadata: { name: 'a' }, spec: {}, status: {} };
  function realChanges(fields, subresource) {
    const after = wouldStore({ object: { ...oldObject, ...fields }, oldObject, subresource }, schema);
    return diff(oldObject, after, { schema, equivalences: [] }).filter(({ redundancy }) => !redundancy).length;
  }
  t.equal(realChanges({ spec: { weight: 0 } }), 1, 'a published default may never be filled in');
  t.equal(realChanges({ spec: { hosts: [] } }), 1, 'and it may be');
  t.equal(realChanges({ spec: { unknown: 1 } }), 1, 'nothing is taken to be pruned');
  t.equal(realChanges({ status: { ready: true } }), 1, 'or discarded');
  t.equal(realChanges({ metadata: { name: 'a', labels: { a: 'b' } } }, 'status'), 1);
  t.equal(realChanges({ spec: { notes: [] } }), 0, 'an empty list still means nothing');
});
