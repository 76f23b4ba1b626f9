// oscillation: a path is set to the same value, or removed, for the `after`-th time within `window`.
import { isAddition } from '../diff/change.js';
import { isNoise } from '../diff/noise.js';
import { isUnderStatus } from '../diff/path.js';
import { covers } from '../diff/pattern.js';
import { namesKind } from '../policy/settings.js';
import { followsLoad, isPodLabel } from './left-alone.js';
import { HORIZON_MS, type PathMemory, type Visit } from './memory.js';
import type { Move } from './moves.js';
import type { Restraint, Rule, Scene, Suspicion } from './rule.js';
import { rivalSetter, setterOf } from './setter.js';
import { rememberStatus } from './status-cycle.js';
import { countSince } from './tally.js';
import { withAttempt } from './visits.js';
import { areDifferent, isSameWriter, type Writer } from './writer.js';

/** Two writers that undo each other this often within the horizon are in a slow fight. */
const SLOW_FIGHT = 3;

/** Values remembered for one path, and for all the paths of an object. */
const MAX_VISITS = { path: 64, object: 1024 };

interface Return {
  readonly move: Move;
  readonly restraint?: Restraint;
}

function isInPaths({ change: { path } }: Move, { settings }: Scene): boolean {
  const { paths } = settings.oscillation;
  if (!isUnderStatus(path)) return paths?.some((pattern) => covers(pattern, path)) ?? true;
  return paths?.some((pattern) => pattern.segments[0] === 'status' && covers(pattern, path)) ?? false;
}

const isFollowed = (move: Move, scene: Scene): boolean => !isUnderStatus(move.change.path) || isInPaths(move, scene);

/** A loop that is being stopped keeps its counts, so that it is stopped again at once when it resumes. */
function windowStart({ memory: { loop } }: Move, { now, settings }: Scene): number {
  return (loop && now < loop.until ? loop.since : now) - settings.oscillation.windowMs;
}

function restraintOn(move: Move, visit: Visit, scene: Scene): Restraint | undefined {
  const { schema, settings, writer } = scene;
  if (isPodLabel(move.change, schema) && !namesKind(settings.oscillation, 'Pod')) return 'sensitive-kind';
  if (!isInPaths(move, scene)) return 'outside-paths';
  if (!visit.writers.some((other) => isSameWriter(other, writer))) return 'newcomer';
  return isAddition(move.change) ? 'addition' : undefined;
}

function returnOf(move: Move, scene: Scene): Return | undefined {
  const { visit } = move;
  if (!visit || !isFollowed(move, scene)) return undefined;
  const contested = rivalSetter(move, scene) !== undefined;
  if (followsLoad(move.change, scene.schema) && !contested) return undefined;
  const inWindow = countSince(visit.stored, windowStart(move, scene)) + 1;
  if (inWindow >= scene.settings.oscillation.after) return { move, restraint: restraintOn(move, visit, scene) };
  const slow = inWindow < SLOW_FIGHT && countSince(visit.stored, scene.now - HORIZON_MS) + 1 >= SLOW_FIGHT;
  return slow && contested ? { move, restraint: 'slow' } : undefined;
}

function rivalsAt(move: Move, scene: Scene): Writer[] {
  const since = windowStart(move, scene);
  const recent = move.memory.visits
    .filter(({ stored }) => countSince(stored, since) > 1)
    .flatMap(({ writers }) => writers);
  // A remover has no field manager, so the setter is named even where it can't be told from the writer.
  const setter = setterOf(move, scene);
  return [...(setter ? [setter.by] : []), ...recent.filter((writer) => areDifferent(writer, scene.writer))];
}

function suspicionOf(returns: readonly Return[], scene: Scene): Suspicion {
  const stoppable = returns.filter(({ restraint }) => !restraint);
  const failover = returns.find(({ restraint }) => restraint === 'sensitive-kind');
  // An addition is no reason to stop a write, but goes with the removal that it comes with.
  const contested = returns.filter(({ restraint }) => !restraint || restraint === 'addition');
  return {
    changes: [...new Set([...stoppable, ...returns])].map(({ move }) => move.change),
    contested: contested.map(({ move }) => move.change),
    rivals: returns.flatMap(({ move }) => rivalsAt(move, scene)),
    restraint: (failover ?? stoppable[0] ?? returns[0])?.restraint,
  };
}

function statusSuspicion(scene: Scene): Suspicion | undefined {
  const { after, windowMs } = scene.settings.oscillation;
  if (countSince(scene.status?.visit?.stored ?? [], scene.now - windowMs) + 1 < after) return undefined;
  const moves = scene.moves.filter(({ change }) => isUnderStatus(change.path) && !isNoise(change));
  return {
    changes: moves.map(({ change }) => change),
    rivals: moves.flatMap((move) => rivalSetter(move, scene)?.by ?? []),
    restraint: 'outside-paths',
  };
}

/**
 * A writer that stamps the time on each flip also sends the value that stands, with only a new stamp. Storing that
 * would wake it again, so a stamp that has been stopped with the flips is stopped without them too.
 */
function stampSuspicion({ moves, memory, writer, now }: Scene): Suspicion | undefined {
  const isStopped = ({ stops }: PathMemory): boolean =>
    stops?.some((stop) => !areDifferent(stop.writer, writer)) ?? false;
  const isInLoop = memory.paths.some((path) => path.loop && now < path.loop.until && isStopped(path));
  const onlyStamps =
    isInLoop && moves.length > 0 && moves.every((move) => isStopped(move.memory) && isNoise(move.change));
  return onlyStamps ? { changes: moves.map(({ change }) => change), onlyNoise: true } : undefined;
}

function keepLoopInMind(scene: Scene, { contested = [] }: Suspicion): void {
  const { now, settings } = scene;
  const { windowMs } = settings.oscillation;
  for (const move of scene.moves.filter(({ change }) => contested.includes(change))) {
    move.memory.loop = { since: windowStart(move, scene) + windowMs, until: now + settings.cooldownMs + windowMs };
  }
}

export const oscillation: Rule = {
  name: 'oscillation',

  find(scene) {
    const returns = scene.moves.flatMap((move) => returnOf(move, scene) ?? []);
    return returns.length > 0 ? suspicionOf(returns, scene) : (statusSuspicion(scene) ?? stampSuspicion(scene));
  },

  remember(scene, { passed, suspicion, restraint }) {
    if (suspicion && (!passed || restraint === 'cooldown')) keepLoopInMind(scene, suspicion);
    if (!passed) return;
    if (scene.status) rememberStatus(scene.status, scene);
    const paths = Math.max(scene.memory.paths.length, scene.moves.length);
    const limit = Math.min(MAX_VISITS.path, Math.floor(MAX_VISITS.object / paths));
    for (const move of scene.moves.filter((candidate) => isFollowed(candidate, scene))) {
      move.memory.visits = withAttempt(move.memory.visits, move, scene, { since: windowStart(move, scene), limit });
    }
  },
};
