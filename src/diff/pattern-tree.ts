// A trie of path patterns, so that a path is tested only against the patterns that could match it.
import { spend } from '../schema/step-budget.js';
import { segmentOf, type Path } from './path.js';
import type { Pattern } from './pattern.js';

/** Every segment with a wildcard in it shares one branch. */
const WILDCARD = '*';

export class PatternTree {
  private readonly endingHere: Pattern[] = [];
  private branches?: Map<string, PatternTree>;

  add(pattern: Pattern, depth = 0): void {
    const segment = pattern.segments[depth];
    if (segment === undefined) {
      this.endingHere.push(pattern);
      return;
    }
    const key = segment.includes(WILDCARD) ? WILDCARD : segment;
    this.branches ??= new Map<string, PatternTree>();
    const branch = this.branches.get(key) ?? new PatternTree();
    this.branches.set(key, branch);
    branch.add(pattern, depth + 1);
  }

  /** Whether one of the patterns for the path, or for an ancestor of it, `matches` the path. */
  some(path: Path, matches: (pattern: Pattern, path: Path) => boolean, depth = 0): boolean {
    spend(2);
    if (this.endingHere.some((pattern) => matches(pattern, path))) return true;
    const step = path[depth];
    if (step === undefined) return false;
    const exact = this.branches?.get(segmentOf(step));
    const wildcard = this.branches?.get(WILDCARD);
    if (exact?.some(path, matches, depth + 1)) return true;
    return wildcard !== undefined && wildcard !== exact && wildcard.some(path, matches, depth + 1);
  }
}
