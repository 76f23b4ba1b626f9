// A log's policy or filter may leave writes out, so two responses can differ by more than the second one's write.
// Whoever changes a value takes it over in managedFields. So a new value that only others own was set by them.
import { isSameManager } from '../../history/writer.js';
import { identical, isObject, listAt, member, objectAt, textAt, withMember } from '../../schema/json.js';
import type { Json, JsonObject, Value } from '../../schema/json.js';
import type { Entry } from './entry.js';

/** A part of one manager's fields, and the same part of each of the writer's own entries. */
interface Claims {
  readonly theirs: JsonObject;
  readonly ours: readonly Value[];
}

function below({ theirs, ours }: Claims, element: string): Claims {
  const part = theirs[element];
  return {
    theirs: isObject(part) ? part : {},
    ours: ours.map((fields) => member(fields, element)).filter((fields) => fields !== undefined),
  };
}

/** `k:{"name":"web"}` is a list's item by its key, and `v:"text"` by its value. */
function matcherOf(element: string): (item: Json) => boolean {
  try {
    const wanted = JSON.parse(element.slice(2)) as Json;
    if (element.startsWith('v:') || !isObject(wanted)) return (item) => identical(item, wanted);
    return (item) => Object.entries(wanted).every(([key, value]) => member(item, key) === value);
  } catch {
    return () => false;
  }
}

function withTheirItem(old: Json[], next: Json[], element: string, claims: Claims): Json[] {
  const matches = matcherOf(element);
  const oldIndex = old.findIndex(matches);
  const nextIndex = next.findIndex(matches);
  const item = nextIndex < 0 ? old[oldIndex] : withTheirs(old[oldIndex], next[nextIndex], claims);
  if (item === undefined || item === old[oldIndex]) return old;
  return oldIndex < 0 ? old.toSpliced(nextIndex, 0, item) : old.with(oldIndex, item);
}

/** `old` itself, unless `next` has a new value that is theirs alone. */
function withTheirs(old: Value, next: Value, claims: Claims): Value {
  if (next === undefined || identical(old, next)) return old;
  const elements = Object.keys(claims.theirs).filter((element) => element !== '.');
  if (claims.ours.length === 0 && (old === undefined || elements.length === 0)) return next;
  let result = old;
  for (const element of elements) {
    const key = element.slice(2);
    const part = below(claims, element);
    if (Array.isArray(next) && Array.isArray(result)) result = withTheirItem(result, next, element, part);
    else if (isObject(next) && (result === undefined || isObject(result))) {
      const value = withTheirs(member(result, key), member(next, key), part);
      if (value !== member(result, key)) result = withMember(result ?? {}, key, value);
    }
  }
  return result;
}

export const managedFieldsOf = (object: JsonObject): JsonObject[] =>
  listAt(object.metadata, 'managedFields').filter(isObject);

export const isWriters = (fields: JsonObject, { manager, subresource }: Entry): boolean =>
  isSameManager(textAt(fields, 'manager'), manager) && textAt(fields, 'subresource') === subresource;

export interface Unlogged {
  readonly manager: string;
  /** The object after this manager's writes. */
  readonly object: JsonObject;
}

/** The steps that others took from `old`, before the write of `entry` gave `next`. */
export function unloggedBetween(old: JsonObject, next: JsonObject, entry: Entry): Unlogged[] {
  const all = managedFieldsOf(next);
  const ours = all.filter((fields) => isWriters(fields, entry)).map(({ fieldsV1 }) => fieldsV1);
  // If managedFields doesn't list the guessed manager, the writer's own changes would be taken for another's.
  if (entry.isManagerGuessed && ours.length === 0) return [];
  const steps: Unlogged[] = [];
  for (const other of all.filter((fields) => !isWriters(fields, entry))) {
    const manager = textAt(other, 'manager') ?? '';
    const theirs = objectAt(other, 'fieldsV1');
    const before = steps.at(-1)?.object ?? old;
    const object = Object.keys(theirs).length > 0 ? withTheirs(before, next, { theirs, ours }) : before;
    if (object !== before && isObject(object)) steps.push({ manager, object });
  }
  return steps;
}
