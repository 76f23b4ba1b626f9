// churn: a writer's `after`-th write within `window` that is only noise at a path, or that gives it a new value.
import { isBlank, isReal, type Change } from '../diff/change.js';
import { haveSameItems } from '../diff/lists.js';
import { isUnderStatus } from '../diff/path.js';
import { covers } from '../diff/pattern.js';
import { cooldownOf } from '../history/cooldown.js';
import { isRetry, lengthOfRun, Runs, type Run } from '../history/runs.js';
import type { Move, Scene } from '../history/scene.js';
import { namesPath } from '../policy/naming.js';
import type { RuleSettings } from '../policy/settings.js';
import { fixForNoise, fixForSpelling, predicateAdvice, undeclaredIn } from './fixes.js';
import { followsLoad } from './left-alone.js';
import { countsPods, hasEndInSight, isStep } from './progress.js';
import { calming, joined } from './proposals.js';
import {
  COOLDOWN,
  FEW_SEEN,
  OUTSIDE_PATHS,
  RECOVERY,
  type Cause,
  type Restraint,
  type Rule,
  type Suspicion,
} from './rule.js';

interface NoiseRun extends Run {
  /** When it was last stopped, its stored writes had been too far apart to be answers to each other. */
  unhurried?: true;
}

/** How long a run has lasted, and how many of its values came with a step of some counter. */
interface NovelRun extends Run {
  lasted?: { readonly since: number; values: number; steps: number };
}

const noiseRuns = new Runs<NoiseRun>('noise');
const novelRuns = new Runs<NovelRun>('novel');

/** A percentage has at most a hundred steps. A counter in the status is a loop once it has outlasted that. */
const PROGRESS = { thresholds: 6, forMs: 10_000, share: 0.75 };

/** A controller that is woken by its own write answers sooner than this. */
const TIMER_GAP_MS = 1500;

const TIMER: Restraint = { code: 'timer', why: 'it keeps its pace when held, like a heartbeat', unless: 'path' };
const ALL_NEW: Restraint = { code: 'new-values', why: 'each value is new' };
const NEW_ORDER: Restraint = { code: 'new-order', why: 'the order may matter', unless: 'path' };
const NEW_PATH: Restraint = { code: 'new-path', why: 'it also moves a time or id that is new to the loop' };

const changesOf = (moves: readonly Move[]): Change[] => moves.map(({ change }) => change);

const realMoves = ({ moves }: Scene): Move[] => moves.filter(({ change }) => isReal(change));

const isReorder = ({ before, after }: Change): boolean =>
  Array.isArray(before) && Array.isArray(after) && haveSameItems(before, after);

/** At a path that the policy names, a new order of the same items counts as noise. */
function isOnlyNoise(scene: Scene, own: RuleSettings): boolean {
  const moves = realMoves(scene);
  const isNoise = ({ change }: Move): boolean =>
    (change.noise ?? (namesPath(own, change.path) && isReorder(change))) && !followsLoad(change, scene.schema);
  return moves.length > 0 && moves.every(isNoise) && moves.length === scene.changes.filter(isReal).length;
}

function causeOf(changes: readonly Change[], scene: Scene): Cause {
  const [first] = changes;
  const isStamp = first?.noise && !scene.settings.equivalences.some(({ as }) => as === 'Volatile');
  if (isStamp) return { says: (path) => `${path} keeps getting a new time or id`, fix: fixForNoise(changes, scene) };
  const fix = `Write the field only when its inputs change, and derive it from them alone.${predicateAdvice(changes, scene)}`;
  const what = first && isReorder(first) ? 'a new order' : 'new values';
  return { says: (path) => `${path} keeps getting ${what}`, fix: fixForSpelling(changes) ?? fix };
}

/**
 * A held loop that still sends keeps its evidence alive. But a loop answers its own stored write at once, and a timer
 * doesn't, so a writer that takes its time after a pass is let go.
 */
function isStillHeld({ stoppedAt = 0, at }: Run, { now }: Scene, { after, windowMs }: RuleSettings): boolean {
  return now - stoppedAt < windowMs && (stoppedAt >= at || now - at <= windowMs / after);
}

/** Nothing if the run has too few writes in the window to tell. */
function isUnhurried(run: Run, move: Move, scene: Scene, { after, windowMs }: RuleSettings): boolean | undefined {
  const since = scene.now - windowMs;
  const { seen, guessed } = lengthOfRun(run, move, scene, since);
  if (seen < after) return undefined;
  const times = run.seen.map(([time]) => time).filter((time) => time > since);
  const [first = scene.now] = times;
  const pauses = times.filter((time, index) => time - (times[index - 1] ?? time) >= TIMER_GAP_MS).length;
  // One long pause, such as another replica's hold, makes no timer. A timer's writes may come a few at a time.
  return (run.at - first) / Math.max(guessed - 2, 1) >= TIMER_GAP_MS && pauses >= (times.length - 1) / 4;
}

/** A hold spreads any writer's stored writes out. From then on, only its answer to a pass tells its pace. */
function showsOwnPace({ stoppedAt = 0, at }: Run, { now }: Scene, { windowMs }: RuleSettings): boolean {
  return now - stoppedAt >= windowMs || (stoppedAt < at && now - at >= TIMER_GAP_MS);
}

/** A policy with a threshold of its own has said what is too fast. */
const setsPace = ({ spec }: RuleSettings): boolean =>
  spec.after !== churn.defaults.after || spec.window !== churn.defaults.window;

/** Holding one write tells a timer from a loop that waits its turn in a queue: only the timer sends another. */
const isTimer = (run: NoiseRun | undefined, move: Move, scene: Scene, own: RuleSettings): boolean =>
  run?.unhurried === true &&
  !namesPath(own, move.change.path) &&
  !setsPace(own) &&
  isUnhurried(run, move, scene, own) !== false;

function restraintOnNoise(
  runs: readonly (NoiseRun | undefined)[],
  scene: Scene,
  own: RuleSettings,
): Restraint | undefined {
  const moves = realMoves(scene);
  if (!moves.every(({ change }) => own.paths.some((pattern) => covers(pattern, change.path)))) {
    return { ...OUTSIDE_PATHS, unless: 'path' };
  }
  // However volatile an error's text is, its end is news.
  if (moves.some(({ change }) => isBlank(change.after) || change.after === 0)) return RECOVERY;
  const known = runs.filter((run) => run && scene.now - Math.max(run.at, run.stoppedAt ?? 0) < own.windowMs) as Run[];
  if (known.length < moves.length) return NEW_PATH;
  if (moves.some((move, index) => isTimer(runs[index], move, scene, own))) return TIMER;
  const isAgain = moves.some((move, index) => known[index] && isRetry(known[index], move, scene));
  // Each path has its own cooldown, so that a slow stamp beside a fast one is stored too.
  return isAgain || known.some(({ at }) => scene.now - at >= cooldownOf(scene)) ? COOLDOWN : undefined;
}

function findNoise(scene: Scene, own: RuleSettings): Suspicion | undefined {
  const moves = realMoves(scene);
  const runs = moves.map((move) => noiseRuns.of(move, scene));
  const lengths = moves.map((move, index) => {
    const run = runs[index];
    if (!run || isStillHeld(run, scene, own))
      return run ? { seen: Infinity, guessed: Infinity } : { seen: 0, guessed: 0 };
    return lengthOfRun(run, move, scene, scene.now - own.windowMs);
  });
  const churning = moves.filter((_, index) => (lengths[index]?.guessed ?? 0) >= own.after);
  if (churning.length === 0) return undefined;
  const changes = changesOf([...new Set([...churning, ...moves])]);
  // One earlier attempt is no evidence unless it is seen stored, since it may have been overtaken.
  const isProven = moves.some((move, index) => {
    const seen = lengths[index]?.seen ?? 0;
    return seen >= own.after && (seen > 2 || noiseRuns.isAtOwnValue(move, scene));
  });
  return {
    cause: causeOf(changes, scene),
    changes,
    contested: changesOf(moves),
    restraint: isProven ? restraintOnNoise(runs, scene, own) : FEW_SEEN,
  };
}

/** A status is followed as a whole, and its times are there to go with whatever else is new in it. */
function novelMoves(scene: Scene): Move[] {
  const { schema, status, after } = scene;
  const moves = realMoves(scene).filter(({ change }) => !followsLoad(change, schema));
  const isNewStatus =
    status !== undefined &&
    !countsPods(schema) &&
    !moves.some(({ change }) => isUnderStatus(change.path) && isStep(change) && hasEndInSight(change, after));
  return moves.filter(({ change, visit }) =>
    isUnderStatus(change.path)
      ? isNewStatus && !change.noise && (!status.visit || isReorder(change))
      : !visit || isReorder(change),
  );
}

function isProgress({ lasted }: NovelRun, { now }: Scene, { after }: RuleSettings): boolean {
  if (!lasted || lasted.steps < PROGRESS.share * lasted.values) return false;
  return lasted.values < PROGRESS.thresholds * after || now - lasted.since < PROGRESS.forMs;
}

function findNovelty(scene: Scene, own: RuleSettings): Suspicion | undefined {
  const isChurning = (move: Move): boolean => {
    const run = novelRuns.of(move, scene);
    if (!run || isProgress(run, scene, own)) return false;
    return lengthOfRun(run, move, scene, scene.now - own.windowMs).guessed >= own.after;
  };
  const changes = changesOf(novelMoves(scene).filter(isChurning)).sort(
    (a, b) => Number(a.noise ?? 0) - Number(b.noise ?? 0),
  );
  if (changes.length === 0) return undefined;
  return { cause: causeOf(changes, scene), changes, restraint: changes.every(isReorder) ? NEW_ORDER : ALL_NEW };
}

function rememberNovelty(scene: Scene, windowMs: number): void {
  const moves = novelMoves(scene);
  const steps = moves.some(({ change }) => isUnderStatus(change.path) && !isReorder(change) && isStep(change));
  for (const move of moves) {
    novelRuns.extend(move, scene, windowMs, (run, values) => {
      if (!isUnderStatus(move.change.path)) return;
      if (!run.lasted || run.seen.length === 1) run.lasted = { since: scene.now, values: 0, steps: 0 };
      run.lasted.values += values;
      if (steps) run.lasted.steps += values;
    });
  }
}

export const churn: Rule = {
  name: 'churn',
  defaults: { after: 20, window: '2m', paths: ['/status'] },
  looksAt: 'updates',
  loopAfter: 2,

  find: (scene, own) => (isOnlyNoise(scene, own) ? findNoise(scene, own) : findNovelty(scene, own)),

  repeatIn(scene, own) {
    const changes = isOnlyNoise(scene, own) ? changesOf(realMoves(scene)) : undefined;
    return changes && { changes, cause: causeOf(changes, scene) };
  },

  remember(scene, own, { passed, enforced }) {
    if (!isOnlyNoise(scene, own)) {
      if (passed) rememberNovelty(scene, own.windowMs);
      for (const move of scene.moves) noiseRuns.disown(move, scene);
      return;
    }
    for (const move of realMoves(scene)) {
      const run = passed ? noiseRuns.extend(move, scene, own.windowMs) : noiseRuns.of(move, scene);
      if (!run) continue;
      const unhurried = isUnhurried(run, move, scene, own);
      if (unhurried === false || (passed && run.seen.length === 1)) run.unhurried = undefined;
      else if (enforced && unhurried && showsOwnPace(run, scene, own)) run.unhurried = true;
      if (enforced) run.stoppedAt = scene.now;
    }
  },

  remedies({ changes, companions, schema }) {
    const calm = (some: readonly Change[]) => joined(...some.map((change) => calming(change, schema)));
    const harmless = companions.filter((change) => !isReal(change) || (change.noise ?? undeclaredIn(change)));
    return [
      calm([...changes, ...harmless]),
      calm([...changes, ...harmless, ...companions.filter(({ path }) => isUnderStatus(path))]),
    ];
  },
};
