// Admission sees attempts, and any of them may be refused later. This is how the history learns that one was stored.
import { isUnderStatus, type Path } from '../../diff/path.js';
import { member, objectAt, withMember, type JsonObject } from '../../schema/json.js';
import { ifAffordable } from '../../schema/step-budget.js';
import type { ReviewContext } from '../context.js';
import { SECOND } from '../../diff/time-units.js';
import type { Attempt, Fingerprint } from '../memory.js';
import { generationOf } from '../version.js';

/** What a review shows of a field. `path` is there only if the write changes it. */
export interface Observation {
  readonly value: Fingerprint;
  readonly path?: Path;
  readonly to?: Fingerprint;
  readonly managedAt?: number;
}

/** Kubernetes counts it up with each new pod template, so it differs after a round trip. */
const REVISION = 'deployment.kubernetes.io/revision';

const contents = new WeakMap<JsonObject, JsonObject>();

/** The object without its status, and without what the server keeps. */
export function contentOf(object: JsonObject): JsonObject {
  const { metadata } = object;
  const content = contents.get(object) ?? {
    ...withMember(object, 'status', undefined),
    metadata: [
      withMember(objectAt(metadata, 'annotations'), REVISION, undefined),
      ...['labels', 'finalizers', 'ownerReferences'].map((key) => member(metadata, key) ?? null),
    ],
  };
  contents.set(object, content);
  return content;
}

export const resultOf = (path: Path, { after, fingerprint }: ReviewContext): Fingerprint | undefined =>
  ifAffordable(() => fingerprint(isUnderStatus(path) ? after.status : contentOf(after)));

/**
 * Whether an attempt to set `value` was stored.
 *
 * - `shown`: `oldObject` has the value.
 * - `proved`: the same write comes again and gives the very same object, yet the generation has moved.
 * - `likely`: the same, but only the managedFields time has moved.
 * - `unknown`: other fields have changed, which explains any new generation or time.
 */
export function wasStored(
  value: Fingerprint,
  attempt: Attempt,
  { value: stored, path, to, managedAt }: Observation,
  context: ReviewContext,
): 'shown' | 'proved' | 'likely' | 'unknown' | undefined {
  if (value === stored) return 'shown';
  if (!path || to !== value) return undefined;
  if (attempt.result === undefined || attempt.result !== resultOf(path, context)) return 'unknown';
  // managedFields times are whole seconds. A field that is absent has no manager.
  if (managedAt !== undefined && managedAt <= attempt.at - 2 * SECOND) return undefined;
  const generations = generationsSince(attempt, path, context);
  if (generations > 0 && stored === attempt.from) return 'proved';
  if (path[0] === 'spec' && generations < 2) return undefined;
  return managedAt === attempt.managedAt ? undefined : 'likely';
}

/** NaN where a change to the path moves no generation. */
function generationsSince(attempt: Attempt, path: Path, context: ReviewContext): number {
  const movesGeneration = !isUnderStatus(path) && !(context.schema.custom && path[0] === 'metadata');
  return movesGeneration ? (generationOf(context) ?? NaN) - (attempt.generation ?? NaN) : NaN;
}
