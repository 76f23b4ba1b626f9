// What each policy has stopped, since its status was last written.
import { REPORT_ONLY } from '../engine/exemptions.js';
import type { Outcome } from '../engine/outcome.js';
import { BoundedTable } from '../storage/bounded-table.js';
import { keyOfWriter } from '../history/writer.js';
import { policyName } from '../policy/settings.js';

export interface WriterCount {
  readonly user: string;
  stopped: number;
  wouldStop: number;
}

export interface PolicyCount {
  stopped: number;
  wouldStop: number;
  lastStoppedAt?: number;
  readonly writers: BoundedTable<WriterCount>;
}

const MAX_WRITERS = 50;

export const weightOfCount = ({ stopped, wouldStop }: WriterCount): number => stopped + wouldStop;

export class PolicyCounts {
  private readonly byPolicy = new Map<string, PolicyCount>();

  /** A write that `reportOnly` lets through counts for the policy with the action, and for those with `reportOnly`. */
  record({ findings, judged }: Outcome, now: number): void {
    if (!judged || findings.length === 0) return;
    const stopping = findings.filter(({ action }) => action !== 'Warn');
    const spared = stopping.length > 0 ? [] : findings.filter(({ skip }) => skip === REPORT_ONLY).slice(0, 1);
    const switches = spared.length > 0 ? judged.settings.policies.filter(({ spec }) => spec?.reportOnly) : [];
    const names = [...[...stopping, ...spared].flatMap(({ policy }) => policy ?? []), ...switches.map(policyName)];
    const user = keyOfWriter(judged.writer);
    const field = stopping.length > 0 ? 'stopped' : 'wouldStop';
    for (const name of new Set(names)) this.add(name, { user, stopped: 0, wouldStop: 0, [field]: 1 }, now);
  }

  /** Gives the count, and starts a new one. */
  take(name: string): PolicyCount | undefined {
    const count = this.byPolicy.get(name);
    this.byPolicy.delete(name);
    return count;
  }

  putBack(name: string, { writers, lastStoppedAt = 0 }: PolicyCount): void {
    for (const writer of writers.heaviestFirst()) this.add(name, writer, lastStoppedAt);
  }

  keepOnly(names: ReadonlySet<string>): void {
    for (const name of this.byPolicy.keys()) if (!names.has(name)) this.byPolicy.delete(name);
  }

  private add(name: string, { user, stopped, wouldStop }: WriterCount, now: number): void {
    const count = this.byPolicy.get(name) ?? {
      stopped: 0,
      wouldStop: 0,
      writers: new BoundedTable(MAX_WRITERS, weightOfCount),
    };
    this.byPolicy.set(name, count);
    for (const tally of [count, count.writers.entry(user, () => ({ user, stopped: 0, wouldStop: 0 }))]) {
      tally.stopped += stopped;
      tally.wouldStop += wouldStop;
    }
    if (stopped > 0) count.lastStoppedAt = Math.max(count.lastStoppedAt ?? 0, now);
  }
}
