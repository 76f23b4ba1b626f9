// A loop outruns its writer's work, and a timer's beat. The clock is the test's.
import t from 'tap';
import { parse } from 'yaml';
import { repeat, stages, Story } from '../support/engine.js';
import { condition, configMap, deployment, inNamespace, widget } from '../support/objects.js';
import { atMetadata, auditOf, WitnessedCluster } from '../support/witnessed.js';

const STATUS = { subResource: 'status' };
const SOURCES = ['webhook', 'audit'];

/** Calls `turn` every `everyMs`. `report` merges fields into the status of a Widget, which is made beforehand. */
async function played({ everyMs, seconds = 40, widgets = 1, objects = [] }, turn) {
  const cluster = new WitnessedCluster();
  const operator = cluster.as('operator');
  const create = (object) => cluster.admin.create(inNamespace('shop', object));
  const all = repeat(widgets, (index) => create(widget({ metadata: { name: `widget-${index}` } })));
  let jobs = 0;
  const stage = {
    cluster,
    operator,
    objects: objects.map(create),
    time: () => new Date(cluster.now).toISOString(),
    report: (free, index = 0) => operator.merge(all[index % widgets], { status: { free } }, '/status'),
    edit: (turn) =>
      cluster.admin.merge(all[turn % widgets], { metadata: { generation: turn + 2 }, spec: { count: turn } }),
    work: () => operator.post(inNamespace('shop', configMap({ metadata: { name: `job-${++jobs}` }, data: { jobs } }))),
  };
  const start = cluster.now;
  for (let number = 0; number * everyMs < 1000 * seconds; number++) {
    cluster.now = start + number * everyMs;
    turn(stage, number);
  }
  return { ...(await cluster.findings()), events: cluster.events };
}

const blamedIn = ({ looping, culprits }) => [
  ...looping.map(({ object }) => object.name),
  ...culprits.filter(({ state }) => state === 'Looping').map(({ user }) => user.split(':').at(-1)),
];

/** Checks whom the webhook and `audit` each call looping, and gives what they found. */
async function blames(t, wanted, pace, turn) {
  const found = await played(pace, turn);
  for (const source of SOURCES) t.same(blamedIn(found[source]), wanted, source);
  return found;
}

const LOOP = ['widget-0', 'operator'];

const REPEATS = {
  'a counter that goes up and down': ({ report }, turn) => report({ pending: turn % 3 }),
  'a counter with no end': ({ report }, turn) => report({ admitted: turn }),
  'a status that stores nothing': ({ report }) => report({ pending: 1 }),
  'a time in a message': ({ report, time }) => report({ message: `checked at ${time()}` }),
  'a list that grows': ({ report }, turn) => report({ done: repeat(turn, String) }),
};

for (const [title, write] of Object.entries(REPEATS)) {
  const withWorkEach = (turns) => (stage, turn) => {
    if (turn % turns === 0) stage.work();
    write(stage, turn);
  };
  t.test(`${title}, twice for each piece of work, is no loop`, (t) => blames(t, [], { everyMs: 400 }, withWorkEach(2)));
  t.test(`${title}, five times for each, is one`, (t) =>
    blames(t, LOOP, { everyMs: 400, seconds: 16 }, withWorkEach(5)),
  );
}

t.test('a loop stays one when its writer gets busy', async (t) => {
  const { webhook } = await played({ everyMs: 500 }, ({ report, work }, turn) => {
    if (turn >= 30) work();
    report({ pending: turn % 2 });
  });
  t.ok(webhook.looping[0].loops[0].findings > 50);
});

t.test('a fight needs no such proof', async (t) => {
  const { webhook } = await played({ everyMs: 500, seconds: 15, objects: [configMap()] }, (stage, turn) => {
    const side = stage.cluster.as(`side-${turn % 2}`);
    side.post(inNamespace('shop', configMap({ metadata: { name: `job-${turn}` }, data: { turn } })));
    side.merge(stage.objects[0], { data: { mode: `side-${turn % 2}` } });
  });
  t.notOk(parse(webhook.looping[0].loops[0].policy).spec.oscillation.after, 'it is hot, so its policy needs no count');
});

t.test('nor does a list that only gets a new order', async (t) => {
  const children = [...'abcdefgh'];
  await blames(t, LOOP, { everyMs: 500, seconds: 20 }, ({ report, work }, turn) => {
    work();
    report({ children: [...children.slice(turn % 8), ...children.slice(0, turn % 8)] });
  });
});

t.test("what a loop makes again is not its writer's work", async (t) => {
  const remade = inNamespace('shop', configMap({ metadata: { name: 'remade' } }));
  await blames(t, LOOP, { everyMs: 500, seconds: 20 }, ({ operator, report, time }) => {
    operator.merge(operator.create(remade), { data: { mode: 'ready' } });
    operator.remove(remade);
    report({ message: `checked at ${time()}` });
  });
});

t.test('nor is the new key of a map that is refilled', async (t) => {
  await blames(t, ['subject', 'operator'], { everyMs: 500, objects: [configMap()] }, ({ operator, objects }, turn) =>
    operator.put({ ...operator.get(objects[0]), data: { [`token-${turn}`]: 'set' } }),
  );
});

t.test('over many objects too, repeats must outrun the work', async (t) => {
  const pace = { everyMs: 400, seconds: 60, widgets: 10 };
  await blames(t, ['operator'], pace, ({ report }, turn) => report({ pending: 1 }, turn));
  await blames(t, [], pace, ({ report, work }, turn) => work() && report({ pending: 1 }, turn));
});

t.test('to pass on one edit after another is work, also on the same few objects', async (t) => {
  const pace = {
    everyMs: 1000,
    seconds: 90,
    widgets: 5,
    objects: repeat(5, (index) => configMap({ metadata: { name: `child-${index}` } })),
  };
  const reconciling = (passOn) => (stage, turn) => {
    stage.report({ phase: 'Reconciling' }, turn);
    passOn(stage, turn);
    stage.report({ phase: 'Ready' }, turn);
  };
  const toChild = ({ operator, objects }, turn) =>
    operator.merge(objects[turn % 5], { data: { revision: `r${turn}` } });
  const toStatus = (stage, turn) => stage.edit(turn) && stage.report({ observedGeneration: turn }, turn);
  const countingPasses = ({ report }, turn) => report({ passes: turn }, turn);
  await blames(t, [], pace, reconciling(toChild));
  await blames(t, [], pace, reconciling(toStatus));
  await blames(t, ['operator'], pace, reconciling(countingPasses));
});

t.test('a status that passes through one state at each scheduled reconcile is work', async (t) => {
  await blames(t, [], { everyMs: 1000, seconds: 240, widgets: 60 }, ({ report }, turn) => {
    report({ phase: 'Reconciling' }, turn);
    report({ phase: 'Ready' }, turn);
  });
});

const beat = ({ report, time }, turn) => report({ lastActiveTime: time() }, turn);

t.test('a heartbeat is at most waste, and nobody is told to remove it', async (t) => {
  const { webhook } = await blames(t, [], { everyMs: 1000, seconds: 90 }, (stage, turn) => {
    stage.cluster.wait([0, 400, 100][turn % 3]);
    beat(stage);
  });
  t.match(webhook.culprits, [{ state: 'Wasteful', policy: undefined, likelyFix: /leave the field in/ }]);
});

t.test('a quicker time is a loop', (t) => blames(t, LOOP, { everyMs: 500, seconds: 15 }, beat));

t.test('so is a time in a message, at the pace of a heartbeat', (t) =>
  blames(t, LOOP, { everyMs: 1000, seconds: 15 }, REPEATS['a time in a message']),
);

t.test('heartbeats on many objects are a loop from 240 a minute', async (t) => {
  await blames(t, [], { everyMs: 300, widgets: 4 }, beat);
  await blames(t, ['operator'], { everyMs: 200, widgets: 8 }, beat);
});

t.test("a looping writer's policy leaves its heartbeats alone", async (t) => {
  const { webhook } = await played({ everyMs: 500, widgets: 8 }, (stage, turn) => {
    stage.report({ pending: 1 }, 2 + (turn % 6));
    beat(stage, turn % 2);
  });
  t.match(webhook.culprits, [{ state: 'Looping', policy: undefined, habits: [{ rule: 'wasted' }] }]);
});

const PROGRESS = {
  'a percentage': (percent) => ({ percent }),
  'a count with its total': (done) => ({ done, total: 500 }),
  'the same in words': (done) => ({ message: `copied ${done} of 500` }),
  'pods that become ready': (readyReplicas) => ({ readyReplicas, replicas: 500 }),
  'a count that falls': (done) => ({ left: 500 - done }),
};

for (const [title, fieldsAt] of Object.entries(PROGRESS)) {
  t.test(`${title} has an end in sight`, (t) =>
    blames(t, [], { everyMs: 200, seconds: 15 }, ({ report }, turn) => report(fieldsAt(turn))),
  );
}

t.test("a number with no known end is no loop at a timer's pace", (t) =>
  blames(t, [], { everyMs: 1000, seconds: 150 }, ({ report }, done) => report({ done, file: 'a'.repeat(done) })),
);

t.test('nor is what Kubernetes counts', (t) =>
  blames(t, [], { everyMs: 200, seconds: 15, objects: [deployment()] }, ({ cluster, objects }, turn) => {
    const counter = cluster.person('system:apiserver', 'kube-apiserver');
    counter.merge(objects[0], { status: { updatedReplicas: turn } }, '/status');
  }),
);

t.test('one writer that keeps scaling back is a slow loop', async (t) => {
  const pace = { everyMs: 4000, seconds: 80, objects: [deployment()] };
  const scale = ({ operator, objects }, turn) => operator.merge(objects[0], { spec: { replicas: 1 - (turn % 2) } });
  const { webhook } = await blames(t, ['subject', 'operator'], pace, scale);
  const named = {
    policy: undefined,
    noRemedy: /each value may be meant/,
    likelyFix: /two objects that want different values/,
  };
  t.match(webhook, { looping: [{ loops: [named] }], culprits: [named] }, 'no policy could tell which count is right');
  await blames(t, [], pace, (stage, turn) => stage.work() && scale(stage, turn));
  await blames(t, [], { ...pace, everyMs: 21_000, seconds: 600 }, scale);
});

t.test('where a log has no content, only a pace that no timer has is a loop', async (t) => {
  const blamedAt = async (pace) => {
    const { events } = await played(pace, ({ report }, turn) => report({ done: turn }, turn));
    return (await auditOf(events.map(atMetadata))).culprits.map(({ state }) => state);
  };
  t.same(await blamedAt({ everyMs: 1000, seconds: 90 }), []);
  t.same(await blamedAt({ everyMs: 400, seconds: 90, widgets: 10 }), []);
  t.same(await blamedAt({ everyMs: 400, seconds: 20 }), ['Looping']);
  t.same(await blamedAt({ everyMs: 200, seconds: 60, widgets: 10 }), ['Looping']);
});

t.test('an id in a message is held only at a path that the rule names', async (t) => {
  const results = (churn) => {
    const story = new Story(widget(), { churn, wasted: { action: 'Allow' } }, 0.5);
    const applied = (turn) => [condition('Ready', { message: `Applied revision ${`${turn}a`.padEnd(40, 'f')}` })];
    return stages(
      repeat(30, (turn) => story.write('a', (copy) => (copy.status = { conditions: applied(turn) }), STATUS)),
    );
  };
  t.same(results({ action: 'Hold' }), ['clean', 'churn Warn (outside-paths)']);
  t.same(results({ action: 'Hold', paths: ['/status/conditions/*/message'] }), ['clean', 'churn Hold']);
});
