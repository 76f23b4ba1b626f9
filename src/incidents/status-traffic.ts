// Each kind's share of updates that touch only the status. They wake the owner's controller, often for nothing.
import type { Change } from '../diff/change.js';
import { isUnderStatus } from '../diff/path.js';
import type { Write } from '../history/write.js';
import { listAt, member, textAt } from '../schema/json.js';

export interface KindTraffic {
  readonly group: string;
  readonly kind: string;
  readonly updates: number;
  readonly statusOnly: number;
  readonly share: number;
  /** The kinds that own the objects whose status was written. */
  readonly wakes: readonly string[];
  readonly advice?: string;
}

const GENERATION_ADVICE =
  'Status-only updates wake the owner for nothing, unless it reads that status. ' +
  'Filter them with a generation predicate: builder.WithPredicates(predicate.GenerationChangedPredicate{}).';

/** Fewer are part of any rollout, and no reason for advice. */
const WORTH_ADVICE = 20;

export class StatusTraffic {
  private readonly kinds = new Map<
    string,
    { group: string; kind: string; updates: number; statusOnly: number; wakes: Set<string>; filterable: boolean }
  >();

  count({ kind: { group, kind }, object, oldObject }: Write, changes: readonly Change[]): void {
    const tally = this.kinds.get(`${group}/${kind}`) ?? {
      group,
      kind,
      updates: 0,
      statusOnly: 0,
      wakes: new Set(),
      filterable: true,
    };
    this.kinds.set(`${group}/${kind}`, tally);
    tally.updates++;
    if (changes.length === 0 || !changes.every(({ path }) => isUnderStatus(path))) return;
    tally.statusOnly++;
    // A predicate on the generation hides real changes where there is none, and nothing where the status moves it too.
    const was = member(oldObject.metadata, 'generation');
    const is = member(object.metadata, 'generation');
    tally.filterable &&= is !== undefined && is === was;
    const owners = listAt(object.metadata, 'ownerReferences');
    const controllers = owners.filter((owner) => member(owner, 'controller') === true);
    for (const owner of controllers.length > 0 ? controllers : owners) tally.wakes.add(textAt(owner, 'kind') ?? '');
  }

  /** Busiest first. */
  byKind(): KindTraffic[] {
    return [...this.kinds.values()]
      .filter(({ statusOnly }) => statusOnly > 0)
      .sort((a, b) => b.statusOnly - a.statusOnly)
      .map(({ wakes, filterable, ...tally }) => ({
        ...tally,
        share: tally.statusOnly / tally.updates,
        wakes: [...wakes],
        advice: filterable && wakes.size > 0 && tally.statusOnly >= WORTH_ADVICE ? GENERATION_ADVICE : undefined,
      }));
  }
}
