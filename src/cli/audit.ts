import { once } from 'node:events';
import { setEnvironmentData, Worker } from 'node:worker_threads';
import { pageOf } from '../report/survey/page.js';
import { surveyText } from '../report/survey/terminal.js';
import type { SurveyReport } from '../report/survey/wording.js';
import type { ValueOptions } from '../report/values.js';
import type { Period } from '../sources/audit/log.js';
import type { OutputFlags } from './arguments.js';
import { HAS_TERMINAL, outputFile, printResult } from './console.js';
import { UsageError } from './exit.js';

export interface AuditFlags extends OutputFlags, Period, ValueOptions {
  readonly html?: string;
  readonly policy?: readonly string[];
  readonly crd?: readonly string[];
}

export interface AuditTask {
  readonly files: readonly string[];
  readonly flags: AuditFlags;
}

/**
 * V8 lets a heap with a high limit grow to four times what is in use. A thread can be started with a lower one. The young
 * generation is large enough for most parsed objects to be dropped before they are ever copied.
 */
const HEAP = { maxOldGenerationSizeMb: 512, maxYoungGenerationSizeMb: 48 };

async function reportOn(task: AuditTask): Promise<SurveyReport> {
  const stdin = [task.files, task.flags.policy, task.flags.crd].flat().includes('-');
  setEnvironmentData(HAS_TERMINAL, process.stderr.isTTY);
  const thread = new Worker(new URL('audit-thread.js', import.meta.url), {
    workerData: task,
    resourceLimits: HEAP,
    stdin,
  });
  if (thread.stdin) process.stdin.pipe(thread.stdin);
  const [[report]] = (await Promise.all([once(thread, 'message'), once(thread, 'exit')])) as [[SurveyReport], unknown];
  return report;
}

export async function audit(files: readonly string[], flags: AuditFlags): Promise<void> {
  if ((flags.since ?? -Infinity) > (flags.until ?? Infinity)) throw new UsageError('--since is later than --until');
  const writePage = await outputFile(flags.html);
  const report = await reportOn({ files, flags });
  printResult(report, flags, surveyText);
  await writePage(() => pageOf(report));
}
