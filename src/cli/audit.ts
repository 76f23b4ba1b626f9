import { Reviewer } from '../engine/reviewer.js';
import { PolicySet } from '../policy/policy-set.js';
import { pageOf } from '../report/survey/page.js';
import { surveyText } from '../report/survey/terminal.js';
import type { SurveyReport } from '../report/survey/wording.js';
import { wholeSeconds } from '../report/text.js';
import type { ValueOptions } from '../report/values.js';
import { AuditLog, type Period } from '../sources/audit/log.js';
import type { OutputFlags } from './arguments.js';
import { surveyOfLog } from './audit-survey.js';
import { outputFile, printResult } from './console.js';
import { UsageError } from './exit.js';
import { readAuditLogs } from './files/audit-logs.js';
import { readPolicies } from './files/policies.js';
import { bundledCatalog, readCrds } from './files/schemas.js';
import { newHistory } from './history.js';

export interface AuditFlags extends OutputFlags, Period, ValueOptions {
  readonly html?: string;
  readonly policy?: readonly string[];
  readonly crd?: readonly string[];
}

const HISTORY_MIB = 32;

function checkCoverage({ whole, span }: AuditLog): void {
  if (!span.isEmpty) return;
  const [first, last] = [whole.first, whole.last].map(wholeSeconds);
  throw new UsageError(`--since and --until leave no event: the log runs from ${first} to ${last}`);
}

export async function audit(files: readonly string[], flags: AuditFlags): Promise<void> {
  if ((flags.since ?? -Infinity) > (flags.until ?? Infinity)) throw new UsageError('--since is later than --until');
  const writePage = await outputFile(flags.html);
  const policies = new PolicySet(await readPolicies(flags.policy));
  const reviewer = new Reviewer(bundledCatalog(await readCrds(flags.crd)), policies, newHistory(HISTORY_MIB));

  const log = new AuditLog(flags);
  await readAuditLogs(log, files);
  checkCoverage(log);
  const { result, blindSpots } = await surveyOfLog(log, reviewer, flags);
  const notes = [...result.notes, ...blindSpots.notesOn(log)];
  const report: SurveyReport = { ...result, counting: 'logged write', notes };
  printResult(report, flags, surveyText);
  await writePage(() => pageOf(report));
}
