import { Cluster } from '../../cluster/connection/client.js';
import { clearAbandoned } from '../../cluster/registration/registration.js';
import { pause } from '../../cluster/timing.js';
import { RULE_NAMES, type RuleName } from '../../policy/spec.js';
import type { Palette } from '../../report/palette.js';
import { chargesIn, gateOf, signaturesOf, updatedBaseline } from '../../report/survey/gate.js';
import type { Charge, Gate, Signature } from '../../report/survey/gate.js';
import { junitOf } from '../../report/survey/junit.js';
import { gateText, surveyText } from '../../report/survey/terminal.js';
import type { SurveyReport } from '../../report/survey/wording.js';
import { counted, messageOf } from '../../report/text.js';
import type { ClusterFlags, OutputFlags } from '../arguments.js';
import { interruption, note, outputFile, printResult } from '../console.js';
import { EXIT, UsageError, type ExitCode } from '../exit.js';
import { readPolicies } from '../files/policies.js';
import { baselineText, readBaseline } from './baseline.js';
import { runCommand } from './command.js';
import { Listener, type ListenerOptions } from './listener.js';

export interface CheckFlags extends ClusterFlags, OutputFlags, ListenerOptions {
  readonly for?: number;
  readonly failOn?: readonly RuleName[];
  readonly ignoreWriter?: readonly string[];
  readonly baseline?: string;
  readonly updateBaseline?: boolean;
  readonly junit?: string;
  readonly policy?: readonly string[];
}

const DEFAULT_WAIT_MS = 60_000;

interface Run {
  readonly startedAt: number;
  readonly commandFailure?: string;
  /** Why a quiet result can't be trusted. */
  readonly doubt?: string;
}

async function observe(
  listener: Listener,
  command: readonly string[],
  flags: CheckFlags,
  interrupted: AbortSignal,
): Promise<Run> {
  await listener.start({ ...flags, namespace: flags.allNamespaces ? undefined : flags.namespace });
  await listener.assertReached();
  note('Registered, and reached by the API server.');
  const startedAt = Date.now();
  const runs = command.length > 0 && !interrupted.aborted;
  const commandFailure = runs ? await runCommand(command, flags.output === 'json', interrupted) : undefined;
  if (!commandFailure) await pause(flags.for ?? (runs ? 0 : DEFAULT_WAIT_MS), interrupted);
  if (interrupted.aborted) return { startedAt, doubt: `the check was cut short by ${String(interrupted.reason)}` };
  return { startedAt, commandFailure, doubt: await listener.assertReached().then(() => listener.blindness, messageOf) };
}

function exitCodeOf({ failing }: Gate, { commandFailure, doubt }: Run): ExitCode {
  if (failing.length > 0) return EXIT.loopFound;
  if (commandFailure) return EXIT.commandFailed;
  return doubt ? EXIT.cannotRun : EXIT.fine;
}

/** Gives a function from a run's charges to the entries that count for it. A bad file shows before the run. */
async function openBaseline({ baseline: file, updateBaseline }: CheckFlags) {
  if (updateBaseline && file === undefined) throw new UsageError('--update-baseline needs --baseline FILE');
  const write = await outputFile(updateBaseline ? file : undefined);
  const entries = file === undefined ? [] : await readBaseline(file);
  return async (charges: readonly Charge[], isWhole: boolean): Promise<readonly Signature[]> => {
    if (updateBaseline && !isWhole) note(`Left ${file} as it was, since the run did not complete.`);
    if (!updateBaseline || !isWhole) return entries;
    const updated = updatedBaseline(charges, entries);
    await write(() => baselineText(updated));
    note(`Wrote ${counted(updated.length, 'finding')} to ${file}.`);
    return updated;
  };
}

export async function check(command: readonly string[], flags: CheckFlags): Promise<ExitCode> {
  if (!flags.url && ['0.0.0.0', '::'].includes(flags.host)) throw new UsageError(`--host ${flags.host} needs --url`);
  const interrupted = interruption();
  const [writeJunit, baselineFor] = [await outputFile(flags.junit), await openBaseline(flags)];
  const cluster = await Cluster.connect(flags);
  const policies = await readPolicies(flags.policy, flags.namespace ?? cluster.namespace);
  for (const name of await clearAbandoned(cluster)) note(`Removed ${name}, which a killed run left.`);

  const listener = new Listener(cluster, policies, interrupted, flags.ignoreWriter);
  const run = await observe(listener, command, flags, interrupted).finally(() =>
    listener.stop().catch((error: unknown) => {
      note(`deadband: the registration could not be removed, and the next run clears it: ${messageOf(error)}`);
    }),
  );

  const result = listener.survey.result(run.startedAt, Date.now());
  const troubles = [run.commandFailure, run.doubt].filter((trouble) => trouble !== undefined);
  const { failOn = RULE_NAMES } = flags;
  const charges = chargesIn(result);
  const gate = gateOf(charges, await baselineFor(charges, troubles.length === 0), failOn);
  const exitCode = exitCodeOf(gate, run);
  const report: SurveyReport = { ...result, counting: 'update request', notes: listener.notes };
  const findings = {
    failing: signaturesOf(gate.failing),
    accepted: signaturesOf(gate.accepted),
    // A run that stopped early may not have come to them.
    gone: troubles.length === 0 ? gate.gone : [],
  };
  const asText = (_: unknown, paint: Palette): string => surveyText(report, paint) + gateText(findings, paint);
  printResult({ ...report, ...findings, troubles, exitCode }, flags, asText);
  for (const trouble of troubles) note(`deadband: ${trouble}`);
  await writeJunit(() => junitOf(gate, failOn, troubles, result.seconds));
  return exitCode;
}
