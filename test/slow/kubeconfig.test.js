// kubectl reads each kubeconfig first, and we must be the same user to the server as it is.
import { readFileSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import t from 'tap';
import { stringify } from 'yaml';
import { runReflector } from '../../dist/cluster/informers/reflector.js';
import { startControlPlane } from '../support/control-plane.js';
import { deadband, fileWith, startDeadband } from '../support/deadband.js';
import { folderWith } from '../support/folders.js';
import { clientCertificate, EXEC_V1, execPlugin, startIssuer, startProxies } from '../support/logins.js';
import { configMap, inNamespace } from '../support/objects.js';
import { connect, opensWatch, whoIs } from '../support/own-client.js';
import { output, run, scratch, start, until, untilStarted } from '../support/processes.js';
import { startForwarder, startHttpsServer } from '../support/relays.js';
import { kubernetesTool, required } from '../support/tools.js';

const carol = await clientCertificate('CN=carol, O=system:masters');
const apiServerFlags = { 'client-ca-file': fileWith(carol.cert) };
const cluster = await required(t, () => startControlPlane({ apiServerFlags }));
t.teardown(() => cluster.stop());

const { ca, adminToken: token } = cluster;
const [KUBECTL, CACHE] = [kubernetesTool('kubectl'), `--cache-dir=${scratch()}`];
const SERVER = { server: `https://127.0.0.1:${cluster.port}`, 'certificate-authority-data': btoa(ca) };
await cluster.kubectl(
  'create clusterrolebinding all --clusterrole=cluster-admin --group=system:authenticated'.split(' '),
);

const configOf = (user, server = {}) => ({
  'current-context': 'test',
  contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
  clusters: [{ name: 'test', cluster: { ...SERVER, ...server } }],
  users: [{ name: 'test', user }],
});

const kubeconfig = (user, server, beside) => join(folderWith({ config: configOf(user, server), ...beside }), 'config');

/** A token that the server accepts until `revoke`. */
async function account(name) {
  await cluster.kubectl(['create', 'serviceaccount', name]);
  return {
    token: (await cluster.kubectl(['create', 'token', name])).trim(),
    revoke: () => cluster.kubectl(['delete', 'serviceaccount', name]),
  };
}

const kubectlIs = async (flags) =>
  JSON.parse(await output(KUBECTL, [CACHE, ...flags, 'auth', 'whoami', '-o', 'json'])).status.userInfo;

async function worksAs(t, username, KUBECONFIG, flags = []) {
  process.env.KUBECONFIG = KUBECONFIG;
  const expected = await kubectlIs(flags);
  t.equal(expected.username, username, 'kubectl accepts it');
  const client = await connect(flags);
  t.strictSame(await whoIs(client), expected);
  await opensWatch(client);
  return client;
}

const watch = (file, ...args) => deadband(['watch', '--for=0s', '--kubeconfig', file, ...args]);

t.test('a tokenFile is relative to its kubeconfig, wins over a token, and is read again', async (t) => {
  await worksAs(t, 'admin', kubeconfig({ token, tokenFile: 'missing' }));
  const file = kubeconfig({ token: 'stale', tokenFile: 'token' }, {}, { token: `${token}\n` });
  const client = await worksAs(t, 'admin', file);
  writeFileSync(join(dirname(file), 'token'), (await account('rotated')).token);
  t.match(await whoIs(client), { username: /:rotated$/ });
});

t.test('a client certificate, in files or in the kubeconfig', async (t) => {
  const inFiles = { 'certificate-authority-data': null, 'certificate-authority': 'pki/ca' };
  const files = { 'pki/ca': ca, ...carol };
  await worksAs(t, 'carol', kubeconfig({ 'client-certificate': 'cert', 'client-key': './key' }, inFiles, files));
  await worksAs(
    t,
    'carol',
    kubeconfig({ 'client-certificate-data': btoa(carol.cert), 'client-key-data': btoa(carol.key) }),
  );
});

t.test('impersonation, and the flags that override it', async (t) => {
  const extra = { 'example.com/Team': ['a', 'b'] };
  const file = kubeconfig({ token, as: 'zoë', 'as-uid': '7', 'as-groups': ['dev', 'ops'], 'as-user-extra': extra });
  await worksAs(t, 'zoë', file);
  await worksAs(t, 'bob', file, ['--as=bob', '--as-group=a,b', '--as-group=c']);
  const asNobody = ['--cluster=test', '--user=test', '--as=bob', '--as-group=system:unauthenticated'];
  t.match(await watch(cluster.kubeconfig, 'cm', ...asNobody), { code: 2, stderr: 'User "bob" cannot' });
});

t.test('several files, some empty or missing, where the first to define a name wins', async (t) => {
  const [first, second] = [configOf({ token }), configOf({ token: 'wrong' }, { server: 'https://127.0.0.1:1' })];
  second.users.push({ name: 'other', user: { token, as: 'other' } });
  second.clusters.push({ name: 'other', cluster: SERVER });
  second.contexts.push({ name: 'shop', context: { cluster: 'other', user: 'other', namespace: 'shop' } });
  const unset = 'clusters: null\ncurrent-context: ""\npreferences: {}\n';
  const files = [
    ...['', '# none\n', unset, first, second].map((content) => fileWith(content)),
    join(scratch(), 'missing'),
  ];
  const listed = files.join(delimiter);
  await worksAs(t, 'admin', listed);
  await worksAs(t, 'other', listed, ['--user=other']);
  t.equal((await worksAs(t, 'other', listed, ['--context=shop'])).namespace, 'shop');
  const noContext = fileWith({ ...second, 'current-context': '' });
  await worksAs(t, 'other', noContext, ['--cluster=other', '--user=other']);
});

t.test('a kubeconfig as PowerShell saves it', (t) =>
  worksAs(
    t,
    'admin',
    fileWith(Buffer.from(`\uFEFF${stringify(configOf({ token })).replaceAll('\n', '\r\n')}`, 'utf16le')),
  ),
);

t.test('plain HTTP from kubectl proxy, under a path, and with no credential sent', async (t) => {
  const proxy = start(KUBECTL, ['--kubeconfig', cluster.kubeconfig, 'proxy', '--port=0', '--api-prefix=/']);
  const gateway = start(KUBECTL, ['--kubeconfig', cluster.kubeconfig, 'proxy', '--port=0', '--api-prefix=/k8s/c-1/']);
  t.teardown(() => Promise.all([proxy.stop(), gateway.stop()]));
  const [at, gatewayAt] = await Promise.all(
    [proxy, gateway].map((each) => until('a proxy', () => /127\S+/.exec(each.stdout)[0])),
  );
  const plain = (server) => kubeconfig({ token: 'wrong' }, { server, 'certificate-authority-data': null });
  await worksAs(t, 'admin', plain(`http://${at}`));
  await worksAs(t, 'admin', plain(at));
  await worksAs(t, 'admin', plain(`http://${gatewayAt}/k8s/c-1/`));
  const { code, stdout } = await watch(plain(`http://${gatewayAt}/k8s/c-1/`), 'cm');
  t.match({ code, stdout }, { code: 0, stdout: /^(?![^]*schemas could not)[^]*No loop/ });
});

t.test('ways to trust the server', async (t) => {
  const elsewhere = await startForwarder('127.0.0.2', 0, () => cluster.port);
  t.teardown(elsewhere.stop);
  const server = `https://127.0.0.2:${elsewhere.port}`;
  await t.rejects(whoIs(await connect([`--kubeconfig=${kubeconfig({ token }, { server })}`])), /does not match/);
  await worksAs(t, 'admin', kubeconfig({ token }, { server, 'tls-server-name': 'kubernetes.default.svc' }));
  const unverified = { server, 'certificate-authority-data': null, 'insecure-skip-tls-verify': true };
  await worksAs(t, 'admin', kubeconfig({ token }, unverified));
  const withoutRoot = ca.slice(0, ca.lastIndexOf('-----BEGIN'));
  await worksAs(t, 'admin', kubeconfig({ token }, { 'certificate-authority-data': btoa(withoutRoot) }));
  const stranger = kubeconfig({ token }, { 'certificate-authority-data': btoa(carol.cert) });
  await t.rejects(whoIs(await connect([`--kubeconfig=${stranger}`])), /certificate/);
});

t.test("the system's authorities", async (t) => {
  const KUBECONFIG = kubeconfig({ token }, { 'certificate-authority-data': null });
  const NODE_OPTIONS = tls.setDefaultCACertificates ? '' : '--use-openssl-ca';
  const env = { KUBECONFIG, SSL_CERT_FILE: fileWith(ca), NODE_OPTIONS };
  t.match(await run(KUBECTL, [CACHE, 'get', 'cm'], { env }), { code: 0 });
  t.match(await deadband(['watch', 'cm', '--for=0s'], { env }), { code: 0 });
});

t.test('proxies, which alone know where the server is', async (t) => {
  const { httpAt, socksAt, asked } = await startProxies(cluster.port);
  async function goesBy(route, settings) {
    const server = { server: 'https://api.localhost:6443', 'tls-server-name': 'kubernetes', ...settings };
    await worksAs(t, 'admin', kubeconfig({ token }, server));
    t.same(new Set(asked.splice(0)), new Set([route]));
  }
  await goesBy('http me:p@ss@api.localhost:6443', { 'proxy-url': `http://me:p%40ss@${httpAt}` });
  await goesBy('socks api.localhost', { 'proxy-url': `socks5://${socksAt}` });
  const { env } = process;
  t.teardown(() => (process.env = env));
  process.env = { ...env, HTTPS_PROXY: httpAt, NO_PROXY: 'example.com' };
  await goesBy('http @api.localhost:6443');
  await worksAs(t, 'admin', cluster.kubeconfig);
  t.same(asked, [], 'loopback is never proxied');
});

t.test('a plugin is told what kubectl tells it', async (t) => {
  const plugin = execPlugin({ token });
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop' } }];
  for (const provideClusterInfo of [false, true]) {
    const exec = { ...plugin.exec, command: `../${basename(plugin.folder)}/login`, provideClusterInfo };
    const server = { extensions, 'certificate-authority-data': null, 'certificate-authority': 'ca' };
    await worksAs(t, 'admin', kubeconfig({ exec }, server, { ca }));
    t.strictSame(plugin.runs().at(-1), plugin.runs().at(-2));
  }
  t.match(plugin.runs(), { length: 4, 3: { spec: { cluster: { config: { audience: 'shop' } } } } });
});

t.test('a plugin gives a client certificate, and is not run beside a token', async (t) => {
  const { exec, runs } = execPlugin({ clientCertificateData: carol.cert, clientKeyData: carol.key });
  await worksAs(t, 'admin', kubeconfig({ exec, token }));
  t.same(runs(), []);
  await worksAs(t, 'carol', kubeconfig({ exec }));
});

t.test('a plugin runs once for a watch of every kind, and the user sees its login code', async (t) => {
  const { exec, runs } = execPlugin({ token });
  t.match(await watch(kubeconfig({ exec }), '-A'), { code: 0, stderr: /enter the code ABCD-1234[^]*of \d\d kinds/ });
  t.equal(runs().length, 1);
});

t.test('a plugin runs again when its credential expires', async (t) => {
  const plugin = execPlugin({ token });
  const client = await worksAs(t, 'admin', kubeconfig({ exec: plugin.exec }));
  const expiresAt = Date.now() + 1500;
  plugin.answer({ token, expirationTimestamp: new Date(expiresAt).toISOString() });
  const expiring = await connect([]);
  await whoIs(expiring);
  plugin.answer({ token: (await account('next')).token });
  await sleep(Math.max(1100, expiresAt - Date.now()));
  t.match(await Promise.all([client, expiring, expiring].map(whoIs)), [
    { username: 'admin' },
    { username: /:next$/ },
    { username: /:next$/ },
  ]);
  t.equal(plugin.runs().length, 4);
});

t.test('a token that stops working during a watch is replaced, and no change is missed', async (t) => {
  const relay = await startForwarder('127.0.0.1', 0, () => cluster.port);
  const stop = new AbortController();
  t.teardown(() => (stop.abort(), relay.stop()));
  const short = await account('short');
  const plugin = execPlugin({ token: short.token });
  const file = kubeconfig({ exec: plugin.exec }, { server: `https://127.0.0.1:${relay.port}` });
  const client = await worksAs(t, 'system:serviceaccount:default:short', file);
  const [seen, failures] = [[], []];
  const handler = {
    page: () => seen.push('a list'),
    event: (_, { metadata }) => seen.push(metadata.name),
    failed: ({ statusCode }) => void failures.push(statusCode),
  };
  runReflector(client, { path: '/api/v1/configmaps', labelSelector: 'app=web' }, handler, stop.signal);
  await until('the list', () => seen.length > 0);
  plugin.answer({ token });
  await short.revoke();
  const isRefused = async () => (await run(KUBECTL, [CACHE, `--token=${short.token}`, 'get', '--raw=/api'])).code !== 0;
  await until('the server to forget the token', async () => (await sleep(1000), isRefused()), 30_000);
  relay.cut();
  for (const app of ['db', 'web'])
    await cluster.admin.create(inNamespace('default', configMap({ metadata: { name: app, labels: { app } } })));
  await until('the change', () => seen.includes('web'));
  t.same(seen, ['a list', 'web']);
  t.notOk(failures.includes(401));
});

t.test('an expired id-token of the oidc provider is refreshed, and kubectl can still log in', async (t) => {
  const fresh = await account('oidc');
  const url = await startIssuer({ access_token: 'unused', id_token: fresh.token, refresh_token: 'second' });
  const expired = `e30.${Buffer.from('{"exp":1}').toString('base64url')}.e30`;
  const config = { 'idp-issuer-url': url, 'client-id': 'cli', 'id-token': expired, 'refresh-token': 'first' };
  const [forKubectl, forUs] = [1, 2].map(() => kubeconfig({ 'auth-provider': { name: 'oidc', config } }));
  await worksAs(t, 'system:serviceaccount:default:oidc', forKubectl);
  process.env.PATH += delimiter + dirname(KUBECTL);
  t.match(await whoIs(await connect([`--kubeconfig=${forUs}`])), { username: /:oidc$/ });
  t.match(readFileSync(forUs, 'utf8'), 'refresh-token: second');
});

t.test('a login that waits can be interrupted', async (t) => {
  const exec = { apiVersion: EXEC_V1, command: 'sh', args: ['-c', 'echo Waiting >&2; exec sleep 600'] };
  const waiting = startDeadband(['watch', '--kubeconfig', kubeconfig({ exec })]);
  await untilStarted('the prompt', waiting, () => waiting.stderr.includes('Waiting'));
  t.match(await waiting.stop(), { code: 2, stderr: 'cannot log in: sh ended with SIGTERM' });
});

t.test('a mistake is named, and no credential is shown', async (t) => {
  const shell = (script, more) =>
    kubeconfig({ exec: { apiVersion: EXEC_V1, command: 'sh', args: ['-c', script], ...more } });
  const page = await startHttpsServer((_, __, response) => response.end('hunter2'));
  t.teardown(page.stop);
  const mistakes = [
    [kubeconfig({}, { server: page.url, 'certificate-authority-data': btoa(page.ca()) }), /answer is not JSON/],
    [
      shell('', { command: 'no-such-plugin', installHint: 'Install it\nfirst.' }),
      /no-such-plugin could not be started.*Install it first/,
    ],
    [shell('exit 3'), /cannot log in: sh ended with 3/],
    [shell('echo hunter2'), /printed no ExecCredential/],
    [shell(`echo '{"status": {"token": "hunter2"}}'`), /^Unauthorized/],
    [kubeconfig({ tokenFile: 'missing' }), /cannot use the kubeconfig: ENOENT.*missing/],
    [kubeconfig({ token, 'as-groups': 'hunter2' }), /line 1: users.0.user.as-groups must be array/],
    [fileWith('users:\n- user:\n    token: *hunter2\n'), /line 3: this alias has no anchor/],
    [fileWith('hunter2'), /line 1: its content must be object/],
    [fileWith(''), /no current context/],
    [kubeconfig({ token }, { server: null }), /cluster "test" has no valid server/],
    [cluster.kubeconfig, /no user "nobody"/, '--user=nobody'],
    [cluster.kubeconfig, /no cluster "nowhere"/, '--cluster=nowhere'],
    [cluster.kubeconfig, /needs a user too/, '--as-group=dev'],
  ];
  for (const [file, expected, ...flags] of mistakes) {
    const { message } = await connect([`--kubeconfig=${file}`, ...flags])
      .then(whoIs)
      .catch((error) => error);
    t.match(message, expected);
    t.notMatch(message, 'hunter2');
  }
});
