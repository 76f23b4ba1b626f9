import { isReal } from '../diff/change.js';
import type { Outcome } from '../engine/outcome.js';
import { objectNameOf, type Write } from '../history/write.js';
import { isSignal } from '../policy/left-alone.js';
import { churn } from '../rules/churn.js';
import { undeclaredIn } from '../rules/fixes.js';
import { redundant } from '../rules/redundant.js';
import { policyForObject } from './policy-names.js';
import { remedyFor, type Remedy } from './remedy.js';
import { HOT_GAP_MS } from './replay.js';
import { atOnce } from './stepwise.js';

/**
 * The remedy that a loop of such writes would get, for a write that may mean nothing: it is redundant, or differs only
 * in noise, order or spelling. Nothing for any other write, or for one that a policy stops already.
 */
export function remedyIfRepeated(write: Write, { judged, changes }: Outcome, now: number): Remedy | undefined {
  const real = changes.filter(isReal);
  const isTrivial =
    changes.length > 0 && real.every((change) => change.noise ?? (undeclaredIn(change) ?? 'empty') !== 'empty');
  if (judged?.fate !== 'stored' || !isTrivial || changes.some(isSignal)) return undefined;
  const rule = real.length > 0 ? churn.name : redundant.name;
  const search = remedyFor({
    rule,
    samples: [{ ...judged, write, changes, at: now, suspected: { [rule]: real.length > 0 ? real : changes } }],
    gapMs: HOT_GAP_MS,
    policyOf: (proposal) => policyForObject(objectNameOf(write), undefined, proposal),
    variantsOf: (proposal) => [proposal],
  });
  return atOnce(search);
}
