// For each kind of remedy that a rule can name, the policies that might end a loop, the least intrusive first.
import { isReal, type Change } from '../diff/change.js';
import { recoveryOf } from '../diff/health.js';
import { idOf, isUnderStatus, patternOf, valueAtId } from '../diff/path.js';
import type { Write } from '../history/write.js';
import { followsLoad } from '../policy/left-alone.js';
import { undeclaredIn } from '../rules/fixes.js';
import type { RemedyKind } from '../rules/rule.js';
import { canonical } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { calming, DROPPING, joined, stoppingFlips, THROTTLING, type Proposal } from './proposals.js';

/** What a rule has found in a loop's recent writes. */
export interface Evidence {
  readonly changes: readonly Change[];
  /** The other changes that most of those writes have. */
  readonly companions: readonly Change[];
  readonly samples: readonly { readonly write: Write; readonly changes: readonly Change[] }[];
  readonly schema: KindSchema;
  readonly canPatch: boolean;
}

type Proposals = (Proposal | undefined)[];

const AUTOSCALER = /scaler|\bhpa\b|keda/i;

/**
 * In a fight over replicas, the writer that is no autoscaler yields. An autoscaler writes to `/scale`, or has a name that
 * says so. Failing that, it is the one that asks for more.
 */
function yielding({ samples, schema }: Evidence): Proposal | undefined {
  const bids = samples
    .filter(({ write }) => write.subresource !== 'scale' && !AUTOSCALER.test(write.user ?? ''))
    .flatMap(({ write: { user }, changes }) =>
      changes.filter((change) => followsLoad(change, schema)).map((change) => ({ user, change })),
    );
  const [lowest] = bids.sort((a, b) => Number(a.change.after ?? 0) - Number(b.change.after ?? 0));
  if (lowest?.user === undefined || patternOf(lowest.change.path) !== '/spec/replicas') return undefined;
  return {
    comments: [
      "The autoscaler's count stands, and the rest of this user's writes is stored.",
      'Cost: this user can no longer scale what the policy covers.',
    ],
    spec: { yields: [{ users: [lowest.user], paths: ['/spec/replicas'] }] },
  };
}

const isMessage = ({ path }: Change): boolean => /message$/i.test(patternOf(path));

/**
 * Whether a hold could leave a passing state standing, as with `phase: Restarting` and `phase: Idle`. A hold lets each
 * healthier status through, so it is safe if the healthiest ones differ in nothing but their messages.
 */
export function mayRestInPassingState({ changes, samples }: Evidence): boolean {
  const flips = changes.filter((change) => isUnderStatus(change.path) && isReal(change));
  const telling = flips.filter((change) => !change.noise && !undeclaredIn(change) && !isMessage(change));
  const ids = [...new Set(telling.map(({ path }) => idOf(path)))];
  const states = samples.flatMap(({ write }) => [write.oldObject, write.object]);
  const healths = states.map(({ status }) => recoveryOf(undefined, status));
  const healthiest = states.filter((_, index) => healths[index] === Math.max(...healths));
  return new Set(healthiest.map((state) => canonical(ids.map((id) => valueAtId(state, id) ?? null)))).size > 1;
}

function forFlips(evidence: Evidence): Proposals {
  const { changes, companions, schema, canPatch } = evidence;
  if (!canPatch) return [stoppingFlips(changes, false)];
  const unscaled = changes.filter((change) => !followsLoad(change, schema));
  const respelled = unscaled.filter((change) => change.noise ?? (undeclaredIn(change) ?? 'empty') !== 'empty');
  const flips = unscaled.filter((change) => !respelled.includes(change));
  // When a condition's flip is held, the write that would have ended it still moves its lastTransitionTime.
  const leavesRedundant = flips.some(({ path }) => isUnderStatus(path)) || !companions.every(isReal);
  const common = joined(yielding(evidence), leavesRedundant ? DROPPING : undefined);
  const calm = (some: readonly Change[]) => some.map((change) => calming(change, schema));
  const narrow = joined(stoppingFlips(flips, true), ...calm(respelled), common);
  return [
    narrow,
    joined(narrow, ...calm(companions.filter((change) => isUnderStatus(change.path) || undeclaredIn(change)))),
    joined(stoppingFlips(unscaled, true), common),
  ];
}

function forChurn({ changes, companions, schema }: Evidence): Proposals {
  const calm = (some: readonly Change[]) => joined(...some.map((change) => calming(change, schema)));
  const harmless = companions.filter((change) => !isReal(change) || (change.noise ?? undeclaredIn(change)));
  return [
    calm([...changes, ...harmless]),
    calm([...changes, ...harmless, ...companions.filter(({ path }) => isUnderStatus(path))]),
  ];
}

export const PROPOSALS: Record<RemedyKind, (evidence: Evidence) => Proposals> = {
  'hold-flips': forFlips,
  'hold-noise': forChurn,
  drop: () => [DROPPING],
  throttle: () => [THROTTLING],
};
