// A strict controller retries until it has its `{}` or its order, and then settles. So it gets its way once.
import { leavesOf, type Change } from '../diff/change.js';
import { idOf, valueAtId } from '../diff/path.js';
import { MINUTE, type Fingerprint } from '../history/memory.js';
import { Notes } from '../history/notes.js';
import type { Scene } from '../history/scene.js';
import { generationOf, isRaced } from '../history/standing.js';
import { objectAt } from '../schema/json.js';

/** One writer's tries for one direction at one path. */
interface Wish {
  readonly id: Fingerprint;
  at: number;
  /** Since the last pass. */
  drops: number;
  /** When each pass was given. */
  passes: number[];
  /** How things stood at the last pass, until it is known to have been stored. */
  unsure?: Situation & { certainty: number; overtaken?: true };
}

interface Situation {
  readonly path: string;
  readonly wanted: Fingerprint;
  /** Of the top-level field that the path is in. */
  readonly section: Fingerprint;
  readonly version?: number;
  readonly generation?: number;
}

const notes = new Notes<Wish[]>('redundant');

const INTERVAL_MS = 30 * MINUTE;

/** The API server tries a patch that conflicts again at once, without limit. */
const RETRY_SPAN_MS = 1000;

/**
 * A pass is given again until the signs that it was stored add up to certainty. Beside other writes that takes six,
 * since client-go tries a write five times. It takes two if the object has only moved on and come back.
 */
const CERTAINTY = { whenBusy: 1, whenQuiet: 3, enough: 6 };

/** A write whose tries can't be remembered would never come to its pass, so it is let through. */
const MAX_WISHES = 256;

/** An order has no direction, so it gets a pass to change and one to change back. */
const passesFor = ({ redundancy }: Change): number => (redundancy === 'order' ? 2 : 1);

const wishedIn = (changes: readonly Change[]): Change[] =>
  changes.flatMap(leavesOf).filter(({ redundancy, doubtful }) => doubtful ?? redundancy === 'empty');

function wishFor({ path, after, redundancy }: Change, { memory, writer, now, fingerprint }: Scene): Wish {
  const direction = redundancy === 'order' ? 'order' : typeof after + String(after === null);
  const id = fingerprint([writer.user ?? '', writer.manager ?? '', idOf(path), direction]);
  const known = notes.on(memory)?.find((wish) => wish.id === id && now - wish.at < INTERVAL_MS);
  if (!known) return { id, at: now, drops: 0, passes: [] };
  known.passes = known.passes.filter((at) => now - at < INTERVAL_MS);
  return known;
}

function situationOf({ path, after }: Change, scene: Scene): Situation {
  const [top] = path;
  const { before, fingerprint, version } = scene;
  const { labels = null, annotations = null, finalizers = null } = objectAt(before, 'metadata');
  const section = fingerprint(top === 'metadata' ? [labels, annotations, finalizers] : before[top as string]);
  return {
    path: idOf(path),
    wanted: fingerprint(after),
    section,
    version,
    generation: top === 'spec' ? generationOf(scene) : undefined,
  };
}

const isAtVersionOf = (then: Situation, { version }: Scene): boolean =>
  version !== undefined && version === then.version;

const generationsSince = ({ generation = NaN }: Situation, scene: Scene): number =>
  (generationOf(scene) ?? NaN) - generation;

/** To store a write and take it back needs two more generations. */
const seemsUnstored = (then: NonNullable<Wish['unsure']>, scene: Scene): boolean =>
  then.overtaken ?? (generationsSince(then, scene) < 2 || isAtVersionOf(then, scene));

const isFresh = ({ passes }: Wish, { now }: Scene): boolean => now - (passes.at(-1) ?? 0) < RETRY_SPAN_MS;

const isBusyElsewhere = ({ memory, moves, now }: Scene): boolean =>
  memory.paths.some((path) => now - path.at < MINUTE && !moves.some((move) => move.memory === path));

/**
 * How certain it is that the last pass was stored, given that this change is being sent. Below `enough`, it is taken
 * for the same write, sent or reviewed again.
 */
function certaintyOf(wish: Wish, change: Change, scene: Scene): number {
  const then = wish.unsure;
  if (!then || scene.write.source.certain) return CERTAINTY.enough;
  const now = situationOf(change, scene);
  if (now.wanted !== then.wanted) return CERTAINTY.enough;
  if (seemsUnstored(then, scene)) return then.certainty;
  if (now.section === then.section && !isBusyElsewhere(scene)) return then.certainty + CERTAINTY.whenQuiet;
  return then.certainty + (isFresh(wish, scene) ? 0 : CERTAINTY.whenBusy);
}

const isDue = (wish: Wish, change: Change, attempt: number): boolean =>
  wish.passes.length < passesFor(change) && wish.drops + 1 >= attempt;

/** Whether one of these changes is due to pass, which takes the whole write with it. */
export function isAdmitted(changes: readonly Change[], scene: Scene, onAttempt: number): boolean {
  const wished = wishedIn(changes);
  if (wished.length > (scene.memory.wasLost ? 0 : MAX_WISHES / 2)) return true;
  if (!notes.on(scene.memory)) return wished.length > 0 && onAttempt <= 1;
  return wished.some((change) => {
    const wish = wishFor(change, scene);
    return isDue(wish, change, onAttempt) || certaintyOf(wish, change, scene) < CERTAINTY.enough;
  });
}

function notePass(wish: Wish, change: Change, scene: Scene): void {
  const certainty = certaintyOf(wish, change, scene);
  const isNew = certainty >= CERTAINTY.enough;
  if (isNew) wish.passes = [...wish.passes, scene.now].slice(-passesFor(change));
  const overtaken = isRaced(scene) || undefined;
  wish.unsure = Object.assign(situationOf(change, scene), { certainty: isNew ? 0 : certainty, overtaken });
}

export function rememberWishes(changes: readonly Change[], scene: Scene, admitted: boolean): void {
  const wishes = wishedIn(changes)
    .slice(0, MAX_WISHES)
    .map((change) => {
      const wish = wishFor(change, scene);
      if (admitted) notePass(wish, change, scene);
      else wish.unsure = undefined;
      wish.drops = admitted ? 0 : wish.drops + 1;
      wish.at = scene.now;
      return wish;
    });
  if (wishes.length === 0) return;
  const others = notes.on(scene.memory)?.filter(({ id }) => !wishes.some((wish) => wish.id === id)) ?? [];
  notes.keep(scene.memory, [...others, ...wishes].slice(-MAX_WISHES));
}

/** The stored object shows that a pass was used, or that another write was after its version or generation. */
export function noteUsedPasses(scene: Scene): void {
  for (const wish of notes.on(scene.memory) ?? []) {
    const { unsure } = wish;
    if (!unsure) continue;
    if (scene.fingerprint(valueAtId(scene.before, unsure.path)) === unsure.wanted) wish.unsure = undefined;
    else if (generationsSince(unsure, scene) === 1 || isAtVersionOf(unsure, scene)) unsure.overtaken = true;
  }
}
