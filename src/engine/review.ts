import { diff } from '../diff/diff.js';
import { patchBetween, patchGives } from '../patch/json-patch.js';
import { ownersIn } from '../patch/managed-fields.js';
import { managerOfWrite } from '../patch/ownership.js';
import { undone, withOldBookkeeping, wouldStore } from '../patch/stored.js';
import { trimmed } from '../patch/trim.js';
import type { Settings } from '../policy/settings.js';
import type { History } from '../rules/history.js';
import { movesOf } from '../rules/moves.js';
import type { Scene, Write } from '../rules/rule.js';
import { statusMoveOf } from '../rules/status-cycle.js';
import { TooDeepError } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { decide, remember, type Ruling } from './decide.js';
import { exclusionOf } from './exclusion.js';
import { findingOf } from './finding.js';
import { ALLOW, untouched, type Finding, type Outcome, type Verdict } from './outcome.js';
import { keyOfObject, objectNameOf, type Request } from './request.js';
import { isTrim } from './restraint.js';

export interface Knowledge {
  readonly schema: KindSchema;
  readonly settings: Settings;
  /** Only read. The outcome says what to store in it. */
  readonly history: Pick<History, 'recall' | 'fingerprint'>;
  readonly now: number;
}

function sceneOf(request: Request, key: string, { schema, settings, history, now }: Knowledge): Scene {
  const { object, oldObject: before } = request;
  const stored = request.stage === 'watch';
  const after = stored ? withOldBookkeeping(object, before) : wouldStore(request, schema);
  const changes = diff(before, after, { schema, equivalences: settings.equivalences });
  const ownership = { before: ownersIn(before), after: ownersIn(object) };
  const write: Write = {
    schema,
    before,
    after,
    changes,
    ownership,
    stored,
    writer: { user: request.user, manager: request.fieldManager ?? managerOfWrite(ownership, changes) },
    settings,
    now,
    memory: history.recall(key, now),
    fingerprint: (value) => history.fingerprint(value),
  };
  return Object.assign(write, { moves: movesOf(write), status: statusMoveOf(write) });
}

/** Nothing if the patch doesn't give what it should. */
function verdictOf(enforced: Ruling, finding: Finding, request: Request, scene: Scene): Verdict | undefined {
  if (enforced.action === 'Deny' || enforced.action === 'Throttle') return { type: 'refuse', finding };
  const { object } = request;
  const intended = isTrim(enforced, scene)
    ? trimmed(object, enforced.suspicion.changes)
    : undone(request, scene.schema);
  const patch = patchBetween(object, intended);
  return patchGives(patch, object, intended) ? { type: 'patch', patch } : undefined;
}

function judge(request: Request, knowledge: Knowledge): Outcome {
  const object = objectNameOf(request);
  // A Scale has none of its parent's fields, and would show them all as removed.
  const key = keyOfObject(object) + (request.subresource === 'scale' ? '/scale' : '');
  const scene = sceneOf(request, key, knowledge);
  const decision = decide(scene, request);
  const { rulings, enforced } = decision;
  const decisive = enforced && findingOf(enforced, true, object, scene);
  const verdict = decisive ? verdictOf(enforced, decisive, request, scene) : ALLOW;
  if (!verdict) return untouched({ doubt: 'bad-patch' });
  const warnings = rulings
    .filter((ruling) => ruling !== enforced)
    .map((ruling) => findingOf(ruling, false, object, scene));
  remember(scene, decision);
  return {
    verdict,
    findings: decisive ? [decisive, ...warnings] : warnings,
    changes: scene.changes,
    writer: scene.writer,
    remembered: request.dryRun ? undefined : { key, memory: scene.memory },
  };
}

/** Judges one update. It changes none of its arguments, and reads no clock. */
export function review(request: Request, knowledge: Knowledge): Outcome {
  const excluded = exclusionOf(request);
  if (excluded) return untouched({ excluded });
  try {
    return judge(request, knowledge);
  } catch (error) {
    if (error instanceof TooDeepError) return untouched({ doubt: 'too-deep' });
    throw error;
  }
}
