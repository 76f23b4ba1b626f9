// Names and keys are users' text. These make it safe for one line of a header, a log or a terminal.
import type { ObjectName } from '../history/write.js';
import type { Writer } from '../history/writer.js';

export const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\uFFFE\uFFFF]/gu;

export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (found) =>
    found.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );

/** Printable, and at most `length` UTF-16 units long. */
export function clip(text: string, length: number): string {
  const safe = printable(text.slice(0, length + 1));
  return safe.length <= length ? safe : `${safe.slice(0, length - 3).replace(/[\uD800-\uDBFF]$/, '')}...`;
}

export function writerName({ user, manager }: Writer): string {
  if (user === undefined || user === manager) return manager ?? 'unknown';
  return manager === undefined ? user : `${user} (${manager})`;
}

export const qualifiedName = ({ namespace, name }: Pick<ObjectName, 'namespace' | 'name'>): string =>
  namespace ? `${namespace}/${name}` : name;

export const objectTitle = (object: ObjectName): string => `${object.kind} ${qualifiedName(object)}`;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A time as Kubernetes writes it. */
export const wholeSeconds = (time: number): string => new Date(time).toISOString().replace(/\.\d+/, '');
