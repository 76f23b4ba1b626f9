// The policy that has been suggested for one loop or incident. It stands, unless it is in force and the loop goes on.
import { SECOND } from '../diff/time-units.js';
import type { Sample } from '../incidents/sample.js';
import type { SampledSearch } from './sampled-search.js';
import type { Proposal } from './proposals.js';
import type { Remedy } from './remedy.js';
import type { Stepwise } from './stepwise.js';

/** So many writes under a policy, for so long and with none stopped, show that it doesn't work. A hot loop needs 10 s. */
const GOES_ON = { writes: 10, forMs: 20 * SECOND };

export class StandingRemedy {
  /** The names of the policies that it has been handed out as. */
  readonly names = new Set<string>();
  search?: SampledSearch;
  /** What was known of the loop when that search began. If it changes, a new search begins. */
  facts = '';
  private proposal?: Proposal;
  private hasFailed = false;
  /** The writes that its policy has let through in a row. */
  private stored?: { readonly since: number; readonly writes: number };

  get isSettled(): boolean {
    return this.proposal !== undefined && !this.hasFailed;
  }

  /** To be told of each of its writes. */
  watch({ at, fate, settings }: Sample): void {
    if (fate === 'stopped') this.trust();
    const isInForce = !settings.reportOnly && settings.policies.some(({ metadata }) => this.names.has(metadata.name));
    if (fate !== 'stored' || !isInForce || this.hasFailed) return;
    const since = this.stored?.since ?? at;
    this.stored = { since, writes: (this.stored?.writes ?? 0) + 1 };
    this.hasFailed = this.stored.writes >= GOES_ON.writes && at - since >= GOES_ON.forMs;
    if (this.hasFailed) this.search = undefined;
  }

  /** A policy that has failed gives way only to another, which is sought on a full set of new writes. */
  *remedy(find: (samples: readonly Sample[]) => Stepwise<Remedy>): Stepwise<Remedy> {
    if (this.proposal && (this.isSettled || !this.search?.isFull)) return { proposal: this.proposal };
    const found = yield* this.search ? this.search.solve(find) : find([]);
    if (found.proposal && JSON.stringify(found.proposal) !== JSON.stringify(this.proposal)) {
      this.proposal = found.proposal;
      this.trust();
    }
    return this.proposal ? { proposal: this.proposal } : found;
  }

  private trust(): void {
    this.hasFailed = false;
    this.stored = undefined;
  }
}
