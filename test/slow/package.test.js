// The product as it is handed out: a clone, and a global install from a git URL or npm's tarball.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { startControlPlane } from '../support/control-plane.js';
import { attachTo, fileWith, inRepo } from '../support/deadband.js';
import { output, run, scratch, start } from '../support/processes.js';
import { kubernetesTool, required } from '../support/tools.js';

const cluster = await required(t, () => startControlPlane());
t.teardown(() => cluster.stop());

const EXAMPLES = ['stored.yaml', 'written.yaml'].map((name) => inRepo(`examples/${name}`));
const AUDIT_LOG = fileWith({
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Event',
  level: 'Metadata',
  auditID: '1',
  stage: 'ResponseComplete',
  verb: 'update',
  requestURI: '/api/v1/namespaces/shop/configmaps/web',
  user: { username: 'admin' },
  objectRef: { apiVersion: 'v1', resource: 'configmaps', namespace: 'shop', name: 'web' },
  responseStatus: { code: 200 },
  requestReceivedTimestamp: '2026-01-01T00:00:00.000000Z',
  stageTimestamp: '2026-01-01T00:00:00.010000Z',
});
const FREE_PORTS = ['--port=0', '--metrics-port=0'];
const NPM = {
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_engine_strict: 'true',
};

/** A repository with the working tree's sources, and nothing that is built or installed. */
async function freshClone() {
  const clone = scratch();
  const files = await output('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: inRepo(''),
  });
  for (const file of files.split('\0').filter((name) => name && existsSync(inRepo(name))))
    cpSync(inRepo(file), join(clone, file));
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'test']])
    await output('git', args, { cwd: clone });
  return clone;
}

async function runsEveryCommand(t, program, options) {
  t.match(await run(program, ['explain', ...EXAMPLES], options), { code: 0, stdout: 'Verdict: Warn' });
  t.match(await run(program, ['watch', 'cm', '--for=0s', '--kubeconfig', cluster.kubeconfig], options), {
    code: 0,
    stdout: 'No loop',
  });
  const checked = await run(program, ['check', '--for=0s', '--kubeconfig', cluster.kubeconfig], options);
  t.match(checked, { code: 0, stdout: 'No loop' });
  t.match(await run(program, ['audit', AUDIT_LOG], options), { code: 0, stdout: 'No loop' });
  const server = await attachTo(start(program, ['serve', ...FREE_PORTS], options), options.cwd);
  const review = JSON.parse(readFileSync(inRepo('examples/review.json'), 'utf8'));
  review.request.userInfo = { username: 'alice' };
  t.match((await server.post(review)).body.response.warnings, [/redundant/]);
  t.match(await server.stop(), { code: 0 });
}

async function installs(t, source) {
  const [prefix, cwd] = [scratch(), scratch()];
  const npm = (...args) => run('npm', [...args, '--global', '--prefix', prefix], { cwd, env: NPM });
  t.match(await npm('install', source), { code: 0 });
  t.match(await npm('ls', '--all'), { code: 0, stdout: /^(?![^]*typescript)/ }, 'every dependency, and no compiler');
  const env = { PATH: join(prefix, 'bin') + delimiter + process.env.PATH };
  await runsEveryCommand(t, 'deadband', { cwd, env });
  t.match(await run(kubernetesTool('kubectl'), ['deadband', 'explain', ...EXAMPLES], { cwd, env }), { code: 0 });
}

const clone = await freshClone();

t.test('from a git URL', (t) => installs(t, `git+file://${clone}`));

t.test('`npm start` works in a fresh clone, and prints a line that shows a patch', async (t) => {
  // npm doesn't pass a signal on through its shell, so the whole group gets it.
  const npm = start('npm', ['start', '--', ...FREE_PORTS], { cwd: clone, env: NPM, detached: true });
  t.teardown(() => process.kill(-npm.pid, 'SIGTERM') && npm.done);
  await (await attachTo(npm, clone, 300_000)).ready();
  t.match(await output('sh', ['-c', npm.stdout.match(/curl .*/)[0]], { cwd: clone }), '"patchType":"JSONPatch"');
});

t.test("from npm pack's tarball", async (t) => {
  const tarball = (await output('npm', ['pack', '--silent'], { cwd: clone })).trim();
  await installs(t, join(clone, tarball));
});
