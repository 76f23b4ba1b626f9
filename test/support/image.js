// Builds and runs the Dockerfile with no container engine or registry: Buildah builds it, and bubblewrap runs it.
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileWith, inRepo } from './deadband.js';
import { output, scratch, start } from './processes.js';
import { containerTool, nodePrefix } from './tools.js';

export const ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

const BASE = /^FROM (node:(\d+)\S*)/m.exec(readFileSync(inRepo('Dockerfile'), 'utf8'));

export const imageNodePrefix = () => nodePrefix(BASE[2]);

export const imageTools = () => [containerTool('buildah'), containerTool('bwrap'), imageNodePrefix()];

/** conda-forge's Node, with this machine's shell and C library. */
async function fillBase(root, node) {
  for (const part of ['bin', 'lib'])
    cpSync(join(node, part), join(root, 'usr/local', part), { recursive: true, verbatimSymlinks: true });
  const programs = ['/bin/sh', '/usr/bin/env'];
  const libraries = (await output('ldd', [...programs, join(node, 'bin/node')])).match(/(?<=\s)\/\S+(?= \()/g);
  for (const file of new Set([...programs, ...libraries.filter((path) => !path.startsWith(node))]))
    cpSync(file, join(root, file), { dereference: true });
  for (const folder of ['tmp', 'proc', 'dev']) mkdirSync(join(root, folder));
}

/** The build installs from the registry that this machine's npm uses, by way of its cache. */
async function npmAccess() {
  const setting = async (name) => (await output('npm', ['config', 'get', name])).trim();
  const [registry, cache, cafile] = await Promise.all(['registry', 'cache', 'cafile'].map(setting));
  const hasCa = cafile !== 'null';
  const npmrc = fileWith(
    `registry=${registry}\ncache=/mnt/cache\nprefer-offline=true\nupdate-notifier=false\n${hasCa ? 'cafile=/mnt/ca.crt' : ''}\n`,
  );
  const volumes = [
    `${npmrc}:/usr/local/etc/npmrc:ro`,
    `${cache}:/mnt/cache`,
    ...(hasCa ? [`${cafile}:/mnt/ca.crt:ro`] : []),
  ];
  return volumes.map((volume) => `--volume=${volume}`);
}

/** Resolves to the image's files, and its settings as in an OCI configuration. */
export async function buildImage() {
  const [program, , node] = imageTools();
  const [store, prefix] = [scratch(), dirname(dirname(program))];
  const env = {
    CONTAINERS_CONF: fileWith(`[engine]\nhelper_binaries_dir = ["${prefix}/lib/podman"]\n`),
    TMPDIR: store,
  };
  const storage = [`--root=${store}/root`, `--runroot=${store}/run`, '--storage-driver=vfs'];
  const buildah = async (...args) => (await output(program, [...storage, ...args], { env })).trim();
  const policy = `--signature-policy=${prefix}/etc/containers/policy.json`;

  const base = await buildah('from', policy, 'scratch');
  await fillBase(await buildah('mount', base), node);
  await buildah('config', '--env=PATH=/usr/local/bin:/usr/bin:/bin', base);
  await buildah('commit', policy, '--rm', base, BASE[1]);

  const limits = ['nofile', 'nproc'].map((name) => `--ulimit=${name}=4096:4096`);
  const noEngine = ['--isolation=chroot', '--network=host', '--pull=never', ...limits];
  await buildah('build', policy, ...noEngine, ...(await npmAccess()), '--tag=built', inRepo(''));
  const root = await buildah('mount', await buildah('from', policy, '--pull=never', 'built'));
  mkdirSync(join(root, ACCOUNT_FOLDER), { recursive: true });
  return { root, config: JSON.parse(await buildah('inspect', '--type=image', 'built')).OCIv1.config };
}

/** What a runtime does last. bubblewrap's own --uid only renames root, who would still own every file. */
const BECOME_USER = `
  const [user, ...command] = process.argv.slice(1);
  const [uid, gid] = user.split(':').map(Number);
  process.setgroups([]), process.setgid(gid), process.setuid(uid);
  process.execve('/usr/bin/env', ['env', ...command], process.env);`;

/** Runs the entry point as process 1 of a read-only root. `signal` and `stop` reach that process. */
export function startContainer({ root, config }, args, { env = {}, account = scratch(), user = config.User } = {}) {
  const variables = [...config.Env.map((entry) => entry.split(/=(.*)/, 2)), ...Object.entries(env)];
  const sandbox = [
    ...['--ro-bind', root, '/', '--ro-bind', account, ACCOUNT_FOLDER, '--proc', '/proc', '--dev', '/dev'],
    ...['--unshare-pid', '--as-pid-1', '--chdir', config.WorkingDir, '--clearenv'],
    ...variables.flatMap(([name, value]) => ['--setenv', name, value]),
  ];
  const container = start(containerTool('bwrap'), [
    ...sandbox,
    'node',
    '-e',
    BECOME_USER,
    user,
    ...config.Entrypoint,
    ...args,
  ]);
  const innerPid = () => Number(readFileSync(`/proc/${container.pid}/task/${container.pid}/children`, 'utf8'));
  function signal(name) {
    const pid = container.code === undefined && innerPid();
    if (pid) process.kill(pid, name);
  }
  process.prependListener('exit', () => signal('SIGKILL'));
  return Object.assign(container, { innerPid, signal, stop: (name = 'SIGTERM') => (signal(name), container.done) });
}
