// What identifies a list's items, and whether their order matters.
import { canonical, isObject, member, textAt, type Json, type Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';
import type { Change } from './change.js';
import type { Place } from './place.js';

const refersToAnother = (variable: Json): boolean => textAt(variable, 'value')?.includes('$(') ?? false;

/** Built-in lists whose order is irrelevant, by the type of their items. */
const UNORDERED_BUILT_INS = new Map<string | undefined, (items: Json[]) => boolean>([
  ['core.v1.EnvVar', (variables) => !variables.some(refersToAnother)],
  ['core.v1.Volume', () => true],
  ['meta.v1.OwnerReference', () => true],
]);

/** Built-in sets whose first item is the primary one. */
const ORDERED_SETS = new Set(['core.v1.NodeSpec podCIDRs', 'discovery.v1.Endpoint addresses']);

const isCondition = (item: Json): boolean => textAt(item, 'type') !== undefined && textAt(item, 'status') !== undefined;

export const areConditions = (items: Json[], place: Place): boolean =>
  place.step === 'conditions' && place.section === 'status' && items.every(isCondition);

/** The fields that identify the list's items, if any do. */
export const keyNamesOf = (items: Json[], place: Place): readonly string[] | undefined =>
  place.shape.keys ?? (areConditions(items, place) ? ['type'] : undefined);

const STEPS = { keyField: 20, countedItem: 10 };

/** Go's JSON encoder writes these as escapes. */
const GO_ESCAPES = /[&<>\u2028\u2029]/g;

const unicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** The item's key as managedFields spells it, such as `{"name":"web"}`. */
export function keyOfItem(item: Json, names: readonly string[]): string {
  let members = '';
  for (const name of names) {
    const value = member(item, name);
    if (value !== undefined) members += `${members && ','}"${name}":${canonical(value)}`;
  }
  return `{${members.replace(GO_ESCAPES, unicodeEscape)}}`;
}

/** A fast path: a key of one string is used as it is, unless it starts with `{` and could equal a `keyOfItem`. */
function identityOfItem(item: Json, names: readonly string[]): string {
  const name = names.length === 1 ? textAt(item, names[0] ?? '') : undefined;
  return name === undefined || name.startsWith('{') ? keyOfItem(item, names) : name;
}

/** A string for each item's key. Undefined if the list has no keys, or two items have the same key. */
export function identitiesOf(items: Json[], place: Place): string[] | undefined {
  const names = keyNamesOf(items, place);
  if (names) spend(STEPS.keyField * items.length * names.length);
  const identities = names && items.map((item) => identityOfItem(item, names));
  return items.length === 1 || new Set(identities).size === items.length ? identities : undefined;
}

export function isUnorderedByKey(items: Json[], place: Place): boolean {
  if (areConditions(items, place) || place.isDeclared('Unordered')) return true;
  return UNORDERED_BUILT_INS.get(place.shape.of?.builtIn)?.(items) ?? false;
}

export function isSet(place: Place): boolean {
  if (place.isDeclared('Unordered')) return true;
  const field = `${place.parent?.shape.builtIn ?? ''} ${typeof place.step === 'string' ? place.step : ''}`;
  return place.shape.set === true && !ORDERED_SETS.has(field);
}

/**
 * A fast path: a scalar is used as it is, unless it is a string that could equal the `canonical` text of another
 * item.
 */
const identityOf = (item: Json): Json =>
  typeof item === 'object' || (typeof item === 'string' && /^["[{n]/.test(item)) ? canonical(item) : item;

export function haveSameItems(before: Json[], after: Json[]): boolean {
  if (before.length !== after.length) return false;
  const surplus = new Map<Json, number>();
  const count = (item: Json, change: number): void => {
    spend(STEPS.countedItem);
    const identity = identityOf(item);
    surplus.set(identity, (surplus.get(identity) ?? 0) + change);
  };
  before.forEach((item, index) => {
    if (item === after[index]) return;
    count(item, 1);
    count(after[index] ?? null, -1);
  });
  return [...surplus.values()].every((difference) => difference === 0);
}

/** Whether the change only puts a list's items in another order. */
export const isReorder = ({ before, after, keepsItems }: Change): boolean =>
  keepsItems ?? (Array.isArray(before) && Array.isArray(after) && haveSameItems(before, after));

function withoutOrder(value: Value): Json {
  if (Array.isArray(value)) return value.map((item) => canonical(withoutOrder(item))).sort();
  if (!isObject(value)) return value ?? null;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, withoutOrder(child)]));
}

/** A new order of a list, or of the lists in its items. */
export const isDeepReorder = ({ before, after }: Change): boolean =>
  Array.isArray(before) &&
  Array.isArray(after) &&
  before.length === after.length &&
  canonical(withoutOrder(before)) === canonical(withoutOrder(after));
