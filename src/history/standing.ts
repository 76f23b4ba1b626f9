// Admission sees attempts. These are the signs, in a later `oldObject`, that one of them was stored.
import type { Path } from '../diff/path.js';
import { latestOf, ownersOfPath } from '../patch/managed-fields.js';
import { member, textAt, type JsonObject } from '../schema/json.js';
import type { Fingerprint, Standing } from './memory.js';
import type { Comparison } from './scene.js';
import { isSameManager } from './writer.js';

/** Nothing if the resourceVersion isn't a number, which an aggregated API is free to choose. */
export const versionOf = ({ metadata }: JsonObject): number | undefined =>
  Number(textAt(metadata, 'resourceVersion')) || undefined;

/**
 * After a restore of etcd, versions start lower down. A cached copy is never behind for this long, and the time alone
 * can't tell: the reviews of the current object may have gone to other replicas.
 */
const RESTORED_AFTER = { ms: 10_000, reviews: 8 };

/**
 * Notes the stored object's version, and tells whether a newer one has been seen. The API server tries a patch on its
 * cached copy first. That attempt can't be stored, and is reviewed again, so nothing is to be learned from it.
 */
export function noteVersion({ memory, version, now }: Comparison): 'current' | 'outdated' {
  const { newest } = memory;
  if (version === undefined) return 'current';
  if (newest && version < newest.version) {
    const behind = (newest.behind ??= { since: now, reviews: 0 });
    if (++behind.reviews < RESTORED_AFTER.reviews || now - behind.since < RESTORED_AFTER.ms) return 'outdated';
  }
  memory.newest = { version, passed: newest?.version === version && newest.passed };
  return 'current';
}

export function generationOf({ before, schema }: Comparison): number | undefined {
  const generation = member(before.metadata, 'generation');
  // Without a status subresource, every status write moves the generation too.
  const followsStatus = !schema.hasStatusSubresource && before.status !== undefined;
  return typeof generation === 'number' && !followsStatus ? generation : undefined;
}

/** Whether another change to this version has been let through. */
export const isRaced = ({ memory: { newest }, version }: Comparison): boolean =>
  version !== undefined && newest?.version === version && newest.passed;

export function standingOf(path: Path, value: Fingerprint, comparison: Comparison): Standing {
  const { ownership, version } = comparison;
  return {
    value,
    version,
    generation: generationOf(comparison),
    ownedAt: Date.parse(latestOf(ownersOfPath(ownership.before, path))?.time ?? '') || undefined,
    raced: isRaced(comparison) || undefined,
  };
}

/** Only one write can follow a version. So an attempt that another review shares its version with may have lost. */
export function noteRace(then: Standing | undefined, { version }: Comparison): void {
  if (then && version !== undefined && then.version === version) then.raced = true;
}

/** managedFields times are whole seconds. */
const SECOND = 1000;

/** Whether a generation can be a rival's undoing. If not, it is some other write's, which may have overtaken this one. */
function mayMoveGeneration(path: Path, { schema, ownership, writer }: Comparison): boolean {
  if (schema.custom && path[0] === 'metadata') return false;
  return !ownersOfPath(ownership.before, path).some(({ manager }) => isSameManager(manager, writer.manager));
}

/**
 * Whether it seems that an attempt, made `at` a time when the path stood as `then`, was stored and since replaced.
 * That takes two writes. A new resourceVersion is no sign: beside a busy writer, one request is reviewed against many.
 */
export function seemsStored(
  { at, from: then }: { at: number; from: Standing },
  now: Standing,
  path: Path,
  comparison: Comparison,
): boolean {
  const generations = (now.generation ?? NaN) - (then.generation ?? NaN);
  // Elsewhere, one of the two may have moved no generation.
  const needed = path[0] === 'spec' ? 2 : 1;
  if (then.raced || (path[0] === 'spec' && generations < needed)) return false;
  // Another value so soon after is as likely to be the write that overtook it, or that a stale copy lacked.
  if (then.value !== now.value) return comparison.now - at >= SECOND;
  if (then.ownedAt !== now.ownedAt) return true;
  const isRecent = now.ownedAt === undefined || now.ownedAt > at - SECOND;
  return generations >= needed && isRecent && mayMoveGeneration(path, comparison);
}
