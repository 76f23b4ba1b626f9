// Nobody is stranded: a writer that has been stopped for `cooldown` passes until the path has changed.
import { MINUTE, type Backoff, type Stop } from './memory.js';
import type { Move, Scene } from './scene.js';
import { seemsStored } from './standing.js';
import { areDifferent } from './writer.js';

const MAX_STOPS = 32;

/** A loop that stays quiet for this long after a cooldown has ended, and starts afresh if it comes back. */
const ENDED_AFTER_MS = 2 * MINUTE;

const holdersOf = ({ moves, memory }: Scene): { backoff?: Backoff }[] =>
  moves.length > 0 ? moves.map((move) => move.memory) : [memory];

function doublingsOf(backoff: Backoff | undefined, { now, settings }: Scene): number {
  if (!backoff) return 0;
  const lasted = Math.min(settings.cooldownMs * 2 ** backoff.doublings, settings.maxCooldownMs);
  return now - backoff.at < lasted + ENDED_AFTER_MS ? backoff.doublings : 0;
}

/** The cooldown for this write. Under `maxCooldown` it doubles each time that the loop outlasts it. */
export function cooldownOf(scene: Scene): number {
  const { cooldownMs, maxCooldownMs } = scene.settings;
  if (maxCooldownMs <= cooldownMs) return cooldownMs;
  const doublings = Math.min(...holdersOf(scene).map(({ backoff }) => doublingsOf(backoff, scene)));
  return Math.min(cooldownMs * 2 ** doublings, maxCooldownMs);
}

/** To be told of each write that is stopped, or that passes because its cooldown has `lapsed`. */
export function rememberBackoff(scene: Scene, lapsed: boolean): void {
  if (scene.settings.maxCooldownMs <= scene.settings.cooldownMs) return;
  for (const holder of holdersOf(scene)) {
    const doubles = lapsed && !holder.backoff?.lapsed;
    holder.backoff = { doublings: doublingsOf(holder.backoff, scene) + Number(doubles), at: scene.now, lapsed };
  }
}

/** The writer's stop at this path, unless it has since got its way there. A removal has no manager, and counts too. */
function stopAt({ memory, from, change }: Move, scene: Scene): Stop | undefined {
  const stop = memory.stops?.find((candidate) => !areDifferent(candidate.writer, scene.writer));
  if (!stop) return undefined;
  // A stop from an old fight is void. Change alone isn't enough, or a busy path would strand a writer that keeps trying.
  const hasChangedSince = memory.set?.value === from.value && memory.set.at > stop.last;
  if (hasChangedSince && scene.now - stop.last > cooldownOf(scene)) return undefined;
  if (!stop.passedFrom) return stop;
  const pass = { at: stop.last, from: stop.passedFrom };
  return pass.from.value !== from.value || seemsStored(pass, from, change.path, scene) ? undefined : stop;
}

/** When this writer's cooldown ends, were it stopped now. */
export function cooldownEnd(scene: Scene): number {
  const cooldownMs = cooldownOf(scene);
  const ends = scene.moves.map((move) => {
    const stop = stopAt(move, scene);
    // With no room to note another stop, its end would never come.
    const crowded = !stop && (move.memory.stops?.length ?? 0) >= MAX_STOPS;
    return stop?.passedFrom || crowded ? scene.now : (stop?.since ?? scene.now) + cooldownMs;
  });
  return Math.min(scene.now + cooldownMs, ...ends);
}

export function rememberStops(scene: Scene, passed: boolean): void {
  const { writer, now } = scene;
  for (const move of scene.moves) {
    if (passed && !move.memory.stops) continue;
    const stop = stopAt(move, scene);
    const stops = move.memory.stops?.filter((other) => areDifferent(other.writer, writer)) ?? [];
    // If the clock has stepped back, the value that stands must not seem to have been set after this stop.
    const last = Math.max(now, move.memory.set?.at ?? now);
    const renewed = { writer, since: stop?.since ?? now, last, wanted: move.value };
    if (!passed) stops.push(renewed);
    else if (stop) stops.push({ ...renewed, passedFrom: move.from });
    move.memory.stops = stops.length > 0 ? stops : undefined;
  }
}
