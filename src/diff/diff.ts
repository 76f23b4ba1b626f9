import {
  assertShallow,
  identical,
  isObject,
  keysIn,
  member,
  type Json,
  type JsonObject,
  type Value,
} from '../schema/json.js';
import { spend } from '../schema/step-budget.js';
import { isReal, type Change } from './change.js';
import { isContainer, meansAbsent } from './empty.js';
import { equivalenceOf, EQUIVALENCES, type Redundancy } from './equivalences.js';
import { areConditions, haveSameItems, identitiesOf, isSet, isUnorderedByKey, keyNamesOf, keyOfItem } from './lists.js';
import { isNoise } from './noise.js';
import { lengthOfPath } from './path.js';
import { names } from './pattern.js';
import { Place, type Meaning } from './place.js';

/** Each change is charged in advance for the work that the rules and the reports do on it. */
const STEPS_PER_CHANGE = 300;

/** Every difference between two objects of one kind, each real or with the reason that it means nothing. */
export function diff(before: JsonObject, after: JsonObject, meaning: Meaning): Change[] {
  const changes: Change[] = [];
  compareMembers(before, after, Place.root(meaning, before), changes);
  return changes;
}

function changesBetween(before: Value, after: Value, place: Place): Change[] {
  const changes: Change[] = [];
  compare(before, after, place, changes);
  return changes;
}

function compare(before: Value, after: Value, place: Place, changes: Change[]): void {
  if (before === after) return;
  if (place.isDeclared('Volatile')) compareVolatile(before, after, place, changes);
  else if (isObject(before) && isObject(after)) compareMembers(before, after, place, changes);
  else if (Array.isArray(before) && Array.isArray(after)) compareLists(before, after, place, changes);
  else compareLeaves(before, after, place, changes);
}

function compareVolatile(before: Value, after: Value, place: Place, changes: Change[]): void {
  if (!identical(before, after, place.depth)) changes.push({ ...wholeChange(before, after, place), noise: true });
}

function compareMembers(before: JsonObject, after: JsonObject, place: Place, changes: Change[]): void {
  let kept = 0;
  for (const key in after) {
    const value = after[key];
    const old = before[key] === value ? value : member(before, key);
    if (old !== undefined) kept++;
    if (old !== value) compare(old, value, place.field(key), changes);
  }
  const oldKeys = keysIn(before);
  if (kept === oldKeys.length) return;
  for (const key of oldKeys) {
    if (!Object.hasOwn(after, key)) compare(before[key], undefined, place.field(key), changes);
  }
}

function equivalenceBySpelling(before: Value, after: Value, place: Place): Redundancy | undefined {
  return equivalenceOf(before, after, ({ structural, format, as }) => {
    const isMarked = format !== undefined && format === place.shape.format;
    return !structural && (isMarked || (as !== undefined && place.isDeclared(as)));
  });
}

function redundancyOf(before: Value, after: Value, place: Place): Redundancy | undefined {
  if (meansAbsent(before, place) && meansAbsent(after, place)) return 'empty';
  if (before !== undefined && after !== undefined) return equivalenceBySpelling(before, after, place);
  // A default fills in a struct's missing field, never a map's missing key.
  if (place.shape.default === undefined || place.parent?.shape.type !== 'struct') return undefined;
  return changesBetween(place.shape.default, before ?? after ?? null, place).some(isReal) ? undefined : 'default';
}

/** Compares two scalars, or two values of different types, of which one may be absent. */
function compareLeaves(before: Value, after: Value, place: Place, changes: Change[]): void {
  const redundancy = redundancyOf(before, after, place);
  const from = before ?? {};
  const to = after ?? {};
  // A map that is added or removed is a change to each of its keys.
  if (!redundancy && isObject(from) && isObject(to) && isContainer(place)) {
    compareMembers(from, to, place, changes);
  } else {
    changes.push(wholeChange(before, after, place, redundancy));
  }
}

function wholeChange(before: Value, after: Value, place: Place, redundancy?: Redundancy): Change {
  assertShallow(before, place.depth);
  assertShallow(after, place.depth);
  const { path } = place;
  spend(STEPS_PER_CHANGE + 4 * path.length + (lengthOfPath(path) >> 2));
  if (!redundancy) return { path, before, after, noise: isNoise(before, after, place) || undefined };
  return { path, before, after, redundancy, doubtful: isDoubtful(redundancy, place) || undefined };
}

/** In a custom spec, an empty value or a set's order may matter to the operator, unless a policy names the path. */
function isDoubtful(redundancy: Redundancy, place: Place): boolean {
  const { structural, as } = EQUIVALENCES[redundancy];
  return structural === true && place.isInCustomSpec && !(as && place.isDeclared(as, names));
}

function compareLists(before: Json[], after: Json[], place: Place, changes: Change[]): void {
  if (identical(before, after, place.depth)) return;
  const oldIndices = before.length === after.length ? oldIndicesByKey(before, after, place) : undefined;
  if (!oldIndices) {
    for (const change of compareByPosition(before, after, place)) changes.push(change);
    return;
  }
  const areUnchanged = oldIndices.map((from, index) => identical(before[from], after[index], place.depth));
  if (oldIndices.some((from, index) => from !== index))
    changes.push({ ...wholeChange(before, after, place, 'order'), keepsItems: areUnchanged.every(Boolean) });
  const compareItem = areConditions(after, place) ? compareConditions : compare;
  const keyNames = keyNamesOf(after, place) ?? [];
  oldIndices.forEach((from, index) => {
    if (areUnchanged[index]) return;
    const item = after[index] ?? null;
    compareItem(before[from], item, place.item({ index, key: keyOfItem(item, keyNames) }), changes);
  });
}

/**
 * Each item's old index.
 * Undefined if the list has no keys, has other keys now, or was reordered where order matters.
 */
function oldIndicesByKey(before: Json[], after: Json[], place: Place): number[] | undefined {
  const oldKeys = identitiesOf(before, place);
  const newKeys = oldKeys && identitiesOf(after, place);
  if (!newKeys) return undefined;
  if (newKeys.every((identity, index) => identity === oldKeys[index])) return [...newKeys.keys()];
  if (!isUnorderedByKey(before, place) || !isUnorderedByKey(after, place)) return undefined;
  const positions = new Map<string, number>();
  oldKeys.forEach((identity, index) => positions.set(identity, index));
  const oldIndices = newKeys.map((identity) => positions.get(identity) ?? -1);
  return oldIndices.includes(-1) ? undefined : oldIndices;
}

/**
 * Compares lists whose items can't be paired by key. The result is one change of the whole list, unless some item has
 * noise. Then each item's changes are separate, because a new time in the list would hide that its other values repeat.
 */
function compareByPosition(before: Json[], after: Json[], place: Place): Change[] {
  if (before.length !== after.length) return [wholeChange(before, after, place)];
  if (isSet(place) && haveSameItems(before, after))
    return [{ ...wholeChange(before, after, place, 'order'), keepsItems: true }];
  const whole = wholeChange(before, after, place);
  const parts: Change[] = [];
  after.forEach((item, index) => {
    if (item !== before[index]) compare(before[index], item, place.item({ index }), parts);
  });
  if (parts.some(({ noise }) => noise) && !haveSameItems(before, after)) return parts;
  if (parts.some(isReal)) return [{ ...whole, parts }];
  // All parts are redundant. The list takes the reason of the part that is most likely to have a meaning.
  const decisive = parts.find(({ doubtful }) => doubtful) ?? parts.find(({ redundancy }) => redundancy === 'empty');
  return [{ ...whole, parts, redundancy: (decisive ?? parts[0])?.redundancy, doubtful: decisive?.doubtful }];
}

/** A new `lastTransitionTime` is redundant if nothing else in its condition has really changed. */
function compareConditions(before: Value, after: Value, place: Place, changes: Change[]): void {
  const found = changesBetween(before, after, place);
  const isTransitionTime = (change: Change): boolean =>
    change.path.length === place.depth + 1 &&
    change.path.at(-1) === 'lastTransitionTime' &&
    typeof change.before === 'string' &&
    typeof change.after === 'string';
  const isOnlyTransitionTime = found.filter(isReal).every(isTransitionTime);
  for (const change of found) {
    changes.push(
      isOnlyTransitionTime && isReal(change) ? { ...change, noise: undefined, redundancy: 'transition-time' } : change,
    );
  }
}
