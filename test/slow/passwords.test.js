// A password in and beside the fields that loop, through each command and each form of its output.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { repeat } from '../cases/suites.js';
import { auditing, linesOf } from '../support/audit.js';
import { checking, watching } from '../support/commands.js';
import { deadband, fileWith, policy } from '../support/deadband.js';
import { startTestCluster } from '../support/guarded-cluster.js';
import { configMap, deployment, inNamespace, podSpecOf, widget } from '../support/objects.js';
import { scratch } from '../support/processes.js';
import { required } from '../support/tools.js';

const log = auditing([{ level: 'RequestResponse', users: ['admin'] }]);
const cluster = await required(t, () => startTestCluster({ apiServerFlags: log.apiServerFlags }));
t.teardown(cluster.stop);
const namespace = await cluster.namespace();

const [CONTESTED, BESIDE] = ['hunter2', 'swordfish'];
const env = (value) => [
  { name: 'DB_PASSWORD', value },
  { name: 'MODE', value: BESIDE },
];
const inTurn = (items, turn) => (turn % 2 ? items.toReversed() : items);
const workload = (container) => ({ spec: { template: { spec: podSpecOf(deployment({ container })) } } });
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** By the object's name: how it is made, and its patch in each turn. */
const LOOPS = {
  'env-order': [deployment, (turn) => workload({ env: inTurn(env(BESIDE), turn) })],
  'env-value': [deployment, (turn) => workload({ env: env(CONTESTED + (turn % 2)) })],
  'args-order': [deployment, (turn) => workload({ args: inTurn([`--login=${CONTESTED}`, '--fast'], turn) })],
  'args-growth': [widget, (turn) => ({ spec: { args: Array(turn + 1).fill(CONTESTED) } })],
  'config-data': [configMap, (turn) => ({ data: { login: CONTESTED + (turn % 2), other: BESIDE } })],
  'last-applied': [
    configMap,
    (turn) => ({
      metadata: { annotations: { [LAST_APPLIED]: JSON.stringify({ data: { a: CONTESTED + (turn % 2) } }) } },
    }),
  ],
};

async function loops() {
  const running = Object.entries(LOOPS).map(async ([name, [make, patchAt]]) => {
    const object = await cluster.admin.create(inNamespace(namespace, make({ metadata: { name } })));
    await repeat(12, (turn) => cluster.as('operator').merge(object, patchAt(turn)));
    return object;
  });
  return Promise.all(running);
}

/** With thresholds, a loop need not last for ten seconds. */
const SOON = fileWith(policy({ oscillation: { after: 3 }, redundant: { admitOnAttempt: 3 }, growth: { after: 5 } }));

const outputs = [];

/** Keeps all that a command prints, and the file that it writes. */
async function record(command, args, fileFlag, start) {
  const file = join(scratch(), 'report');
  const { stdout, stderr } = await start([...args, '--policy', SOON, fileFlag, file]);
  outputs.push({ title: [command, ...args].join(' '), stdout, all: stdout + stderr + readFileSync(file, 'utf8') });
}

const FORMS = [[], ['-o', 'json'], ['--show-values']];

// Each command runs around the next, so that all of them see the same writes.
const live = FORMS.flatMap((form) => [
  (inner) =>
    record('watch', form, '--html', (args) =>
      watching(cluster, ['deployments', 'configmaps', 'widgets', '-n', namespace, ...args], inner),
    ),
  (inner) => record('check', form, '--junit', (args) => checking(cluster, ['-n', namespace, ...args], inner)),
]);
await live.reduce((inner, around) => () => around(inner), loops)();
const file = fileWith(linesOf(await log.lines(cluster.admin)));
for (const form of FORMS) await record('audit', form, '--html', (args) => deadband(['audit', file, ...args]));

for (const { title, stdout, all } of outputs) {
  t.test(title, async (t) => {
    for (const name of Object.keys(LOOPS)) t.match(stdout, name, `it reports ${name}`);
    t.equal(all.includes(CONTESTED), title.includes('--show-values'), 'the contested value shows only on request');
    t.notOk(all.includes(BESIDE), 'an unchanged one never does');
  });
}
