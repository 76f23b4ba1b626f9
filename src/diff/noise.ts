// Noise is a timestamp, or an id inside a message under /status. A value that is an id, or a name, is real.
import { canonical, isObject, keysIn, member, type Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';
import type { Change } from './change.js';
import type { Place } from './place.js';
import { hasTimeJump, MASK, maskTimes } from './written-times.js';

const UUIDS_AND_BASE64 = new RegExp(
  [
    String.raw`[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}`,
    // Short base64 with padding, as in a cloud API's host id.
    String.raw`(?<![A-Za-z\d+/])[A-Za-z\d+/]{22,126}={1,2}(?![\w"'=])`,
  ].join('|'),
  'g',
);

const LONG_WORD = /(?<![A-Za-z\d])[A-Za-z\d]{12,128}(?![A-Za-z\d])/g;

/** Twelve hex digits with a letter among them, or sixteen letters and digits that don't read as a name. */
function isId(word: string): boolean {
  if (/^[\da-f]+$/i.test(word)) return word.length >= 16 || /\D/.test(word);
  return word.length >= 16 && /\d[A-Za-z]/.test(word);
}

export const maskIds = (text: string): string =>
  text.replace(UUIDS_AND_BASE64, MASK).replace(LONG_WORD, (word) => (isId(word) ? MASK : word));

/** Whether the text is for people to read: it has two words in a row, or one word in a `message` or `error` field. */
const isMessage = (text: string, key: unknown): boolean =>
  /\b\p{L}{2,20}[:,]? \p{L}{2,20}\b/u.test(text) ||
  (typeof key === 'string' && /message|error/i.test(key) && /\p{L}[:= ]/u.test(text));

/** A fast path for the commonest noise, a `metav1.Time`. */
const KUBERNETES_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;

const MIN_NOISE_LENGTH = '12:00:00'.length;
const MIN_ID_LENGTH = 12;

/** A longer string is a document rather than a message or a timestamp. */
const MAX_NOISE_LENGTH = 32_768;

/** The value with each time replaced by `MASK`. In a status message, each id is replaced too. */
function masked(value: Value, key: unknown, inStatus: boolean, now: number): Value {
  const text = typeof value === 'number' || typeof value === 'bigint' ? String(value) : value;
  if (typeof text !== 'string' || text.length < MIN_NOISE_LENGTH || text.length > MAX_NOISE_LENGTH) return value;
  spend(8 + (text.length >> (inStatus ? 0 : 1)));
  if (KUBERNETES_TIME.test(text)) return MASK;
  const withoutTimes = /\d/.test(text) ? maskTimes(text, now) : text;
  const result =
    inStatus && text.length >= MIN_ID_LENGTH && isMessage(text, key) ? maskIds(withoutTimes) : withoutTimes;
  return result === text ? value : result;
}

/** A status that repeats an annotation tells whoever set it that their request has been handled. */
function isAcknowledgement(value: Value, { stored }: Place): boolean {
  const annotations = member(stored.metadata, 'annotations');
  return isObject(annotations) && keysIn(annotations).some((key) => annotations[key] === (value ?? null));
}

/** Whether two different values differ only in their noise. */
export function isNoise(before: Value, after: Value, place: Place): boolean {
  if (typeof before !== typeof after || typeof after === 'object') return false;
  const { step, section, meaning } = place;
  const mask = (value: Value): Value => masked(value, step, section === 'status', meaning.now);
  const maskedValue = mask(after);
  if (maskedValue === after || maskedValue !== mask(before)) return false;
  if (typeof before === 'string' && typeof after === 'string' && hasTimeJump(before, after, meaning.now)) return false;
  return !(section === 'status' && isAcknowledgement(after, place));
}

/** A masked time alone. Go's Time.String may add a zone's name, and the monotonic clock's reading. */
const ONLY_A_TIME = new RegExp(`^${MASK}(?: [A-Z]{3,5})?(?: ${MASK})?$`);

/** Whether the change gives a new time to a field that holds nothing else. */
export function renewsTime({ noise, after }: Change, now: number): boolean {
  const maskedValue = noise && masked(after, undefined, false, now);
  return typeof maskedValue === 'string' && ONLY_A_TIME.test(maskedValue);
}

/** Whether the noise is more than a new time: a message has a new id. */
export function hasNewId({ before, after }: Change, now: number): boolean {
  const withoutTimes = (value: Value): Value => masked(value, undefined, false, now);
  return withoutTimes(before) !== withoutTimes(after);
}

/** Serializes a status with its noise masked. Two statuses get the same text if they differ only in noise. */
export function textWithoutNoise(value: Value, now: number, key?: string): string {
  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += `${textWithoutNoise(item, now, key)},`;
    return `[${text}]`;
  }
  if (isObject(value)) {
    for (const name of keysIn(value).sort())
      text += `${name.length}:${name}${textWithoutNoise(value[name], now, name)},`;
    return `{${text}}`;
  }
  const maskedValue = masked(value, key, true, now);
  return typeof maskedValue === 'string' ? `<${maskedValue.length}:${maskedValue}` : `=${canonical(maskedValue)}`;
}
