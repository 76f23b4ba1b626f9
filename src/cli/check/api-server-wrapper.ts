// The program that envtest starts in place of kube-apiserver. It becomes the real one, with an audit log for us.
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UNREVIEWED_KINDS } from '../../policy/unreviewed.js';

/** An API server that the command asked for. */
export interface Server {
  /** Where it was started, which for `go test` is the package's folder. */
  readonly startedIn: string;
  readonly log: string;
  /** Why it has no log. */
  readonly problem?: string;
}

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    {
      level: 'None',
      resources: UNREVIEWED_KINDS.filter(({ why }) => why === 'busy').map(({ group, resource }) => ({
        group,
        resources: [resource],
      })),
    },
    { level: 'RequestResponse', verbs: ['create', 'update', 'patch', 'delete'] },
  ],
};

/**
 * envtest throws this program's output away, so a problem goes to a file. The suite's BinaryAssetsDirectory is known
 * only to its code, but it has just started etcd from there.
 */
const SCRIPT = `#!/bin/sh
here=\${0%/*}
newServer() {
  server=$(mktemp -d "$here/servers/XXXXXX") || exit
  printf %s "$PWD" >"$server/started-in"
}

real=$(cat "$here/chosen")
if [ -z "$real" ]; then
  beside=$(COLUMNS=4096 ps -A -o ppid= -o args= 2>/dev/null | sed -n "s| --.*||; s|^ *$PPID  *\\(.*\\)/etcd$|\\1|p" | tail -n 1)
  assets=\${KUBEBUILDER_ASSETS-\${beside:-/usr/local/kubebuilder/bin}}
  real=\${assets:+$assets/}kube-apiserver
fi
if ! command -v "$real" >/dev/null; then
  newServer
  printf %s "there is no $real. Set KUBEBUILDER_ASSETS to the folder that has kube-apiserver" | tee "$server/problem" >&2
  exit 127
fi

for flag; do
  case $flag in
    -h | --help | --version) exec "$real" "$@" ;;
    --audit-policy-file*)
      newServer
      printf %s "the suite sets its own --audit-policy-file. Give its log to deadband audit instead" >"$server/problem"
      exec "$real" "$@" ;;
  esac
done
newServer
: >"$server/audit.log"
exec "$real" "$@" --audit-policy-file="$here/policy.json" --audit-log-path="$server/audit.log" --audit-log-maxsize=1000000
`;

/** Gives the variables that make envtest run it. `folder` must be private, since the logs hold Secrets. */
export async function installWrapper(folder: string): Promise<NodeJS.ProcessEnv> {
  const wrapper = join(folder, 'kube-apiserver');
  await mkdir(join(folder, 'servers'));
  await writeFile(join(folder, 'policy.json'), JSON.stringify(POLICY));
  await writeFile(join(folder, 'chosen'), process.env.TEST_ASSET_KUBE_APISERVER ?? '');
  await writeFile(wrapper, SCRIPT, { mode: 0o700 });
  return { TEST_ASSET_KUBE_APISERVER: wrapper };
}

export async function serversIn(folder: string): Promise<Server[]> {
  const serverIn = async (own: string): Promise<Server> => ({
    startedIn: await readFile(join(own, 'started-in'), 'utf8'),
    log: join(own, 'audit.log'),
    problem: (await readdir(own)).includes('problem') ? await readFile(join(own, 'problem'), 'utf8') : undefined,
  });
  const names = await readdir(join(folder, 'servers'));
  return Promise.all(names.map((name) => serverIn(join(folder, 'servers', name))));
}
