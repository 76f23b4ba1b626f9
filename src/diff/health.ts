// Which of two statuses is the better one to be left in.
import { isObject, textAt, type Json, type Value } from '../schema/json.js';
import { spend } from '../schema/work.js';

const BAD_NEWS =
  /^(?:degraded|fail(?:ed|ing|ures?|s)?|error(?:s|ed)?|stall(?:ed)?|pressure|unavailable|unhealthy|invalid|conflict(?:s|ed)?)$/;

const GOOD_NEWS = /^(?:ready|running|available|healthy|succeeded|successful|active|synced|bound|deployed|ok)$/i;

/** Conditions that are true while work goes on, and false both before and after. */
const UNDER_WAY = /ing$/;

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

/** What a name such as `NotReady` or `lastError` says, by its whole words. A good last word outweighs the others. */
function newsIn(name: string): 'good' | 'bad' | undefined {
  spend(name.length);
  const words = name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g)?.map((word) => word.toLowerCase()) ?? [];
  const isNegated = words.includes('not') || words.includes('no');
  if (!GOOD_NEWS.test(words.at(-1) ?? '') && words.some((word) => BAD_NEWS.test(word)))
    return isNegated ? 'good' : 'bad';
  if (isNegated) return 'bad';
  return GOOD_NEWS.test(words.at(-1) ?? '') ? 'good' : undefined;
}

function healthOfCondition(type: string, status: string): number {
  const truth = Number(status === 'True') - Number(status === 'False');
  const news = newsIn(type);
  if (news === 'bad') return Math.min(-truth, 0);
  return !news && UNDER_WAY.test(type) ? 0 : truth;
}

function healthOf(value: Value, key = ''): number {
  if (value && typeof value !== 'object' && newsIn(key) === 'bad') return -1;
  if (typeof value !== 'object' || value === null) return Number(GOOD_NEWS.test(value === true ? key : String(value)));
  if (!isObject(value)) return sum(value.map((item) => healthOf(item, key)));
  const [type, status] = [textAt(value, 'type'), textAt(value, 'status')];
  if (type !== undefined && status !== undefined) return healthOfCondition(type, status);
  return sum(Object.entries(value).map(([name, child]) => healthOf(child, name)));
}

function detailOf(value: Value): number {
  if (typeof value !== 'object' || value === null) return Number(Boolean(value));
  return sum(Object.values<Json>(value).map(detailOf));
}

/** Each field that flips asks about the same two statuses. */
function remembering(measure: (status: Value) => number): (status: Value) => number {
  const known = new WeakMap<object, number>();
  return (status) => {
    if (!isObject(status)) return measure(status);
    known.set(status, known.get(status) ?? measure(status));
    return known.get(status) ?? 0;
  };
}

const [health, detail] = [remembering(healthOf), remembering(detailOf)];

/** Above 0 if `after` is the healthier status, and below if `before` is. */
export const recoveryOf = (before: Value, after: Value): number => health(after) - health(before);

/** Of two that are as healthy, the fuller is its owner's and the other a stub. */
export const isBetter = (before: Value, after: Value): boolean =>
  (recoveryOf(before, after) || detail(after) - detail(before)) > 0;
