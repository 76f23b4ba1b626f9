// Loops that write nothing, from a real API server's log, and the FlowSchema that is suggested for a storm.
import t from 'tap';
import { audited, auditing } from '../support/audit.js';
import { startControlPlane } from '../support/control-plane.js';
import { configMap, inNamespace, pod } from '../support/objects.js';
import { freePort, until } from '../support/processes.js';
import { applyFlowControl, fillWithConfigMaps, flowSchemaOf, keepSending, serviceAccount } from '../support/readers.js';
import { required } from '../support/tools.js';

/** A reader is named after 20 s. */
const SECONDS = 23;
const DEFAULT = '/api/v1/namespaces/default';

const log = auditing([{ level: 'Metadata' }]);
const plane = await required(t, () => startControlPlane({ controllers: true, apiServerFlags: log.apiServerFlags }));
t.teardown(() => plane.stop());
const { admin } = plane;

async function account(name) {
  const made = await serviceAccount(plane, name);
  t.teardown(made.close);
  return made;
}

const create = (object) => admin.create(inNamespace('default', object));
const lock = await create({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'lock' } });
const LOCK = `/apis/coordination.k8s.io/v1/namespaces/default/leases/${lock.metadata.name}`;
const renew = (client) => client.send('PATCH', LOCK, { spec: { leaseTransitions: Date.now() % 1e9 } });

/** Nothing listens at its address. It is called for ConfigMaps that are labelled for it. */
async function registerDeadWebhook() {
  const webhook = {
    name: 'dead.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://127.0.0.1:${await freePort()}/` },
    objectSelector: { matchLabels: { reviewed: 'yes' } },
    rules: [{ operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'] }],
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  await admin.create({ ...type, metadata: { name: 'dead' }, webhooks: [webhook] });
  const reviewed = (name) => configMap({ metadata: { name, namespace: 'default', labels: { reviewed: 'yes' } } });
  const isDown = async () =>
    (await admin.send('POST', `${DEFAULT}/configmaps?dryRun=All`, reviewed('a'))).status === 500;
  await until('the webhook to be called', isDown);
  return reviewed;
}

t.test('readers, Events and a dead webhook, side by side', async (t) => {
  const names = ['lister', 'poller', 'rewatcher', 'recorder', 'spammer', 'blocked', 'leader'];
  const [lister, poller, rewatcher, recorder, spammer, blocked, leader] = await Promise.all(names.map(account));
  const busyPod = await create(pod());
  const involvedObject = { kind: 'Pod', namespace: 'default', name: busyPod.metadata.name };
  const event = await create({ apiVersion: 'v1', kind: 'Event', metadata: { name: 'again' }, involvedObject });
  const reviewed = await registerDeadWebhook();
  const stopWatching = await admin.watch(busyPod, () => lister.drain('/api/v1/pods'));
  const every = (gapMs, send) => keepSending(send, { seconds: SECONDS, gapMs });
  await Promise.all([
    every(333, (turn) => admin.merge(busyPod, { metadata: { annotations: { [`step-${turn}`]: 'done' } } })),
    every(200, () => poller.drain('/apis/apps/v1/deployments')),
    every(0, () => rewatcher.drain(`${DEFAULT}/secrets?watch=true&timeoutSeconds=1`)),
    every(333, (count) => recorder.send('PATCH', `${DEFAULT}/events/${event.metadata.name}`, { count })),
    every(100, () => spammer.send('POST', `${DEFAULT}/events`, { metadata: { generateName: 'new-' }, involvedObject })),
    every(333, (turn) => blocked.send('POST', `${DEFAULT}/configmaps`, reviewed(`item-${turn}`))),
    every(2000, () => leader.send('GET', LOCK).then(() => renew(leader))),
  ]);
  stopWatching();

  const { culprits, clients } = await audited(await log.lines(admin));
  const named = culprits.filter(({ rule }) => rule);
  t.same(named.map(({ rule, user, writer, examples }) => `${rule} ${user ?? writer}: ${examples[0]}`).sort(), [
    `flooding ${recorder.user}: patch events about again in default`,
    `flooding ${spammer.user}: create events in default`,
    `polling ${lister.user}: list pods`,
    `polling ${poller.user}: list deployments.apps`,
    `polling ${rewatcher.user}: watch secrets in default`,
    'rejected webhook dead.example.com: ConfigMap default/item-0',
  ]);
  t.match(named.find(({ user }) => user === spammer.user).likelyFix, /doesn't show what they are about/);
  t.same(
    named.filter(({ policy }) => policy),
    [],
    'a queue would help with none of them',
  );
  t.match(
    clients.find(({ user }) => user === recorder.user),
    { program: 'recorder', errors: 0, events: Number, commonest: [{ verb: 'patch', resource: 'events' }] },
  );
});

/** The same lines, as if a storm of `seconds` had gone on for six times as long. */
function prolonged(lines, seconds) {
  const events = lines.map((line) => JSON.parse(line));
  const later = (time, round) => new Date(Date.parse(time) + 1000 * seconds * round).toISOString();
  return [0, 1, 2, 3, 4, 5].flatMap((round) =>
    events.map((event) => ({
      ...event,
      requestReceivedTimestamp: later(event.requestReceivedTimestamp, round),
      stageTimestamp: later(event.stageTimestamp, round),
    })),
  );
}

t.test("a storm's FlowSchema queues its lists, and nothing else", async (t) => {
  const [storm, other] = await Promise.all(['storm', 'other'].map(account));
  const path = await fillWithConfigMaps(plane, 'default', 60);
  const list = () => storm.drain(path);
  const before = (await log.lines(admin)).length;
  await keepSending(list, { seconds: 5, workers: 24 });
  const lines = (await log.lines(admin)).slice(before).filter((line) => line.includes(storm.user));
  const [{ user, policy }] = (await audited(prolonged(lines, 5))).culprits;
  t.equal(user, storm.user);

  const { name, uid } = await applyFlowControl(plane, policy, list);
  const gauge = async (metric) => {
    const { text } = await admin.send('GET', '/metrics');
    return Number(
      RegExp(`^apiserver_flowcontrol_${metric}\\{.*priority_level="${name}".*\\} (\\S+)`, 'm').exec(text)[1],
    );
  };
  const meanwhile = (send) => keepSending(send, { seconds: 4, gapMs: 250 });
  const [lists, ...others] = await Promise.all([
    keepSending(list, { seconds: 4, workers: 24 }),
    meanwhile(() => storm.send('GET', LOCK)),
    meanwhile(() => renew(storm)),
    meanwhile((turn) => storm.send('PATCH', `${path}/bulk-0`, { data: { turn: String(turn) } })),
    meanwhile(() => other.drain(path)),
  ]);
  const outcomes = (answers) => [
    ...new Set(answers.map((one) => `${one.status}${flowSchemaOf(one) === uid ? ' queued' : ''}`)),
  ];
  t.same(outcomes(lists), ['200 queued'], 'the reader gets every answer');
  t.same(others.map(outcomes), [['200'], ['200'], ['200'], ['200']], "its lock, its writes and others' lists go past");
  t.equal(await gauge('upper_limit_seats'), 3, 'it can never borrow more than three seats');
});
