// Whatever happens to the leader or its Lease, no write fails or waits for the webhook's timeout.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { DROP } from '../cases/loops.js';
import { failedOpenCalls } from '../support/chart.js';
import {
  electing,
  leads,
  leaseNamed,
  probeFor,
  startGuardedCluster,
  startSteadyWrites,
} from '../support/guarded-cluster.js';
import { freePort, until } from '../support/processes.js';
import { startApiProxy, startForwarder, startHttpsServer } from '../support/relays.js';
import { helm, required } from '../support/tools.js';

const LEASE_MS = 10_000;

/** After a failure, a replica waits for up to 30 s before it asks again. */
const BACKOFF_MS = 30_000;

const HOLDING = { ...DROP, oscillation: { action: 'Hold' }, churn: { action: 'Hold' } };

const cluster = await required(t, () => helm(4) && startGuardedCluster());
t.teardown(() => cluster.stop());

const isApart = async (replica) => (await replica.metric('deadband_judging_apart')) === 1;

/** A leader and a standby under steady writes, which go to the standby unless `callsBoth`. */
async function startPair(t, name, { leaderArgs = [], standbyArgs = [], callsBoth } = {}) {
  const leader = await cluster.startReplica([...electing(name), ...leaderArgs]);
  const standby = await cluster.startReplica([...electing(name), ...standbyArgs]);
  const guarded = await cluster.guardedBy(name, callsBoth ? [leader, standby] : [standby], { chart: {} });
  const namespace = await guarded.guarded(HOLDING);
  const warns = await probeFor(cluster, namespace);
  await until('the policy', () => warns(/dropped/));
  const stopWrites = await startSteadyWrites(cluster, namespace);
  t.teardown(stopWrites);
  async function lostNoWrite() {
    t.ok(await warns(/dropped/), 'the policy is still enforced');
    const { writes, failures } = await stopWrites();
    t.same(failures, [], `none of ${writes} writes failed or was lost`);
  }
  return { leader, standby, lostNoWrite };
}

/** The API server, but for the Lease while `refusal.status` is set. */
async function leaseRefuser(t) {
  const refusal = {};
  const proxy = await startApiProxy(cluster, (url) => url.includes('/leases') && refusal.status);
  t.teardown(() => proxy.stop());
  return Object.assign(refusal, { args: [`--kubeconfig=${proxy.kubeconfig}`], cut: proxy.cut });
}

await t.test('faults', async (t) => {
  t.jobs = 3;

  t.test('the leader hangs, and comes back when another leads', async (t) => {
    const { leader, standby, lostNoWrite } = await startPair(t, 'hangs');
    leader.signal('SIGSTOP');
    await until('the standby to judge', () => isApart(standby));
    await until('the standby to lead', () => leads(standby), LEASE_MS + 5000);
    t.ok((await standby.metric('deadband_forwards_total', 'failed')) <= 2, 'later reviews did not wait for it');
    leader.signal('SIGCONT');
    await until('it to forget what it judged', async () => (await leader.metric('deadband_history_objects')) === 0);
    t.notOk(await leads(leader));
    await lostNoWrite();
  });

  t.test('the Lease cannot be renewed by either', async (t) => {
    const refusal = await leaseRefuser(t);
    const pair = await startPair(t, 'storm', { leaderArgs: refusal.args, standbyArgs: refusal.args });
    refusal.status = 429;
    await sleep(LEASE_MS + 5000);
    t.ok(await pair.leader.metric('deadband_api_errors_total', 'lease'));
    t.ok(await leads(pair.leader), 'the leader goes on');
    t.equal(await pair.standby.metric('deadband_reviews_total'), 0, 'and judges every write');
    await pair.lostNoWrite();
  });

  t.test('two replicas lead at once', async (t) => {
    const refusal = await leaseRefuser(t);
    const { leader, standby, lostNoWrite } = await startPair(t, 'split', { leaderArgs: refusal.args, callsBoth: true });
    refusal.status = 503;
    refusal.cut();
    await until('the standby to lead', () => leads(standby), LEASE_MS + 5000);
    await until('it to judge too', async () => (await standby.metric('deadband_reviews_total')) > 20);
    t.ok(await leads(leader));
    refusal.status = undefined;
    await until('the first to step down', async () => !(await leads(leader)), BACKOFF_MS);
    await lostNoWrite();
  });

  t.test('the standby is cut off from the leader', async (t) => {
    const port = await freePort();
    let target = port;
    const network = await startForwarder('127.0.0.2', port, () => target);
    t.teardown(() => network.stop());
    const leaderArgs = [`--port=${port}`, '--advertise-address=127.0.0.2'];
    const { leader, standby, lostNoWrite } = await startPair(t, 'cut-off', { leaderArgs });
    target = undefined;
    network.stall();
    await until('the standby to judge', async () => (await standby.metric('deadband_reviews_total')) > 20);
    t.ok(await isApart(standby));
    t.ok(await leads(leader));
    target = port;
    await until('it to forward again', async () => !(await isApart(standby)));
    await until('it to forget what it judged', async () => (await standby.metric('deadband_history_objects')) === 0);
    await lostNoWrite();
  });

  t.test('the leader is killed', async (t) => {
    const { leader, standby, lostNoWrite } = await startPair(t, 'killed');
    await leader.stop('SIGKILL');
    await until('the standby to lead', () => leads(standby), LEASE_MS + 5000);
    await lostNoWrite();
  });

  t.test('the leader gets SIGTERM, and gives the Lease up first', async (t) => {
    const { leader, standby, lostNoWrite } = await startPair(t, 'stops', { leaderArgs: ['--shutdown-delay=5s'] });
    const stopped = leader.stop();
    await until('the standby to lead', () => leads(standby));
    t.equal(leader.code, undefined, 'before it has ended');
    t.match(await stopped, { code: 0 });
    t.equal(await standby.metric('deadband_forwards_total', 'failed'), 0);
    await lostNoWrite();
  });

  t.test('the Lease is rewritten to name another server', async (t) => {
    const reviews = [];
    const other = await startHttpsServer((request) => reviews.push(request.method));
    t.teardown(() => other.stop());
    const { leader, standby, lostNoWrite } = await startPair(t, 'rewritten');
    await leader.stop('SIGKILL');
    const annotations = { 'deadband.dev/address': new URL(other.url).host };
    await cluster.admin.merge(leaseNamed('rewritten'), { metadata: { annotations } });
    await until('a second failure', async () => (await standby.metric('deadband_forwards_total', 'failed')) >= 2);
    t.same(reviews, [], 'it has another certificate, and is sent nothing');
    await lostNoWrite();
  });
});

t.test('the API server gave up on no call', async (t) => t.equal(await failedOpenCalls(cluster), 0));

t.test('a replica that may not use the Lease judges and publishes alone', async (t) => {
  const refusal = Object.assign(await leaseRefuser(t), { status: 403 });
  const replica = await cluster.startReplica([...electing('forbidden'), ...refusal.args]);
  await cluster.replicas[0].stop();
  t.ok(await isApart(replica));
  await t.resolves(cluster.guarded(DROP), "it writes a policy's status");
});
