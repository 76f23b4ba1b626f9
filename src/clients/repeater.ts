// A client that polls, or that floods Events. It adds up the stretches of time in which one of its pods did so.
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

const MAX_REQUEST_TYPES = 64;
const MAX_COUNTED = 10_000;

export const ruleOf = (request: Request): Repeater['rule'] => (isRead(request) ? 'polling' : 'flooding');

export class Repeater {
  readonly rule: 'polling' | 'flooding';
  readonly sources = new Set<string>();
  readonly namespaces = new Set<string>();
  repeats = 0;
  requestMs = 0;
  /** For how long at least one of its pods repeated itself too often. */
  activeMs = 0;
  firstAt = Infinity;
  lastAt = -Infinity;
  private readonly byType = new Map<string, Repeated>();

  constructor(readonly first: Request) {
    this.rule = ruleOf(first);
  }

  /** The costliest first. */
  get repeated(): Repeated[] {
    return [...this.byType.values()].sort((a, b) => b.requestMs - a.requestMs || b.repeats - a.repeats);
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
    this.addToType(stretch);
  }

  private addToType({ commonest, repeats, requestMs, targets, mostOfOne }: Stretch): void {
    const key = `${this.rule === 'polling' ? commonest.verb : ''} ${commonest.group} ${commonest.resource}`;
    const ofType = this.byType.get(key) ?? { example: commonest, repeats: 0, requestMs: 0, targets: 0, mostOfOne: 0 };
    if (this.byType.size < MAX_REQUEST_TYPES) this.byType.set(key, ofType);
    if (mostOfOne > ofType.mostOfOne) Object.assign(ofType, { example: commonest, mostOfOne });
    ofType.repeats += repeats;
    ofType.requestMs += requestMs;
    ofType.targets = Math.max(ofType.targets, targets);
  }
}
