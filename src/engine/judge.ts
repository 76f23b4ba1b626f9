import type { Change } from '../diff/change.js';
import { diff } from '../diff/diff.js';
import type { ReviewContext } from '../history/context.js';
import { familyOf } from '../history/family.js';
import type { History } from '../history/history.js';
import type { Fingerprint, Memory } from '../history/memory.js';
import { recordWriter } from '../history/record.js';
import { refusalOf } from '../history/refusals.js';
import { idleChangeOf, track } from '../history/track.js';
import { noteVersion } from '../history/version.js';
import { isWork } from '../history/work.js';
import { keyOfName, objectNameOf, type Write } from '../history/write.js';
import type { Writer } from '../history/writer.js';
import { patchBetween, patchGives } from '../patch/json-patch.js';
import { latestOf, managerName, managedFieldsIn } from '../patch/managed-fields.js';
import { managerOfWrite, type Ownership } from '../patch/ownership.js';
import { undone, withOldBookkeeping, wouldStore } from '../patch/stored.js';
import { trimmed } from '../patch/trim.js';
import type { Settings } from '../policy/settings.js';
import { TooDeepError, type JsonObject } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { within } from '../schema/work.js';
import { decide, isFinding, remember, type Decision } from './decide.js';
import { findingOf } from './finding.js';
import { ALLOW, untouched, type Finding, type Judged, type Outcome, type Verdict } from './outcome.js';
import { repeatIn } from './repeat.js';
import { yieldingIn } from './yielding.js';

export interface Knowledge {
  readonly schema: KindSchema;
  readonly settings: Settings;
  /** Only read. The outcome says what to store in it. */
  readonly history: Pick<History, 'recall' | 'fingerprint' | 'work'>;
  readonly now: number;
}

function writerOf({ verb, user, fieldManager }: Write, ownership: Ownership, changes: readonly Change[]): Writer {
  if (verb === 'delete') return { user };
  const manager = verb === 'create' ? latestOf(ownership.after)?.manager : managerOfWrite(ownership, changes);
  return { user, manager: fieldManager === undefined ? manager : managerName(fieldManager) };
}

/** Several rules ask about the same values, and a list may be long. */
function fingerprinter(history: Knowledge['history']): ReviewContext['fingerprint'] {
  let known: Map<object, Fingerprint> | undefined;
  return (value) => {
    if (typeof value !== 'object' || value === null) return history.fingerprint(value);
    const fingerprint = (known ??= new Map<object, Fingerprint>()).get(value) ?? history.fingerprint(value);
    known.set(value, fingerprint);
    return fingerprint;
  };
}

type Records = Pick<ReviewContext, 'memory' | 'family' | 'refusal'>;

function contextOf(write: Write, records: Records, { schema, settings, history, now }: Knowledge): ReviewContext {
  const { object, oldObject: before } = write;
  const { memory, family, refusal } = records;
  const isUpdate = write.verb === 'update' && !refusal;
  const stored = (): JsonObject =>
    write.source.settled ? withOldBookkeeping(object, before) : wouldStore(write, schema);
  const after = isUpdate ? stored() : before;
  const changes = isUpdate ? diff(before, after, { schema, equivalences: settings.equivalences, now }) : [];
  const ownership = { before: managedFieldsIn(before), after: managedFieldsIn(object) };
  const writer = writerOf(write, ownership, changes);
  return {
    write,
    schema,
    before,
    after,
    changes,
    ownership,
    writer,
    work: history.work.of(writer),
    settings,
    now,
    memory,
    family,
    recall: (other) => history.recall(keyOfName(other), now),
    refusal,
    fingerprint: fingerprinter(history),
    tracked: [],
  };
}

/** What the object should be after admission, or nothing if it stays as `sent`. */
function intendedBy({ enforced, storesNothing }: Decision, { write, schema }: ReviewContext, sent: Write) {
  if (storesNothing && (enforced || write !== sent)) return undone(write, schema);
  if (enforced) return trimmed(write.object, enforced.found.changes, write.oldObject);
  return write === sent ? undefined : write.object;
}

/** Nothing if the patch doesn't give what it should. */
function verdictOf(
  decision: Decision,
  decisive: Finding | undefined,
  context: ReviewContext,
  sent: Write,
): Verdict | undefined {
  if (decisive?.action === 'Deny' || decisive?.action === 'Throttle') return { type: 'refuse', finding: decisive };
  const intended = intendedBy(decision, context, sent);
  if (!intended) return ALLOW;
  const patch = patchBetween(sent.object, intended);
  return patchGives(patch, sent.object, intended) ? { type: 'patch', patch } : undefined;
}

function fateOf({ storesNothing, enforced }: Decision, { changes }: ReviewContext): Judged['fate'] {
  if (!storesNothing) return enforced?.own.action === 'Deny' ? 'stopped' : 'stored';
  return changes.length > 0 || enforced?.own.action === 'Drop' ? 'stopped' : 'idle';
}

/** The write's own copies of its records, by their keys. */
function recordsFor(write: Write, { history, now }: Knowledge): Records & { byKey: Map<string, Memory> } {
  // A Scale has none of its parent's fields, and would show them all as removed.
  const key = keyOfName(objectNameOf(write)) + (write.subresource === 'scale' ? '/scale' : '');
  const memory = history.recall(key, now);
  const byKey = new Map([[key, memory]]);
  const refusal = refusalOf(write, memory, now);
  const name = refusal ? undefined : familyOf(write);
  const family = name && (byKey.get(keyOfName(name)) ?? history.recall(keyOfName(name), now));
  if (name && family) byKey.set(keyOfName(name), family);
  return { memory, family, refusal, byKey };
}

function judgedOf(asSent: ReviewContext, context: ReviewContext, decision: Decision): Judged {
  const { writer, schema, settings, work } = asSent;
  const fate = fateOf(decision, asSent);
  const suspected: Judged['suspected'] = {};
  for (const { rule, found } of decision.results) suspected[rule.name] = found.changes;
  return {
    writer,
    schema,
    settings,
    suspected,
    fate,
    isWork: fate === 'stored' && isWork(context),
    workDone: work.total,
    repeat: repeatIn(context, decision),
    vain: decision.results.at(-1)?.found.vain,
    isRetry: decision.storesNothing && idleChangeOf(context).field.repeats?.wasStopped,
  };
}

function outcomeOf(write: Write, knowledge: Knowledge): Outcome {
  const [object, records] = [objectNameOf(write), recordsFor(write, knowledge)];
  const remembered = write.dryRun ? undefined : records.byKey;
  const asSent = contextOf(write, records, knowledge);
  const isUpdate = write.verb === 'update' && !records.refusal;
  if (isUpdate && noteVersion(asSent) === 'outdated') return { ...untouched({ excluded: 'stale' }), remembered };
  const yielding = yieldingIn(asSent, object);
  const rest = yielding?.rest ? contextOf(yielding.rest, records, knowledge) : asSent;
  const context = isUpdate ? track(rest) : rest;
  const decision = decide(context);
  const { results, enforced } = decision;
  const decisive = enforced && findingOf(enforced, true, object, context);
  const verdict = verdictOf(decision, decisive, context, write);
  if (!verdict) return untouched({ doubt: 'bad-patch' });
  const others = results
    .filter((result) => result !== enforced && isFinding(result))
    .map((result) => findingOf(result, false, object, context));
  const findings = [decisive, yielding?.finding, ...others].filter((finding) => finding !== undefined);
  const judged = judgedOf(asSent, context, decision);
  remember(context, decision);
  if (records.refusal && findings.length === 0) return { ...untouched({ excluded: 'refused' }), remembered };
  recordWriter(
    context,
    judged.repeat !== undefined,
    findings.filter(isWarning).map(({ rule }) => rule),
  );
  return { verdict, findings, changes: asSent.changes, judged, remembered };
}

const isWarning = ({ warns, action }: Finding): boolean => warns && action === 'Warn';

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
