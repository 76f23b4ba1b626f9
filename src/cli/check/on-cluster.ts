// `check` on a test cluster: it registers a webhook for as long as the command runs.
import { Cluster } from '../../cluster/connection/client.js';
import { clearAbandoned } from '../../cluster/registration/registration.js';
import { pause } from '../../cluster/timing.js';
import { messageOf } from '../../report/text.js';
import { note } from '../console.js';
import { UsageError } from '../exit.js';
import { readPolicies } from '../files/policies.js';
import { runCommand } from './command.js';
import { Listener } from './listener.js';
import { commandOutput, cutShort, type CheckFlags, type Run } from './run.js';

const DEFAULT_WAIT_MS = 60_000;

const NO_WRITE =
  'the command made no write that was reviewed. Does it use this cluster and namespace? For an envtest suite, pass --envtest';

async function observe(listener: Listener, command: readonly string[], flags: CheckFlags, interrupted: AbortSignal) {
  await listener.start({ ...flags, namespace: flags.allNamespaces ? undefined : flags.namespace });
  await listener.assertReached();
  note('Registered, and reached by the API server.');
  const startedAt = Date.now();
  const runs = command.length > 0 && !interrupted.aborted;
  const commandFailure = runs ? await runCommand(command, interrupted, { stdout: commandOutput(flags).fd }) : undefined;
  if (!commandFailure) await pause(flags.for ?? (runs ? 0 : DEFAULT_WAIT_MS), interrupted);
  if (interrupted.aborted) return { startedAt, doubt: cutShort(interrupted) };
  const sawNoWrite = runs && listener.survey.writes === 0;
  const doubt = await listener.assertReached().then(() => listener.doubt, messageOf);
  return { startedAt, commandFailure, doubt: doubt ?? (sawNoWrite && !commandFailure ? NO_WRITE : undefined) };
}

export async function runOnCluster(
  command: readonly string[],
  flags: CheckFlags,
  interrupted: AbortSignal,
): Promise<Run> {
  if (!flags.url && ['0.0.0.0', '::'].includes(flags.host)) throw new UsageError(`--host ${flags.host} needs --url`);
  const cluster = await Cluster.connect(flags);
  const policies = await readPolicies(flags.policy, flags.namespace ?? cluster.namespace);
  for (const name of await clearAbandoned(cluster)) note(`Removed ${name}, which a killed run left.`);
  const listener = new Listener(cluster, policies, interrupted, flags);
  const { startedAt, commandFailure, doubt } = await observe(listener, command, flags, interrupted).finally(() =>
    listener.stop().catch((error: unknown) => {
      note(`deadband: the registration could not be removed, and the next run clears it: ${messageOf(error)}`);
    }),
  );
  const result = listener.survey.result(startedAt, Date.now());
  return {
    report: { ...result, counting: 'write request', notes: [...result.notes, ...listener.notes] },
    observed: listener.observations.result(),
    commandFailure,
    doubts: doubt === undefined ? [] : [doubt],
  };
}
