// Which objects an incident's policy covers: exactly those on which it has looped.
import { splitName } from '../incidents/looping-objects.js';
import { MAX_ITEMS } from '../policy/fields.js';
import type { Match } from '../policy/spec.js';

const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

/** `kubectl apply` copies a policy into an annotation, which may have 256 KiB. */
const PART = { objects: 5000, characters: 100_000 };

const distinct = (items: readonly string[]): string[] => [...new Set(items)].sort();

/** Names and namespaces take in every pairing of the two, so they serve only where each pairing is one of the objects. */
export function matchOf(keys: readonly string[]): Match {
  const objects = keys.map(splitName);
  const names = distinct(objects.map(({ name }) => name));
  const values = distinct(objects.flatMap(({ namespace }) => namespace ?? []));
  const isEveryPairing = names.length * Math.max(values.length, 1) === keys.length;
  const fits = Math.max(names.length, values.length) <= MAX_ITEMS && !names.some((name) => name.includes('*'));
  if (!isEveryPairing || !fits) return { objects: distinct(keys) };
  const matchExpressions = [{ key: NAMESPACE_LABEL, operator: 'In' as const, values }];
  return { names, ...(values.length > 0 && { namespaceSelector: { matchExpressions } }) };
}

/** The objects of a match that `matchOf` has made. */
export function objectsIn({ objects, names = [], namespaceSelector }: Match = {}): string[] {
  const namespaces = namespaceSelector?.matchExpressions?.find(({ key }) => key === NAMESPACE_LABEL)?.values;
  return objects ?? namespaces?.flatMap((namespace) => names.map((name) => `${namespace}/${name}`)) ?? names;
}

/** It only grows, so that a policy which is applied again never uncovers an object. */
export class Scope {
  /** Each part is one policy. It is named after its first object, so that the name stays as it grows. */
  readonly parts: string[][] = [];
  private readonly covered = new Set<string>();
  private charactersInLast = 0;

  constructor(private readonly maxParts: number) {}

  /** Tells whether that has changed it. */
  takeIn(keys: readonly string[]): boolean {
    const sizeBefore = this.covered.size;
    for (const key of keys.filter((one) => !this.covered.has(one)).sort()) this.partFor(key)?.push(key);
    return this.covered.size > sizeBefore;
  }

  shareOf(keys: readonly string[]): number {
    return keys.filter((key) => this.covered.has(key)).length / Math.max(keys.length, 1);
  }

  private partFor(key: string): string[] | undefined {
    const last = this.parts.at(-1);
    const isFull = !last || last.length >= PART.objects || this.charactersInLast > PART.characters;
    if (isFull && this.parts.length >= this.maxParts) return undefined;
    if (isFull) this.parts.push([]);
    this.charactersInLast = (isFull ? 0 : this.charactersInLast) + key.length;
    this.covered.add(key);
    return this.parts.at(-1);
  }
}
