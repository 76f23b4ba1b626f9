// `check --envtest` with an API server that only writes a log, so that minutes of a suite take no time.
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { eventOf, linesOf } from './audit.js';
import { fileWith, startDeadband } from './deadband.js';
import { widget } from './objects.js';

export const server = fileWith(
  '#!/bin/sh\nfor flag; do case $flag in --audit-log-path=*) cat "$EVENTS" >"${flag#*=}" ;; esac; done\n',
  'kube-apiserver',
);
chmodSync(server, 0o700);

const START_SERVER = '"$TEST_ASSET_KUBE_APISERVER"';

/** `log` is the events that the API server logs, or the log's text. `script` is the suite. */
export function startCheck(log, args = [], { script = START_SERVER, ...variables } = {}, options = {}) {
  const env = {
    EVENTS: fileWith(Array.isArray(log) ? linesOf(log) : log),
    KUBEBUILDER_ASSETS: dirname(server),
    TEST_ASSET_KUBE_APISERVER: undefined,
    GITHUB_ACTIONS: undefined,
    ...variables,
  };
  return startDeadband(['check', '--envtest', ...args, '--', 'sh', '-c', script], { env, ...options });
}

export async function check(log, args = [], variables = {}) {
  const run = await startCheck(log, args, variables).done;
  return args.includes('json') ? { code: run.code, ...JSON.parse(run.stdout) } : run;
}

export const times = (count, make) => Array.from({ length: count }, (_, turn) => make(turn)).flat();

export const version = (make, uid, resourceVersion, metadata) =>
  make({
    metadata: {
      namespace: 'shop',
      uid,
      resourceVersion: String(resourceVersion),
      creationTimestamp: '2026-03-01T22:00:00Z',
      ...metadata,
    },
  });

export const byAdmin = (object, seconds, more) =>
  eventOf('suite', object, seconds, { user: { username: 'admin' }, ...more });
export const created = (object, seconds) => byAdmin(object, seconds, { verb: 'create', responseStatus: { code: 201 } });
export const deleted = (object, seconds) => byAdmin(object, seconds, { verb: 'delete' });

/** The operator requeues itself after `gap` seconds. */
export const nullPatches = (count, gap = 60, object = version(widget, 'w', 1)) => [
  created(object, 0),
  ...times(count, (turn) => byAdmin(object, gap * (turn + 1), { requestObject: { spec: { nodeSelector: null } } })),
];
