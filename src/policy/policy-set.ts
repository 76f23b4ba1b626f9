import { LRUCache } from 'lru-cache';
import { spend, within } from '../schema/step-budget.js';
import { compileMatch, type Matcher, type Target } from './match.js';
import { mergeSettings, type Settings } from './settings.js';
import type { PolicyResource } from './spec.js';

interface Entry {
  /** The place in the merge order. */
  readonly rank: number;
  readonly resource: PolicyResource;
  readonly matches: Matcher;
}

const ANY = '*';

const scopeOf = ({ kind, metadata }: PolicyResource): string =>
  kind === 'LoopPolicy' ? (metadata.namespace ?? 'default') : ANY;

function inMergeOrder(a: PolicyResource, b: PolicyResource): number {
  if (a.kind !== b.kind) return a.kind === 'ClusterLoopPolicy' ? -1 : 1;
  return Number(a.metadata.name > b.metadata.name) - Number(a.metadata.name < b.metadata.name);
}

function kindsOf({ spec }: PolicyResource): Set<string> {
  const kinds = spec?.match?.kinds?.map(({ kind = ANY }) => kind) ?? [];
  return new Set(kinds.length === 0 || kinds.includes(ANY) ? [ANY] : kinds);
}

/** Enough to try 5,000 policies on one write. */
const MAX_MATCHING_STEPS = 50_000;

const NOTHING_ENFORCED: Settings = { ...mergeSettings([]), incomplete: true };

const MAX_MERGED_ITEMS = 1_000_000;

const itemsIn = ({ policies, exemptUsers, exemptGroups, exemptPaths, yields }: Settings): number =>
  1 + 10 * policies.length + exemptUsers.length + exemptGroups.length + exemptPaths.length + yields.length;

/** Valid policies, indexed so that a review never looks at one for another namespace or kind. */
export class PolicySet {
  private readonly index = new Map<string, Map<string, Entry[]>>();
  private readonly merged = new LRUCache<string, Settings>({
    max: 1024,
    maxSize: MAX_MERGED_ITEMS,
    sizeCalculation: itemsIn,
  });

  constructor(readonly resources: readonly PolicyResource[] = []) {
    for (const [rank, resource] of resources.toSorted(inMergeOrder).entries()) {
      const entry = { rank, resource, matches: compileMatch(resource.spec?.match) };
      const byKind = this.index.get(scopeOf(resource)) ?? new Map<string, Entry[]>();
      this.index.set(scopeOf(resource), byKind);
      for (const kind of kindsOf(resource)) {
        if (!byKind.has(kind)) byKind.set(kind, []);
        byKind.get(kind)?.push(entry);
      }
    }
  }

  /** While it is unsure whether some policy matches, nothing is enforced: that one may be a tenant's cap. */
  settingsFor(target: Target): Settings {
    return within(MAX_MATCHING_STEPS, () => this.matchAndMerge(target)) ?? NOTHING_ENFORCED;
  }

  private matchAndMerge(target: Target): Settings {
    const matching: Entry[] = [];
    let unsure = false;
    for (const entry of [...this.candidates(ANY, target.kind), ...this.candidates(target.namespace, target.kind)]) {
      spend(8);
      const match = entry.matches(target);
      if (match === 'unsure') unsure = true;
      else if (match) matching.push(entry);
    }
    const settings = this.merge(matching.sort((a, b) => a.rank - b.rank));
    return unsure ? { ...settings, incomplete: true } : settings;
  }

  private candidates(scope: string | undefined, kind: string): Entry[] {
    const byKind = scope ? this.index.get(scope) : undefined;
    return byKind ? [...(byKind.get(ANY) ?? []), ...(byKind.get(kind) ?? [])] : [];
  }

  private merge(entries: readonly Entry[]): Settings {
    const key = entries.reduce((ranks, { rank }) => `${ranks},${rank}`, '');
    let settings = this.merged.get(key);
    if (!settings) {
      settings = mergeSettings(entries.map(({ resource }) => resource));
      this.merged.set(key, settings);
    }
    return settings;
  }
}
