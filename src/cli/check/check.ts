import { existsSync } from 'node:fs';
import { RULE_NAMES } from '../../rules/list.js';
import { paletteOf } from '../../report/palette.js';
import { annotationOf, checkText } from '../../report/suite/check-text.js';
import { isClientRule } from '../../report/suite/client-rules.js';
import { causeLines, rootCausesOf, summaryOfCause, titleOf } from '../../report/survey/causes.js';
import { checkFindingsIn, gateOf, signaturesOf, updatedBaseline } from '../../report/survey/gate.js';
import type { CheckFinding, Gate, Signature } from '../../report/survey/gate.js';
import { junitOf } from '../../report/survey/junit.js';
import { counted } from '../../report/text.js';
import { interruption, note, outputFile, printResult } from '../console.js';
import { EXIT, UsageError, type ExitCode } from '../exit.js';
import { baselineText, readBaseline } from './baseline.js';
import { runUnderEnvtest } from './envtest.js';
import { runOnCluster } from './on-cluster.js';
import { commandOutput, type CheckFlags, type Run } from './run.js';

function exitCodeOf({ failing }: Gate, { commandFailure, doubts }: Run): ExitCode {
  if (failing.length > 0) return EXIT.loopFound;
  if (commandFailure) return EXIT.commandFailed;
  return doubts.length > 0 ? EXIT.cannotRun : EXIT.fine;
}

/** Gives a function from a run's findings to the entries that count for it. It throws on a bad file before the run. */
async function openBaseline({ baseline: file, updateBaseline, failOn = [] }: CheckFlags) {
  if (updateBaseline && file === undefined) throw new UsageError('--update-baseline needs --baseline FILE');
  const write = await outputFile(updateBaseline ? file : undefined);
  const entries = file === undefined || (updateBaseline && !existsSync(file)) ? [] : await readBaseline(file);
  return async (findings: readonly CheckFinding[], isWhole: boolean): Promise<readonly Signature[]> => {
    if (updateBaseline && !isWhole) note(`Left ${file} as it was, since the run did not complete.`);
    if (!updateBaseline || !isWhole) return entries;
    const counts = ({ rule }: CheckFinding): boolean => !isClientRule(rule) || failOn.includes(rule);
    const updated = updatedBaseline(findings.filter(counts), entries);
    await write(() => baselineText(updated));
    note(`Wrote ${counted(updated.length, 'finding')} to ${file}.`);
    return updated;
  };
}

export async function check(command: readonly string[], flags: CheckFlags): Promise<ExitCode> {
  const { envtest, failOn = RULE_NAMES, showPolicies } = flags;
  if (flags.keepLogs !== undefined && !envtest) throw new UsageError('--keep-logs needs --envtest');
  const interrupted = interruption();
  const writeJunit = await outputFile(flags.junit);
  const baselineFor = await openBaseline(flags);
  const run = await (envtest ? runUnderEnvtest : runOnCluster)(command, flags, interrupted);

  const { report } = run;
  const troubles = [run.commandFailure, ...run.doubts].filter((trouble) => trouble !== undefined);
  const findings = checkFindingsIn(report, envtest, run.observed);
  const found = gateOf(findings, await baselineFor(findings, troubles.length === 0), failOn);
  // An incomplete run may have skipped the tests that show a baseline entry, so no entry is called stale.
  const gate = { ...found, gone: troubles.length === 0 ? found.gone : [] };
  const exitCode = exitCodeOf(gate, run);
  const summary = {
    failing: signaturesOf(gate.failing),
    accepted: signaturesOf(gate.accepted),
    mayBeSuite: signaturesOf(gate.mayBeSuite),
    gone: gate.gone,
    causes: rootCausesOf(gate.failing).map(summaryOfCause),
  };
  printResult({ ...report, ...summary, troubles, exitCode }, flags, (_, paint) =>
    checkText({ report, gate, failOn, troubles }, paint, showPolicies),
  );
  for (const trouble of troubles) note(`deadband: ${trouble}`);
  const annotated = process.env.GITHUB_ACTIONS === 'true' ? rootCausesOf(gate.failing) : [];
  const output = commandOutput(flags);
  for (const cause of annotated) output.write(`${annotationOf(titleOf(cause), causeLines(cause, paletteOf(false)))}\n`);
  await writeJunit(() => junitOf(gate, failOn, troubles, report.seconds));
  return exitCode;
}
