// The thread in which `check --envtest` judges the logs, so that the process stays free to answer a signal.
import { createReadStream } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import { countClients } from '../../clients/count.js';
import { PolicySet } from '../../policy/policy-set.js';
import type { PolicyResource } from '../../policy/spec.js';
import { Observations, type Observed } from '../../report/suite/observations.js';
import type { SurveyResult } from '../../report/survey/survey.js';
import { noteOnWebhook } from '../../report/survey/webhook-culprits.js';
import { withClients } from '../../report/survey/with-clients.js';
import { ReportedValues } from '../../report/values.js';
import { AuditLog } from '../../sources/audit/log.js';
import { surveyOfLog } from '../audit-survey.js';
import { bundledCatalog } from '../files/schemas.js';
import type { Server } from './api-server-wrapper.js';
import { readRequests } from './logged-requests.js';
import { IgnoredWriters, REPORT_ONLY, SuiteReviewer } from './reviewer.js';
import type { CheckFlags } from './run.js';
import { sentRequestOf } from './sent-request.js';
import { UnseenWrites } from './unseen-writes.js';

export interface JudgeTask {
  readonly servers: readonly Server[];
  readonly policies: readonly PolicyResource[];
  readonly flags: Pick<CheckFlags, 'ignoreWriter' | 'showValues'>;
}

export interface Judgement {
  /** One for each API server that had a write. */
  readonly results: readonly SurveyResult[];
  readonly observed: Observed;
  readonly notes: readonly string[];
  readonly doubts: readonly string[];
}

const cutLog = ({ startedIn }: Server): string =>
  `the audit log of the API server of ${startedIn} is not whole. Is TMPDIR full?`;

/** A webhook that a suite registers and doesn't serve is no fault of the operator's, so it only gets a note. */
async function resultOf(log: AuditLog, reviewer: SuiteReviewer, values: ReportedValues): Promise<SurveyResult> {
  const count = countClients(log.requests());
  const { result, webhooks } = await surveyOfLog(log, reviewer, { values });
  const { culprits, notes } = withClients(result, count, []);
  return { ...result, culprits, notes: [...notes, ...webhooks.map(noteOnWebhook)] };
}

async function judge({ servers, policies, flags }: JudgeTask): Promise<Judgement> {
  const policySet = new PolicySet([REPORT_ONLY, ...policies]);
  const ignored = new IgnoredWriters(flags.ignoreWriter);
  const values = new ReportedValues(flags);
  const observations = new Observations(values);
  const unseen = new UnseenWrites(ignored);
  const results: SurveyResult[] = [];
  const doubts: string[] = [];
  for (const server of servers) {
    const log = new AuditLog({});
    await log.read(createReadStream(server.log), server.startedIn);
    if (server.hasLostEvents || log.passedOver.notes.length > 0) doubts.push(cutLog(server));
    const reviewer = new SuiteReviewer(bundledCatalog([]), policySet, ignored, observations);
    if (log.writes > 0) results.push(await resultOf(log, reviewer, values));
    const { byId, unfinished } = await readRequests(server.log, observations.sightings.auditIds);
    unseen.add(unfinished);
    for (const [id, event] of byId)
      observations.sightings.describe(id, (mask) => ({ ...sentRequestOf(event, mask), startedIn: server.startedIn }));
  }
  const writes = results.reduce((sum, result) => sum + result.writes, 0);
  return {
    results,
    observed: observations.result(),
    notes: [...unseen.notes, ...ignored.notesOn(writes)],
    doubts: [...doubts, unseen.doubt ?? [], ignored.doubt ?? []].flat(),
  };
}

parentPort?.postMessage(await judge(workerData as JudgeTask));
