// Judges the writes of an audit log, for `audit` and for `check --envtest`.
import { setImmediate as yieldToTimers } from 'node:timers/promises';
import type { Reviewer } from '../engine/reviewer.js';
import type { Write } from '../history/write.js';
import { Survey, type SurveyResult } from '../report/survey/survey.js';
import type { SurveyReport } from '../report/survey/wording.js';
import { counted } from '../report/text.js';
import type { ValueOptions } from '../report/values.js';
import type { Catalog } from '../schema/catalog.js';
import { compileCrd, type CustomResourceDefinition } from '../schema/crd.js';
import { listAt, member, textAt } from '../schema/json.js';
import { BlindSpots } from '../sources/audit/blind-spots.js';
import type { AuditLog } from '../sources/audit/log.js';
import { showProgress } from './console.js';
import { builtInTable } from './files/schemas.js';

const WRITES_BETWEEN_TIMERS = 256;

/** A log that shows a CRD being installed has the schema of its kind. */
function learnSchema({ kind, verb, name, object }: Write, catalog: Catalog): void {
  const isWhole = textAt(member(object.spec, 'names'), 'kind') && listAt(object.spec, 'versions').length > 0;
  if (kind.group !== 'apiextensions.k8s.io' || verb !== 'create' || !isWhole) return;
  catalog.set(`logged ${name}`, compileCrd(object as unknown as CustomResourceDefinition, builtInTable()));
}

export async function surveyOfLog(
  log: AuditLog,
  reviewer: Reviewer,
  options: ValueOptions,
): Promise<{ result: SurveyResult; blindSpots: BlindSpots }> {
  const [survey, blindSpots] = [new Survey(options), new BlindSpots()];
  let done = 0;
  const stopProgress = showProgress(() => `Judging: ${done} of ${counted(log.writes, 'write')}`);
  for (const [replayed, now] of log.replay(reviewer.catalog)) {
    const { write, as } = replayed;
    learnSchema(write, reviewer.catalog);
    survey.record(write, as === 'counted' ? reviewer.passOver(write, now) : reviewer.review(write, now), now);
    blindSpots.count(replayed, reviewer.catalog);
    if (as !== 'unlogged' && ++done % WRITES_BETWEEN_TIMERS === 0) await yieldToTimers();
  }
  stopProgress();
  return { result: survey.result(Math.floor(log.span.first), Math.floor(log.span.last)), blindSpots };
}

/** All that `audit` says of a log. */
export async function reportOfLog(log: AuditLog, reviewer: Reviewer, options: ValueOptions): Promise<SurveyReport> {
  const { result, blindSpots } = await surveyOfLog(log, reviewer, options);
  return { ...result, counting: 'logged write', notes: [...result.notes, ...blindSpots.notesOn(log)] };
}
