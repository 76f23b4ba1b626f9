// Judges the writes of an audit log, for `audit` and for `check --envtest`.
import { setImmediate as yieldToTimers } from 'node:timers/promises';
import { countClients } from '../clients/count.js';
import { FailingWebhooks, type FailingWebhook } from '../clients/failing-webhooks.js';
import { untouched, type Outcome } from '../engine/outcome.js';
import type { Reviewer } from '../engine/reviewer.js';
import { targetOf, type Write } from '../history/write.js';
import { withOutOfSight } from '../report/survey/out-of-sight.js';
import { Survey, type SurveyResult } from '../report/survey/survey.js';
import { notesOnReads, withClients } from '../report/survey/with-clients.js';
import type { SurveyReport } from '../report/survey/wording.js';
import { counted } from '../report/text.js';
import type { ValueOptions } from '../report/values.js';
import { rejected } from '../rules/rejected.js';
import type { Catalog } from '../schema/catalog.js';
import { compileCrd, type CustomResourceDefinition } from '../schema/crd.js';
import { listAt, member, textAt } from '../schema/json.js';
import { BlindSpots } from '../sources/audit/blind-spots.js';
import type { AuditLog } from '../sources/audit/log.js';
import type { Replayed } from '../sources/audit/replay.js';
import { showProgress } from './console.js';
import { builtInTable } from './files/schemas.js';

/**
 * Each step takes a batch of writes before the next step starts, so that its code stays in the processor's cache.
 * A write counts as its object's JSON text, and some more for the rest.
 */
const BATCH_BYTES = { all: 128 * 1024, perWrite: 2048 };

type Batch = (readonly [Replayed, now: number])[];

/** A log that shows a CRD being installed has the schema of its kind. */
function learnSchema({ kind, verb, name, object }: Write, catalog: Catalog): void {
  const isWhole = textAt(member(object.spec, 'names'), 'kind') && listAt(object.spec, 'versions').length > 0;
  if (kind.group !== 'apiextensions.k8s.io' || verb !== 'create' || !isWhole) return;
  catalog.set(`logged ${name}`, compileCrd(object as unknown as CustomResourceDefinition, builtInTable()));
}

function* batchesOf(log: AuditLog, catalog: Catalog): Generator<Batch> {
  let batch: Batch = [];
  let bytes = 0;
  for (const timed of log.replay(catalog)) {
    const [{ write }] = timed;
    learnSchema(write, catalog);
    batch.push(timed);
    bytes += BATCH_BYTES.perWrite + (write.bytes ?? 0);
    if (bytes < BATCH_BYTES.all) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  yield batch;
}

/** A write that a webhook failed is no fault of its writer's. */
function outcomeOf({ write, as }: Replayed, reviewer: Reviewer, now: number): Outcome {
  if (write.refusal?.failedWebhook) return untouched({ excluded: 'refused' });
  return as === 'counted' ? reviewer.passOver(write, now) : reviewer.review(write, now);
}

const isReported = (write: Write, { policies }: Reviewer): boolean =>
  policies.settingsFor(targetOf(write))?.of(rejected).action !== 'Allow';

export async function surveyOfLog(
  log: AuditLog,
  reviewer: Reviewer,
  options: ValueOptions,
): Promise<{ result: SurveyResult; blindSpots: BlindSpots; webhooks: FailingWebhook[] }> {
  const survey = new Survey(options);
  const blindSpots = new BlindSpots();
  const webhooks = new FailingWebhooks();
  let done = 0;
  const stopProgress = showProgress(() => `Judging: ${done} of ${counted(log.writes, 'write')}`);
  for (const batch of batchesOf(log, reviewer.catalog)) {
    const reviewed = batch.map(([replayed, now]) => ({ replayed, now, outcome: outcomeOf(replayed, reviewer, now) }));
    for (const { replayed, now, outcome } of reviewed) {
      const { write, as } = replayed;
      survey.record(write, outcome, now);
      if (write.refusal?.failedWebhook && isReported(write, reviewer)) webhooks.record(write, now);
      blindSpots.count(replayed, reviewer.catalog);
      if (as !== 'unlogged') done++;
    }
    await yieldToTimers();
  }
  stopProgress();
  const result = survey.result(Math.floor(log.span.first), Math.floor(log.span.last));
  return { result, blindSpots, webhooks: webhooks.all() };
}

/** All that `audit` says of a log. */
export async function reportOfLog(log: AuditLog, reviewer: Reviewer, options: ValueOptions): Promise<SurveyReport> {
  const count = countClients(log.requests());
  const { result, blindSpots, webhooks } = await surveyOfLog(log, reviewer, options);
  const culprits = result.culprits.map((one) => withOutOfSight(one, (user) => blindSpots.followsUnlogged(user)));
  const whole = withClients({ ...result, culprits }, count, webhooks);
  const notes = [...whole.notes, ...blindSpots.notesOn(log), ...notesOnReads(count)];
  return { ...whole, counting: 'logged write', notes };
}
