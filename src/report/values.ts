// How a field's value is shown. Every view takes its values from here, so a Secret's are hidden in all of them.
import type { Change } from '../diff/change.js';
import { isSecret } from '../policy/left-alone.js';
import { stringifyQuickly } from '../schema/json-text.js';
import type { Value } from '../schema/json.js';
import type { KindName, Shape } from '../schema/shape.js';
import { contested, type Mask } from './contested.js';
import { isConditionMessage, isHarmless } from './harmless.js';
import { StandIns } from './stand-ins.js';
import { clip } from './text.js';

const HIDDEN = '(hidden)';

export interface ValueOptions {
  /** Also show the texts that are not known to be harmless. A Secret's values stay hidden. */
  readonly showValues?: boolean;
  /** For a report of several parts, which share their stand-ins. */
  readonly values?: ReportedValues;
}

/** A message may quote a URL, a login or a setting. */
const isQuotation = (word: string): boolean => /:\/\/|@|=[^=]*[A-Za-z]/.test(word);

export const disclosed = (value: Value, kind: KindName): Value =>
  value !== undefined && isSecret(kind) ? HIDDEN : value;

const textOf = (value: Value): string => (value === undefined ? '(absent)' : stringifyQuickly(value));

function commonPrefixLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Both sides as text of at most `length`. Long values are shown from just before where they differ. */
export function sidesOf(change: Pick<Change, 'before' | 'after'>, kind: KindName, length: number) {
  const before = textOf(disclosed(change.before, kind));
  const after = textOf(disclosed(change.after, kind));
  const isLong = Math.max(before.length, after.length) > length;
  const skipped = isLong ? commonPrefixLength(before, after) - Math.floor(length / 3) : 0;
  const shown = (text: string): string => clip(skipped > 0 ? `...${text.slice(skipped)}` : text, length);
  return { before: shown(before), after: shown(after) };
}

/** Values for a report, which others may read. Its stand-ins hold throughout that report. */
export class ReportedValues {
  private readonly standIns = new StandIns();

  constructor(private readonly options: ValueOptions = {}) {}

  /** `root` is the shape of the whole object. */
  maskFor(root: Shape): Mask {
    return (value, path) => {
      if (this.options.showValues === true || typeof value !== 'string' || isHarmless(value, path, root)) return value;
      if (!isConditionMessage(path)) return this.standIns.for(value);
      return value.replace(/\S+/g, (word) => (isQuotation(word) ? this.standIns.for(word) : word));
    };
  }

  /** Only what differs. */
  sidesOf(change: Change, kind: KindName, root: Shape, length: number) {
    const [before, after] = contested([change.before, change.after], change.path, this.maskFor(root));
    return sidesOf({ before, after }, kind, length);
  }
}
