// churn: an object's `after`-th write within `window` that is only noise, or a path that gets new values at that pace.
import { isReal } from '../diff/change.js';
import { isNoise } from '../diff/noise.js';
import { isUnderStatus } from '../diff/path.js';
import { covers } from '../diff/pattern.js';
import { followsLoad } from './left-alone.js';
import { MINUTE, type ChurnMemory, type Fingerprint } from './memory.js';
import type { Move } from './moves.js';
import type { Restraint, Rule, Scene, Suspicion } from './rule.js';
import { addEvent, countSince, forgetUntil, type Tally } from './tally.js';

const QUIET_MS = 30 * MINUTE;

function isOnlyNoise({ moves, changes, schema }: Scene): boolean {
  const allFollowed = moves.length > 0 && moves.length === changes.filter(isReal).length;
  return allFollowed && moves.every(({ change }) => isNoise(change) && !followsLoad(change, schema));
}

/** Equal for two reviews of one request. */
const fingerprintOfWrite = ({ moves, fingerprint }: Scene): Fingerprint =>
  fingerprint(moves.flatMap(({ from, value }) => [from.value, value]));

const recentChurn = ({ memory: { churn }, now, settings }: Scene): ChurnMemory | undefined =>
  churn && now - churn.lastNoiseAt < (churn.churning ? QUIET_MS : settings.churn.windowMs) ? churn : undefined;

const isAtThreshold = (earlier: Tally = [], { now, settings }: Scene): boolean =>
  countSince(earlier, now - settings.churn.windowMs) + 1 >= settings.churn.after;

function restraintOnNoise(churn: ChurnMemory, scene: Scene): Restraint | undefined {
  const { moves, now, settings } = scene;
  if (!moves.every(({ change }) => settings.churn.paths?.some((pattern) => covers(pattern, change.path)))) {
    return 'outside-paths';
  }
  const due = now - churn.lastPassedAt >= settings.cooldownMs || churn.lastPassed === fingerprintOfWrite(scene);
  return due ? 'cooldown' : undefined;
}

function findNoise(scene: Scene): Suspicion | undefined {
  const churn = recentChurn(scene);
  if (!churn) return undefined;
  const isRetry = churn.lastPassed === fingerprintOfWrite(scene);
  if (!churn.churning && (isRetry || !isAtThreshold(churn.writes, scene))) return undefined;
  return {
    changes: scene.moves.map(({ change }) => change),
    onlyNoise: true,
    restraint: restraintOnNoise(churn, scene),
  };
}

const novelMoves = ({ moves, schema }: Scene): Move[] =>
  moves.filter(({ change, visit }) => !visit && !isUnderStatus(change.path) && !followsLoad(change, schema));

function findNovelty(scene: Scene): Suspicion | undefined {
  const moves = novelMoves(scene).filter(({ memory }) => isAtThreshold(memory.novelties, scene));
  return moves.length > 0 ? { changes: moves.map(({ change }) => change), restraint: 'new-values' } : undefined;
}

function count(tally: Tally, { now, settings }: Scene): void {
  forgetUntil(tally, now - settings.churn.windowMs);
  addEvent(tally, now, settings.churn.windowMs);
}

function rememberNoise(scene: Scene, passed: boolean, found: boolean): void {
  const { now } = scene;
  const churn = recentChurn(scene) ?? { writes: [], churning: false, lastNoiseAt: now, lastPassedAt: now };
  const write = fingerprintOfWrite(scene);
  churn.churning ||= found;
  churn.lastNoiseAt = now;
  if (passed && write !== churn.lastPassed) {
    count(churn.writes, scene);
    churn.lastPassedAt = now;
    churn.lastPassed = write;
  }
  scene.memory.churn = churn;
}

export const churn: Rule = {
  name: 'churn',

  find: (scene) => (isOnlyNoise(scene) ? findNoise(scene) : undefined) ?? findNovelty(scene),

  remember(scene, { passed, suspicion }) {
    if (isOnlyNoise(scene)) rememberNoise(scene, passed, suspicion?.onlyNoise ?? false);
    if (passed) for (const { memory } of novelMoves(scene)) count((memory.novelties ??= []), scene);
  },
};
