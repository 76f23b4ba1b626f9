import type { Target } from '../policy/match.js';
import type { Settings } from '../policy/settings.js';
import type { History } from '../rules/history.js';
import type { Catalog } from '../schema/catalog.js';
import type { JsonObject } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { exclusionOf } from './exclusion.js';
import { untouched, type Outcome } from './outcome.js';
import { targetOf, type Request } from './request.js';
import { review } from './review.js';

export interface Policies {
  /** Nothing until the policies are known. */
  settingsFor(target: Target): Settings | undefined;
  labelsOfNamespace?(name: string): JsonObject | undefined;
}

/** One replica: the engine with its schemas, policies and history. */
export class Reviewer {
  constructor(
    readonly catalog: Catalog,
    private readonly policies: Policies,
    readonly history: History,
  ) {}

  review(request: Request, now: number): Outcome {
    const schema = this.schemaFor(request);
    const namespaceLabels = request.namespace ? this.policies.labelsOfNamespace?.(request.namespace) : undefined;
    const settings = this.policies.settingsFor(targetOf(request, namespaceLabels));
    if (!schema || !settings) {
      const excluded = exclusionOf(request);
      return untouched(excluded ? { excluded } : { doubt: schema ? 'no-policy' : 'no-schema' });
    }
    const outcome = review(request, { schema, settings, history: this.history, now });
    if (outcome.remembered) this.history.store(outcome.remembered.key, outcome.remembered.memory);
    return outcome;
  }

  private schemaFor({ kind, subresource, stage }: Request): KindSchema | undefined {
    // A Scale isn't shaped like its parent. Neither it nor a watched write is ever patched.
    if (subresource === 'scale') return this.catalog.bare(kind);
    return this.catalog.ofKind(kind) ?? (stage === 'watch' ? this.catalog.bare(kind) : undefined);
  }
}
