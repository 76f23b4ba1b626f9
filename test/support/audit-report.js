// `audit` in this process.
import { Readable } from 'node:stream';
import { reportOfLog } from '../../dist/cli/audit-survey.js';
import { AuditLog } from '../../dist/sources/audit/log.js';
import { linesOf } from './audit.js';
import { newReviewer } from './engine.js';

/** The report on records that each get a line, under a policy with this spec. */
export async function reportOn(records, spec) {
  const log = new AuditLog({});
  await log.read(Readable.from([Buffer.from(linesOf(records))]), 'audit.log');
  return reportOfLog(log, newReviewer(spec, 2 ** 23), {});
}
