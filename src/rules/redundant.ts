// redundant: every change in the write means nothing.
import { isReal, type Change } from '../diff/change.js';
import { pointerOf } from '../diff/path.js';
import { claimsOrReleases, isReordered, isRetimed } from '../patch/ownership.js';
import { trimmable } from '../patch/trim.js';
import { objectAt } from '../schema/json.js';
import { isProtected, isSignal } from './left-alone.js';
import { MINUTE, type Admission, type Fingerprint } from './memory.js';
import { generationOf } from './moves.js';
import type { Rule, Scene } from './rule.js';

const ADMISSION_INTERVAL_MS = 30 * MINUTE;

/** How long an admitted write may take to get past conflicts with other writers. */
const RETRY_SPAN_MS = 10_000;

const MAX_PATHS_A_WRITE = 8;
const MAX_REMEMBERED_ATTEMPTS = 64;

const OWNERSHIP_TIME: Change = {
  path: ['metadata', 'managedFields'],
  before: undefined,
  after: undefined,
  redundancy: 'ownership-time',
};

/**
 * A write that only moves a managedFields time. Most servers discard that, but not when it reorders the entries, and
 * 1.30 stores it for a custom resource. Admission can't tell which server it has, so that case counts only for Drop.
 */
function movesOwnershipTime({ ownership, stored, schema, settings }: Scene): boolean {
  const mayBeStored = stored || (schema.custom && settings.redundant.action === 'Drop' && !settings.reportOnly);
  return (isReordered(ownership) || (mayBeStored && isRetimed(ownership))) && !claimsOrReleases(ownership, []);
}

function redundantChanges(scene: Scene): readonly Change[] {
  const { changes, schema, settings } = scene;
  if (changes.length === 0) return movesOwnershipTime(scene) ? [OWNERSHIP_TIME] : [];
  const redundant = changes.filter((change) => !isReal(change) && !isSignal(change));
  if (!changes.some(isReal)) return redundant;
  if (!settings.trimMixedWrites) return [];
  const unprotected = redundant.filter((change) => !isProtected(change, schema, settings));
  return trimmable(scene.after, changes, unprotected);
}

function attemptIds(changes: readonly Change[], { writer, fingerprint }: Scene): Fingerprint[] {
  const empties = changes.filter(({ redundancy }) => redundancy === 'empty').slice(0, MAX_PATHS_A_WRITE);
  return empties.map(({ path }) => fingerprint([writer.user ?? '', writer.manager ?? '', pointerOf(path)]));
}

const attemptsAt = (id: Fingerprint, { memory, now }: Scene): number =>
  memory.empties?.find((attempts) => attempts.id === id && now - attempts.at < ADMISSION_INTERVAL_MS)?.count ?? 0;

function admissionOf(ids: Fingerprint[], scene: Scene): Admission {
  const { before, fingerprint, now } = scene;
  const { labels = null, annotations = null, finalizers = null } = objectAt(before, 'metadata');
  const content = fingerprint({ ...before, metadata: [labels, annotations, finalizers] });
  return { at: now, write: fingerprint(ids), generation: generationOf(scene), content };
}

/** The admitted write again, because another writer changed something else before it could be stored. */
const isRetry = (admitted: Admission, again: Admission): boolean =>
  again.at - admitted.at < RETRY_SPAN_MS &&
  again.write === admitted.write &&
  again.generation === admitted.generation &&
  again.content !== admitted.content;

/** A strict controller retries until it has its `{}`, and then settles. So one such write gets through. */
function isAdmitted(changes: readonly Change[], scene: Scene): boolean {
  const { memory, now, settings } = scene;
  const ids = attemptIds(changes, scene);
  if (ids.length === 0) return false;
  if (memory.admitted && now - memory.admitted.at < ADMISSION_INTERVAL_MS) {
    return isRetry(memory.admitted, admissionOf(ids, scene));
  }
  return ids.some((id) => attemptsAt(id, scene) + 1 >= settings.admitOnAttempt);
}

export const redundant: Rule = {
  name: 'redundant',

  find(scene) {
    const changes = redundantChanges(scene);
    if (changes.length === 0) return undefined;
    return { changes, restraint: isAdmitted(changes, scene) ? 'admitted' : undefined };
  },

  remember(scene, { suspicion, enforced, restraint }) {
    const { memory, now } = scene;
    const ids = attemptIds(suspicion?.changes ?? [], scene);
    if (ids.length === 0) return;
    const others = memory.empties?.filter(({ id }) => !ids.includes(id)) ?? [];
    if (restraint === 'admitted') {
      memory.empties = others;
      if (!memory.admitted || now - memory.admitted.at >= RETRY_SPAN_MS) memory.admitted = admissionOf(ids, scene);
    } else if (enforced) {
      const counted = ids.map((id) => ({ id, count: attemptsAt(id, scene) + 1, at: now }));
      memory.empties = [...others, ...counted].slice(-MAX_REMEMBERED_ATTEMPTS);
    }
  },
};
