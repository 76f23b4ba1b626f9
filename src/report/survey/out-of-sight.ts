// Corrects the advice on a culprit where an audit log lacks the writes of one side.
import type { CulpritSummary } from './summaries.js';

const LOG_ALL_WRITES = "Log every user's writes to this kind at the RequestResponse level.";

const UNSEEN_CAUSE = {
  likelyFix:
    'The cause is out of sight. Between these writes another writer changes the object, and the log does not show ' +
    `how. This writer may only be putting back what that one removes. ${LOG_ALL_WRITES}`,
  noRemedy: 'No policy is suggested until the other writer is known.',
};

const UNSEEN_USER = {
  noRemedy:
    "A policy for a whole writer must name its user, which is out of sight: only managedFields shows this writer's " +
    `changes. ${LOG_ALL_WRITES} A single object may have a policy.`,
};

/** `followsUnlogged` tells whether a user's writes mostly follow writes that the log lacks. */
export function withOutOfSight(culprit: CulpritSummary, followsUnlogged: (user: string) => boolean): CulpritSummary {
  const { user, habits, state } = culprit;
  if (state !== 'Looping') return culprit;
  if (user === undefined) return { ...culprit, ...UNSEEN_USER };
  const isChangeUnknown = habits[0]?.rule === undefined;
  return isChangeUnknown && followsUnlogged(user) ? { ...culprit, ...UNSEEN_CAUSE } : culprit;
}
