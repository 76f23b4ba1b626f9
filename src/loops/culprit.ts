// One writer's loops and repeats, over all objects.
import { clipped, patternOf } from '../diff/path.js';
import { MINUTE } from '../history/memory.js';
import { Streak, STREAK_MS } from '../history/streak.js';
import { keyOfName, keyOfObject, objectNameOf, type ObjectName } from '../history/write.js';
import { areDifferent, type Writer } from '../history/writer.js';
import { Distinct } from './distinct.js';
import { Enforcement } from './enforcement.js';
import { countIn, isPersistent, type Habit, type Offence } from './habit.js';
import { fixWithLikelyFields } from './likely-fields.js';
import { union, withWriters, type Loop } from './loop.js';
import { MIN_QUIET_MS, Pace } from './pace.js';
import { FULL_SET, type SamplePool } from './samples.js';
import { driveRank } from './symptoms.js';
import type { Traffic } from './traffic.js';

/** From this many a minute, a writer's repeats are much waste, or a loop if they outrun its work. */
const REPEATS_PER_MINUTE = 60;

/** The same for repeats that a timer could explain. A controller that wakes itself sends five a second or more. */
const RENEWALS_PER_MINUTE = 240;

const MAX_HABITS = 16;
const MAX_EXAMPLES = 3;

/** So many objects can be named in its policy. */
export const MAX_NAMED_OBJECTS = 250;

/** One stored write of a loop is followed by a few dozen resent objects at most. */
const MIN_DRIVING_SHARE = 0.02;

export class Culprit {
  writer: Writer;
  readonly repeats: Pace;
  readonly stopped = new Pace();
  readonly objects = new Distinct();
  readonly namespaces = new Distinct();
  readonly enforcement = new Enforcement();
  opponents: readonly Writer[] = [];
  /** When its repeats last were a loop by themselves. */
  private tirelessAt = -Infinity;
  private readonly repeating = new Streak(REPEATS_PER_MINUTE);
  private readonly renewing = new Streak(RENEWALS_PER_MINUTE);
  /** It has had much waste. */
  isWasteful = false;
  private readonly habitsByKey = new Map<string, Habit>();

  constructor(
    readonly traffic: Traffic,
    private readonly pool: SamplePool,
  ) {
    ({ writer: this.writer, repeats: this.repeats } = traffic);
  }

  /** The habit that drives the others comes first. Of waste, that is the commonest. */
  get habits(): Habit[] {
    const all = [...this.habitsByKey.values()].sort((a, b) => b.repeats - a.repeats);
    const least = (all[0]?.repeats ?? 0) * MIN_DRIVING_SHARE;
    const rankOf = (habit: Habit): number => {
      const { loop, rule, repeats, paths } = habit;
      if (loop) return loop.driver ? 12 : driveRank(loop);
      if (this.hasLooped && this.isHeartbeat(habit)) return 13;
      const isInVain = rule === 'wasted' && paths.length > 0;
      return (isInVain || (this.tirelessAt > 0 && rule !== 'wasted')) && repeats >= least ? 10 : 11;
    };
    // In one loop, the writes that store nothing follow those that store something.
    const isIdleInLoop = ({ loop, rule }: Habit): number => Number(loop !== undefined && rule === 'wasted');
    return all.sort((a, b) => rankOf(a) - rankOf(b) || isIdleInLoop(a) - isIdleInLoop(b));
  }

  /** Of waste, only those that its fix is about. */
  get paths(): (readonly string[])[] {
    const { habits, hasLooped } = this;
    return habits.filter(({ rule }) => hasLooped || rule === habits[0]?.rule).map(({ paths }) => paths);
  }

  get examples(): ObjectName[] {
    const objects = this.habits.flatMap(({ objects }) => [...objects].slice(0, MAX_EXAMPLES));
    return [...new Map(objects).values()].slice(0, MAX_EXAMPLES);
  }

  /** It has had a loop that is no symptom. */
  get hasLooped(): boolean {
    return this.tirelessAt > 0 || this.loops.length > 0;
  }

  /** A timer explains the habit, so it is no part of the writer's loops. */
  isHeartbeat({ isRenewal, loop }: Habit): boolean {
    return isRenewal && !loop && !this.renewing.hasLooped;
  }

  /** Nothing while it has too few repeats to tell, or once it has gone quiet. */
  stateAt(now: number): 'Looping' | 'Wasteful' | undefined {
    const isLive = (loop: Loop): boolean => loop.isReportable(now) && !loop.hasEnded(now);
    // One pause starts the run again, and a writer that keeps its pace has the time to complete it.
    const graceMs = MIN_QUIET_MS + (this.repeats.perMinute(now) >= REPEATS_PER_MINUTE ? STREAK_MS : 0);
    if (now - this.tirelessAt <= graceMs || this.loops.some(isLive)) return 'Looping';
    // What is left of a loop in the last minute's count is no waste, and neither is the start of one.
    const calmSince = Math.max(this.repeats.firstAt, this.tirelessAt, ...this.loops.map(({ pace }) => pace.lastAt));
    const isWasting = now - calmSince > MINUTE && this.isWasteful && !this.repeats.hasEnded(now);
    return isWasting ? 'Wasteful' : undefined;
  }

  /** Its repeats go on, and have not had the minute that it takes to tell a loop from waste. */
  isTooNewToTell(now: number): boolean {
    return !this.hasLooped && now - this.repeats.firstAt <= MINUTE && !this.repeats.hasEnded(now);
  }

  private get loops(): Loop[] {
    return [...this.habitsByKey.values()].flatMap(({ loop }) => (loop && !loop.driver ? loop : []));
  }

  add(offence: Offence): void {
    const { sample, findings, loop } = offence;
    const { write, at, writer } = sample;
    const object = loop?.object ?? objectNameOf(write);
    if (findings.some(({ action }) => action !== 'Warn')) this.stopped.add(at);
    this.enforcement.note(findings, at);
    this.objects.add(keyOfName(object));
    if (object.namespace) this.namespaces.add(object.namespace);
    if (this.writer.manager === undefined) this.writer = writer;
    this.opponents = withWriters(
      this.opponents,
      findings.flatMap(({ writers }) => writers.slice(1)).filter((other) => areDifferent(other, writer)),
    );
    const habit = this.noteHabit(offence, object);
    const streak = sample.repeat?.isRenewal ? this.renewing : this.repeating;
    if (streak.add(at, sample.workDone) || sample.repeat?.isBlindlyHot) this.tirelessAt = at;
    // A write whose content is unknown may have been needed.
    if (write.source.opaque) return;
    this.isWasteful ||=
      this.repeats.inLastMinute(at) >= REPEATS_PER_MINUTE || (habit !== undefined && isPersistent(habit));
  }

  release(): void {
    for (const habit of this.habitsByKey.values()) this.pool.release(habit);
  }

  private noteHabit(offence: Offence, object: ObjectName): Habit | undefined {
    const { sample, rule, changes, loop } = offence;
    const { at } = sample;
    const { group, kind } = object;
    const paths = changes.slice(0, 8).map(({ path }) => patternOf(clipped(path)));
    const isReapplying = rule === 'wasted' && sample.write.isApply === true;
    const key = [group, kind, rule, paths[0], isReapplying].join();
    const known = this.habitsByKey.get(key);
    if (!known && !this.makeRoom(at)) return undefined;
    const habit: Habit = known ?? {
      group,
      kind,
      rule,
      paths,
      repeats: 0,
      mostOnOneObject: 0,
      driven: 0,
      isReapplying,
      isRenewal: sample.repeat?.isRenewal === true,
      gapMs: 0,
      stubborn: [],
      objects: new Map(),
      lastAt: at,
    };
    this.habitsByKey.set(key, habit);
    habit.paths = union(habit.paths, paths);
    countIn(habit, offence, object);
    // The same writer's ordinary work on other objects has no place beside a loop.
    if (loop && !habit.loop) this.forgetExamples(habit);
    if (loop && !(loop.driver && habit.loop && !habit.loop.driver)) habit.loop = loop;
    if (loop ?? !habit.loop) this.noteExample(habit, offence, object);
    return habit;
  }

  private forgetExamples(habit: Habit): void {
    habit.objects.clear();
    this.pool.release(habit);
  }

  private noteExample(habit: Habit, { sample, rule, changes, loop, cause }: Offence, object: ObjectName): void {
    const most = (loop ?? rule !== 'wasted') ? MAX_NAMED_OBJECTS : MAX_EXAMPLES;
    const named = [...this.habitsByKey.values()].reduce((sum, { objects }) => sum + objects.size, 0);
    if (habit.objects.size < MAX_EXAMPLES || named < most) habit.objects.set(keyOfName(object), object);
    if (cause !== habit.cause) Object.assign(habit, { cause, fix: cause && fixWithLikelyFields(cause, sample) });
    const [first, ...more] = this.pool.of(habit);
    const isExample = !first || keyOfObject(objectNameOf(first.write)) === keyOfObject(object);
    if (rule && isExample && more.length + 1 < FULL_SET)
      this.pool.add(habit, { ...sample, suspected: { [rule]: changes } });
  }

  private makeRoom(now: number): boolean {
    if (this.habitsByKey.size < MAX_HABITS) return true;
    const [key, habit] = [...this.habitsByKey].find(([, { lastAt }]) => now - lastAt > MINUTE) ?? [];
    if (habit) this.pool.release(habit);
    return key !== undefined && this.habitsByKey.delete(key);
  }
}
