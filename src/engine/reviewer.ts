import type { History } from '../history/history.js';
import { targetOf, type Write } from '../history/write.js';
import type { Target } from '../policy/match.js';
import type { Settings } from '../policy/settings.js';
import type { Catalog } from '../schema/catalog.js';
import type { JsonObject } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { exclusionOf } from './exclusion.js';
import { judge } from './judge.js';
import { untouched, type Outcome } from './outcome.js';

export interface Policies {
  /** Nothing until the policies are known. */
  settingsFor(target: Target): Settings | undefined;
  labelsOfNamespace?(name: string): JsonObject | undefined;
}

/** The engine with its schemas, policies and history. It finds those that a write needs, judges it, and stores the history. */
export class Reviewer {
  constructor(
    readonly catalog: Catalog,
    readonly policies: Policies,
    readonly history: History,
    /** Whether what an outcome holds can be recorded. If not, the write passes. */
    private readonly canRecord: (write: Write, outcome: Outcome) => boolean = () => true,
  ) {}

  review(write: Write, now: number, schema = this.schemaFor(write)): Outcome {
    const excluded = exclusionOf(write);
    if (excluded) return untouched({ excluded });
    const namespaceLabels = write.namespace ? this.policies.labelsOfNamespace?.(write.namespace) : undefined;
    const settings = this.policies.settingsFor(targetOf(write, namespaceLabels));
    if (!schema || !settings) return untouched({ doubt: schema ? 'no-policy' : 'no-schema' });
    const knowledge = { schema, settings, history: this.history, now };
    let outcome = judge(write, knowledge);
    // A hold that can't be recorded must not happen, so the write is judged again with nothing enforced.
    if (!this.canRecord(write, outcome))
      outcome = judge(write, { ...knowledge, settings: { ...settings, unrecorded: true } });
    for (const [key, memory] of outcome.remembered ?? []) this.history.store(key, memory);
    if (outcome.judged?.isWork && !write.dryRun) this.history.work.add(outcome.judged.writer, now);
    return outcome;
  }

  /** For a write that can't be compared with an earlier one. Nothing shows it to be a repeat, so it counts as work. */
  passOver({ user, fieldManager }: Write, now: number): Outcome {
    this.history.work.add({ user, manager: fieldManager }, now);
    return untouched({ doubt: 'incomplete' });
  }

  schemaFor({ kind, subresource, source }: Write): KindSchema | undefined {
    // A Scale isn't shaped like its parent. Neither it nor a settled write is ever patched.
    if (subresource === 'scale') return this.catalog.bare(kind);
    return this.catalog.ofKind(kind) ?? (source.settled ? this.catalog.bare(kind) : undefined);
  }
}
