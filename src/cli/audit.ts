import { setImmediate as yieldToTimers } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { untouched } from '../engine/outcome.js';
import { Reviewer } from '../engine/reviewer.js';
import { PolicySet } from '../policy/policy-set.js';
import { pageOf } from '../report/survey/page.js';
import { Survey } from '../report/survey/survey.js';
import { surveyText } from '../report/survey/terminal.js';
import type { SurveyReport } from '../report/survey/wording.js';
import { counted, wholeSeconds } from '../report/text.js';
import { BlindSpots } from '../sources/audit/blind-spots.js';
import { AuditLog, type Period } from '../sources/audit/log.js';
import type { OutputFlags } from './arguments.js';
import { outputFile, printResult, showProgress } from './console.js';
import { UsageError } from './exit.js';
import { readAuditLogs } from './files/audit-logs.js';
import { readPolicies } from './files/policies.js';
import { bundledCatalog, readCrds } from './files/schemas.js';
import { newHistory } from './history.js';

export interface AuditFlags extends OutputFlags, Period {
  readonly html?: string;
  readonly policy?: readonly string[];
  readonly crd?: readonly string[];
}

const HISTORY_MIB = 32;
const WRITES_BETWEEN_TIMERS = 256;

function checkCoverage({ whole, span }: AuditLog): void {
  if (!span.isEmpty) return;
  const [first, last] = [whole.first, whole.last].map(wholeSeconds);
  throw new UsageError(`--since and --until leave no event: the log runs from ${first} to ${last}`);
}

async function surveyOf(log: AuditLog, reviewer: Reviewer): Promise<{ survey: Survey; notes: string[] }> {
  const [survey, blindSpots] = [new Survey(), new BlindSpots()];
  let done = 0;
  const stopProgress = showProgress(() => `Judging: ${done} of ${counted(log.writes, 'write')}`);
  for (const [replayed, now] of log.replay(reviewer.catalog)) {
    const { write, as } = replayed;
    survey.record(write, as === 'counted' ? untouched({ doubt: 'incomplete' }) : reviewer.review(write, now), now);
    blindSpots.count(replayed, reviewer.catalog);
    if (as !== 'unlogged' && ++done % WRITES_BETWEEN_TIMERS === 0) await yieldToTimers();
  }
  stopProgress();
  return { survey, notes: blindSpots.notesOn(log) };
}

export async function audit(files: readonly string[], flags: AuditFlags): Promise<void> {
  if ((flags.since ?? -Infinity) > (flags.until ?? Infinity)) throw new UsageError('--since is later than --until');
  // Left alone, V8 lets the heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=50');
  const writePage = await outputFile(flags.html);
  const policies = new PolicySet(await readPolicies(flags.policy));
  const reviewer = new Reviewer(bundledCatalog(await readCrds(flags.crd)), policies, newHistory(HISTORY_MIB));

  const log = new AuditLog(flags);
  await readAuditLogs(log, files);
  checkCoverage(log);
  const { survey, notes } = await surveyOf(log, reviewer);

  const result = survey.result(Math.floor(log.span.first), Math.floor(log.span.last));
  const report: SurveyReport = { ...result, counting: 'logged write', notes };
  printResult(report, flags, surveyText);
  await writePage(() => pageOf(report));
}
