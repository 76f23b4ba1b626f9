import { isReal, type Change } from '../diff/change.js';
import { diff } from '../diff/diff.js';
import type { History } from '../history/history.js';
import type { Fingerprint, Memory } from '../history/memory.js';
import { movesOf } from '../history/moves.js';
import type { Comparison, Scene } from '../history/scene.js';
import { noteVersion, versionOf } from '../history/standing.js';
import { statusMoveOf } from '../history/status-cycle.js';
import { keyOfObject, objectNameOf, type Write } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import { patchBetween, patchGives } from '../patch/json-patch.js';
import { latestOf, managerName, managedFieldsIn } from '../patch/managed-fields.js';
import { managerOfWrite, type Ownership } from '../patch/ownership.js';
import { undone, withOldBookkeeping, wouldStore } from '../patch/stored.js';
import { trimmed } from '../patch/trim.js';
import type { Settings } from '../policy/settings.js';
import { isSignal } from '../rules/left-alone.js';
import { TooDeepError } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { within } from '../schema/work.js';
import { decide, remember, type Decision } from './decide.js';
import { findingOf } from './finding.js';
import { ALLOW, untouched, type Finding, type Judged, type Outcome, type Verdict } from './outcome.js';
import { repeatIn } from './repeat.js';
import { yieldingIn } from './yielding.js';

export interface Knowledge {
  readonly schema: KindSchema;
  readonly settings: Settings;
  /** Only read. The outcome says what to store in it. */
  readonly history: Pick<History, 'recall' | 'fingerprint'>;
  readonly now: number;
}

function writerOf({ verb, user, fieldManager }: Write, ownership: Ownership, changes: readonly Change[]): Writer {
  if (verb === 'delete') return { user };
  const manager = verb === 'create' ? latestOf(ownership.after)?.manager : managerOfWrite(ownership, changes);
  return { user, manager: fieldManager === undefined ? manager : managerName(fieldManager) };
}

/** Several rules ask about the same values, and a list may be long. */
function fingerprinter(history: Knowledge['history']): Comparison['fingerprint'] {
  let known: Map<object, Fingerprint> | undefined;
  return (value) => {
    if (typeof value !== 'object' || value === null) return history.fingerprint(value);
    const fingerprint = (known ??= new Map<object, Fingerprint>()).get(value) ?? history.fingerprint(value);
    known.set(value, fingerprint);
    return fingerprint;
  };
}

function comparisonOf(write: Write, memory: Memory, { schema, settings, history, now }: Knowledge): Comparison {
  const { object, oldObject: before } = write;
  const after = write.source.settled ? withOldBookkeeping(object, before) : wouldStore(write, schema);
  const changes = diff(before, after, { schema, equivalences: settings.equivalences, now });
  const ownership = { before: managedFieldsIn(before), after: managedFieldsIn(object) };
  return {
    write,
    schema,
    before,
    after,
    changes,
    ownership,
    writer: writerOf(write, ownership, changes),
    settings,
    now,
    version: versionOf(before),
    memory,
    fingerprint: fingerprinter(history),
  };
}

function sceneOf(comparison: Comparison): Scene {
  const followed = comparison.changes.filter((change) => (isReal(change) || change.doubtful) && !isSignal(change));
  return Object.assign(comparison, { moves: movesOf(followed, comparison), status: statusMoveOf(comparison) });
}

/** What the object should be after admission, or nothing if it stays as `sent`. */
function intendedBy({ enforced, storesNothing }: Decision, { write, schema }: Scene, sent: Write) {
  if (storesNothing && (enforced || write !== sent)) return undone(write, schema);
  if (enforced) return trimmed(write.object, enforced.suspicion.changes, write.oldObject);
  return write === sent ? undefined : write.object;
}

/** Nothing if the patch doesn't give what it should. */
function verdictOf(decision: Decision, decisive: Finding | undefined, scene: Scene, sent: Write): Verdict | undefined {
  if (decisive?.action === 'Deny' || decisive?.action === 'Throttle') return { type: 'refuse', finding: decisive };
  const intended = intendedBy(decision, scene, sent);
  if (!intended) return ALLOW;
  const patch = patchBetween(sent.object, intended);
  return patchGives(patch, sent.object, intended) ? { type: 'patch', patch } : undefined;
}

function fateOf({ storesNothing, enforced }: Decision, { changes }: Comparison): Judged['fate'] {
  if (!storesNothing) return enforced?.action === 'Deny' ? 'stopped' : 'stored';
  return changes.length > 0 || enforced?.action === 'Drop' ? 'stopped' : 'idle';
}

function outcomeOf(write: Write, knowledge: Knowledge): Outcome {
  const object = objectNameOf(write);
  // A Scale has none of its parent's fields, and would show them all as removed.
  const key = keyOfObject(object) + (write.subresource === 'scale' ? '/scale' : '');
  const memory = knowledge.history.recall(key, knowledge.now);
  const remembered = write.dryRun ? undefined : { key, memory };
  const asSent = comparisonOf(write, memory, knowledge);
  const isOutdated = write.verb === 'update' && noteVersion(asSent) === 'outdated';
  if (isOutdated) return { ...untouched({ excluded: 'stale' }), remembered };
  const yielding = yieldingIn(asSent, object);
  const scene = sceneOf(yielding?.rest ? comparisonOf(yielding.rest, memory, knowledge) : asSent);
  const decision = decide(scene);
  const { rulings, enforced } = decision;
  const decisive = enforced && findingOf(enforced, true, object, scene);
  const verdict = verdictOf(decision, decisive, scene, write);
  if (!verdict) return untouched({ doubt: 'bad-patch' });
  const others = rulings
    .filter((ruling) => ruling !== enforced)
    .map((ruling) => findingOf(ruling, false, object, scene));
  const repeat = repeatIn(scene, decision.asked);
  remember(scene, decision);
  const { writer, schema, settings, changes } = asSent;
  const suspected: Judged['suspected'] = {};
  for (const { rule, suspicion } of rulings) suspected[rule.name] = suspicion.changes;
  return {
    verdict,
    findings: [decisive, yielding?.finding, ...others].filter((finding) => finding !== undefined),
    changes,
    judged: { writer, schema, settings, suspected, fate: fateOf(decision, asSent), repeat },
    remembered,
  };
}

/** The steps that a write may take. The base is room for a small object to change all the paths that are followed. */
const ALLOWANCE = { base: 400_000, perByte: 2, most: 4_000_000 };

/** Its size is one object's, so about half of the review's. */
const allowanceOf = ({ bytes = Infinity }: Pick<Write, 'bytes'>): number =>
  Math.min(ALLOWANCE.base + ALLOWANCE.perByte * bytes, ALLOWANCE.most);

/** Judges one write. It changes none of its arguments, and reads no clock. */
export function judge(write: Write, knowledge: Knowledge): Outcome {
  try {
    return within(allowanceOf(write), () => outcomeOf(write, knowledge)) ?? untouched({ doubt: 'too-costly' });
  } catch (error) {
    if (error instanceof TooDeepError) return untouched({ doubt: 'too-deep' });
    throw error;
  }
}
