// Shows that the model server tells the truth: a history's requests go to it and to a real API server, step by step.
import t from 'tap';
import { withEdits } from '../simulation/fields.js';
import { historyOf } from '../simulation/histories.js';
import {
  admitted,
  appliedEdits,
  reviewOf,
  storedAfter,
  subresourceOf,
  wholeSeconds,
} from '../simulation/model-server.js';
import { callsOf } from '../simulation/simulator.js';
import { SUBJECTS } from '../simulation/subjects.js';
import { newReviewer, respond, START } from '../support/engine.js';
import { probeFor, register, startTestCluster } from '../support/guarded-cluster.js';
import { inNamespace } from '../support/objects.js';
import { until } from '../support/processes.js';
import { startHttpsServer } from '../support/relays.js';
import { required } from '../support/tools.js';

const [HISTORIES, REQUESTS_OF_A_PART] = [12, 10];

const cluster = await required(t, () => startTestCluster());
t.teardown(() => cluster.stop());

/** By namespace: the replica, the time and the stored version for the request under way. It is left the review. */
const turns = new Map();

function responseTo(review) {
  const turn = turns.get(review.request.namespace);
  if (!turn) return respond(newReviewer(), review, 0).response;
  // The server tried its cache first. It will find that out, and call again.
  if (review.request.oldObject.metadata.resourceVersion !== turn.version)
    return { uid: review.request.uid, allowed: true };
  turn.review = review;
  return respond(turn.reviewer, review, turn.now).response;
}

const webhook = await startHttpsServer((_request, body, response) => {
  const review = JSON.parse(body);
  const answer = { ...review, request: undefined, response: responseTo(review) };
  response.setHeader('content-type', 'application/json').end(JSON.stringify(answer));
});
t.teardown(() => webhook.stop());
await register(cluster, webhook, { failurePolicy: 'Fail' });
const warns = await probeFor(cluster, await cluster.namespace({ guard: 'deadband' }));
await until('the API server to call the webhook', () => warns(/deadband/));

function send({ write, dryRun, isStale }, { stored, previous }) {
  const { writer, verb, edits } = write;
  const client = cluster.person(writer.user, writer.manager);
  const query = [dryRun && 'dryRun=All', writer.namesManager && verb !== 'apply' && `fieldManager=${writer.manager}`];
  const suffix = `${subresourceOf(write) ? '/status' : ''}?${query.filter(Boolean).join('&')}`;
  if (verb === 'put') return client.put(withEdits(isStale ? previous : stored, edits), suffix);
  const withNulls = Object.fromEntries(Object.entries(edits).map(([field, to = null]) => [field, to]));
  if (verb === 'merge') return client.merge(stored, withEdits({}, withNulls), suffix);
  const { apiVersion, kind, metadata } = stored;
  const identity = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  return client.apply(withEdits(identity, appliedEdits(edits)), suffix);
}

const stateOf = ({ metadata: { labels, annotations, generation, managedFields }, spec, status }) => ({
  labels,
  annotations,
  spec,
  status,
  generation,
  owners: managedFields.map(({ manager, operation, fieldsV1 }) => ({ manager, operation, fieldsV1 })),
});

const versionOf = ({ metadata }) => metadata.resourceVersion;

/** What the model makes of a request, at the real server's `time`. */
function predict({ write, dryRun, isStale }, { stored, previous }, { reviewer, now, time }) {
  const read = isStale ? previous : stored;
  const { review } = reviewOf(write, { before: stored, read, time, dryRun });
  const { response } = respond(reviewer, review, now);
  const code = response.status?.code ?? (read === stored ? 200 : 409);
  const after = code === 200 && !dryRun ? storedAfter(stored, admitted(review, response)) : stored;
  return { after, result: { code, warnings: response.warnings ?? [], written: after !== stored, ...stateOf(after) } };
}

/** The first few requests of each part, so that no busy loop crowds out the rest. */
function requestsOf(history) {
  const requests = callsOf(history).filter((call) => call.before === call.current && call.write.intent !== 'refused');
  return requests.filter(
    ({ role }, at) => requests.slice(0, at).filter((call) => call.role === role).length < REQUESTS_OF_A_PART,
  );
}

async function replay(t, { spec, replicas, requests }) {
  const namespace = await cluster.namespace({ guard: 'deadband' });
  const first = await cluster.admin.create(inNamespace(namespace, SUBJECTS.Widget));
  const newSide = () => ({
    stored: first,
    previous: first,
    reviewers: Array.from({ length: replicas }, () => newReviewer(spec)),
  });
  const [real, model, began] = [newSide(), newSide(), Date.now()];
  for (const request of requests) {
    const [{ index }, now] = [request.replica, began + request.now - START];
    const turn = { reviewer: real.reviewers[index], now, version: versionOf(real.stored) };
    turns.set(namespace, turn);
    const { status: code, warnings } = await send(request, real);
    const current = await cluster.admin.get(first);
    const written = versionOf(current) !== turn.version;

    const times = turn.review.request.object.metadata.managedFields.map(({ time = '' }) => time);
    const time = [wholeSeconds(began), ...times].sort().at(-1);
    const { after, result } = predict(request, model, { reviewer: model.reviewers[index], now, time });
    if (!t.strictSame({ code, warnings, written, ...stateOf(current) }, result, JSON.stringify(request.write))) return;
    if (!written) continue;
    Object.assign(real, { previous: real.stored, stored: current });
    Object.assign(model, { previous: model.stored, stored: after });
  }
}

// All are played first, since the webhook can't answer while this process simulates.
const histories = Array.from({ length: 2 * HISTORIES }, (_, index) => historyOf(1, index))
  .filter(({ kind }) => kind === 'Widget')
  .slice(0, HISTORIES)
  .map((history) => ({ ...history, requests: requestsOf(history) }));

t.jobs = 4;
for (const [index, history] of histories.entries()) t.test(`history ${index + 1}`, (t) => replay(t, history));
