// Only a repeat is held. This is what makes a change one: its writer has lately done the same at that path.
import type { Stamp } from './memory.js';
import type { Move, Scene } from './scene.js';
import { lastUseOf } from './visits.js';
import { areDifferent } from './writer.js';

const MAX_STAMPERS = 4;

const stampOf = ({ memory }: Move, { writer }: Scene): Stamp | undefined =>
  memory.stamps?.find(({ by }) => !areDifferent(by, writer));

/** An attempt that is reviewed again finds the path as it was, and is no evidence against itself. */
const wasStored = (stamp: Stamp, { from }: Move): boolean => stamp.from !== from.value;

/** The stamp that this writer's repeats have left at the path, if there was one after `since`. */
export function stampSince(move: Move, scene: Scene, since: number): Stamp | undefined {
  const stamp = stampOf(move, scene);
  return stamp && stamp.at > since && (scene.write.source.certain || wasStored(stamp, move)) ? stamp : undefined;
}

export const storedSince = ({ visit }: Move, since: number): boolean => visit !== undefined && lastUseOf(visit) > since;

/** Notes the noise that came with a repeat, so that a later one can be held with its noise. */
export function rememberStamps(scene: Scene, since: number, passed: boolean): void {
  for (const move of scene.moves.filter(({ change }) => change.noise)) {
    const known = stampSince(move, scene, since);
    const others = move.memory.stamps?.filter((stamp) => stamp !== stampOf(move, scene)) ?? [];
    // A denial stores nothing, so it makes no evidence.
    if (!known && !passed) continue;
    const own = { by: scene.writer, at: scene.now, from: known ? undefined : move.from.value };
    move.memory.stamps = [...others, { ...own, stoppedAt: passed ? known?.stoppedAt : scene.now }].slice(-MAX_STAMPERS);
  }
}
