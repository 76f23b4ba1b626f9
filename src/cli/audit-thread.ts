// The thread in which `audit` reads and judges a log. It answers with the report.
import { randomUUID } from 'node:crypto';
import { parentPort, workerData } from 'node:worker_threads';
import { Reviewer } from '../engine/reviewer.js';
import { PolicySet } from '../policy/policy-set.js';
import type { SurveyReport } from '../report/survey/wording.js';
import { wholeSeconds } from '../report/text.js';
import { CachedHistory } from '../sources/audit/cached-history.js';
import { AuditLog } from '../sources/audit/log.js';
import { reportOfLog } from './audit-survey.js';
import type { AuditTask } from './audit.js';
import { UsageError } from './exit.js';
import { readAuditLogs } from './files/audit-logs.js';
import { readPolicies } from './files/policies.js';
import { bundledCatalog, readCrds } from './files/schemas.js';

/** Enough for a loop on each object that a replay follows. */
const HISTORY_BYTES = 24 * 2 ** 20;

function checkCoverage({ whole, span }: AuditLog): void {
  if (!span.isEmpty) return;
  const first = wholeSeconds(whole.first);
  const last = wholeSeconds(whole.last);
  throw new UsageError(`--since and --until leave no event: the log runs from ${first} to ${last}`);
}

async function reportOn({ files, flags }: AuditTask): Promise<SurveyReport> {
  const policies = new PolicySet(await readPolicies(flags.policy));
  const catalog = bundledCatalog(await readCrds(flags.crd));
  const reviewer = new Reviewer(catalog, policies, new CachedHistory(HISTORY_BYTES, randomUUID()));
  const log = new AuditLog(flags);
  await readAuditLogs(log, files);
  checkCoverage(log);
  return reportOfLog(log, reviewer, flags);
}

parentPort?.postMessage(await reportOn(workerData as AuditTask));
