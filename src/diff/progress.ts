// Recognizes progress in a status, such as a count that moves towards a total, so that it is not taken for a loop.
import type { Change } from './change.js';
import { idOf, valueAtId } from './path.js';
import { isObject, keysIn, listAt, member, textAt, type JsonObject } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';

const NUMBER = /\d+/g;

/** A number with this many digits may be random, as in a temporary file's name. It is progress only if it rises. */
const RANDOM_DIGITS = 6;

/** Whether the change only moves a number, alone or inside a text such as `copied 3 files`. */
export function isStep({ before, after, parts }: Change): boolean {
  if (parts) return parts.some(isStep);
  // An absent number is 0, because Go's `omitempty` leaves a zero out.
  if (typeof (before ?? 0) === 'number' && typeof (after ?? 0) === 'number') return true;
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  spend((before.length + after.length) >> 1);
  if (before.replace(NUMBER, '0') !== after.replace(NUMBER, '0')) return false;
  const oldNumbers = before.match(NUMBER) ?? [];
  const newNumbers = after.match(NUMBER) ?? [];
  const firstChanged = newNumbers.findIndex((digits, index) => digits !== oldNumbers[index]);
  const oldDigits = oldNumbers[firstChanged] ?? '';
  const newDigits = newNumbers[firstChanged] ?? '';
  return newDigits.length < RANDOM_DIGITS || Number(newDigits) > Number(oldDigits);
}

const FRACTION = /\d ?(?:%|(?:\/|of|out of) ?\d)/;
const PERCENTAGE = /percent|progress/i;
const GOAL = /total|desired|expected|target|^replicas$/i;

/**
 * Whether the number has a known end: zero if it falls, 100 for a percentage, or a total as in `3 of 500` or beside
 * it.
 */
export function hasEndInSight({ path, before = 0, after = 0 }: Change, object: JsonObject): boolean {
  if (typeof after === 'string') return FRACTION.test(after);
  if (typeof after !== 'number' || typeof before !== 'number') return false;
  const key = path.at(-1);
  if (after < before || (typeof key === 'string' && PERCENTAGE.test(key) && after <= 100)) return true;
  const siblings = valueAtId(object, idOf(path.slice(0, -1)));
  if (!isObject(siblings)) return false;
  return keysIn(siblings).some((name) => {
    const value = siblings[name];
    return name !== key && GOAL.test(name) && typeof value === 'number' && value >= after;
  });
}

const RESULTS = new Map<string | undefined, 'succeeded' | 'failed'>([
  ['Succeeded', 'succeeded'],
  ['Complete', 'succeeded'],
  ['Completed', 'succeeded'],
  ['Failed', 'failed'],
]);

/** How an object that runs once has ended, by its phase as for a Pod, or by a condition as for a Job. */
export function resultIn({ status }: JsonObject): 'succeeded' | 'failed' | undefined {
  const met = listAt(status, 'conditions').find(
    (condition) => RESULTS.has(textAt(condition, 'type')) && member(condition, 'status') === 'True',
  );
  return RESULTS.get(textAt(status, 'phase')) ?? RESULTS.get(textAt(met, 'type'));
}

/** Whether some controller has begun to handle the object, and so has given it a phase or a condition. */
export const isTakenUp = ({ status }: JsonObject): boolean =>
  Boolean(textAt(status, 'phase')) || listAt(status, 'conditions').length > 0;
