import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Outcome } from '../engine/outcome.js';

/** Past this many, kinds are counted as `other`. No label holds a name, a path or a writer. */
const MAX_KINDS = 100;

const RESULTS = { allow: 'allowed', patch: 'patched', refuse: 'refused' };

export class Metrics {
  readonly registry = new Registry();
  private readonly kinds = new Set<string>();

  private readonly reviews = this.counter('reviews_total', 'Reviews answered.', ['result']);
  private readonly findings = this.counter('findings_total', 'Findings, by what was done.', ['rule', 'action', 'kind']);
  private readonly unjudged = this.counter('unjudged_total', 'Writes allowed without being judged.', ['reason']);
  readonly apiErrors = this.counter('api_errors_total', 'Failed calls to the API server.', ['task']);

  private readonly duration = new Histogram({
    name: 'deadband_review_duration_seconds',
    help: 'Time to parse and judge one review.',
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1, 2],
    registers: [this.registry],
  });

  constructor() {
    // Sampling the event loop at the default 10 ms costs an idle process more than its reviews do.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 200 });
  }

  gauge(name: string, help: string, read: () => number): void {
    new Gauge({
      name: `deadband_${name}`,
      help,
      registers: [this.registry],
      collect() {
        this.set(read());
      },
    });
  }

  count({ verdict, findings, doubt }: Outcome, seconds: number): void {
    this.reviews.inc({ result: RESULTS[verdict.type] });
    this.duration.observe(seconds);
    if (doubt) this.unjudged.inc({ reason: doubt });
    for (const { rule, action, object } of findings) {
      if (this.kinds.size < MAX_KINDS) this.kinds.add(object.kind);
      this.findings.inc({ rule, action, kind: this.kinds.has(object.kind) ? object.kind : 'other' });
    }
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `deadband_${name}`, help, labelNames, registers: [this.registry] });
  }
}
