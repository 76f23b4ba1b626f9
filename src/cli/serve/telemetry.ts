import { destination, pino, stdTimeFunctions, type Logger } from 'pino';
import type { ErrorSink } from '../../cluster/connection/client.js';
import { isNotable } from '../../engine/finding.js';
import type { Outcome } from '../../engine/outcome.js';
import type { Culprit } from '../../incidents/culprit.js';
import { Examples } from '../../report/examples.js';
import { logFinding, logUnjudged } from '../../report/log.js';
import { Metrics } from '../../report/metrics.js';
import { messageOf } from '../../report/text.js';
import type { Reviewed } from '../../server/answer.js';

/** If the log's reader stalls, lines past this size are dropped, so that reviews don't wait and memory doesn't grow. */
const MAX_UNWRITTEN_LOG_BYTES = 4 * 2 ** 20;

/** A task that keeps failing is counted each time, and logged this often. */
const REPEAT_ERROR_MS = 30_000;

/** One replica's log and metrics. */
export class Telemetry {
  readonly metrics = new Metrics();
  readonly log: Logger;
  private readonly examples = new Examples({ burst: 20, intervalMs: 10_000, againMs: 10_000 });
  private readonly loggedAt = new Map<string, number>();

  constructor(level: string) {
    this.log = pino(
      {
        level,
        base: undefined,
        timestamp: stdTimeFunctions.isoTime,
        formatters: { level: (label) => ({ level: label }) },
      },
      destination({ sync: false, maxLength: MAX_UNWRITTEN_LOG_BYTES }),
    );
  }

  readonly onError: ErrorSink = (task, error) => {
    this.metrics.apiErrors.inc({ task });
    if (performance.now() - (this.loggedAt.get(task) ?? -Infinity) < REPEAT_ERROR_MS) return;
    this.loggedAt.set(task, performance.now());
    this.log.warn({ task }, messageOf(error));
  };

  recordReview({ outcome, write, error }: Reviewed, seconds: number): void {
    this.metrics.countReview(outcome, seconds);
    if (outcome.doubt) logUnjudged(this.log, outcome.doubt, write, error);
  }

  recordFindings(outcome: Outcome, culprit: Culprit | undefined, now: number): void {
    this.metrics.countFindings(outcome, culprit);
    for (const finding of outcome.findings.filter(isNotable)) {
      const skipped = this.examples.take(finding, now);
      if (skipped !== undefined) logFinding(this.log, finding, skipped);
    }
  }
}
