import type { EquivalenceName } from '../diff/place.js';
import type { Diagnosis } from './loops.js';

const ONE_SPELLING = 'Compare parsed values, not their text (Quantity.Cmp, equality.Semantic.DeepEqual).';

const BY_CAUSE: Record<Diagnosis['cause'], string> = {
  empty:
    'Guard the assignment, so that an empty map or list stays nil: if len(x) > 0. Compare with equality.Semantic.DeepEqual.',
  default: 'Keep the server defaults: change only the fields that the controller owns, on the object that it read.',
  quantity: ONE_SPELLING,
  'date-time': ONE_SPELLING,
  duration: ONE_SPELLING,
  json: "Sort the map's keys when encoding the JSON, or compare the decoded values.",
  order: "Sort the map's keys before building the list. Go's map order differs on every run.",
  'transition-time': 'Use meta.SetStatusCondition, which moves lastTransitionTime only when the status changes.',
  'ownership-time':
    'Leave empty values and nulls out of what is applied. The server discards them, but notes a change.',
  noise:
    'Keep timestamps and request ids out of the object: log them, or put them in an Event. ' +
    'Add predicate.GenerationChangedPredicate, so that a status write does not wake its own controller.',
  'new-values': 'Write the field only when its inputs change, and derive it from them alone.',
  removal:
    'One writer removes what another adds. Make the remover keep the fields that it does not own: ' +
    'merge into the stored value, or use server-side apply.',
  flip: 'Give the field one owner. Take it out of the desired state of every other writer.',
  'no-change':
    'Keep the server defaults in the desired object, and guard empty maps (if len(x) > 0), so that it compares equal ' +
    'to the stored one. Do not requeue just because an update was sent.',
  undone: 'Do not requeue just because an update was sent: compare the resourceVersion before and after.',
  recreate:
    'Update the object in place. If an immutable field differs, look for a server default that the controller lacks.',
  growth: 'Look for the item in the list before appending it. For conditions, use meta.SetStatusCondition.',
};

const BY_EQUIVALENCE: Record<EquivalenceName, string> = {
  EmptyIsAbsent: BY_CAUSE.empty,
  Unordered: BY_CAUSE.order,
  Quantity: ONE_SPELLING,
  Duration: ONE_SPELLING,
  JSON: BY_CAUSE.json,
};

const ONE_WRITER_FLIPS =
  'One controller wants several values, usually one for each parent of a shared object. ' +
  'Make the value independent of the parent, or give each parent its own key.';

/** What to change in the controller. */
export function likelyFix({ rule, cause, equivalence, writers }: Diagnosis): string {
  if (equivalence) return BY_EQUIVALENCE[equivalence];
  return rule === 'oscillation' && cause === 'flip' && writers.length === 1 ? ONE_WRITER_FLIPS : BY_CAUSE[cause];
}

export const GENERATION_ADVICE =
  'Status-only updates wake the owner for nothing, unless it reads that status. ' +
  'Filter them with a generation predicate: builder.WithPredicates(predicate.GenerationChangedPredicate{}).';
