// Under /status a value that comes back is normal: a rollout's counters do. Only a whole status that does is a loop.
import { isReal } from '../diff/change.js';
import { textWithoutNoise } from '../diff/noise.js';
import { isUnderStatus } from '../diff/path.js';
import { ownersOfPath, type ManagedFieldsEntry } from '../patch/managed-fields.js';
import type { JsonObject } from '../schema/json.js';
import { Notes } from './notes.js';
import type { Comparison, Return } from './scene.js';
import { generationOf, standingOf } from './standing.js';
import { confirmSeen, revisit, withAttempt } from './visits.js';
import { areDifferent } from './writer.js';

const PATH = ['status'];

const MAX_STATUSES = 16;

/** The generation at the last change of the status, and how many more changes may be answers to the spec's. */
const notes = new Notes<[generation: number, answers: number]>('status');

/** Work on a new spec shows as started, under way and done. */
const ANSWERS = 3;

/** A status that mirrors a changing spec comes back when the spec does, through no fault of its writer. */
function followsSpec(comparison: Comparison): boolean {
  const { memory, changes, ownership, writer } = comparison;
  const [note, generation = 0] = [notes.on(memory), generationOf(comparison)];
  const changesSpec = changes.some(
    (change) => isReal(change) && change.path[0] !== 'metadata' && !isUnderStatus(change.path),
  );
  const first = changes.find(({ path }) => isUnderStatus(path));
  const answers = note && (changesSpec || note[0] !== generation) ? ANSWERS : (note?.[1] ?? 0);
  if (first ?? note) notes.keep(memory, [generation, first ? Math.max(answers - 1, 0) : answers]);
  const isRival = ({ manager }: ManagedFieldsEntry): boolean => areDifferent({ manager }, writer);
  return answers > 0 && !(first && ownersOfPath(ownership.before, first.path).some(isRival));
}

/** The status that this write sets, apart from its times and ids. Nothing if that stays, or follows the spec. */
export function statusMoveOf(comparison: Comparison): Return | undefined {
  const { changes, memory, now } = comparison;
  if (followsSpec(comparison)) return undefined;
  if (!changes.some((change) => isUnderStatus(change.path) && isReal(change) && !change.noise)) return undefined;
  const fingerprint = ({ status }: JsonObject): number => comparison.fingerprint(textWithoutNoise(status, now));
  const [before, value] = [fingerprint(comparison.before), fingerprint(comparison.after)];
  if (value === before) return undefined;
  const { statuses = [] } = memory;
  const attempt = { value, from: standingOf(PATH, before, comparison) };
  confirmSeen(statuses, before, comparison);
  return { ...attempt, visit: revisit(statuses, attempt, PATH, comparison) };
}

export function rememberStatus(move: Return, comparison: Comparison, since: number): void {
  const { memory } = comparison;
  memory.statuses = withAttempt(memory.statuses ?? [], move, comparison, { since, limit: MAX_STATUSES });
}
