// How a field's value is shown. Every view takes its values from here, so a Secret's are hidden in all of them.
import type { Change } from '../diff/change.js';
import { isSecret } from '../policy/left-alone.js';
import { stringifyJson } from '../schema/json-text.js';
import type { Value } from '../schema/json.js';
import type { KindName } from '../schema/shape.js';
import { contested, type Mask } from './contested.js';
import { mayBePassword } from './passwords.js';
import { clip } from './text.js';

const HIDDEN = '(hidden)';

export interface ValueOptions {
  /** Also show what may be a password. A Secret's values stay hidden. */
  readonly showValues?: boolean;
}

const hidePasswords: Mask = (value, path) => (mayBePassword(value, path) ? '(hidden without --show-values)' : value);

export const disclosed = (value: Value, kind: KindName): Value =>
  value !== undefined && isSecret(kind) ? HIDDEN : value;

const textOf = (value: Value): string => (value === undefined ? '(absent)' : stringifyJson(value));

function commonPrefixLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Both sides as text of at most `length`. Long values are shown from just before where they differ. */
export function sidesOf(change: Pick<Change, 'before' | 'after'>, kind: KindName, length: number) {
  const [before = '', after = ''] = [change.before, change.after].map((value) => textOf(disclosed(value, kind)));
  const isLong = Math.max(before.length, after.length) > length;
  const skipped = isLong ? commonPrefixLength(before, after) - Math.floor(length / 3) : 0;
  const shown = (text: string): string => clip(skipped > 0 ? `...${text.slice(skipped)}` : text, length);
  return { before: shown(before), after: shown(after) };
}

/** The same for a report, which others may read: only what differs, and nothing that may be a password. */
export function reportedSidesOf(change: Change, kind: KindName, length: number, { showValues }: ValueOptions) {
  const mask: Mask = showValues ? (value) => value : hidePasswords;
  const [before, after] = contested([change.before, change.after], change.path, mask);
  return sidesOf({ before, after }, kind, length);
}
