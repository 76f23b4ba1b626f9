// What a write does to field ownership. Undoing a write restores all of managedFields, so it must lose no claim.
import type { Change } from '../diff/change.js';
import { identical, isObject, keysIn, MAX_DEPTH, member, TooDeepError, type Value } from '../schema/json.js';
import { elementsOf, ownersOfPath, ownersOfWhole, type ManagedFieldsEntry } from './managed-fields.js';

export interface Ownership {
  readonly before: readonly ManagedFieldsEntry[];
  readonly after: readonly ManagedFieldsEntry[];
}

/** The paths being undone, as a tree of managedFields elements. `whole` means that all below the node is undone. */
interface UndoneTree {
  whole: boolean;
  readonly below: Map<string, UndoneTree>;
}

function treeOf(changes: readonly Change[]): UndoneTree {
  const root: UndoneTree = { whole: false, below: new Map() };
  for (const { path, redundancy } of changes) {
    let node = root;
    for (const element of elementsOf(path)) {
      const child = node.below.get(element) ?? { whole: false, below: new Map<string, UndoneTree>() };
      node.below.set(element, child);
      node = child;
    }
    // Putting a list back in order undoes none of its items.
    node.whole ||= redundancy !== 'order';
  }
  return root;
}

function differsOutside(before: Value, after: Value, undone: UndoneTree | undefined, depth: number): boolean {
  if (!undone) return !identical(before, after, depth);
  if (undone.whole || before === after) return false;
  if (depth > MAX_DEPTH) throw new TooDeepError();
  // The key "." claims the map or item itself. The server adds and removes it together with the members.
  const differsAt = (element: string): boolean =>
    element !== '.' &&
    differsOutside(member(before, element), member(after, element), undone.below.get(element), depth + 1);
  if (isObject(before) && keysIn(before).some(differsAt)) return true;
  return (
    isObject(after) && keysIn(after).some((element) => member(before, element) === undefined && differsAt(element))
  );
}

/** A fast path for most writes. The parser returns one object for equal field sets, so `===` is enough. */
const haveSameSets = ({ before, after }: Ownership): boolean =>
  before.length === after.length &&
  before.every(({ id, fields }, index) => fields === after[index]?.fields && id === after[index].id);

const fieldsById = (entries: readonly ManagedFieldsEntry[]) => new Map(entries.map(({ id, fields }) => [id, fields]));

/** Whether some manager gains or loses a field other than those in `undone`. */
export function claimsOrReleases(ownership: Ownership, undone: readonly Change[]): boolean {
  if (haveSameSets(ownership)) return false;
  const { before, after } = ownership;
  const tree = treeOf(undone);
  const fieldsBefore = fieldsById(before);
  const fieldsAfter = fieldsById(after);
  const ids = new Set([...before, ...after].map(({ id }) => id));
  return [...ids].some((id) => differsOutside(fieldsBefore.get(id), fieldsAfter.get(id), tree, 0));
}

export const isReordered = ({ before, after }: Ownership): boolean =>
  before.some((owner, index) => owner.id !== after[index]?.id);

export const isRetimed = ({ before, after }: Ownership): boolean =>
  before.some((owner, index) => owner.time !== after[index]?.time);

/** For fewer entries than this, a search of the list is quicker than building a set. */
const FEW_ENTRIES = 4;

/** The entries that the write added, or gave a new time. */
export function updatedEntries({ before, after }: Ownership): ManagedFieldsEntry[] {
  const shifted = after.filter(({ id, time }, index) => time !== before[index]?.time || id !== before[index]?.id);
  if (shifted.length < FEW_ENTRIES)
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
  const updated = updatedEntries({ before, after });
  // The server adds `before-first-apply` by itself, for the fields that had no manager.
  const manager = soleManager(updated.filter((owner) => owner.manager !== 'before-first-apply'));
  if (manager) return manager;
  // Times are whole seconds, so a fast writer's entry may look unchanged. Then look for who owns a changed value.
  for (const change of changes.slice(0, CHANGES_TO_TRY)) {
    const findOwners = change.before === undefined ? ownersOfPath : ownersOfWhole;
    const owner = soleManager(findOwners(after, change.path));
    if (owner) return owner;
  }
  return undefined;
}
