// Ranks two statuses by health, so that a hold never keeps the worse one.
import { isObject, textAt, type Json, type Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';

const BAD_WORD =
  /^(?:degraded|fail(?:ed|ing|ures?|s)?|error(?:s|ed)?|stall(?:ed)?|pressure|unavailable|unhealthy|invalid|conflict(?:s|ed)?)$/;

const GOOD_WORD = /^(?:ready|running|available|healthy|succeeded|successful|active|synced|bound|deployed|ok)$/i;

/** Conditions that are true while work goes on, and false both before and after. */
const IN_PROGRESS = /ing$/;

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

/**
 * Whether a name such as `NotReady` or `lastError` is good or bad when it is true.
 * A good last word wins over a bad word.
 */
function polarityOf(name: string): 'good' | 'bad' | undefined {
  spend(name.length);
  const words = name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g)?.map((word) => word.toLowerCase()) ?? [];
  const isNegated = words.includes('not') || words.includes('no');
  const endsInGoodWord = GOOD_WORD.test(words.at(-1) ?? '');
  if (!endsInGoodWord && words.some((word) => BAD_WORD.test(word))) return isNegated ? 'good' : 'bad';
  if (isNegated) return 'bad';
  return endsInGoodWord ? 'good' : undefined;
}

function healthOfCondition(type: string, status: string): number {
  const truth = Number(status === 'True') - Number(status === 'False');
  const polarity = polarityOf(type);
  if (polarity === 'bad') return Math.min(-truth, 0);
  return !polarity && IN_PROGRESS.test(type) ? 0 : truth;
}

/** A score: each good sign in the value adds 1, and each bad sign takes 1 away. */
function healthOf(value: Value, key = ''): number {
  if (value && typeof value !== 'object' && polarityOf(key) === 'bad') return -1;
  if (typeof value !== 'object' || value === null) return Number(GOOD_WORD.test(value === true ? key : String(value)));
  if (!isObject(value)) return sum(value.map((item) => healthOf(item, key)));
  const type = textAt(value, 'type');
  const status = textAt(value, 'status');
  if (type !== undefined && status !== undefined) return healthOfCondition(type, status);
  return sum(Object.entries(value).map(([name, child]) => healthOf(child, name)));
}

/** The number of scalars in the value that are not empty, zero or false. */
function detailOf(value: Value): number {
  if (typeof value !== 'object' || value === null) return Number(Boolean(value));
  return sum(Object.values<Json>(value).map(detailOf));
}

/** Caches a measure by object, because the same two statuses are compared once for each field that flips. */
function memoized(measure: (status: Value) => number): (status: Value) => number {
  const known = new WeakMap<object, number>();
  return (status) => {
    if (!isObject(status)) return measure(status);
    const result = known.get(status) ?? measure(status);
    known.set(status, result);
    return result;
  };
}

const health = memoized(healthOf);
const detail = memoized(detailOf);

/** Above 0 if `after` is the healthier status, and below if `before` is. */
export const recoveryOf = (before: Value, after: Value): number => health(after) - health(before);

/** Whether `after` is healthier. On a tie the status with more fields wins, since the other is likely a placeholder. */
export const isBetter = (before: Value, after: Value): boolean =>
  (recoveryOf(before, after) || detail(after) - detail(before)) > 0;
