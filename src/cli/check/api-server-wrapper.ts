// The program that envtest starts in place of kube-apiserver. It execs the real one with an audit log, so
// envtest's signals reach the server directly.
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** An API server that the command asked for. */
export interface Server {
  /** Where it was started, which for `go test` is the package's folder. */
  readonly startedIn: string;
  readonly log: string;
  /** Why it has no log. */
  readonly problem?: string;
  /** It could not write some of its log. */
  readonly hasLostEvents: boolean;
  /** The suite gave it audit flags, and ours took their place. */
  readonly hadOwnAudit: boolean;
}

const EVENTS = ['', 'events.k8s.io'].map((group) => ({ group, resources: ['events'] }));
const LEASES = [{ group: 'coordination.k8s.io', resources: ['leases'] }];

const FIRST_STAGE = ['RequestReceived'];

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['ResponseStarted'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    { level: 'None', nonResourceURLs: ['*'] },
    { level: 'None', resources: LEASES },
    { level: 'Metadata', resources: EVENTS, omitStages: FIRST_STAGE },
    // The server drops the last stage of a patch whose body is YAML. The first shows that there was one.
    { level: 'RequestResponse', verbs: ['patch'] },
    { level: 'RequestResponse', verbs: ['create', 'update', 'delete'], omitStages: FIRST_STAGE },
    { level: 'Metadata', omitStages: FIRST_STAGE },
  ],
};

/**
 * envtest throws this program's output away, so a problem goes to a file. The suite's BinaryAssetsDirectory is known
 * only to its code, but it has just started etcd from there.
 *
 * A server has one audit policy, and ours logs Secrets. So all of the suite's audit flags go, with their destinations.
 *
 * A server that can't write its log says so on standard error, and goes on. The script records that by removing
 * the file `whole`, since a full disk has no room for a new file.
 */
const SCRIPT = `#!/bin/sh
here=\${0%/*}
newServer() {
  server=$(mktemp -d "$here/servers/XXXXXX") || exit
  printf %s "$PWD" >"$server/started-in" || exit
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
  case $flag in -h | --help | --version) exec "$real" "$@" ;; esac
done
newServer
inAuditFlag=
for word; do
  shift
  case $word in
    --audit-*) inAuditFlag=yes; : >"$server/own-audit" ;;
    -*) inAuditFlag= ;;
  esac
  [ -n "$inAuditFlag" ] || set -- "$@" "$word"
done

(umask 077; : >"$server/audit.log" && : >"$server/whole" && mkfifo "$server/errors") || exit
while IFS= read -r line || [ -n "$line" ]; do
  case $line in *"audit plugin"*"$server/audit.log"*) [ ! -e "$server/whole" ] || rm "$server/whole" ;; esac
  printf '%s\\n' "$line"
done <"$server/errors" >&2 &
exec "$real" "$@" --audit-policy-file="$here/policy.json" --audit-log-path="$server/audit.log" \\
  --audit-log-maxsize=1000000 2>"$server/errors"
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

const NO_ROOM = 'its files could not be made. Is TMPDIR full?';

async function serverIn(serverFolder: string): Promise<Server> {
  const files = await readdir(serverFolder);
  const textOf = async (file: string) =>
    files.includes(file) ? readFile(join(serverFolder, file), 'utf8') : undefined;
  return {
    startedIn: (await textOf('started-in')) ?? '',
    log: join(serverFolder, 'audit.log'),
    problem: (await textOf('problem')) ?? (files.includes('errors') ? undefined : NO_ROOM),
    hasLostEvents: !files.includes('whole'),
    hadOwnAudit: files.includes('own-audit'),
  };
}

/** Sorted by the folder that each was started in. */
export async function serversIn(folder: string): Promise<Server[]> {
  const names = await readdir(join(folder, 'servers'));
  const servers = await Promise.all(names.map((name) => serverIn(join(folder, 'servers', name))));
  return servers.sort((a, b) => a.startedIn.localeCompare(b.startedIn));
}
