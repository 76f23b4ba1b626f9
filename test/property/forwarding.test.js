// With a healthy leader, any routing gives the verdicts of one replica. The simulator's histories go through real servers.
import { Agent } from 'node:https';
import t from 'tap';
import { issueDisposable } from '../../dist/cluster/certificates/issue.js';
import { Forwarder } from '../../dist/server/forwarding/forwarder.js';
import { WebhookServer } from '../../dist/server/webhook.js';
import { historyOf } from '../simulation/histories.js';
import { callsOf } from '../simulation/simulator.js';
import { newReviewer } from '../support/engine.js';
import { exchange } from '../support/http.js';

const REPLICAS = 3;
const MAX_CALLS = 250;

/** Each has a certificate of its own. Its engine goes by `clock.now`. */
async function startReplica(t, spec, clock) {
  const reviewer = newReviewer(spec);
  const engine = { catalog: reviewer.catalog, review: (write) => reviewer.review(write, clock.now) };
  const server = new WebhookServer(engine, () => {}, t.error);
  const { ca, ...pair } = await issueDisposable(['127.0.0.1'], 3_600_000);
  server.useCertificate(pair);
  const address = `127.0.0.1:${await server.listen('127.0.0.1', 0)}`;
  const agent = new Agent({ ca, keepAlive: true });
  t.teardown(() => server.close());
  const post = async (review) => {
    const call = {
      method: 'POST',
      agent,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(review),
    };
    return (await exchange(`https://${address}/mutate`, call)).body.response;
  };
  return { server, reviewer, post, holder: { identity: address, address, fingerprint: server.fingerprints[0] } };
}

function follow(t, standby, { holder }) {
  const fingerprintFor = ({ fingerprint }) => fingerprint;
  standby.server.forwarder = new Forwarder({ leader: () => holder, fingerprintFor, onError: t.error });
}

let stopped = 0;

for (const [index, spread] of ['at random', 'by connection', 'pinned', 'at random'].entries()) {
  t.test(`history ${index}, called ${spread}`, async (t) => {
    const history = { ...historyOf(1, index), mishaps: ['dry runs', 'stale reads', 'overtaking'], spread };
    const alone = callsOf({ ...history, replicas: 1 }).slice(0, MAX_CALLS);
    const routed = callsOf({ ...history, replicas: REPLICAS }).slice(0, MAX_CALLS);
    const clock = {};
    const replicas = await Promise.all(Array.from({ length: REPLICAS }, () => startReplica(t, history.spec, clock)));
    for (const standby of replicas.slice(1)) follow(t, standby, replicas[0]);
    const responses = [];
    for (const { called, review, now } of routed) {
      clock.now = now;
      responses.push(await replicas[called].post(review));
    }
    const verdictOf = ({ uid, ...verdict }) => verdict;
    t.same(
      responses.map(verdictOf),
      alone.map(({ response }) => verdictOf(response)),
    );
    stopped += routed.filter(({ called, response }) => called > 0 && (response.patch || !response.allowed)).length;
  });
}

t.test('writes that went through a standby were stopped', async (t) => t.ok(stopped >= 10, `${stopped} of them`));

t.test('a review is forwarded once at most, and a renewal fails no forward', async (t) => {
  const [{ review }] = callsOf(historyOf(1, 0));
  const clock = { now: Date.now() };
  const pair = [await startReplica(t, {}, clock), await startReplica(t, {}, clock)];
  const [first, second] = pair;
  follow(t, first, second);
  follow(t, second, first);
  second.server.useCertificate(await issueDisposable(['127.0.0.1'], 3_600_000));
  t.match(await first.post(review), { allowed: true });
  t.same(
    pair.map(({ server }) => server.forwarder.forwards),
    [
      { answered: 1, failed: 0 },
      { answered: 0, failed: 0 },
    ],
  );
});
