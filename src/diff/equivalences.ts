// Every way in which two values can differ and mean the same. To add one, add an entry to `TABLE`.
import { canonical, identical, type Value } from '../schema/json.js';
import type { Shape } from '../schema/shape.js';
import { ifAffordable, spend } from '../schema/step-budget.js';
import { parseEmbeddedJson } from './embedded-json.js';
import { parseQuantity } from './quantity.js';
import { parseDateTime, parseDuration } from './time.js';

interface Equivalence<Name extends string = string> {
  /** Its name in a policy's `equivalences`. */
  readonly as?: Name;
  /** It applies without a policy to a field that has this format in the schema. */
  readonly format?: Shape['format'];
  /** Gives equal results for equivalent values, and undefined for a value that it can't read. */
  readonly read?: (value: Value) => bigint | string | undefined;
  /** It depends on the schema around the value. The diff has its own code for it, and `read` is only for advice. */
  readonly structural?: true;
  /** The reason that is shown to the user. */
  readonly because: string;
  /** What to change in a controller that loops over it. */
  readonly fix: string;
}

function sorted(texts: string[]): string[] {
  spend(8 * texts.length);
  return texts.sort();
}

const sortedItems = (list: Value): string | undefined =>
  Array.isArray(list) ? sorted(list.map(canonical)).join() : undefined;

function sortedLines(text: Value): string | undefined {
  if (typeof text !== 'string') return undefined;
  spend(text.length >> 2);
  return sorted(text.replace(/\n$/, '').split('\n')).join('\n');
}

const COMPARE_PARSED_VALUES = 'Compare parsed values, not their text (Quantity.Cmp, equality.Semantic.DeepEqual).';

const TABLE = {
  empty: {
    as: 'EmptyIsAbsent',
    read: (value) => (identical(value ?? {}, {}) ? '' : undefined),
    structural: true,
    because: 'empty and absent are the same',
    fix: 'Guard the assignment, so that an empty map or list stays nil: if len(x) > 0. Compare with equality.Semantic.DeepEqual.',
  },
  order: {
    as: 'Unordered',
    read: sortedItems,
    structural: true,
    because: 'only the order differs',
    fix: "Sort the map's keys before building the list. Go's map order differs on every run.",
  },
  default: {
    because: 'absent is the same as the default',
    fix: 'Keep the server defaults: change only the fields that the controller owns, on the object that it read.',
  },
  'transition-time': {
    because: 'the condition had no transition',
    fix: 'Use meta.SetStatusCondition, which moves lastTransitionTime only when the status changes.',
  },
  'ownership-time': {
    because: 'only its times differ',
    fix: 'Leave empty values and nulls out of what is applied. The server discards them, but notes a change.',
  },
  quantity: {
    as: 'Quantity',
    format: 'quantity',
    read: parseQuantity,
    because: 'the quantity is the same',
    fix: COMPARE_PARSED_VALUES,
  },
  duration: {
    as: 'Duration',
    format: 'duration',
    read: parseDuration,
    because: 'the duration is the same',
    fix: COMPARE_PARSED_VALUES,
  },
  'date-time': {
    format: 'date-time',
    read: parseDateTime,
    because: 'the time is the same',
    fix: COMPARE_PARSED_VALUES,
  },
  json: {
    as: 'JSON',
    read: parseEmbeddedJson,
    because: 'the JSON is the same',
    fix: "Sort the map's keys when encoding the JSON, or compare the decoded values.",
  },
  lines: {
    as: 'Lines',
    read: sortedLines,
    because: 'the lines are the same',
    fix: "Sort the map's keys before writing the lines. Go's map order differs on every run.",
  },
} as const satisfies Record<string, Equivalence>;

/** Why a change means nothing. */
export type Redundancy = keyof typeof TABLE;

/** `Volatile` makes no change redundant. It makes any change noise. */
export type EquivalenceName = Extract<(typeof TABLE)[Redundancy], { as: string }>['as'] | 'Volatile';

export const EQUIVALENCES: Readonly<Record<Redundancy, Equivalence<EquivalenceName>>> = TABLE;

const REDUNDANCIES = Object.keys(TABLE) as Redundancy[];

export const EQUIVALENCE_NAMES = [
  ...REDUNDANCIES.flatMap((redundancy) => EQUIVALENCES[redundancy].as ?? []),
  'Volatile',
] as const;

/** The first equivalence that passes `applies`, and under which the two values are equal. */
export function equivalenceOf(
  before: Value,
  after: Value,
  applies: (equivalence: Equivalence<EquivalenceName>) => boolean,
): Redundancy | undefined {
  return REDUNDANCIES.find((redundancy) => {
    const equivalence = EQUIVALENCES[redundancy];
    const meaning = applies(equivalence) ? equivalence.read?.(before) : undefined;
    return meaning !== undefined && meaning === equivalence.read?.(after);
  });
}

/** The equivalence that would make two values equal, if a policy declared it. */
export const undeclaredEquivalence = (before: Value, after: Value): Redundancy | undefined =>
  ifAffordable(() => equivalenceOf(before, after, ({ as }) => as !== undefined));
