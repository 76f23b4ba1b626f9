// Finds the programs that real-server tests need, or installs them from conda-forge.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'kube-deadband');
const pathFolders = (process.env.PATH ?? '').split(delimiter);
const assets = process.env.KUBEBUILDER_ASSETS ? [process.env.KUBEBUILDER_ASSETS] : [];

export class MissingTool extends Error {}

const findIn = (folders, program) => folders.map((folder) => join(folder, program)).find(existsSync);

function install(program, name, packages) {
  const prefix = join(cache, name);
  const installed = join(prefix, 'bin', program);
  if (existsSync(installed)) return installed;
  const args = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
  const result = spawnSync('micromamba', args, { encoding: 'utf8' });
  if (existsSync(installed)) return installed;
  const cause = result.error ? 'micromamba is not on PATH' : `micromamba failed: ${result.stderr.trim()}`;
  throw new MissingTool(
    `${program} was not found, and ${cause}. Install micromamba (https://mamba.readthedocs.io), ` +
      `or put ${program} on PATH or in the folder that KUBEBUILDER_ASSETS names.`,
  );
}

/** etcd, kube-apiserver, kube-controller-manager or kubectl. KUBERNETES_VERSION asks for one release. */
export function kubernetesTool(program, requestedVersion = process.env.KUBERNETES_VERSION) {
  const version = requestedVersion ?? '1.34';
  const found = requestedVersion ? undefined : findIn([...assets, ...pathFolders], program);
  return (
    found ?? install(program, `kubernetes-${version}`, [`kubernetes-server=${version}`, 'kubernetes-client', 'etcd'])
  );
}

export const helm = (major) => install('helm', `helm-${major}`, [`kubernetes-helm=${major}`]);

export const prometheus = () =>
  findIn(pathFolders, 'prometheus') ?? install('prometheus', 'prometheus', ['prometheus']);

export const actionlint = () =>
  findIn(pathFolders, 'actionlint') ?? install('actionlint', 'actionlint', ['actionlint']);

export const go = () => findIn(pathFolders, 'go') ?? install('go', 'go', ['go-nocgo']);

/** buildah or bwrap. Building an image and running it as another user take root, on Linux. */
export function containerTool(program) {
  if (process.platform !== 'linux' || process.getuid() !== 0)
    throw new MissingTool('The image test needs root, on Linux.');
  return install(program, 'containers', ['buildah', 'netavark', 'bubblewrap']);
}

/** A folder with `bin` and `lib` of that release of Node. */
export const nodePrefix = (major) => dirname(dirname(install('node', `node-${major}`, [`nodejs=${major}`])));

export function chromium() {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const found = process.env.CHROMIUM ?? names.map((name) => findIn(pathFolders, name)).find(Boolean);
  if (!found) throw new MissingTool('Chromium was not found. Put it on PATH, or name it in CHROMIUM.');
  return found;
}

/** Runs `find`. Where a tool can't be had, skips the whole test file and says why; CI=true makes that a failure. */
export async function required(t, find) {
  // A file that is run by itself, with `node`, would have 30 s.
  if (!process.env.TAP_TIMEOUT) t.setTimeout(900_000);
  try {
    return await find();
  } catch (error) {
    if (!(error instanceof MissingTool) || process.env.CI === 'true') throw error;
    console.error(`SKIPPED ${process.argv[1]}: ${error.message}`);
    t.plan(0, error.message);
    process.exit(0);
  }
}
