// One writer's run of new values at one path.
import { parseDateTime } from '../diff/time.js';
import type { Fingerprint } from './memory.js';
import { Notes } from './notes.js';
import type { Move, Scene } from './scene.js';
import { rivalSetter } from './setter.js';
import { countIn, countSince, type Tally } from './tally.js';
import { areDifferent, type Writer } from './writer.js';

export interface Run {
  readonly by: Writer;
  /** The last attempt that passed: when it came, and the values before and after. */
  at: number;
  from: Fingerprint;
  to: Fingerprint;
  wasRetry?: true;
  /** The attempts that this replica let pass. */
  readonly seen: Tally;
  /** A guess at those that other replicas did. It is for reports, and no evidence. */
  missed?: Tally;
  stoppedAt?: number;
}

const MAX_WRITERS = 4;

/** More replicas than this would be unusual, and a guess must not run away. */
const MAX_MISSED = 9;

/** The time since the write before this one, whoever reviewed that. managedFields cuts its times to whole seconds. */
function gapBefore({ change, from }: Move, now: number): number {
  const [before, after] = [parseDateTime(change.before), parseDateTime(change.after)];
  if (before !== undefined && after !== undefined) return Math.max(Number(after - before) / 1e6, 1);
  return from.ownedAt === undefined ? Infinity : Math.max(now - from.ownedAt - 500, 500);
}

function missedBefore(move: Move, run: Run, scene: Scene): number {
  if (scene.write.source.certain || run.to === move.from.value || rivalSetter(move, scene)) return 0;
  return Math.min(Math.max(Math.round((scene.now - run.at) / gapBefore(move, scene.now)) - 1, 1), MAX_MISSED);
}

/**
 * An attempt that is sent or reviewed again finds the path as the last one did. If that one met a stale copy, it brings
 * the same value instead, and of the two reviews one is to be counted.
 */
export const isRetry = (run: Run, { from, value }: Move, { write }: Scene): boolean =>
  !write.source.certain && (run.from === from.value || (run.to === value && !run.wasRetry));

/** How many values the run has had after `since`, with this one: as seen here, and as guessed for all replicas. */
export function lengthOfRun(run: Run, move: Move, scene: Scene, since: number): { seen: number; guessed: number } {
  const isNew = !isRetry(run, move, scene);
  const seen = countSince(run.seen, since) + Number(isNew);
  const missed = isNew && run.at > since ? missedBefore(move, run, scene) : 0;
  return { seen, guessed: seen + countSince(run.missed ?? [], since) + missed };
}

/** Runs of one sort, kept under a rule's name. */
export class Runs<Own extends Run = Run> {
  private readonly notes: Notes<Own[]>;

  constructor(name: string) {
    this.notes = new Notes(name);
  }

  of({ memory }: Move, { writer }: Scene): Own | undefined {
    return this.notes.on(memory)?.find(({ by }) => !areDifferent(by, writer));
  }

  /** Whether the stored value is this writer's last attempt, and nobody else's. */
  isAtOwnValue(move: Move, scene: Scene): boolean {
    const tried = this.notes.on(move.memory)?.filter(({ to }) => to === move.from.value) ?? [];
    return tried.length === 1 && tried[0] === this.of(move, scene);
  }

  /** For a write of another sort. If it brings the value of the run's last attempt, that attempt wasn't stored. */
  disown(move: Move, scene: Scene): void {
    const run = this.of(move, scene);
    if (run?.to === move.value) run.to = NaN;
  }

  /** Counts an attempt that passed. `counted` is told how many it stands for, unless it is a retry. */
  extend(move: Move, scene: Scene, windowMs: number, counted?: (run: Own, values: number) => void): Own {
    const { writer, now } = scene;
    const known = this.of(move, scene);
    const run = known ?? ({ by: writer, at: now, from: NaN, to: NaN, seen: [] as Tally } as Own);
    const wasRetry = isRetry(run, move, scene) || undefined;
    if (!wasRetry) {
      const missed = known && now - run.at < windowMs ? missedBefore(move, run, scene) : 0;
      if (missed > 0) countIn((run.missed ??= []), now, windowMs, missed);
      countIn(run.seen, now, windowMs);
      counted?.(run, 1 + missed);
    }
    Object.assign(run, { at: now, from: move.from.value, to: move.value, wasRetry });
    const others = this.notes.on(move.memory)?.filter((other) => other !== run) ?? [];
    this.notes.keep(move.memory, [...others, run].slice(-MAX_WRITERS));
    return run;
  }
}
