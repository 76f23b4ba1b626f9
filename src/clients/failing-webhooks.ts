// A webhook that is down fails the writes of many writers to many objects. They are counted as one finding.
import type { Run } from '../history/memory.js';
import { ENDLESS, extendRun, isEndless, isHot } from '../history/pace.js';
import { BoundedTable } from '../storage/bounded-table.js';
import { keyOfName, objectNameOf, type ObjectName, type Write } from '../history/write.js';
import type { Writer } from '../history/writer.js';

/** The failed writes to one object. */
export interface Victim {
  readonly object: ObjectName;
  failures: number;
}

export interface FailingWebhook {
  readonly name: string;
  /** The latest answer, without what may be a value. */
  answer: string;
  failures: number;
  readonly firstAt: number;
  lastAt: number;
  /** It has failed for as long as the rule `rejected` asks. */
  keepsFailing: boolean;
  readonly victims: BoundedTable<Victim>;
  readonly writers: Map<string, Writer>;
  quick?: Run;
  slow?: Run;
}

const MAX = { webhooks: 100, victims: 1000, writers: 100 };

const byFailures = ({ failures }: { failures: number }): number => failures;

export class FailingWebhooks {
  private readonly byName = new BoundedTable<FailingWebhook>(MAX.webhooks, byFailures);

  /** Passes over a write that no webhook failed. */
  record(write: Write, now: number): void {
    const { refusal, user, fieldManager: manager } = write;
    const name = refusal?.failedWebhook;
    if (!refusal || name === undefined) return;
    const webhook = this.byName.entry(name, () => ({
      name,
      answer: '',
      failures: 0,
      firstAt: now,
      lastAt: now,
      keepsFailing: false,
      victims: new BoundedTable<Victim>(MAX.victims, byFailures),
      writers: new Map(),
    }));
    webhook.answer = `${refusal.code} (${refusal.by ?? name})`;
    webhook.failures++;
    webhook.lastAt = now;
    webhook.quick = extendRun(webhook.quick, now);
    webhook.slow = extendRun(webhook.slow, now, ENDLESS.pauseMs);
    webhook.keepsFailing ||= isHot(webhook.quick) || isEndless(webhook.slow);
    const object = { ...objectNameOf(write), uid: undefined };
    webhook.victims.entry(keyOfName(object), () => ({ object, failures: 0 })).failures++;
    if (webhook.writers.size < MAX.writers) webhook.writers.set(user ?? '', { user, manager });
  }

  /** Every webhook that failed a write, the worst first. */
  all(): FailingWebhook[] {
    return this.byName.heaviestFirst();
  }
}
