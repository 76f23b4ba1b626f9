// Shows that the simulator tells the truth: its histories run on it and on a real API server, step by step.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { historyOf, SUBJECTS } from '../simulation/histories.js';
import { appliedEdits, contentOf, withEdits } from '../simulation/model-server.js';
import { Simulation, wholeSeconds } from '../simulation/simulator.js';
import { admit, newReviewer } from '../support/engine.js';
import { probeFor, register, startTestCluster } from '../support/guarded-cluster.js';
import { inNamespace } from '../support/objects.js';
import { until } from '../support/processes.js';
import { startHttpsServer } from '../support/relays.js';
import { required } from '../support/tools.js';

const cluster = await required(t, () => startTestCluster());
t.teardown(() => cluster.stop());

/** By namespace: the replica and the time for the write under way. The review's newest time is left there in turn. */
const turns = new Map();
const webhook = await startHttpsServer((_request, body, response) => {
  const review = JSON.parse(body);
  const turn = turns.get(review.request.namespace) ?? { reviewer: newReviewer(), now: 0 };
  turn.times = review.request.object.metadata.managedFields.map(({ time = '' }) => time);
  const answer = { ...review, request: undefined, response: admit(turn.reviewer, review, turn.now).response };
  response.setHeader('content-type', 'application/json').end(JSON.stringify(answer));
});
t.teardown(() => webhook.stop());
await register(cluster, webhook, { failurePolicy: 'Fail' });
const warns = await probeFor(cluster, await cluster.namespace({ guard: 'deadband' }));
await until('the API server to call the webhook', () => warns(/deadband/));

function send({ user, manager, verb, edits, subresource, staleRead, dryRun }, { stored, previous }) {
  const client = cluster.as(user, manager);
  const suffix = (subresource ? `/${subresource}` : '') + (dryRun ? '?dryRun=All' : '');
  if (verb === 'put') return client.put(withEdits(staleRead ? previous : stored, edits), suffix);
  const patch = {};
  for (const [keys, value] of verb === 'apply' ? appliedEdits(edits) : edits)
    keys.slice(0, -1).reduce((node, key) => (node[key] ??= {}), patch)[keys.at(-1)] = value;
  if (verb === 'merge') return client.merge(stored, patch, suffix);
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = stored;
  return client.apply({ ...patch, apiVersion, kind, metadata: { ...patch.metadata, name, namespace } }, suffix);
}

const stateOf = (object) => ({
  ...contentOf(object),
  generation: object.metadata.generation,
  owners: object.metadata.managedFields.map(({ manager, operation, fieldsV1 }) => ({ manager, operation, fieldsV1 })),
});

async function replay(t, history) {
  const namespace = await cluster.namespace({ guard: 'deadband' });
  const real = { stored: await cluster.admin.create(inNamespace(namespace, SUBJECTS.Widget)) };
  real.previous = real.stored;
  let simulated;
  const simulation = new Simulation(history, (review) => (simulated = review), real.stored);
  const reviewers = simulation.replicas.map(() => newReviewer(history.policy));
  for (const { write, waitMs } of history.steps) {
    await sleep(Math.min(waitMs, 400));
    const turn = { reviewer: reviewers[write.replica % reviewers.length], now: Date.now() };
    turns.set(namespace, turn);
    const { status, warnings } = await send(write, real);
    const current = await cluster.admin.get(real.stored);
    const written = current.metadata.resourceVersion !== real.stored.metadata.resourceVersion;
    if (written) Object.assign(real, { previous: real.stored, stored: current });

    simulation.now = turn.now;
    simulation.attempt(write, { serverTime: [wholeSeconds(turn.now), ...turn.times].sort().at(-1) });
    const expected = {
      status: simulated.status,
      warnings: simulated.response.warnings ?? [],
      state: stateOf(simulated.after),
    };
    if (!t.same({ status, warnings, state: stateOf(current) }, expected, JSON.stringify(write))) return;
    if (!write.dryRun) t.equal(written, simulated.written, 'etcd is written in both or in neither');
  }
}

t.jobs = 6;
const histories = fc.sample(historyOf({ kinds: ['Widget'], steps: 80, durations: ['1s', '3s'] }), {
  seed: 1,
  numRuns: 18,
  unbiased: true,
});
for (const [index, history] of histories.entries()) t.test(`history ${index + 1}`, (t) => replay(t, history));
