// What each client costs, and which readers are named.
import t from 'tap';
import { parseAllDocuments } from 'yaml';
import { paletteOf } from '../../dist/report/palette.js';
import { surveyText } from '../../dist/report/survey/terminal.js';
import { accountOf } from '../support/api-client.js';
import { reportOn } from '../support/audit-report.js';
import { aksRow, cloudLoggingEntry, eventOf, requestOf } from '../support/audit.js';
import { repeat } from '../support/engine.js';
import { configMap } from '../support/objects.js';

const PODS = { resource: 'pods' };
const LIST = ['list', PODS];
const inShop = (resource, name) => ({ resource, namespace: 'shop', name });
const GET = ['get', inShop('secrets', 'settings')];
const scaleOf = (turn, objects) => ['get', { ...inShop('deployments', `web-${turn % objects}`), subresource: 'scale' }];
const eventAbout = (name, turn) => inShop('events', `${name}.${(0x18f63e860c00 + turn).toString(16)}0000`);
const UNNAMED_EVENT = ['create', inShop('events')];

/** A minute of `send(seconds, turn)`. */
const paced = (perSecond, send) => repeat(60 * perSecond, (turn) => send(turn / perSecond, turn)).flat();
const steadily = (perSecond, request, more) => paced(perSecond, (at) => requestOf('operator', request, at, more));
const podNamed = (name) => ({
  user: { username: accountOf('operator'), extra: { 'authentication.kubernetes.io/pod-name': [name] } },
});

const NAMED = {
  'a list, three times a second': [steadily(3, LIST), 'polling', /same list/],
  'a list each second': [steadily(1, LIST), 'polling', /same list/],
  'a heavy list, every five seconds': [steadily(0.2, LIST, { ms: 3000 }), 'polling', /same list/],
  'a get, three times a second': [steadily(3, GET), 'polling', /same objects/],
  'a get of what is not there': [steadily(5, GET, { code: 404 }), 'polling', /answer is 404/],
  'twenty objects in turn, at the rate limit': [
    paced(5, (at, turn) => requestOf('operator', scaleOf(turn, 20), at)),
    'polling',
    /same objects/,
  ],
  'watches that end at once': [
    paced(1, (at, turn) => requestOf('operator', ['watch', PODS], at, { query: `?timeoutSeconds=${300 + turn}` })),
    'polling',
    /end at once/,
  ],
  'discovery for each reconcile': [
    paced(20, (at, turn) => requestOf('operator', ['get', `/apis/group-${turn % 20}/v1`], at)),
    'polling',
    /discovery/,
  ],
  'a list that is sent again at once after each 429': [steadily(5, LIST, { code: 429 }), 'polling', /same list/],
  "one Pod's log, three times a second": [
    steadily(3, ['get', { ...inShop('pods', 'web'), subresource: 'log' }]),
    'polling',
    /no informer can cache/,
  ],
  'one Event that is counted up': [steadily(3, ['patch', eventAbout('web', 0)]), 'flooding', /EventRecorder/],
  'new Events about one object': [
    paced(3, (at, turn) => requestOf('operator', ['create', eventAbout('web', turn)], at)),
    'flooding',
    /EventRecorder/,
  ],
  'Events with generated names, at the rate limit': [steadily(5, UNNAMED_EVENT), 'flooding', /doesn't show what they/],
};

for (const [title, [events, rule, likelyFix]] of Object.entries(NAMED)) {
  t.test(`named: ${title}`, async (t) => {
    const { culprits } = await reportOn(events);
    const expected = { user: accountOf('operator'), state: 'Looping', rule, likelyFix, policy: undefined };
    t.match(culprits, { length: 1, 0: { ...expected, noRemedy: /^No FlowSchema/ } });
  });
}

const HEALTHY = {
  'leader election, for twelve Leases': paced(6, (at, turn) =>
    requestOf('operator', ['get', inShop('leases', `lock-${turn % 12}`)], at),
  ),
  'a timer that gets an object twice a second': steadily(2, GET),
  'a DaemonSet whose pods each list every 5 s': paced(20, (at, turn) =>
    requestOf('operator', LIST, at, podNamed(`agent-${turn % 100}`)),
  ),
  'a DaemonSet with no pod names, at 100 addresses': paced(20, (at, turn) =>
    requestOf('operator', GET, at, { sourceIPs: [`10.0.1.${turn % 100}`] }),
  ),
  "many informers' watches, from one address": steadily(3, ['watch', PODS], { ms: 400_000 }),
  'kubelets that get their Nodes': paced(20, (at, turn) =>
    requestOf(`system:node:n${turn % 200}`, ['get', { resource: 'nodes', name: `n${turn % 200}` }], at),
  ),
  'an autoscaler that reads 150 targets twice, every 15 s': paced(10, (at, turn) =>
    repeat(2, () => requestOf('operator', scaleOf(turn, 150), at)),
  ),
  'helm, waiting for twenty Deployments': paced(10, (at, turn) => requestOf('Helm', scaleOf(turn, 20), at)),
  'a get past the cache for each piece of work': paced(5, (at, turn) => [
    requestOf('operator', GET, at),
    requestOf('operator', ['create', inShop('pods', `job-${turn}`)], at + 0.01, { code: 201 }),
  ]),
  'an Event for each of many objects': paced(10, (at, turn) =>
    requestOf('operator', ['create', eventAbout(`job-${turn}`, turn)], at),
  ),
  'Events with generated names, which may each be about another object': steadily(3, UNNAMED_EVENT),
  'two Events with generated names for each piece of work': paced(5, (at, turn) => [
    ...repeat(2, () => requestOf('operator', UNNAMED_EVENT, at)),
    requestOf('operator', ['create', inShop('pods', `job-${turn}`)], at + 0.01, { code: 201 }),
  ]),
  'a list in twenty pages, every 5 s': paced(4, (at, turn) =>
    requestOf('operator', LIST, at, { query: turn % 20 ? `?continue=${turn}&limit=500` : '?limit=500' }),
  ),
  'one list whose pages take a minute': paced(5, (at, turn) =>
    requestOf('operator', LIST, at, { ms: 190, query: turn ? `?continue=${turn}&limit=500` : '?limit=500' }),
  ),
  'an informer that waits for a second after each 429': steadily(1, ['watch', PODS], { code: 429 }),
  'Prometheus, scraping two paths of 100 nodes through the proxy every 15 s': paced(100 / 15, (at, turn) =>
    [at, at + 7].map((time) =>
      requestOf('prometheus', ['get', { resource: 'nodes', name: `n${turn % 100}`, subresource: 'proxy' }], time),
    ),
  ),
  "the autoscaler's lists for 60 targets, where GKE leaves out their selectors": paced(4, (at) =>
    cloudLoggingEntry(requestOf('hpa', ['list', { ...inShop('pods'), apiGroup: 'metrics.k8s.io' }], at)),
  ),
  'a burst of ten seconds': repeat(300, (turn) => requestOf('operator', LIST, turn / 30)),
  'health checks': steadily(5, ['get', '/readyz']),
};

for (const [title, events] of Object.entries(HEALTHY)) {
  t.test(`not named: ${title}`, async (t) =>
    t.match(await reportOn(events), { culprits: { length: 0 }, requests: events.length }),
  );
}

t.test('on an overloaded server, the storm is named and not those that it slows', async (t) => {
  const victim = paced(0.2, (at) => requestOf('victim', LIST, at, { ms: 3000 }));
  const { culprits } = await reportOn([...victim, ...steadily(10, LIST, { ms: 3000 })]);
  t.match(culprits, { length: 1, 0: { user: accountOf('operator'), rule: 'polling' } });
});

t.test('one pod of a DaemonSet that polls is named', async (t) => {
  const events = [...HEALTHY['a DaemonSet whose pods each list every 5 s'], ...steadily(3, LIST, podNamed('odd'))];
  t.match((await reportOn(events)).culprits, [{ note: 'The requests come from pod odd.' }]);
});

t.test('a reader and a looping writer are ranked by their request time', async (t) => {
  const flips = paced(2, (at, turn) => {
    const metadata = { namespace: 'shop', uid: 'u', resourceVersion: String(turn + 1) };
    const { stageTimestamp } = requestOf('flipper', GET, at, { ms: 20 });
    return eventOf('flipper', configMap({ metadata, data: { side: String(turn % 2) } }), at, { stageTimestamp });
  });
  const firstWith = async (ms) =>
    (await reportOn([...flips, ...steadily(2, LIST, { ms })])).culprits.map(({ user }) => user);
  t.same(await firstWith(200), ['operator', 'flipper'].map(accountOf));
  t.same(await firstWith(1), ['flipper', 'operator'].map(accountOf));
});

t.test('each request is counted once, in any order and at whatever stages', async (t) => {
  const stagesOf = (event, ...stages) =>
    stages.map((stage) => ({
      ...event,
      stage,
      ...(stage !== 'ResponseComplete' && { stageTimestamp: event.requestReceivedTimestamp }),
    }));
  const events = [
    ...stagesOf(requestOf('a', LIST, 0, { ms: 300 }), 'RequestReceived', 'ResponseComplete'),
    ...stagesOf(
      requestOf('a', ['watch', PODS], 1, { ms: 90_000 }),
      'RequestReceived',
      'ResponseStarted',
      'ResponseComplete',
    ),
    ...stagesOf(requestOf('a', ['watch', PODS], 2), 'RequestReceived', 'ResponseStarted'),
    requestOf('b', GET, 3, { ms: 50, code: 404 }),
    requestOf('b', ['create', eventAbout('web', 0)], 4, { ms: 50 }),
  ];
  const report = await reportOn(events);
  t.match(report, { requests: 5, reads: 2 });
  t.match(report.clients, [
    { program: 'a', requests: 3, verbs: { watch: 2, list: 1 }, errors: 0, requestSeconds: 0.3, requestTimeShare: 0.75 },
    { program: 'b', errors: 1, events: 1, commonest: [{ example: 'get secrets shop/settings', errors: 1 }] },
  ]);
  t.same((await reportOn([...events, ...events].reverse())).clients, report.clients, 'twice, newest first');
  const rows = events.map((event) => ({ ...aksRow(event), RequestReceivedTime: event.requestReceivedTimestamp }));
  t.same((await reportOn(rows)).clients, report.clients, 'from AKS');
  t.match(surveyText(report, paletteOf(false)), /Clients, by share of request time\n +75% +\S+:a \(a\)\n +3 requests/);
});

t.test("GKE's log has no request times, so its clients are ranked by number", async (t) => {
  const events = [requestOf('other', GET, 0), ...steadily(3, LIST)];
  t.match(await reportOn(events.map(cloudLoggingEntry)), {
    clients: [{ program: 'operator', requests: 180, requestTimeShare: undefined }],
    culprits: [{ rule: 'polling', noRemedy: /doesn't show how many/ }],
  });
});

t.test('a log with no reads says so', async (t) => {
  const admin = [requestOf('a', ['watch', PODS], 0), requestOf('a', ['patch', inShop('pods', 'web')], 1)];
  t.match((await reportOn(admin)).notes.join(), 'no gets or lists');
  t.notMatch((await reportOn([...admin, requestOf('a', GET, 2)])).notes.join(), 'no gets or lists');
});

t.test("a command's arguments are not shown", async (t) => {
  const exec = ['get', { ...inShop('pods', 'db'), subresource: 'exec' }];
  const report = await reportOn(steadily(3, exec, { query: '?command=hunter2', ms: 9000 }));
  t.match(report.clients, [{ requestSeconds: 0 }]);
  t.notMatch(JSON.stringify(report), 'hunter2');
});

t.test('a FlowSchema is for many reads at once, and covers only those', async (t) => {
  const storm = (more) => [
    ...steadily(20, LIST, { ms: 1000, ...more }),
    ...steadily(5, ['get', inShop('leases', 'lock')], more),
    ...steadily(5, ['get', inShop('configmaps', 'old-lock')], more),
  ];
  const [{ policy }] = (await reportOn(storm())).culprits;
  const [level, schema] = parseAllDocuments(policy).map((document) => document.toJS());
  t.match(level, { kind: 'PriorityLevelConfiguration', metadata: schema.spec.priorityLevelConfiguration });
  t.same(schema.spec.rules, [
    {
      subjects: [{ kind: 'User', user: { name: accountOf('operator') } }],
      resourceRules: [{ verbs: ['list'], apiGroups: [''], resources: ['pods'], namespaces: ['*'], clusterScope: true }],
    },
  ]);
  t.match((await reportOn(storm({ ms: 20_000 }))).culprits, [{ policy: undefined, noRemedy: /would refuse/ }]);
  const users = [
    [{ username: 'root', groups: ['system:masters'] }, /never queued/],
    [{ username: 'system:kube-scheduler' }, /control plane/],
    [{ username: '*' }, /no user of their own/],
  ];
  for (const [user, noRemedy] of users) {
    t.match((await reportOn(storm({ user }))).culprits, [{ policy: undefined, noRemedy }]);
  }
});
