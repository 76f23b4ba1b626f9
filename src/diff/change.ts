import { canonical, identical, type Json, type Value } from '../schema/json.js';
import type { Redundancy } from './equivalences.js';
import type { Path } from './path.js';

export interface Change {
  readonly path: Path;
  readonly before: Value;
  readonly after: Value;
  /** Why the change means nothing. It is absent on a real change. */
  readonly redundancy?: Redundancy;
  /** A real change of only a time, or of an id in a message. */
  readonly noise?: true;
  /** A change that is redundant by the schema, but may have a meaning to the kind's controller. */
  readonly doubtful?: true;
  /** For a reordered list: whether every item is unchanged. The diff records it, since it is costly to find again. */
  readonly keepsItems?: boolean;
  /** For a list that is reported as one change and kept its length: the changes inside its items. */
  readonly parts?: readonly Change[];
}

export const isReal = (change: Change): boolean => change.redundancy === undefined;

export const leavesOf = (change: Change): Change[] => change.parts?.flatMap(leavesOf) ?? [change];

export const isBlank = (value: Value): boolean =>
  value === undefined || value === null || value === '' || (Array.isArray(value) && value.length === 0);

function keepsEveryItem(before: Json[], after: Json[]): boolean {
  if (before.every((item, index) => identical(item, after[index]))) return true;
  const kept = new Set(after.map(canonical));
  return before.every((item) => kept.has(canonical(item)));
}

/** Whether the change only adds: it fills a blank, or lengthens a list and keeps its items. */
export function isAddition({ before, after, parts }: Change): boolean {
  if (parts) return parts.filter(isReal).every(isAddition);
  if (before === undefined) return true;
  if (isBlank(before)) return !isBlank(after);
  return Array.isArray(before) && Array.isArray(after) && after.length > before.length && keepsEveryItem(before, after);
}
