import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { CertificateKeeper } from '../../cluster/certificates/keeper.js';
import type { KeyPair } from '../../cluster/certificates/pem.js';
import { Cluster } from '../../cluster/connection/client.js';
import { isInPod } from '../../cluster/connection/kubeconfig.js';
import type { Link } from '../../cluster/link.js';
import { repeat, sharedAbort } from '../../cluster/timing.js';
import type { Outcome } from '../../engine/outcome.js';
import { Reviewer } from '../../engine/reviewer.js';
import { MINUTE } from '../../diff/time-units.js';
import type { History } from '../../history/history.js';
import type { Write } from '../../history/write.js';
import { Ledger } from '../../incidents/ledger.js';
import { Advisor } from '../../remedies/advisor.js';
import { logUnrecorded } from '../../report/log.js';
import { QUIET_LIMIT_MS } from '../../report/report-resource.js';
import { healthServer } from '../../server/health.js';
import { WebhookServer, type Observer } from '../../server/webhook.js';
import { watchAdmissionConfigs } from '../../sources/admission-configs.js';
import { interruption } from '../console.js';
import { readPolicies } from '../files/policies.js';
import { readCrds } from '../files/schemas.js';
import { newHistory } from '../history.js';
import { clusterBackend, standaloneBackend, type Backend } from './backend.js';
import { followCertificateFiles, localCertificate } from './certificate-files.js';
import { assertConsistent, type ServeFlags } from './flags.js';
import { ALONE, ElectedLeadership, type Leadership } from './leadership.js';
import { Telemetry } from './telemetry.js';

/** What the parts of one replica share. */
interface Replica extends Omit<Link, 'cluster'> {
  readonly flags: ServeFlags;
  readonly name: string;
  readonly host: string;
  readonly namespace: string;
  readonly cluster?: Cluster;
  readonly ledger: Ledger;
  readonly advisor: Advisor;
  readonly telemetry: Telemetry;
  readonly leadership: Leadership;
}

const LEDGER = { loops: 2000, loopsOfOneWriter: 100 };
const SAMPLE_BYTES = 9 * 2 ** 20;

/** An API server that doesn't answer must not hold up a shutdown. */
const FLUSH_MS = 2000;

const ROLE_TICK_MS = 250;

function defaultHost(): string {
  if (!isInPod()) return '127.0.0.1';
  return process.env.KUBERNETES_SERVICE_HOST?.includes(':') ? '::' : '0.0.0.0';
}

async function replicaFor(flags: ServeFlags, signal: AbortSignal): Promise<Replica> {
  const hasCluster = Boolean(flags.kubeconfig) || isInPod();
  assertConsistent(flags, hasCluster);
  const telemetry = new Telemetry(flags.logLevel);
  const { onError } = telemetry;
  const cluster = hasCluster ? await Cluster.connect({ kubeconfig: flags.kubeconfig, inPod: true }) : undefined;
  const { host = defaultHost(), namespace = cluster?.namespace ?? 'default' } = flags;
  const name = flags.replica ?? `${hostname()}:${flags.port || process.pid}`;
  const election = { namespace, name: flags.lease, identity: name };
  const leadership = cluster && flags.namespace ? new ElectedLeadership({ cluster, signal, onError }, election) : ALONE;
  return {
    flags,
    name,
    host,
    namespace,
    cluster,
    signal,
    onError,
    telemetry,
    leadership,
    ledger: new Ledger(LEDGER),
    advisor: new Advisor(SAMPLE_BYTES),
  };
}

async function startBackend(replica: Replica): Promise<Backend> {
  const { flags, name, namespace, cluster, signal, onError, ledger, telemetry, leadership } = replica;
  const files = { policies: await readPolicies(flags.policy), crds: await readCrds(flags.crd) };
  if (!cluster) return standaloneBackend(files);
  const reporting = {
    replica: name,
    publisher: () => (leadership !== ALONE && leadership.isLeader ? `${namespace}/${flags.lease}` : name),
    namespace,
    maxReports: flags.maxReports,
    ledger,
    advisor: replica.advisor,
    isPublisher: () => leadership.isPublisher,
    warn: (message: string): void => {
      telemetry.log.warn(message);
    },
  };
  return clusterBackend(files, { cluster, signal, onError }, reporting);
}

/** Logs changes of leadership. A replica that forwards reviews clears its history, which would now miss writes. */
function followRole({ leadership, ledger, telemetry, signal }: Replica, history: History): void {
  let wasLeader = leadership.isLeader;
  void repeat(ROLE_TICK_MS, signal, () => {
    if (leadership.isLeader !== wasLeader) telemetry.log.info(wasLeader ? 'no longer leading' : 'leading');
    wasLeader = leadership.isLeader;
    if (!leadership.isForwarding || history.objects === 0) return;
    history.clear();
    ledger.forgetQuietSince(Infinity);
  });
}

async function supplyCertificate(replica: Replica, use: (pair: KeyPair) => void): Promise<void> {
  const { flags, host, namespace, cluster, signal, onError } = replica;
  const { tlsCert, tlsKey, certSecret: secret, service = '', webhookConfig = '', certLifetime: lifetimeMs } = flags;
  if (tlsCert && tlsKey) {
    await followCertificateFiles({ cert: tlsCert, key: tlsKey }, use, replica);
  } else if (cluster && secret) {
    const options = { namespace, secret, service, webhookConfiguration: webhookConfig, lifetimeMs };
    new CertificateKeeper({ cluster, signal, onError }, options, use).start();
  } else {
    use(await localCertificate(host));
  }
}

/** Builds the webhook server. It also starts the watch of admission configurations, which no webhook is sent. */
function webhookFor(backend: Backend, replica: Replica): WebhookServer {
  const { flags, telemetry, ledger, leadership, cluster, signal, onError } = replica;
  const { metrics } = telemetry;
  const history = newHistory(flags.historyMib);
  metrics.follow(history);
  metrics.gauge('schemas', 'Kinds and versions with a known schema.', () => backend.catalog.all().length);
  metrics.gauge('policies_stale', '1 while the policies are out of reach.', () => Number(backend.isStale()));
  metrics.gauge('held_objects', 'Objects with a held change, in the whole cluster.', () => backend.heldObjects());
  metrics.followTables(ledger);
  metrics.followLeadership(leadership);
  followRole(replica, history);
  const reviewer = new Reviewer(backend.catalog, backend.policies, history, backend.canRecord);
  const record = (write: Write, outcome: Outcome): void => {
    const now = Date.now();
    backend.recordHolds?.(write, outcome);
    const entry = ledger.record(write, outcome, now);
    replica.advisor.observe(entry);
    telemetry.recordFindings(outcome, entry.culprit, now);
    backend.announce(outcome, entry.loop?.isReportable(now) === true);
  };
  setInterval(() => {
    ledger.forgetQuietSince(Date.now() - QUIET_LIMIT_MS);
    ledger.culprits.halveWeights();
  }, MINUTE).unref();
  if (cluster && flags.watchAdmissionConfigs) {
    void watchAdmissionConfigs({ cluster, signal, onError }, (write) => {
      if (leadership.isPublisher) record(write, reviewer.review(write, Date.now()));
    });
  }
  const observe: Observer = (reviewed, seconds) => {
    // A dry run leaves no trace.
    if (reviewed.write?.dryRun) return;
    telemetry.recordReview(reviewed, seconds);
    if (reviewed.write) record(reviewed.write, reviewed.outcome);
  };
  return new WebhookServer(reviewer, observe, (error) => {
    logUnrecorded(telemetry.log, error);
  });
}

/** Resolves once a signal has ended it. */
export async function serve(flags: ServeFlags): Promise<void> {
  const interrupted = interruption();
  const background = sharedAbort();
  const replica = await replicaFor(flags, background.signal);
  const { host, cluster, leadership } = replica;
  const { log, metrics } = replica.telemetry;
  const backend = await startBackend(replica);
  const webhook = webhookFor(backend, replica);
  metrics.gauge(
    'certificate_expiry_timestamp_seconds',
    'When the certificate expires.',
    () => webhook.certifiedUntil / 1000,
  );
  await supplyCertificate(replica, (pair) => {
    webhook.useCertificate(pair);
    log.info({ expires: new Date(webhook.certifiedUntil) }, 'serving a certificate');
  });
  const unready = (): string[] => [...backend.waitingFor(), ...webhook.waitingFor()];
  const health = healthServer(metrics.registry, () => [...unready(), ...leadership.waitingFor()]);
  const port = await webhook.listen(host, flags.port);
  await leadership.campaign({
    webhook,
    host: flags.advertiseAddress ?? host,
    port,
    isReady: () => unready().length === 0,
    sharesCertificate: flags.sharedCertificate === true || flags.certSecret !== undefined,
  });
  await health.listen({ host, port: flags.metricsPort });
  log.info(
    { host, port, metricsPort: (health.server.address() as AddressInfo).port, cluster: cluster?.server },
    'listening',
  );

  if (!interrupted.aborted) await once(interrupted, 'abort');
  log.info({ signal: interrupted.reason as string }, 'shutting down');
  webhook.drain();
  await Promise.race([leadership.resign(), sleep(FLUSH_MS)]);
  await sleep(flags.shutdownDelay);
  await Promise.all([webhook.close(), health.close()]);
  await Promise.race([backend.flush(), sleep(FLUSH_MS)]);
  background.abort();
}
