import type { Value } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';

const NANOSECONDS: Record<string, bigint> = {
  ns: 1n,
  us: 1_000n,
  µs: 1_000n,
  μs: 1_000n,
  ms: 1_000_000n,
  s: 1_000_000_000n,
  m: 60_000_000_000n,
  h: 3_600_000_000_000n,
};

const DURATION_TERM = /(?=\.?\d)(\d{0,20})(?:\.(\d{0,20}))?(ns|[uµμ]s|ms|s|m|h)/gy;

const STEPS_PER_TERM = 30;

/** A Go duration, such as `1h30m`, in nanoseconds. */
export function parseDuration(value: Value): bigint | undefined {
  if (typeof value !== 'string' || !/^[+-]?[\d.]/.test(value)) return undefined;
  const terms = value.replace(/^[+-]/, '');
  if (terms === '0') return 0n;
  let total = 0n;
  let read = 0;
  for (const [term, whole = '', fraction = '', unit = ''] of terms.matchAll(DURATION_TERM)) {
    spend(STEPS_PER_TERM);
    total += (BigInt(whole + fraction) * (NANOSECONDS[unit] ?? 0n)) / 10n ** BigInt(fraction.length);
    read += term.length;
  }
  if (read === 0 || read < terms.length) return undefined;
  return value.startsWith('-') ? -total : total;
}

export function parseMilliseconds(value: Value): number | undefined {
  const nanoseconds = parseDuration(value);
  return nanoseconds === undefined ? undefined : Number(nanoseconds) / 1e6;
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/;

/** An RFC 3339 time, in nanoseconds since 1970. */
export function parseDateTime(value: Value): bigint | undefined {
  const match = typeof value === 'string' ? RFC_3339.exec(value) : null;
  if (!match) return undefined;
  const [, date = '', time = '', fraction = '', zone = ''] = match;
  const milliseconds = Date.parse(`${date}T${time}${zone}`);
  // Date.parse reads 30 February as a day in March.
  if (Number.isNaN(milliseconds) || new Date(date).getUTCDate() !== Number(date.slice(-2))) return undefined;
  return BigInt(milliseconds) * 1_000_000n + BigInt(fraction.padEnd(9, '0'));
}
