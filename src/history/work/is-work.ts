// Work is a write that brings something new. A writer's repeats are a loop only if they outrun its work.
import { isReal } from '../../diff/change.js';
import { isReorder } from '../../diff/lists.js';
import { idOf } from '../../diff/path.js';
import type { ReviewContext, TrackedChange } from '../context.js';
import { needlessRunsOf, withCopy } from '../lifecycle/family.js';
import { ownerOf, UNSCHEDULED_GAP_MS } from '../lifecycle/origin.js';
import type { Run } from '../memory.js';
import { changesInARow, HOT, TIMES_NEW } from '../pace.js';
import { writerRecordOf } from '../writer-record.js';
import { isKeyRemoval } from '../fields/track.js';

const hasBeenChanging = ({ field }: TrackedChange, now: number): boolean => changesInARow(field, now) >= TIMES_NEW;

const isRecent = (run: Run | undefined, now: number): run is Run =>
  run !== undefined && now - run.last <= UNSCHEDULED_GAP_MS;

const goesOn = (run: Run | undefined, now: number): boolean => isRecent(run, now) && run.count >= TIMES_NEW;

/**
 * A value that the field has never had is work if it comes after a pause, since it then follows somebody's edit. A
 * number that moves in a status may only be a gauge or a counter, so it also needs a new generation.
 */
function isNewValue({ change, field, isReturn, series }: TrackedChange, { isRenewal, now }: ReviewContext): boolean {
  if (isReturn || isReorder(change) || now - field.at <= HOT.pauseMs) return false;
  return !isRenewal || series.generation !== field.news?.generation;
}

/** A new key is not new if its map keeps being emptied and refilled. */
function bringsSomethingNew(context: ReviewContext): boolean {
  const { tracked, now } = context;
  const refills = tracked.filter((one) => isKeyRemoval(one, context) && hasBeenChanging(one, now));
  const refilled = new Set(refills.map(({ field }) => field.id));
  const isRefill = ({ change }: TrackedChange): boolean =>
    refilled.size > 0 && refilled.has(idOf(change.path.slice(0, -1)));
  return tracked
    .filter((one) => isReal(one.change) && !one.change.noise && !isRefill(one))
    .some((one) => !hasBeenChanging(one, now) || (isNewValue(one, context) && !isKeyRemoval(one, context)));
}

/** Whether the object is one of a run of copies that nobody needs. */
function isNeedlessCopy(context: ReviewContext): boolean {
  const { family, before, fingerprint, now } = context;
  const created = withCopy(context);
  if (created) return needlessRunsOf(created, context).some((run) => goesOn(run, now));
  const owner = fingerprint(ownerOf(before)?.uid);
  return family?.copies?.some((one) => one.owner === owner && goesOn(one.replaced, now)) ?? false;
}

/**
 * Whether the write, if it is stored, creates or deletes an object that isn't being made again and again, or changes a
 * field that hasn't been changing. It is asked before the write is remembered.
 */
export function isWork(context: ReviewContext): boolean {
  const { write, memory, now } = context;
  if (isRecent(memory.lives?.successors, now)) return false;
  if (write.verb !== 'update') return !isNeedlessCopy(context);
  if (!write.source.opaque) return bringsSomethingNew(context);
  // Where nothing shows what changed, a writer's first few writes to an object are taken for work.
  return (writerRecordOf(context)?.repeats?.count ?? 0) < TIMES_NEW;
}
