// Paths as policies name them: JSON Pointers that cover what is below them, with `*` inside a segment.
import { keysIn, type JsonObject, type Value } from '../schema/json.js';
import type { Shape } from '../schema/shape.js';
import { spend } from '../schema/step-budget.js';
import type { Change } from './change.js';
import { segmentOf, type Path } from './path.js';

export type Glob = (text: string) => boolean;

/** `*` matches any run of characters. There is no backtracking, so no pattern can stall a review. */
export function compileGlob(pattern: string): Glob {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return (text) => text === pattern;
  return (text) => {
    spend(1 + middle.length * (1 + (text.length >> 4)));
    if (!text.startsWith(first)) return false;
    let position = first.length;
    for (const part of middle) {
      const found = text.indexOf(part, position);
      if (found < 0) return false;
      position = found + part.length;
    }
    return position + last.length <= text.length && text.endsWith(last);
  };
}

export interface Pattern {
  readonly segments: readonly string[];
  readonly globs: readonly Glob[];
}

export function compilePattern(pointer: string): Pattern {
  const segments = pointer
    .split('/')
    .slice(1)
    .map((segment) => segment.replaceAll('~1', '/').replaceAll('~0', '~'));
  return { segments, globs: segments.map(compileGlob) };
}

/** Whether the pattern and the path match for the length of the shorter one. */
function sharesPrefix({ globs }: Pattern, path: Path): boolean {
  spend(2);
  return globs.every((glob, depth) => depth >= path.length || glob(segmentOf(path[depth] ?? '')));
}

/** Whether the pattern is for this path, or for an ancestor of it. */
export const covers = (pattern: Pattern, path: Path): boolean =>
  pattern.globs.length <= path.length && sharesPrefix(pattern, path);

/** Whether the pattern is for this very path, and not for an ancestor or for any key of a map. */
export const names = (pattern: Pattern, path: Path): boolean =>
  pattern.globs.length === path.length &&
  (pattern.segments.at(-1) !== '*' || typeof path.at(-1) !== 'string') &&
  sharesPrefix(pattern, path);

function hasValueAt(value: Value, [glob, ...rest]: readonly Glob[]): boolean {
  if (!glob) return value !== undefined;
  if (typeof value !== 'object' || value === null) return false;
  return keysIn(value).some((key) => glob(key) && hasValueAt((value as JsonObject)[key], rest));
}

/** Whether the change is at or below the pattern, or replaces a value that contains it. */
export function touches(pattern: Pattern, { path, before, after }: Change): boolean {
  if (!sharesPrefix(pattern, path)) return false;
  const rest = pattern.globs.slice(path.length);
  return hasValueAt(before, rest) || hasValueAt(after, rest);
}

/** Whether an object of this shape could have something at the pattern. */
export function fitsShape(pattern: Pattern, shape: Shape, depth = 0): boolean {
  spend(1 + (shape.fields?.size ?? 0));
  const glob = pattern.globs[depth];
  if (!glob || shape.type === 'opaque' || shape.open) return true;
  if (shape.type === 'list' && !/^[\d*]+$/.test(pattern.segments[depth] ?? '')) return false;
  if (shape.of) return fitsShape(pattern, shape.of, depth + 1);
  return [...(shape.fields ?? [])].some(([name, field]) => glob(name) && fitsShape(pattern, field, depth + 1));
}
