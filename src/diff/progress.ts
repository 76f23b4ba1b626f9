// Work that is getting somewhere also gives a status new values. It shows as a number that moves, towards an end.
import type { Change } from './change.js';
import { idOf, valueAtId } from './path.js';
import { isObject, keysIn, listAt, member, textAt, type JsonObject } from '../schema/json.js';
import { spend } from '../schema/work.js';

const NUMBER = /\d+/g;

/** A random number, as in a temporary file's name, is long, and as often lower as higher. */
const RANDOM_DIGITS = 6;

export function isStep({ before, after, parts }: Change): boolean {
  if (parts) return parts.some(isStep);
  // Go leaves a zero out.
  if (typeof (before ?? 0) === 'number' && typeof (after ?? 0) === 'number') return true;
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  spend((before.length + after.length) >> 1);
  if (before.replace(NUMBER, '0') !== after.replace(NUMBER, '0')) return false;
  const [olds, news] = [before.match(NUMBER) ?? [], after.match(NUMBER) ?? []];
  const index = news.findIndex((digits, at) => digits !== olds[at]);
  const [was = '', is = ''] = [olds[index], news[index]];
  return is.length < RANDOM_DIGITS || Number(is) > Number(was);
}

const FRACTION = /\d ?(?:%|(?:\/|of|out of) ?\d)/;
const PERCENTAGE = /percent|progress/i;
const GOAL = /total|desired|expected|target|^replicas$/i;

/** Whether the number has a known end: zero if it falls, 100 for a percentage, or a total as in `3 of 500` or beside it. */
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
  ...['Succeeded', 'Complete', 'Completed'].map((word) => [word, 'succeeded'] as const),
  ['Failed', 'failed'],
]);

/** How an object that runs once has ended, by its phase as for a Pod, or by a condition as for a Job. */
export function resultIn({ status }: JsonObject): 'succeeded' | 'failed' | undefined {
  const met = listAt(status, 'conditions').find(
    (condition) => RESULTS.has(textAt(condition, 'type')) && member(condition, 'status') === 'True',
  );
  return RESULTS.get(textAt(status, 'phase')) ?? RESULTS.get(textAt(met, 'type'));
}

/** Whether some controller has answered the object with a phase or a condition. */
export const isTakenUp = ({ status }: JsonObject): boolean =>
  Boolean(textAt(status, 'phase')) || listAt(status, 'conditions').length > 0;
