import { isReal, type Change } from './change.js';

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?';
const CLOCK = String.raw`\d\d:\d\d:\d\d(?:[.,]\d{1,9})?`;

const TIMES_AND_UUIDS = new RegExp(
  [
    // RFC 3339, Go's Time.String, and the spellings that fit in a label.
    String.raw`\d{4}[-/]\d\d[-/]\d\d[T _-]\d\d[:._-]?\d\d[:._-]?\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d)?`,
    String.raw`\b20\d{6}[T-]?\d{6}Z?\b`,
    String.raw`m=[+-]\d{1,12}\.\d{9}`,
    // RFC 1123, date(1) and JavaScript.
    String.raw`${WEEKDAY}(?:\d\d? ${MONTH}|${MONTH} {1,2}\d\d?)(?: \d{4})? ${CLOCK}`,
    String.raw`(?<![\w:])${CLOCK}(?![\d:])`,
    // Unix time in seconds or a finer unit, for the years 2020 to 2039.
    String.raw`\b(?:1[6-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?\b`,
    String.raw`[\da-fA-F]{8}(?:-[\da-fA-F]{4}){3}-[\da-fA-F]{12}`,
    // Short padded base64, as in a cloud API's host id.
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

export const maskNoise = (text: string): string =>
  text.replace(TIMES_AND_UUIDS, MASK).replace(LONG_WORD, (word) => (isId(word) ? MASK : word));

/** A longer string is a document rather than a message or a stamp. */
const MAX_NOISE_LENGTH = 32_768;

/** A new digest in an image's name is a release, and a new uid in a reference keeps an object from being collected. */
const TELLING_IDS = new Set<unknown>(['image', 'uid']);

/** Whether a real change is one of timestamps, UUIDs and long ids alone. */
export function isNoise({ path, before, after, parts }: Change): boolean {
  if (parts) return parts.filter(isReal).every(isNoise);
  if (typeof before !== 'string' || typeof after !== 'string') return false;
  if (TELLING_IDS.has(path.at(-1)) || Math.max(before.length, after.length) > MAX_NOISE_LENGTH) return false;
  return maskNoise(before) === maskNoise(after);
}
