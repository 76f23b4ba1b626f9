import { isAddition, isBlank, isReal, type Change } from '../diff/change.js';
import { haveSameItems } from '../diff/lists.js';
import { isNoise } from '../diff/noise.js';
import { patternOf, pointerOf } from '../diff/path.js';
import type { EquivalenceName } from '../diff/place.js';
import { undeclaredSpelling } from '../diff/spelling.js';
import { policyName } from '../policy/settings.js';
import { cooldownEnd } from '../rules/cooldown.js';
import { isProtected } from '../rules/left-alone.js';
import type { Scene } from '../rules/rule.js';
import { distinctWriters } from '../rules/writer.js';
import { identical } from '../schema/json.js';
import type { Ruling } from './decide.js';
import type { Cause, Finding } from './outcome.js';
import type { ObjectName } from './request.js';

const MAX_NAMED_PATHS = 8;
const MAX_RIVALS = 16;

function causeOf({ rule, suspicion }: Ruling, first: Change | undefined): Cause {
  if (!first) return 'no-change';
  if (rule === 'wasted') return 'undone';
  if (first.redundancy) return first.redundancy;
  if (suspicion.onlyNoise) return 'noise';
  if (rule === 'churn') return suspicion.changes.every(isNoise) ? 'noise' : 'new-values';
  return isBlank(first.after) || isAddition(first) ? 'removal' : 'flip';
}

function equivalenceFor({ before, after }: Change): EquivalenceName | undefined {
  if (Array.isArray(before) && Array.isArray(after)) return haveSameItems(before, after) ? 'Unordered' : undefined;
  if (identical(before ?? {}, after ?? {})) return 'EmptyIsAbsent';
  return undeclaredSpelling(before, after);
}

export function findingOf(ruling: Ruling, enforced: boolean, object: ObjectName, scene: Scene): Finding {
  const { rule, suspicion, action, restraint } = ruling;
  const changes = suspicion.changes.slice(0, MAX_NAMED_PATHS);
  const [first] = changes;
  const { setBy } = scene.settings[rule];
  const stopped = enforced && (action === 'Hold' || action === 'Deny');
  return {
    rule,
    object,
    paths: changes.map(({ path }) => pointerOf(path)),
    patterns: [...new Set(changes.map(({ path }) => patternOf(path)))],
    writers: distinctWriters([scene.writer, ...(suspicion.rivals ?? []).slice(0, MAX_RIVALS)]),
    cause: causeOf(ruling, first),
    equivalence: first && isReal(first) ? equivalenceFor(first) : undefined,
    unstoppable: changes.some((change) => isProtected(change, scene.schema, { exemptPaths: [] })),
    action: enforced ? action : 'Warn',
    wanted: action,
    restraint,
    partial: rule === 'redundant' && scene.changes.some(isReal),
    policy: setBy && policyName(setBy),
    lapsesAt: stopped ? Math.min(suspicion.lapsesAt ?? Infinity, cooldownEnd(scene)) : undefined,
  };
}
