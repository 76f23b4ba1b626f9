// Values that can be spelled in more than one way.
import { isLosslessNumber, parse } from 'lossless-json';
import type { Value } from '../schema/json.js';
import type { Shape } from '../schema/shape.js';
import type { Redundancy } from './change.js';
import type { EquivalenceName, Place } from './place.js';
import { parseQuantity } from './quantity.js';
import { parseDateTime, parseDuration } from './time.js';

function sortedJson(value: unknown): string {
  // The library's own test goes by a member's name, which a user's document could have too.
  if (isLosslessNumber(value) && Object.getPrototypeOf(value) !== Object.prototype) return value.value;
  if (Array.isArray(value)) return `[${value.map(sortedJson).join()}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, child]) => `${JSON.stringify(key)}:${sortedJson(child)}`);
  return `{${members.sort().join()}}`;
}

/** JSON in a string, without its white space and key order. Numbers keep their digits. */
function parseEmbeddedJson(value: Value): string | undefined {
  if (typeof value !== 'string') return undefined;
  try {
    return sortedJson(parse(value));
  } catch {
    return undefined;
  }
}

interface Spelling {
  readonly redundancy: Redundancy;
  /** The schema's mark for such a value. */
  readonly format?: Shape['format'];
  /** A policy's name for it. */
  readonly as?: EquivalenceName;
  readonly read: (value: Value) => bigint | string | undefined;
}

const SPELLINGS: readonly Spelling[] = [
  { redundancy: 'quantity', format: 'quantity', as: 'Quantity', read: parseQuantity },
  { redundancy: 'duration', format: 'duration', as: 'Duration', read: parseDuration },
  { redundancy: 'date-time', format: 'date-time', read: parseDateTime },
  { redundancy: 'json', as: 'JSON', read: parseEmbeddedJson },
];

function readsTheSame({ read }: Spelling, before: Value, after: Value): boolean {
  const meant = read(before);
  return meant !== undefined && meant === read(after);
}

export function respelling(before: Value, after: Value, place: Place): Redundancy | undefined {
  const applies = ({ format, as }: Spelling): boolean =>
    (format !== undefined && format === place.shape.format) || (as !== undefined && place.isDeclared(as));
  return SPELLINGS.find((spelling) => applies(spelling) && readsTheSame(spelling, before, after))?.redundancy;
}

/** The equivalence that would make two values equal, if a policy declared it. */
export const undeclaredSpelling = (before: Value, after: Value): EquivalenceName | undefined =>
  SPELLINGS.find((spelling) => spelling.as && readsTheSame(spelling, before, after))?.as;
