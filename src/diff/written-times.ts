// Finds the times in a text, in the formats that programs commonly print.
const MONTHS = 'Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec';
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?';
const CLOCK = String.raw`\d\d:\d\d:\d\d(?:[.,]\d{1,9})?`;

const WRITTEN_TIMES = [
  // RFC 3339, Go's Time.String, and the spellings that fit in a label.
  String.raw`\d{4}[-/]\d\d[-/]\d\d[T _-]\d\d[:._-]?\d\d[:._-]?\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d)?`,
  String.raw`20\d{6}[T-]\d{6}Z?`,
  String.raw`m=[+-]\d{1,12}\.\d{9}`,
  // RFC 1123, date(1) and JavaScript.
  String.raw`${WEEKDAY}(?:\d\d? (?:${MONTHS})|(?:${MONTHS}) {1,2}\d\d?)(?: \d{4})? ${CLOCK}`,
  CLOCK,
].join('|');

/** Unix time in seconds or a finer unit, or a date and time in 14 digits. */
const BARE_TIME = String.raw`\d{14}|\d{10}(?:\d{3}){0,3}(?:\.\d{1,9})?`;

/** A time must be a word of its own. Joined to other text, as in `backup-20260101-120000`, it is part of a name. */
const TIMES = new RegExp(
  String.raw`(?<=^|[\s"'(\[=,]|":)(?:${WRITTEN_TIMES}|(${BARE_TIME}))(?=$|[\s"'\\)\]},;]|[.:](?:\s|$))`,
  'g',
);

const NEAR_MS = 60 * 60_000;

const IN_DIGITS = /^(\d{4})\D?(\d\d)\D?(\d\d)\D(\d\d)\D?(\d\d)\D?(\d\d)(?:[.,]\d+)? ?([+-]\d\d:?\d\d)?/;
const IN_WORDS = new RegExp(String.raw`(\d\d? (?:${MONTHS})|(?:${MONTHS}) +\d\d?)( \d{4})? ([\d:]{8})`);

/**
 * In milliseconds since 1970.
 * A missing zone is UTC, and a missing year or date is that of `now`. NaN for Go's `m=+1.5`.
 */
function instantOf(written: string, now: number): number {
  const inDigits = IN_DIGITS.exec(written);
  if (inDigits) {
    const [, year, month, day, hour, minute, second, zone = 'Z'] = inDigits;
    return Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}${zone}`);
  }
  const today = new Date(now).toISOString().slice(0, 10);
  const [, date, year = today.slice(0, 4), clock] = IN_WORDS.exec(written) ?? [];
  return Date.parse(date ? `${date} ${year} ${clock} GMT` : `${today}T${written.slice(0, 8)}Z`);
}

/** `digits` is a Unix time, or a date and time such as `20260101120000`. */
function isNearNow(digits: string, now: number): boolean {
  const rfc3339 = digits.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$/, '$1-$2-$3T$4:$5:$6Z');
  const isUnixTime = rfc3339 === digits;
  const instant = isUnixTime ? 1000 * Number(digits.slice(0, 10)) : Date.parse(rfc3339);
  return Math.abs(instant - now) < NEAR_MS;
}

/** What takes the place of a time or an id, when two texts are compared without those. */
export const MASK = '\0';

/** A bare number is a time only near now, since a count of bytes can look like one. */
export const maskTimes = (text: string, now: number): string =>
  text.replace(TIMES, (found, digits?: string) => (digits === undefined || isNearNow(digits, now) ? MASK : found));

/** With `exec`, since `matchAll` compiles a copy of the pattern each time. */
function timesIn(text: string, now: number): string[] {
  const times: string[] = [];
  for (let match = TIMES.exec(text); match; match = TIMES.exec(text)) {
    const [found, digits] = match;
    if (digits === undefined || isNearNow(digits, now)) times.push(found);
  }
  return times;
}

/**
 * Whether one of the text's times jumps by over an hour, and lands over an hour from now. Such a time is data: a
 * deadline, or how far a job has caught up.
 */
export function hasTimeJump(before: string, after: string, now: number): boolean {
  let earlier: string[] | undefined;
  return timesIn(after, now).some((written, index) => {
    const instant = instantOf(written, now);
    if (Math.abs(instant - now) <= NEAR_MS) return false;
    earlier ??= timesIn(before, now);
    return Math.abs(instant - instantOf(earlier[index] ?? written, now)) > NEAR_MS;
  });
}
