import type { Change } from '../diff/change.js';
import type { Finding } from '../engine/outcome.js';
import { keyOfObject, type ObjectName } from '../history/write.js';
import type { RuleName } from '../policy/spec.js';
import type { Cause } from '../rules/rule.js';
import { union, type Loop } from './loop.js';
import type { Sample } from './samples.js';

/** One way in which a writer repeats itself: a kind, a rule and a path. */
export interface Habit {
  readonly group: string;
  readonly kind: string;
  /** Nothing if the source doesn't show what changed. */
  readonly rule?: RuleName;
  /** With `*` for list items. */
  paths: readonly string[];
  cause?: Cause;
  fix?: string;
  repeats: number;
  /** The most repeats, of any sort, that its writer has had on one of its objects. */
  mostOnOneObject: number;
  /** The repeats that followed another loop. */
  driven: number;
  /** They are applies of what is stored, which is how an apply is meant to be used. */
  readonly isReapplying: boolean;
  /** They only renew a time or a number, or may, for all that the source shows. */
  readonly isRenewal: boolean;
  /** The usual time between its repeats on one object, as seen here. */
  gapMs: number;
  /** The objects on which it has quickly repeated itself many times, up to a few. */
  stubborn: readonly string[];
  /** The objects that it shows on: those in a loop, if any is. */
  readonly objects: Map<string, ObjectName>;
  /** The latest of those loops, and one that is no symptom if there is one. */
  loop?: Loop;
  lastAt: number;
}

/** One write that counts against its writer. */
export interface Offence {
  readonly sample: Sample;
  readonly findings: readonly Finding[];
  readonly rule?: RuleName;
  readonly changes: readonly Change[];
  readonly cause?: Cause;
  readonly loop?: Loop;
  /** It follows another loop. */
  readonly isDriven: boolean;
}

/** This goes by each object's own writes, so that it holds for a short test suite as for a long one. */
const STUBBORN = { earlier: 4, gapMs: 6000, objects: 3 };

export const isPersistent = ({ stubborn }: Habit): boolean => stubborn.length >= STUBBORN.objects;

export function countIn(habit: Habit, { sample: { at, repeat }, loop, isDriven }: Offence, object: ObjectName): void {
  const gapMs = repeat?.gapMs ?? loop?.gapMs ?? 0;
  habit.repeats++;
  habit.mostOnOneObject = Math.max(habit.mostOnOneObject, (repeat?.earlier ?? 0) + 1);
  habit.driven += Number(isDriven);
  habit.gapMs += (gapMs - habit.gapMs) / Math.min(habit.repeats, 16);
  habit.lastAt = at;
  if (repeat && repeat.earlier >= STUBBORN.earlier && gapMs < STUBBORN.gapMs && !habit.isReapplying)
    habit.stubborn = union(habit.stubborn, [keyOfObject(object)], STUBBORN.objects);
}
