// What a write does to field ownership. Undoing a write restores all of managedFields, so it must lose no claim.
import type { Change } from '../diff/change.js';
import { identical, isObject, keysIn, MAX_DEPTH, member, TooDeepError, type Value } from '../schema/json.js';
import { elementsOf, ownersOfPath, ownersOfWhole, type ManagedFieldsEntry } from './managed-fields.js';

export interface Ownership {
  readonly before: readonly ManagedFieldsEntry[];
  readonly after: readonly ManagedFieldsEntry[];
}

/** The paths being undone, as a tree of managedFields elements. `whole` takes in everything below. */
interface Undone {
  whole: boolean;
  readonly below: Map<string, Undone>;
}

function treeOf(changes: readonly Change[]): Undone {
  const root: Undone = { whole: false, below: new Map() };
  for (const { path, redundancy } of changes) {
    let node = root;
    for (const element of elementsOf(path)) {
      const child = node.below.get(element) ?? { whole: false, below: new Map<string, Undone>() };
      node.below.set(element, child);
      node = child;
    }
    // Putting a list back in order undoes none of its items.
    node.whole ||= redundancy !== 'order';
  }
  return root;
}

function differsOutside(before: Value, after: Value, undone: Undone | undefined, depth: number): boolean {
  if (!undone) return !identical(before, after, depth);
  if (undone.whole || before === after) return false;
  if (depth > MAX_DEPTH) throw new TooDeepError();
  // "." is the container itself, which comes and goes with its members.
  const differsAt = (element: string): boolean =>
    element !== '.' &&
    differsOutside(member(before, element), member(after, element), undone.below.get(element), depth + 1);
  if (isObject(before) && keysIn(before).some(differsAt)) return true;
  return (
    isObject(after) && keysIn(after).some((element) => member(before, element) === undefined && differsAt(element))
  );
}

/** Most writes leave every entry where it was, and the parser gives equal sets as one. */
const haveSameSets = ({ before, after }: Ownership): boolean =>
  before.length === after.length &&
  before.every(({ id, fields }, index) => fields === after[index]?.fields && id === after[index].id);

/** Whether some manager gains or loses a field other than those in `undone`. */
export function claimsOrReleases(ownership: Ownership, undone: readonly Change[]): boolean {
  if (haveSameSets(ownership)) return false;
  const { before, after } = ownership;
  const tree = treeOf(undone);
  const [had, has] = [before, after].map((owners) => new Map(owners.map(({ id, fields }) => [id, fields])));
  const ids = new Set([...before, ...after].map(({ id }) => id));
  return [...ids].some((id) => differsOutside(had?.get(id), has?.get(id), tree, 0));
}

export const isReordered = ({ before, after }: Ownership): boolean =>
  before.some((owner, index) => owner.id !== after[index]?.id);

export const isRetimed = ({ before, after }: Ownership): boolean =>
  before.some((owner, index) => owner.time !== after[index]?.time);

/** The entries that the write added, or gave a new time. */
export function movedOwners({ before, after }: Ownership): ManagedFieldsEntry[] {
  const shifted = after.filter(({ id, time }, index) => time !== before[index]?.time || id !== before[index]?.id);
  if (shifted.length < 4)
    return shifted.filter((owner) => !before.some(({ id, time }) => time === owner.time && id === owner.id));
  const stampOf = ({ id, time = '' }: ManagedFieldsEntry): string => `${id}\n${time}`;
  const stamps = new Set(before.map(stampOf));
  return shifted.filter((owner) => !stamps.has(stampOf(owner)));
}

const soleManager = (owners: readonly ManagedFieldsEntry[]): string | undefined =>
  owners.every(({ manager }) => manager === owners[0]?.manager) ? owners[0]?.manager : undefined;

const CHANGES_TO_TRY = 8;

/** The field manager that made a write, where managedFields shows it. A pure removal leaves no trace. */
export function managerOfWrite({ before, after }: Ownership, changes: readonly Change[]): string | undefined {
  const moved = movedOwners({ before, after });
  const manager = soleManager(moved.filter((owner) => owner.manager !== 'before-first-apply'));
  if (manager) return manager;
  // Times are whole seconds, so a fast writer's entry may not have moved. It is the one that owns a value just set.
  for (const change of changes.slice(0, CHANGES_TO_TRY)) {
    const owner = soleManager((change.before === undefined ? ownersOfPath : ownersOfWhole)(after, change.path));
    if (owner) return owner;
  }
  return undefined;
}
