// A wanted change that was answered with 200 and not stored, and what ends that.
import { isReal } from '../diff/change.js';
import { clipped, pointerOf } from '../diff/path.js';
import type { Outcome } from '../engine/outcome.js';
import { objectNameOf, type ObjectName, type Write } from '../history/write.js';
import { keyOfWriter, type Writer } from '../history/writer.js';
import { RELEASED_AT } from '../policy/spec.js';
import { member, textAt } from '../schema/json.js';
import { overlap } from './loop.js';

export interface Hold {
  readonly object: ObjectName;
  readonly writer: Writer;
  /** Whose value stands. */
  readonly standing: Writer;
  readonly rule: string;
  readonly paths: readonly string[];
  readonly since: number;
  /** The version that the held write found, and the release annotation that it had. */
  readonly resourceVersion: string;
  readonly releasedAt?: string;
}

const MAX_COMPARED_CHANGES = 256;

const releasedAtIn = ({ oldObject }: Write): string | undefined =>
  textAt(member(oldObject.metadata, 'annotations'), RELEASED_AT);

/** Nothing unless a change of meaning was held. To lose a time or an id leaves an object as it is wanted. */
export function holdIn(write: Write, { findings, changes, judged }: Outcome, now: number): Hold | undefined {
  const finding = findings.find(({ action }) => action === 'Hold');
  if (!finding || !judged || !changes.some((change) => isReal(change) && !change.noise)) return undefined;
  return {
    object: objectNameOf(write),
    writer: judged.writer,
    standing: finding.writers[1] ?? judged.writer,
    rule: finding.rule,
    paths: finding.paths,
    since: now,
    resourceVersion: textAt(write.oldObject.metadata, 'resourceVersion') ?? '',
    releasedAt: releasedAtIn(write),
  };
}

const isBy = (hold: Hold, writer: Writer): boolean => keyOfWriter(hold.writer) === keyOfWriter(writer);

/** Whether two holds on one name are of the same object, writer and fields. */
export const isSameWish = (a: Hold, b: Hold): boolean =>
  a.object.uid === b.object.uid && a.releasedAt === b.releasedAt && isBy(a, b.writer) && overlap(a.paths, b.paths);

/**
 * Whether a write to the object's name ends the hold: another object has the name, or the held writer has written again. Before a
 * release only a write to the held field counts, since the same reconcile may go on to write others, such as the status.
 */
export function endsHold(hold: Hold, write: Write, { judged, changes }: Outcome): boolean {
  if (!judged || write.verb === 'create') return false;
  if (textAt(write.oldObject.metadata, 'uid') !== hold.object.uid) return true;
  // A deletion may still be refused.
  if (write.verb === 'delete' || !isBy(hold, judged.writer)) return false;
  // A Scale has none of its parent's annotations.
  if (write.subresource !== 'scale' && releasedAtIn(write) !== hold.releasedAt) return true;
  const changed = changes.slice(0, MAX_COMPARED_CHANGES).filter((change) => isReal(change) && !change.noise);
  const paths = changed.map(({ path }) => pointerOf(clipped(path)));
  return judged.fate === 'stored' && overlap(paths, hold.paths);
}
