// Step 2 of the engine: takes in what `oldObject` shows, and joins each change to the record of its field.
import { isReal, type Change } from '../../diff/change.js';
import { isReorder } from '../../diff/lists.js';
import { renewsTime, textWithoutNoise } from '../../diff/noise.js';
import { idOf, isShort, isUnderStatus, shapeAt, valueAtId, type Path } from '../../diff/path.js';
import { isStep } from '../../diff/progress.js';
import { latestOf, ownersOfPath } from '../../patch/managed-fields.js';
import { isKubernetes } from '../../policy/control-plane.js';
import { isSignal } from '../../policy/left-alone.js';
import { isPerson, isTool } from '../../policy/people.js';
import type { JsonObject } from '../../schema/json.js';
import type { ReviewContext, TrackedChange } from '../context.js';
import type { Observation } from './evidence.js';
import { ownerOf } from '../lifecycle/origin.js';
import type { FieldRecord, Run } from '../memory.js';
import { extendSeries, withReturn, type Step } from '../pace.js';
import { noteChange } from './stops.js';
import { trendsRaisedBy, type Measurer } from './trends.js';
import { hasHad, isBy, observe, ownValueOf, undoesRival } from './values.js';
import { generationOf } from '../version.js';
import { isKnown, keyOfWriter } from '../writer.js';

/** A write that changes more paths than this is not tracked, and so is never stopped. Nor is a very long path. */
export const MAX_FIELDS = 256;

/** The ids of the records that belong to no path: the whole status, and one writer's updates that store nothing. */
const WHOLE_STATUS = 'status';
const IDLE = 'idle ';

const hasPath = ({ id }: FieldRecord): boolean => id.startsWith('[');

type Observed = Omit<TrackedChange, 'seriesName' | 'series' | 'trends' | 'returns'>;

function takeIn(field: FieldRecord, seen: Observation, context: ReviewContext): void {
  noteChange(field, seen.value, observe(field, seen, context));
}

function observed(change: Change, field: FieldRecord, context: ReviewContext): Observed {
  const { ownership, fingerprint, now } = context;
  const { path } = change;
  const managedAt = Date.parse(latestOf(ownersOfPath(ownership.before, path))?.time ?? '') || undefined;
  const to = fingerprint(change.after);
  // A new order moves no managedFields time.
  const movedAt = change.redundancy === 'order' ? undefined : managedAt;
  takeIn(field, { value: fingerprint(change.before), path, to, managedAt: movedAt }, context);
  return { change, field, to, managedAt, isReturn: hasHad(field, to, now) };
}

/**
 * One more change for each map that loses a key. If one writer adds a new key each time and another removes it, no
 * single key repeats, but the map as a whole keeps returning to one value.
 */
function keyRemovalsOf(all: readonly Observed[], { schema, before, after, writer }: ReviewContext): Change[] {
  const byMap = new Map<string, { path: Path; parts: Change[] }>();
  for (const one of all) {
    const { change } = one;
    if (change.after !== undefined || !isReal(change) || change.noise || ownValueOf(one, writer)) continue;
    const path = change.path.slice(0, -1);
    const { type } = shapeAt(schema.shape, path);
    if (typeof change.path.at(-1) !== 'string' || (type !== 'map' && type !== 'opaque')) continue;
    const map = byMap.get(idOf(path)) ?? { path, parts: [] };
    map.parts.push(change);
    byMap.set(idOf(path), map);
  }
  return [...byMap].map(([id, map]) => ({ ...map, before: valueAtId(before, id), after: valueAtId(after, id) }));
}

/** Whether it is one of those changes to a whole map. */
export const isKeyRemoval = ({ change }: Observed, { changes }: ReviewContext): boolean =>
  change.parts?.[0] !== undefined && changes.includes(change.parts[0]);

/** The status apart from its times and ids. Under a new generation it is a new one, since it answers a new spec. */
function statusChangeOf(context: ReviewContext): Change | undefined {
  const { changes, now } = context;
  if (!changes.some((change) => isUnderStatus(change.path) && isReal(change) && !change.noise)) return undefined;
  const meaningOf = ({ status }: JsonObject): string => `${generationOf(context)} ${textWithoutNoise(status, now)}`;
  const before = meaningOf(context.before);
  const after = meaningOf(context.after);
  return before === after ? undefined : { path: ['status'], before, after };
}

function bringsNothingNew(all: readonly Observed[], { changes }: ReviewContext): boolean {
  const old = new Set<Change>();
  for (const { change, isReturn } of all) {
    if (!isReturn && !change.noise && !(isReal(change) && isReorder(change))) continue;
    old.add(change);
    for (const part of change.parts ?? []) old.add(part);
  }
  return changes.every((change) => !isReal(change) || old.has(change));
}

/**
 * Whether a timer could have sent the write. It could if only times change, or if a number in the status moves and no
 * text returns to an earlier value.
 */
function onlyRenews(all: readonly Observed[], { now }: ReviewContext): boolean {
  const real = all.filter(({ change }) => isReal(change));
  const others = real.filter(({ change }) => !renewsTime(change, now));
  if (others.length === 0) return real.length > 0;
  const isFlip = ({ change, isReturn }: Observed): boolean =>
    isReorder(change) || (isReturn && typeof (change.after ?? change.before) !== 'number');
  const areNewStatus = others.every((one) => isUnderStatus(one.change.path) && !isFlip(one));
  return areNewStatus && others.some(({ change }) => !change.noise && isStep(change));
}

/** Whether only the order of lists changes. A doubtful order doesn't count, since it may have a meaning. */
function onlyShuffles({ changes }: ReviewContext): boolean {
  const telling = changes.filter(({ noise, redundancy }) => !noise && (redundancy ?? 'order') === 'order');
  return telling.length > 0 && telling.every((change) => !change.doubtful && isReorder(change));
}

/**
 * Whether Kubernetes puts back a field that an unknown writer has removed, as a watch shows it. That is a fight, since
 * Kubernetes doesn't restore what it has removed itself.
 */
const restoresRemoval = ({ change, field }: Observed, { writer }: ReviewContext): boolean =>
  change.before === undefined &&
  !isUnderStatus(change.path) &&
  isKubernetes(writer) &&
  !isKnown(field.current?.by ?? {});

function stepOf(one: Observed, isShuffle: boolean, context: ReviewContext): Step {
  const { change, field, isReturn } = one;
  // A stamp that was first reviewed against a stale copy comes again unchanged.
  const isRetry = field.isUnmoved ?? (change.noise && ownValueOf(one, context.writer)?.attempt !== undefined);
  const isFought = isReturn && (undoesRival(one, context) || restoresRemoval(one, context));
  return {
    isRetry,
    isNeedless: isFought || isShuffle,
    isRenewal: context.isRenewal,
    followsSpec: isUnderStatus(change.path),
  };
}

/**
 * The run of one writer's returns to its own earlier value in a spec. People are left out, and so is Kubernetes on an
 * object with an owner, where it only passes the owner's changes on.
 */
function returnsOf({ change, field, isReturn }: Observed, step: Step, context: ReviewContext): Run | undefined {
  const { writer, before } = context;
  if (change.path[0] !== 'spec' || !isReturn || !isReal(change) || change.noise) return undefined;
  if (step.isRetry) return field.returns;
  const isAnswer = isKubernetes(writer) && ownerOf(before) !== undefined;
  const isByHand = isPerson(writer.user) && isTool(writer.manager);
  const undoesItself = isBy(field.current ?? {}, writer);
  return undoesItself && !isAnswer && !isByHand ? withReturn(field.returns, context) : undefined;
}

/** What holds for the whole write. */
interface Traits {
  readonly isRepeat: boolean;
  readonly isShuffle: boolean;
}

function withSeries(
  one: Observed,
  { isRepeat, isShuffle }: Traits,
  measurers: readonly Measurer[],
  context: ReviewContext,
): TrackedChange {
  const { change, field, to, managedAt, isReturn } = one;
  const seriesName = isRepeat ? 'repeats' : 'news';
  const step = stepOf(one, isShuffle, context);
  const series = extendSeries(field[seriesName], step, context);
  const trends = trendsRaisedBy(one, measurers, step, context);
  return { change, field, to, managedAt, isReturn, seriesName, series, trends, returns: returnsOf(one, step, context) };
}

/** Brings the memory up to date with `oldObject`, and gives the context with its tracked changes. */
export function track(context: ReviewContext, measurers: readonly Measurer[]): ReviewContext {
  const { changes, memory, before, fingerprint, now } = context;
  const untouched = new Map<string, FieldRecord>();
  for (const field of memory.fields) untouched.set(field.id, field);
  const observedAs = (id: string, change: Change): Observed => {
    const field = untouched.get(id) ?? { id, at: now, values: [] };
    untouched.delete(id);
    return observed(change, field, context);
  };
  const followed = changes.length > MAX_FIELDS ? [] : changes.filter((one) => isShort(one.path) && !isSignal(one));
  const all = followed.map((change) => observedAs(idOf(change.path), change));
  for (const change of keyRemovalsOf(all, context)) all.push(observedAs(idOf(change.path), change));
  const statusChange = statusChangeOf(context);
  const status = statusChange && observedAs(WHOLE_STATUS, statusChange);
  const others = [...untouched.values()].filter(hasPath);
  for (const field of others) {
    // A field that this write leaves alone can still show whether an earlier attempt was stored, or a stop is over.
    const awaitsNews = field.isUnmoved ?? field.stops?.some(({ isOver }) => !isOver);
    if (awaitsNews) takeIn(field, { value: fingerprint(valueAtId(before, field.id)) }, context);
  }
  const isRepeat = bringsNothingNew(all, context);
  const isShuffle = onlyShuffles(context);
  const observedContext = { ...context, isRenewal: onlyRenews(all, context) };
  return Object.assign(observedContext, {
    tracked: all.map((one) => withSeries(one, { isRepeat, isShuffle }, measurers, observedContext)),
    status: status && withSeries(status, { isRepeat: status.isReturn, isShuffle }, [], observedContext),
  });
}

/** The write as one of its writer's updates that store nothing. A client's retry after our own 429 is not counted again. */
export function idleChangeOf(context: ReviewContext): TrackedChange {
  const { memory, write, writer, now } = context;
  const id = IDLE + keyOfWriter(writer);
  const field = memory.fields.find((other) => other.id === id) ?? { id, at: now, values: [] };
  const isRetry = field.repeats?.wasStopped;
  const change = { path: [], before: undefined, after: undefined };
  return {
    change,
    field,
    to: 0,
    isReturn: false,
    seriesName: 'repeats',
    series: extendSeries(field.repeats, { isRetry, isRenewal: write.source.opaque }, context),
  };
}
