// A policy's status: whether it is in force, and what it has stopped.
import { Type, type Static } from '@sinclair/typebox';
import { weightOfCount, type PolicyCount } from '../incidents/policy-counts.js';
import { MAX_TEXT } from './report-resource.js';
import { clip, wholeSeconds } from './text.js';

const texts = (description: string) => Type.Array(Type.String(), { description });
const text = Type.String();

const COUNTS = {
  stopped: Type.Integer({ description: 'Writes that were dropped, held, denied or throttled.' }),
  wouldStop: Type.Integer({ description: 'Writes that would have been stopped without reportOnly.' }),
};

const Condition = Type.Partial(
  Type.Object({
    type: text,
    status: text,
    reason: text,
    message: text,
    lastTransitionTime: Type.String({ format: 'date-time' }),
  }),
);

export const PolicyStatus = Type.Partial(
  Type.Object({
    observedGeneration: Type.Integer(),
    conditions: Type.Array(Condition),
    unmatchedKinds: texts('Kinds in the policy that the cluster does not have.'),
    unmatchedPaths: texts('Paths in the policy that no matching kind has.'),
    ...COUNTS,
    lastStoppedAt: Type.String({
      format: 'date-time',
      description: 'When a write was last stopped. This and the counts are up to 30 seconds behind.',
    }),
    topWriters: Type.Array(Type.Object({ user: text, ...COUNTS }), {
      description: 'The users with the most writes in stopped and wouldStop.',
    }),
  }),
);

export type PolicyStatus = Static<typeof PolicyStatus>;

const MAX_TOP_WRITERS = 10;

/** The stored counts, with the new ones added. */
export function countsWith(stored: PolicyStatus, { stopped, wouldStop, lastStoppedAt, writers }: PolicyCount) {
  const byUser = new Map(stored.topWriters?.map((writer) => [writer.user, writer]));
  for (const more of writers.heaviestFirst()) {
    const user = clip(more.user, MAX_TEXT);
    const known = byUser.get(user) ?? { stopped: 0, wouldStop: 0 };
    byUser.set(user, { user, stopped: known.stopped + more.stopped, wouldStop: known.wouldStop + more.wouldStop });
  }
  const times = [stored.lastStoppedAt ?? [], lastStoppedAt === undefined ? [] : wholeSeconds(lastStoppedAt)].flat();
  return {
    stopped: (stored.stopped ?? 0) + stopped,
    wouldStop: (stored.wouldStop ?? 0) + wouldStop,
    lastStoppedAt: times.sort().at(-1),
    topWriters: [...byUser.values()].sort((a, b) => weightOfCount(b) - weightOfCount(a)).slice(0, MAX_TOP_WRITERS),
  };
}
