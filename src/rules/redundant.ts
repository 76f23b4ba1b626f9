// redundant: every change in the write means nothing.
import { isReal, type Change } from '../diff/change.js';
import { EQUIVALENCES } from '../diff/equivalences.js';
import type { Scene } from '../history/scene.js';
import { claimsOrReleases, isReordered, isRetimed } from '../patch/ownership.js';
import { trimmable } from '../patch/trim.js';
import type { RuleSettings } from '../policy/settings.js';
import { isAdmitted, noteUsedPasses, rememberWishes } from './insistence.js';
import { isProtected, isSignal } from './left-alone.js';
import { hasWaited, rememberWait } from './patience.js';
import { DROPPING } from './proposals.js';
import type { Cause, Restraint, Rule } from './rule.js';

const ADMITTED: Restraint = { code: 'admitted', why: 'it may have a meaning, so it passes once', passing: true };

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
function movesOwnershipTime({ ownership, write, schema, settings }: Scene, { action }: RuleSettings): boolean {
  const mayBeStored = write.source.settled || (schema.custom && action === 'Drop' && !settings.reportOnly);
  return (isReordered(ownership) || (mayBeStored && isRetimed(ownership))) && !claimsOrReleases(ownership, []);
}

function redundantChanges(scene: Scene, own: RuleSettings): readonly Change[] {
  const { changes, schema, settings } = scene;
  if (changes.length === 0) return movesOwnershipTime(scene, own) ? [OWNERSHIP_TIME] : [];
  const redundant = changes.filter((change) => !isReal(change) && !isSignal(change));
  if (!changes.some(isReal)) return redundant;
  if (own.spec.mixedWrites !== 'Trim') return [];
  const unprotected = redundant.filter((change) => !isProtected(change, schema, settings));
  return trimmable(scene.after, changes, unprotected);
}

function causeOf([first]: readonly Change[]): Cause {
  const { because, fix } = EQUIVALENCES[first?.redundancy ?? 'empty'];
  const means = first?.doubtful ? 'seems to mean' : 'means';
  return { says: (path) => `the change to ${path} ${means} nothing (${because})`, fix };
}

export const redundant: Rule = {
  name: 'redundant',
  defaults: { admitOnAttempt: 3, mixedWrites: 'Keep' },
  looksAt: 'updates',
  loopAfter: 2,
  hasNoThreshold: true,

  find(scene, own) {
    const changes = redundantChanges(scene, own);
    if (changes.length === 0) return undefined;
    const isDue = (): boolean =>
      isAdmitted(changes, scene, Number(own.spec.admitOnAttempt)) || hasWaited(changes, scene);
    return { cause: causeOf(changes), changes, restraint: own.action === 'Drop' && isDue() ? ADMITTED : undefined };
  },

  repeatIn({ changes }) {
    const meansNothing = changes.length > 0 && !changes.some((change) => isReal(change) || isSignal(change));
    return meansNothing ? { changes, cause: causeOf(changes) } : undefined;
  },

  remember(scene, _own, { suspicion, enforced, restraint }) {
    noteUsedPasses(scene);
    if (!suspicion || (!enforced && restraint !== ADMITTED)) return;
    rememberWishes(suspicion.changes, scene, !enforced);
    rememberWait(suspicion.changes, scene, !enforced);
  },

  remedies: () => [DROPPING],
};
