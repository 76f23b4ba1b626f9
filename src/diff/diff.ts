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
import { spend } from '../schema/work.js';
import { isReal, type Change } from './change.js';
import { isContainer, meansAbsent } from './empty.js';
import { equivalenceOf, EQUIVALENCES, type Redundancy } from './equivalences.js';
import { areConditions, haveSameItems, identitiesOf, isSet, isUnorderedByKey, keyNamesOf, keyOfItem } from './lists.js';
import { isNoise } from './noise.js';
import { lengthOfPath } from './path.js';
import { names } from './pattern.js';
import { Place, type Meaning } from './place.js';

/** For all that the rules and the reports go on to do with it. */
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
  else compareUnlike(before, after, place, changes);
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

function respelling(before: Value, after: Value, place: Place): Redundancy | undefined {
  return equivalenceOf(before, after, ({ structural, format, as }) => {
    const isMarked = format !== undefined && format === place.shape.format;
    return !structural && (isMarked || (as !== undefined && place.isDeclared(as)));
  });
}

function redundancyOf(before: Value, after: Value, place: Place): Redundancy | undefined {
  if (meansAbsent(before, place) && meansAbsent(after, place)) return 'empty';
  if (before !== undefined && after !== undefined) return respelling(before, after, place);
  // A default fills in a struct's missing field, never a map's missing key.
  if (place.shape.default === undefined || place.parent?.shape.type !== 'struct') return undefined;
  return changesBetween(place.shape.default, before ?? after ?? null, place).some(isReal) ? undefined : 'default';
}

function compareUnlike(before: Value, after: Value, place: Place, changes: Change[]): void {
  const redundancy = redundancyOf(before, after, place);
  const [from, to] = [before ?? {}, after ?? {}];
  // A map that appears or goes is a change to each of its keys.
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

/** No schema tells whether emptiness, or the order of a set, has a meaning to an operator. A policy can. */
function isDoubtful(redundancy: Redundancy, place: Place): boolean {
  const { structural, as } = EQUIVALENCES[redundancy];
  return structural === true && place.isInCustomSpec && !(as && place.isDeclared(as, names));
}

function compareLists(before: Json[], after: Json[], place: Place, changes: Change[]): void {
  if (identical(before, after, place.depth)) return;
  const origins = before.length === after.length ? originsByKey(before, after, place) : undefined;
  if (!origins) {
    for (const change of compareByPosition(before, after, place)) changes.push(change);
    return;
  }
  const areKept = origins.map((from, index) => identical(before[from], after[index], place.depth));
  if (origins.some((from, index) => from !== index))
    changes.push({ ...wholeChange(before, after, place, 'order'), keepsItems: areKept.every(Boolean) });
  const compareItem = areConditions(after, place) ? compareConditions : compare;
  const names = keyNamesOf(after, place) ?? [];
  origins.forEach((from, index) => {
    const [was, is = null] = [before[from], after[index]];
    if (!areKept[index]) compareItem(was, is, place.item({ index, key: keyOfItem(is, names) }), changes);
  });
}

/** For each new item, its old position. Nothing if the keys changed, or an order that matters. */
function originsByKey(before: Json[], after: Json[], place: Place): number[] | undefined {
  const olds = identitiesOf(before, place);
  const news = olds && identitiesOf(after, place);
  if (!news) return undefined;
  if (news.every((identity, index) => identity === olds[index])) return [...news.keys()];
  if (!isUnorderedByKey(before, place) || !isUnorderedByKey(after, place)) return undefined;
  const positions = new Map<string, number>();
  olds.forEach((identity, index) => positions.set(identity, index));
  const origins = news.map((identity) => positions.get(identity) ?? -1);
  return origins.includes(-1) ? undefined : origins;
}

/** Such a list is one path. Only noise among its items sets them apart, or it would make every flip look new. */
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
  const telling = parts.find(({ doubtful }) => doubtful) ?? parts.find(({ redundancy }) => redundancy === 'empty');
  return [{ ...whole, parts, redundancy: (telling ?? parts[0])?.redundancy, doubtful: telling?.doubtful }];
}

function compareConditions(before: Value, after: Value, place: Place, changes: Change[]): void {
  const found = changesBetween(before, after, place);
  const isTransitionTime = (change: Change): boolean =>
    change.path.length === place.depth + 1 &&
    change.path.at(-1) === 'lastTransitionTime' &&
    typeof change.before === 'string' &&
    typeof change.after === 'string';
  const nothingHappened = found.filter(isReal).every(isTransitionTime);
  for (const change of found) {
    changes.push(
      nothingHappened && isReal(change) ? { ...change, noise: undefined, redundancy: 'transition-time' } : change,
    );
  }
}
