// Which objects a culprit's policy covers.
import { keyOfName, type ObjectName } from '../history/write.js';
import type { Match, PolicySpec } from '../policy/spec.js';

const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

/** Only what means nothing, and a time or an id, is safe to stop on objects that have not looped. */
export const needsScope = ({ yields, oscillation, wasted, equivalences, churn }: PolicySpec): boolean =>
  (yields ?? oscillation ?? wasted ?? equivalences) !== undefined || (churn !== undefined && churn.timers !== 'Pass');

const distinct = <T>(items: readonly T[]): T[] => [...new Set(items)].sort();

function matchOf(objects: readonly ObjectName[]): Required<Pick<Match, 'kinds' | 'names'>> & Match {
  const kinds = new Map(objects.map(({ group, kind }) => [`${group}/${kind}`, { group, kind }]));
  const values = distinct(objects.flatMap(({ namespace }) => namespace ?? []));
  const matchExpressions = [{ key: NAMESPACE_LABEL, operator: 'In' as const, values }];
  return {
    kinds: [...kinds.values()],
    names: distinct(objects.map(({ name }) => name)),
    ...(values.length > 0 && { namespaceSelector: { matchExpressions } }),
  };
}

/** A match takes in every pairing of its kinds, names and namespaces. */
function sizeOf(objects: readonly ObjectName[]): number {
  const { kinds, names } = matchOf(objects);
  return kinds.length * names.length * distinct(objects.map(({ namespace }) => namespace)).length;
}

/**
 * A match for these objects, and how many of them it covers. It can't have both namespaced objects and others. With
 * `isExact` it covers no other object, and so may leave some of these out.
 */
export function scopeOf(all: readonly ObjectName[], isExact: boolean): { match: Match; covered: number } {
  const alike = all.filter(({ name, namespace }) => !name.includes('*') && !namespace === !all[0]?.namespace);
  let objects = [...new Map(alike.map((object) => [keyOfName(object), object])).values()];
  if (isExact && sizeOf(objects) > objects.length) {
    objects = objects.reduce<ObjectName[]>(
      (some, object) => (sizeOf([...some, object]) === some.length + 1 ? [...some, object] : some),
      [],
    );
  }
  return { match: matchOf(objects), covered: objects.length };
}
