// Admission sees a write after defaulting, so it can only guess which field an idle write was sent for.
import { patternOf } from '../diff/path.js';
import { isSameManager } from '../history/writer.js';
import { managedFieldsIn, ownersOfPath } from '../patch/managed-fields.js';
import { isTool } from '../policy/people.js';
import type { Cause } from '../rules/rule.js';
import { SENT_WHOLE, UNEXPLAINED } from '../rules/wasted.js';
import { defaultsIn, rootSpot } from '../schema/defaults.js';
import { listAt } from '../schema/json.js';
import { within } from '../schema/step-budget.js';
import type { Sample } from './sample.js';

const MAX_FIELDS = 12;
const MAX_STEPS = 100_000;

/** The fields that have their defaults, unless somebody else made them. */
function defaultedFields({ write: { oldObject, subresource }, schema, writer }: Sample): string[] {
  // A custom resource with no owner is an operator's input. The operator reads it, and does not build it.
  if (schema.custom && listAt(oldObject.metadata, 'ownerReferences').length === 0) return [];
  const entries = managedFieldsIn(oldObject);
  const mayBeOwn = ({ manager }: { manager: string }): boolean =>
    writer.manager === undefined ? !isTool(manager) : isSameManager(manager, writer.manager);
  const paths = [...defaultsIn(oldObject, rootSpot(schema))]
    .map(({ path }) => path)
    .filter(([section]) => (section === 'status') === (subresource === 'status'))
    .filter((path) => ownersOfPath(entries, path).every(mayBeOwn));
  return [...new Set(paths.map(patternOf))].slice(0, MAX_FIELDS);
}

/** The cause's fix, with the likely fields if it has no better lead. */
export function fixWithLikelyFields(cause: Cause, sample: Sample): string {
  const fields = [UNEXPLAINED, SENT_WHOLE].includes(cause)
    ? (within(MAX_STEPS, () => defaultedFields(sample)) ?? [])
    : [];
  if (fields.length === 0) return cause.fix;
  return `${cause.fix} If the desired object is built from scratch, it likely lacks these server defaults: ${fields.join(', ')}.`;
}
