// How a field's value is shown. Every view takes its values from here, so a Secret's are hidden in all of them.
import type { Change } from '../diff/change.js';
import { isSecret } from '../policy/left-alone.js';
import { stringifyJson } from '../schema/json-text.js';
import type { Value } from '../schema/json.js';
import type { KindName } from '../schema/shape.js';
import { clip } from './text.js';

const HIDDEN = '(hidden)';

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
