// The objects on which an incident shows, by `namespace/name`.
import type { ObjectName } from '../history/write.js';

/** How many names all incidents may keep together, beyond a few examples each. Those that are no loop yet get half. */
const MAX_NAMES = 40_000;

export const MAX_EXAMPLES = 3;

/** When this many writes in a row were to known objects, few others are likely to be in the loop. */
const KNOWN_IN_A_ROW = 20;

export class NameBudget {
  used = 0;
}

/** How much of the budget an object may draw on. */
export const CLAIMS = { example: 0, suspect: MAX_NAMES / 2, looping: MAX_NAMES };

const keyOf = ({ namespace, name }: ObjectName): string => (namespace ? `${namespace}/${name}` : name);

export class LoopingObjects {
  /** By object, the time until which it counts as looping. */
  private readonly until = new Map<string, number>();
  private knownInARow = 0;

  constructor(private readonly budget: NameBudget) {}

  get size(): number {
    return this.until.size;
  }

  /** The writer has come round to objects that it has written before, or there is no room for more. */
  get areAllKnown(): boolean {
    return this.knownInARow >= Math.min(this.size, KNOWN_IN_A_ROW);
  }

  add(object: ObjectName, until: number, claim: number): void {
    const key = keyOf(object);
    const joins = !this.until.has(key) && (this.size < MAX_EXAMPLES || this.budget.used < claim);
    this.knownInARow = joins ? 0 : this.knownInARow + 1;
    this.budget.used += Number(joins);
    if (joins || this.until.has(key)) this.until.set(key, until);
  }

  renew(object: ObjectName, until: number): void {
    const key = keyOf(object);
    if (this.until.has(key)) this.until.set(key, until);
  }

  /** Those that were looping at that time, in the order that they came. */
  at(time: number): string[] {
    return [...this.until].flatMap(([key, until]) => (until >= time ? key : []));
  }

  examplesAt(time: number): string[] {
    const examples: string[] = [];
    for (const [key, until] of this.until) if (until >= time && examples.push(key) === MAX_EXAMPLES) break;
    return examples;
  }

  forgetQuietAt(time: number): void {
    for (const [key, until] of this.until) if (until < time && this.until.delete(key)) this.budget.used--;
  }
}

export function splitName(key: string): { namespace?: string; name: string } {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}
