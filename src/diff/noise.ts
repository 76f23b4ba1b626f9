// Noise is a timestamp, or an id inside a message under /status. A value that is an id, or a name, is real.
import { canonical, isObject, keysIn, member, type Value } from '../schema/json.js';
import { spend } from '../schema/work.js';
import type { Place } from './place.js';
import { parseDateTime } from './time.js';

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?';
const CLOCK = String.raw`\d\d:\d\d:\d\d(?:[.,]\d{1,9})?`;

const WRITTEN_TIMES = [
  // RFC 3339, Go's Time.String, and the spellings that fit in a label.
  String.raw`\d{4}[-/]\d\d[-/]\d\d[T _-]\d\d[:._-]?\d\d[:._-]?\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d)?`,
  String.raw`20\d{6}[T-]\d{6}Z?`,
  String.raw`m=[+-]\d{1,12}\.\d{9}`,
  // RFC 1123, date(1) and JavaScript.
  String.raw`${WEEKDAY}(?:\d\d? ${MONTH}|${MONTH} {1,2}\d\d?)(?: \d{4})? ${CLOCK}`,
  CLOCK,
].join('|');

/** Unix time in seconds or a finer unit, or a date and time in 14 digits. */
const BARE_TIME = String.raw`\d{14}|\d{10}(?:\d{3}){0,3}(?:\.\d{1,9})?`;

/** A time stands alone. Joined to other text, as in `backup-20260101-120000`, it is part of a name. */
const TIMES = new RegExp(
  String.raw`(?<=^|[\s"'(\[=,]|":)(?:${WRITTEN_TIMES}|(${BARE_TIME}))(?=$|[\s"'\\)\]},;]|[.:](?:\s|$))`,
  'g',
);

const NEAR_MS = 60 * 60_000;

function isNear(digits: string, now: number): boolean {
  const calendar = digits.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/, '$1-$2-$3T$4:$5:$6Z');
  return Math.abs((calendar === digits ? 1000 * Number(digits.slice(0, 10)) : Date.parse(calendar)) - now) < NEAR_MS;
}

const UUIDS_AND_BASE64 = new RegExp(
  [
    String.raw`[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}`,
    // Short and padded, as in a cloud API's host id.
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

const MASK = '\0';

/** A bare number is a time only near now, since a count of bytes can look like one. */
const maskTimes = (text: string, now: number): string =>
  text.replace(TIMES, (found, digits?: string) => (digits === undefined || isNear(digits, now) ? MASK : found));

const maskIds = (text: string): string =>
  text.replace(UUIDS_AND_BASE64, MASK).replace(LONG_WORD, (word) => (isId(word) ? MASK : word));

/** Words for people to read: two in a row, or one in a field that is named for them. */
const isMessage = (text: string, key: unknown): boolean =>
  /\b\p{L}{2,20}[:,]? \p{L}{2,20}\b/u.test(text) ||
  (typeof key === 'string' && /message|error/i.test(key) && /\p{L}[:= ]/u.test(text));

/** The commonest noise by far, which needs no search. */
const KUBERNETES_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/;

const MIN_NOISE_LENGTH = '12:00:00'.length;
const MIN_ID_LENGTH = 12;

/** A longer string is a document rather than a message or a stamp. */
const MAX_NOISE_LENGTH = 32_768;

function masked(value: Value, key: unknown, inStatus: boolean, now: number): Value {
  const text = typeof value === 'number' || typeof value === 'bigint' ? String(value) : value;
  if (typeof text !== 'string' || text.length < MIN_NOISE_LENGTH || text.length > MAX_NOISE_LENGTH) return value;
  spend(8 + (text.length >> (inStatus ? 0 : 1)));
  if (KUBERNETES_TIME.test(text)) return MASK;
  const timeless = /\d/.test(text) ? maskTimes(text, now) : text;
  const result = inStatus && text.length >= MIN_ID_LENGTH && isMessage(text, key) ? maskIds(timeless) : timeless;
  return result === text ? value : result;
}

/** A status that repeats an annotation tells whoever set it that their request has been handled. */
function isAcknowledgement(value: Value, { stored }: Place): boolean {
  const annotations = member(stored.metadata, 'annotations');
  return isObject(annotations) && keysIn(annotations).some((key) => annotations[key] === (value ?? null));
}

/** A time that leaps, and lands nowhere near now, is data: a deadline, or how far a job has caught up. */
function leaps(before: Value, after: Value, now: number): boolean {
  const [was = NaN, is = NaN] = [before, after].map((value) => Number(parseDateTime(value) ?? NaN) / 1e6);
  return Math.abs(is - now) > NEAR_MS && Math.abs(is - was) > NEAR_MS;
}

/** Whether two values that differ do so in their noise alone. */
export function isNoise(before: Value, after: Value, place: Place): boolean {
  if (typeof before !== typeof after || typeof after === 'object') return false;
  const { step, section, meaning } = place;
  const mask = (value: Value): Value => masked(value, step, section === 'status', meaning.now);
  const rest = mask(after);
  if (rest === after || rest !== mask(before) || leaps(before, after, meaning.now)) return false;
  return !(section === 'status' && isAcknowledgement(after, place));
}

/** A text that is the same for two statuses exactly if they differ in their noise alone. */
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
  const rest = masked(value, key, true, now);
  return typeof rest === 'string' ? `<${rest.length}:${rest}` : `=${canonical(rest)}`;
}
