// A client that polls, or that floods Events: the sum of the stretches in which one of its pods did so too often.
import { isRead, type Request } from './request.js';
import { lengthOf, type Stretch } from './too-often.js';

/** Its repeats with one verb, to one resource. */
export interface Repeated {
  example: Request;
  repeats: number;
  requestMs: number;
  /** The most different requests, and the most repeats of one, in one stretch. */
  targets: number;
  mostOfOne: number;
}

const MAX_SORTS = 64;
const MAX_COUNTED = 10_000;

export const ruleOf = (request: Request): Repeater['rule'] => (isRead(request) ? 'polling' : 'flooding');

export class Repeater {
  readonly rule: 'polling' | 'flooding';
  readonly sources = new Set<string>();
  readonly namespaces = new Set<string>();
  repeats = 0;
  requestMs = 0;
  /** For how long any of its pods was at it. */
  activeMs = 0;
  firstAt = Infinity;
  lastAt = -Infinity;
  private readonly sorts = new Map<string, Repeated>();

  constructor(readonly first: Request) {
    this.rule = ruleOf(first);
  }

  /** The costliest first. */
  get repeated(): Repeated[] {
    return [...this.sorts.values()].sort((a, b) => b.requestMs - a.requestMs || b.repeats - a.repeats);
  }

  add(stretch: Stretch): void {
    const { since, commonest, repeats, requestMs } = stretch;
    const end = since + lengthOf(stretch);
    this.repeats += repeats;
    this.requestMs += requestMs;
    this.activeMs += Math.max(end - Math.max(since, this.lastAt), 0);
    this.firstAt = Math.min(this.firstAt, since);
    this.lastAt = Math.max(this.lastAt, end);
    if (this.sources.size < MAX_COUNTED) this.sources.add(commonest.source);
    if (this.namespaces.size < MAX_COUNTED) for (const namespace of stretch.namespaces) this.namespaces.add(namespace);
    this.addSort(stretch);
  }

  private addSort({ commonest, repeats, requestMs, targets, mostOfOne }: Stretch): void {
    const key = `${this.rule === 'polling' ? commonest.verb : ''} ${commonest.group} ${commonest.resource}`;
    const sort = this.sorts.get(key) ?? { example: commonest, repeats: 0, requestMs: 0, targets: 0, mostOfOne: 0 };
    if (this.sorts.size < MAX_SORTS) this.sorts.set(key, sort);
    if (mostOfOne > sort.mostOfOne) Object.assign(sort, { example: commonest, mostOfOne });
    sort.repeats += repeats;
    sort.requestMs += requestMs;
    sort.targets = Math.max(sort.targets, targets);
  }
}
