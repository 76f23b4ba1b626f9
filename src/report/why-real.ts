// Why a change counts, for those who expected it not to.
import type { Change } from '../diff/change.js';
import { EQUIVALENCES, undeclaredEquivalence } from '../diff/equivalences.js';
import { shapeAt } from '../diff/path.js';
import type { Value } from '../schema/json.js';
import type { Shape } from '../schema/shape.js';

const isEmpty = (value: Value): boolean => typeof value === 'object' && Object.keys(value ?? {}).length === 0;

function whyPresenceCounts(value: Value, shape: Shape): string | undefined {
  if (value === '' || value === 0 || value === false) return 'a zero value is not the same as absent';
  if (!isEmpty(value)) return undefined;
  if (shape.type === 'opaque') return 'the schema says nothing of this field, so empty is not absent';
  return shape.type === 'struct' ? 'an empty struct can turn a feature on' : 'here, empty is not the same as absent';
}

export function whyReal(change: Change, root: Shape): string {
  const { before, after } = change;
  if (before === undefined) return whyPresenceCounts(after, shapeAt(root, change.path)) ?? 'the field is added';
  if (after === undefined) return whyPresenceCounts(before, shapeAt(root, change.path)) ?? 'the field is removed';
  const equivalence = undeclaredEquivalence(before, after);
  if (equivalence === 'order') return 'order matters in this list';
  const spelling = equivalence && EQUIVALENCES[equivalence].as;
  if (spelling) return `equal as ${spelling}, but neither the schema nor a policy declares that for this field`;
  return change.noise ? 'only a timestamp or id differs, which someone may read back' : 'the value differs';
}
