// A log or a watch shows more than the chart sends to the webhook. A policy has to work on what is sent.
import { isUnderStatus } from '../diff/path.js';
import type { Writer } from '../history/writer.js';
import type { Sample } from '../incidents/sample.js';
import { managedFieldsIn, ownersOfPath } from '../patch/managed-fields.js';
import { isControlPlane, isKubernetes } from '../policy/control-plane.js';
import { member } from '../schema/json.js';

export interface AsSent {
  readonly samples: readonly Sample[];
  /** The webhook could tell that these writes were stored. */
  readonly hasEvidence: boolean;
}

const isHidden = (writer: Writer): boolean => isControlPlane(writer.user ?? '') || isKubernetes(writer);

/** When a hidden writer undoes a write, only the generation or managedFields can show that it had been stored. */
function leavesEvidence({ write: { oldObject }, changes }: Sample): boolean {
  const entries = managedFieldsIn(oldObject);
  const hasGeneration = member(oldObject.metadata, 'generation') !== undefined;
  const movesGeneration = ({ path }: Sample['changes'][number]): boolean =>
    hasGeneration && !isUnderStatus(path) && path[0] !== 'metadata';
  return changes.some((change) => movesGeneration(change) || ownersOfPath(entries, change.path).length > 0);
}

/** `writers` are all that take part in the loop. If all are hidden, the replay says that they are exempt. */
export function asSent(samples: readonly Sample[], writers: readonly Writer[]): AsSent {
  const sent = samples.filter(({ writer }) => !isHidden(writer));
  const isFromOutside = samples.some(({ write }) => write.source.settled);
  if (!isFromOutside || !writers.some(isHidden) || sent.length === 0) return { samples, hasEvidence: true };
  return { samples: sent, hasEvidence: sent.some(leavesEvidence) };
}
