// `npm run demo`: looping controllers on a real control plane, in a guarded namespace and an unguarded twin.
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPS } from '../test/cases/loops.js';
import { runLoop } from '../test/cases/running.js';
import { startGuardedCluster } from '../test/support/guarded-cluster.js';
import { MissingTool } from '../test/support/tools.js';

/** A loop is stopped once it has been hot for 10 s. */
const SECONDS = 20;
const LAST_SECONDS = 5;

const SHOWN = [
  LOOPS.emptyMap,
  LOOPS.nullPatch,
  LOOPS.resentService,
  LOOPS.twoParents,
  LOOPS.labelFight,
  LOOPS.transitionTime,
  LOOPS.requestId,
];

const countsOf = (run, endedAt) => [
  run.responses().length,
  run.stored.length,
  run.stored.filter(({ at }) => at > endedAt - LAST_SECONDS * 1000).length,
];

async function measure(cluster, loop) {
  const namespaces = [await cluster.namespace(), await cluster.guarded(loop.policy)];
  const runs = await Promise.all(namespaces.map((namespace) => runLoop(cluster, loop, namespace)));
  await sleep(SECONDS * 1000);
  const counts = runs.flatMap((run) => countsOf(run, Date.now()));
  await Promise.all(runs.map((run) => run.stop()));
  const [rule, { action }] = Object.entries(loop.policy)[0];
  const own = runs[1].messages().filter((message) => message.startsWith(`deadband: ${rule}:`));
  return {
    title: loop.title,
    policy: `${rule}: ${action}`,
    counts,
    message: own.find((message) => /dropped|held|denied|throttled/.test(message)),
  };
}

function print(rows) {
  const line = (name, policy, cells) =>
    name.padEnd(4) + policy.padEnd(19) + cells.map((cell) => String(cell).padStart(10)).join('');
  const columns = ['requests', 'stored', `last ${LAST_SECONDS}s`];
  console.log(
    `\n${''.padEnd(23)}${'--------- unguarded --------'.padStart(30)}${'---------- guarded ---------'.padStart(30)}`,
  );
  console.log(line('', 'policy', [...columns, ...columns]));
  for (const [name, { policy, counts }] of rows) console.log(line(name, policy, counts));
  console.log(
    `\nEach ran for ${SECONDS}s. "last ${LAST_SECONDS}s" is the writes stored in that time. What the guarded controller saw:\n`,
  );
  for (const [name, { title, message = 'nothing' }] of rows) console.log(`${name}  ${title}\n    ${message}`);
}

try {
  console.log('Starting etcd, kube-apiserver, kube-controller-manager and the webhook, on loopback.');
  const cluster = await startGuardedCluster({ controllers: true });
  console.log(`Running ${SHOWN.length} loops, each with and without the webhook.`);
  print(await Promise.all(SHOWN.map(async (loop, index) => [`${index + 1}.`, await measure(cluster, loop)])));
  await cluster.stop();
} catch (error) {
  if (!(error instanceof MissingTool)) throw error;
  console.error(error.message);
  process.exit(2);
}
