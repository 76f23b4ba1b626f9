import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { UNRECORDED } from '../engine/exemptions.js';
import { isNotable } from '../engine/finding.js';
import type { Outcome } from '../engine/outcome.js';
import type { History } from '../history/history.js';
import { keyOfWriter } from '../history/writer.js';
import type { Culprit } from '../incidents/culprit.js';
import type { Ledger } from '../incidents/ledger.js';
import { clip } from './text.js';

/** Past this many, kinds are counted as `other`. No label holds an object's name or a path. */
const MAX_KINDS = 100;

/** Only this many culprits get a label value of their own. Wasteful ones may take half, which leaves room for loops. */
const MAX_WRITERS = 50;

const RESULTS = { allow: 'allowed', patch: 'patched', refuse: 'refused' };

export class Metrics {
  readonly registry = new Registry();
  private readonly kinds = new Set<string>();
  private readonly writers = new Set<string>();

  private readonly reviews = { allow: 0, patch: 0, refuse: 0 };
  private readonly findings = this.counter('findings_total', 'Findings, by what was done.', ['rule', 'action', 'kind']);
  private readonly unjudged = this.counter('unjudged_total', 'Writes allowed without being judged.', ['reason']);
  private readonly repeats = this.counter('repeats_total', 'Repeats, by writer and what became of them.', [
    'writer',
    'result',
  ]);
  private readonly saved = this.counter('saved_writes_total', 'Changes that a policy kept out of etcd.', []);
  private readonly unrecorded = this.counter('unrecorded_holds_total', 'Writes that passed for lack of a record.', []);
  readonly apiErrors = this.counter('api_errors_total', 'Failed calls to the API server.', ['task']);

  private readonly duration = new Histogram({
    name: 'deadband_review_duration_seconds',
    help: 'Time to parse and judge one review.',
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1, 2],
    registers: [this.registry],
  });

  constructor() {
    this.total('reviews_total', 'Reviews answered.', ['result'], (counter) => {
      for (const type of ['allow', 'patch', 'refuse'] as const) {
        if (this.reviews[type] > 0) counter.inc({ result: RESULTS[type] }, this.reviews[type]);
      }
    });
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

  follow(history: History): void {
    this.gauge('history_bytes', 'The size of the history.', () => history.bytes);
    this.gauge('history_limit_bytes', 'The bound on the history.', () => history.maxBytes);
    this.gauge('history_objects', 'Objects in the history.', () => history.objects);
    this.total(
      'history_misses_total',
      'Writes to an object that was lately forgotten for lack of room.',
      [],
      (counter) => {
        counter.inc(history.misses);
      },
    );
  }

  followTables(ledger: Ledger): void {
    this.total('table_full_total', 'Times that a table of loops or culprits had no room.', ['table'], (counter) => {
      counter.inc({ table: 'loops' }, ledger.leftOut);
      counter.inc({ table: 'culprits' }, ledger.culprits.leftOut);
    });
  }

  followLeadership(leadership: { isLeader: boolean; isForwarding: boolean; forwards: Record<string, number> }): void {
    this.gauge('leader', '1 on the replica that judges for all.', () => Number(leadership.isLeader));
    this.gauge('judging_apart', '1 while this replica neither leads nor reaches the leader.', () =>
      Number(!leadership.isLeader && !leadership.isForwarding),
    );
    this.total('forwards_total', 'Reviews passed to the leader.', ['result'], (counter) => {
      for (const [result, count] of Object.entries(leadership.forwards)) counter.inc({ result }, count);
    });
  }

  countReview({ verdict, doubt, judged }: Outcome, seconds: number): void {
    this.reviews[verdict.type]++;
    this.duration.observe(seconds);
    if (doubt) this.unjudged.inc({ reason: doubt });
    if (judged?.fate === 'stopped') this.saved.inc();
  }

  countFindings({ findings, judged }: Outcome, culprit: Culprit | undefined): void {
    if (culprit && judged) {
      const writer = clip(keyOfWriter(culprit.writer), 256);
      const room = culprit.hasLooped ? MAX_WRITERS : MAX_WRITERS / 2;
      if ((culprit.isWasteful || culprit.hasLooped) && this.writers.size < room) this.writers.add(writer);
      this.repeats.inc({ writer: this.writers.has(writer) ? writer : 'other', result: judged.fate });
    }
    if (findings.some(({ skip }) => skip === UNRECORDED)) this.unrecorded.inc();
    for (const { rule, action, object } of findings.filter(isNotable)) {
      if (this.kinds.size < MAX_KINDS) this.kinds.add(object.kind);
      this.findings.inc({ rule, action, kind: this.kinds.has(object.kind) ? object.kind : 'other' });
    }
  }

  /** A counter that is kept elsewhere, and filled in when it is read. */
  private total(name: string, help: string, labelNames: string[], fill: (counter: Counter) => void): void {
    new Counter({
      name: `deadband_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        this.reset();
        fill(this);
      },
    });
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `deadband_${name}`, help, labelNames, registers: [this.registry] });
  }
}
