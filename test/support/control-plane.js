// A real etcd, kube-apiserver and, on request, kube-controller-manager, all on loopback.
import { generateKeyPairSync, randomInt, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { accountOf, apiClient } from './api-client.js';
import { freePort, output, scratch, start, untilStarted } from './processes.js';
import { kubernetesTool } from './tools.js';

/** The API server closes a connection that has been idle for 90 s, and a request that meets that is reset. */
const IDLE_MS = 45_000;

const flags = (values) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** A daemon that can be stopped and started again with the same arguments. */
function daemon(program, values, env, path = kubernetesTool(program)) {
  let running;
  return {
    start: () => (running = start(path, flags(values), { env })),
    until: (what, probe) => untilStarted(what, running, probe),
    stop: () => running?.stop('SIGKILL'),
  };
}

async function etcdDaemon(folder) {
  const url = `http://127.0.0.1:${await freePort()}`;
  const values = {
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': url,
    'advertise-client-urls': url,
    'listen-peer-urls': `http://127.0.0.1:${await freePort()}`,
  };
  // Without progress notifications, etcd 3.4 leaves the watch cache behind and reads end in "Too large resource
  // version" after three seconds. More of them keep an idle server busy.
  // As a variable, the setting is ignored by releases that renamed it.
  return { url, ...daemon('etcd', values, { ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: '1s' }) };
}

function writeCredentials(folder, controllerUser) {
  const tokens = { admin: randomUUID(), controllers: randomUUID() };
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(join(folder, 'accounts.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(
    join(folder, 'tokens.csv'),
    `${tokens.admin},admin,1,system:masters\n${tokens.controllers},${controllerUser},2,system:masters\n`,
  );
  return tokens;
}

const apiServerDaemon = (folder, etcd, port, { moreFlags, path }) =>
  daemon(
    'kube-apiserver',
    {
      'etcd-servers': etcd.url,
      'cert-dir': folder,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'endpoint-reconciler-type': 'none',
      'authorization-mode': 'RBAC',
      'token-auth-file': join(folder, 'tokens.csv'),
      'service-account-key-file': join(folder, 'accounts.key'),
      'service-account-signing-key-file': join(folder, 'accounts.key'),
      'service-account-issuer': 'https://127.0.0.1',
      // Cluster IPs are loopback addresses, so a call to a Service reaches a local listener.
      'service-cluster-ip-range': `127.0.${randomInt(1, 255)}.0/24`,
      'disable-admission-plugins': 'ServiceAccount',
      ...moreFlags,
    },
    {},
    path,
  );

function writeKubeconfig(folder, server, token, caFile = join(folder, 'apiserver.crt')) {
  const file = join(folder, `${randomUUID()}.kubeconfig`);
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority': caFile } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
  };
  writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
  return file;
}

/** `prepare(plane)` runs before the controllers start. The garbage collector takes 30 s to learn of a later CRD. */
export async function startControlPlane({
  controllers = false,
  controllerUser = 'system:kube-controller-manager',
  apiServerFlags,
  apiServerPath,
  beforeApiServer,
  prepare,
} = {}) {
  const folder = scratch();
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const tokens = writeCredentials(folder, controllerUser);
  const kubeconfigFor = (token, server = url, caFile) => writeKubeconfig(folder, server, token, caFile);
  const kubeconfig = kubeconfigFor(tokens.admin);
  const etcd = await etcdDaemon(folder);
  const apiServer = apiServerDaemon(folder, etcd, port, { moreFlags: apiServerFlags, path: apiServerPath });
  const controllerManager = daemon('kube-controller-manager', {
    kubeconfig: kubeconfigFor(tokens.controllers),
    'secure-port': 0,
    'leader-elect': false,
    // At the default of 20 a second, one case's writes would wait behind those of the cases beside it.
    'kube-api-qps': 500,
    'kube-api-burst': 500,
  });

  etcd.start();
  await beforeApiServer?.(etcd);
  apiServer.start();
  const ca = await apiServer.until('the API server to make its certificate', () => {
    const chain = readFileSync(join(folder, 'apiserver.crt'), 'utf8');
    return chain.match(/END CERTIFICATE/g).length === 2 && chain;
  });
  const connection = { url, token: tokens.admin, agent: new Agent({ ca, keepAlive: true, timeout: IDLE_MS }) };
  const admin = apiClient(connection);
  const answers = async (path) => (await admin.send('GET', path)).status === 200;
  const ready = () =>
    apiServer.until('the API server', async () => (await answers('/readyz')) && answers('/api/v1/namespaces/default'));
  await ready();

  const plane = {
    port,
    ca,
    /** For a proxy to pass as the API server. */
    identity: { ca, cert: ca, key: readFileSync(join(folder, 'apiserver.key'), 'utf8') },
    admin,
    adminToken: tokens.admin,
    kubeconfig,
    kubeconfigFor,
    etcd,
    apiServer,
    ready,
    /** A controller. Its field manager is its name, unless another is given. */
    as: (name, manager = name) => apiClient(connection, accountOf(name), manager),
    /** A user that is no service account, and has no `system:` name. */
    person: (name, manager = name) => apiClient(connection, name, manager),
    kubectl: (args, options) =>
      output(kubernetesTool('kubectl'), ['--kubeconfig', kubeconfig, '--cache-dir', folder, ...args], options),
    async stop() {
      connection.agent.destroy();
      await Promise.all([controllerManager.stop(), apiServer.stop(), etcd.stop()]);
    },
  };
  await prepare?.(plane);
  if (controllers) controllerManager.start();
  return plane;
}
