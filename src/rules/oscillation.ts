// oscillation: a writer sets a path to the same value, or removes it, for the `after`-th time within `window`.
import { isAddition, isBlank, isReal, type Change } from '../diff/change.js';
import { isUnderStatus } from '../diff/path.js';
import { covers, type Pattern } from '../diff/pattern.js';
import { HORIZON_MS, type Fingerprint, type Visit } from '../history/memory.js';
import { Notes } from '../history/notes.js';
import { rememberStamps, stampSince, storedSince } from '../history/repeats.js';
import type { Move, Scene } from '../history/scene.js';
import { rivalSetter, setterOf } from '../history/setter.js';
import { rememberStatus } from '../history/status-cycle.js';
import { countSince } from '../history/tally.js';
import { hasReplaced, lastUseOf, withAttempt } from '../history/visits.js';
import { areDifferent, distinctWriters, type Writer } from '../history/writer.js';
import { namesPath, namesWriter } from '../policy/naming.js';
import type { RuleSettings } from '../policy/settings.js';
import { fixForFlips, fixForNoise, undeclaredIn } from './fixes.js';
import { isBetter, recoveryOf } from './health.js';
import { followsLoad } from './left-alone.js';
import { isTool } from './one-shot.js';
import { calming, DROPPING, joined, stoppingFlips, yielding } from './proposals.js';
import { FEW_SEEN, OUTSIDE_PATHS, RECOVERY, type Cause, type Restraint, type Rule, type Suspicion } from './rule.js';

/** Two writers that undo each other this often within the horizon are in a slow fight. */
const SLOW_FIGHT = 3;

/** Values remembered for one path, for one that holds noise, and for all the paths of an object. */
const MAX_VISITS = { path: 64, noise: 4, object: 1024 };

/** A request and its acknowledgement look like this for a few rounds, so it takes more to call it a loop. */
const OPEN_LOOP_AFTER = 10;

const PROMPT_MS = 5000;

/** When the path was last filled by a write that had something new in it too. */
const requests = new Notes<number>('oscillation');

const NEWCOMER: Restraint = { code: 'newcomer', why: 'the writer is new to the loop', passing: true };
const ADDITION: Restraint = { code: 'addition', why: 'additions always pass', passing: true, defends: true };
const SLOW: Restraint = { code: 'slow', why: 'the fight is slow', slow: true };
const OPEN: Restraint = { code: 'open-cycle', why: 'it answers a new value each time', unless: 'path' };
const ACKNOWLEDGES: Restraint = { code: 'acknowledgement', why: 'it seems to answer a new request', unless: 'path' };
const ANSWERS_TOOL: Restraint = { code: 'answers-tool', why: 'it answers a one-shot tool', unless: 'path' };
const IN_STATUS: Restraint = { ...OUTSIDE_PATHS, why: 'it is a status field', unless: 'path' };

const flipping = (changes: readonly Change[], rivals: readonly Writer[], { writer }: Scene): Cause => ({
  says: (path, rival) => `${path} keeps flipping${rival ? `, against ${rival}` : ''}`,
  fix: fixForFlips(changes, distinctWriters([writer, ...rivals]).length > 1),
});

/** A scene, and this rule's settings for it. */
interface Hearing {
  readonly scene: Scene;
  readonly own: RuleSettings;
  /** The start of the window. */
  readonly since: number;
}

interface Flip {
  readonly move: Move;
  readonly restraint?: Restraint;
}

/** `/status` alone names no field of it. */
function isInPaths({ change: { path } }: Move, { paths }: RuleSettings): boolean {
  const namesStatusField = ({ segments }: Pattern): boolean => segments[0] === 'status' && segments.length > 1;
  return paths.some((pattern) => covers(pattern, path) && (!isUnderStatus(path) || namesStatusField(pattern)));
}

const isFollowed = (move: Move, own: RuleSettings): boolean => !isUnderStatus(move.change.path) || isInPaths(move, own);

/** A loop that is being stopped stores nothing, so each write that it still sends keeps its evidence alive. */
const hasStored = (visit: Visit | undefined, times: number, { since }: Hearing): boolean =>
  visit !== undefined && ((visit.stoppedAt ?? 0) > since || countSince(visit.stored, since) >= times);

/** Whether the value that is being replaced repeats too. If not, this may be the answer to a request. */
function isClosed({ visit, from, memory }: Move, hearing: Hearing): boolean {
  if (visit && hasReplaced(visit, from.value)) return true;
  const isOwn = (other: Visit): boolean => other.value === from.value && !areDifferent(other.by, hearing.scene.writer);
  return hasStored(visit, 2, hearing) && hasStored(memory.visits.find(isOwn), 2, hearing);
}

/** A writer that wants a value to stay puts it back at once. One that takes its time, or has news too, is asking again. */
function isAcknowledgement(move: Move, { since }: Hearing): boolean {
  const { change, visit, from, memory } = move;
  if (!isBlank(change.after) || !visit || (visit.stoppedAt ?? 0) > since) return false;
  const { set } = memory;
  const seenAt = set?.value === from.value && set.at >= lastUseOf(visit) ? set.at : undefined;
  const cameWithNews = seenAt !== undefined && requests.on(memory) === seenAt;
  return cameWithNews || (seenAt ?? from.ownedAt ?? 0) - lastUseOf(visit) > PROMPT_MS;
}

function restraintOn(move: Move, hearing: Hearing): Restraint | undefined {
  const { scene, own } = hearing;
  if (!isInPaths(move, own)) return OUTSIDE_PATHS;
  if (!hasStored(move.visit, own.after - 1, hearing)) return NEWCOMER;
  const [was, is] = isUnderStatus(move.change.path) ? [scene.before.status, scene.after.status] : [];
  if (isBetter(was, is)) return RECOVERY;
  if (isAddition(move.change) && recoveryOf(was, is) >= 0) return ADDITION;
  if (namesPath(own, move.change.path)) return undefined;
  if (!isClosed(move, hearing)) return OPEN;
  if (isAcknowledgement(move, hearing)) return ACKNOWLEDGES;
  const answersTool = isTool(rivalSetter(move, scene)?.by.manager) && !namesWriter(own, scene.writer.user);
  return answersTool ? ANSWERS_TOOL : undefined;
}

/** A Scale leaves out a count of zero, so whoever scales to zero owns nothing, and shows only by the change itself. */
function isContested(move: Move, scene: Scene): boolean {
  const { change, memory, from } = move;
  const isScaledAway = change.before === 0 && !scene.write.subresource && memory.set?.value !== from.value;
  return (isScaledAway && !setterOf(move, scene)) || rivalSetter(move, scene) !== undefined;
}

const timesSet = (visits: readonly Visit[], value: Fingerprint, since: number): number =>
  visits.reduce((times, visit) => (visit.value === value ? times + countSince(visit.stored, since) : times), 1);

/** A value that its own writer set only just now, out of this replica's sight, is part of a quick cycle. */
const isFasterThanSeen = ({ from, memory }: Move, { scene, own }: Hearing): boolean =>
  !scene.write.source.certain &&
  from.value !== memory.set?.value &&
  scene.now - (from.ownedAt ?? 0) < own.windowMs / (2 * own.after);

function flipOf(move: Move, hearing: Hearing): Flip | undefined {
  const { scene, own, since } = hearing;
  const { visits } = move.memory;
  if (!isReal(move.change) || !visits.some(({ value }) => value === move.value)) return undefined;
  const contested = isContested(move, scene);
  if (!isFollowed(move, own) || (followsLoad(move.change, scene.schema) && !contested)) return undefined;
  const inWindow = timesSet(visits, move.value, since);
  if (inWindow >= own.after || hasStored(move.visit, own.after - 1, hearing)) {
    return { move, restraint: restraintOn(move, hearing) };
  }
  if (inWindow >= SLOW_FIGHT || timesSet(visits, move.value, scene.now - HORIZON_MS) < SLOW_FIGHT) return undefined;
  if (contested) return { move, restraint: SLOW };
  return isFasterThanSeen(move, hearing) ? { move, restraint: FEW_SEEN } : undefined;
}

function rivalsAt(move: Move, { scene, since }: Hearing): Writer[] {
  const recent = move.memory.visits.filter(({ stored }) => countSince(stored, since) > 1).map(({ by }) => by);
  // A remover has no field manager, so the setter is named even where it can't be told from the writer.
  const setter = setterOf(scene.moves.find(({ change }) => change === move.change.parts?.[0]) ?? move, scene);
  return [...(setter ? [setter.by] : []), ...recent.filter((writer) => areDifferent(writer, scene.writer))];
}

function suspicionOf(flips: readonly Flip[], hearing: Hearing): Suspicion {
  const stoppable = flips.filter(({ restraint }) => !restraint);
  const cautioned = flips.filter(({ restraint }) => restraint?.unless);
  const [telling] = [...stoppable, ...cautioned, ...flips];
  // An addition is no reason to stop a write, but goes with the removal that it comes with.
  const contested = flips.filter(({ restraint }) => !restraint || restraint === ADDITION);
  const changes = [...new Set([...stoppable, ...cautioned, ...flips])].map(({ move }) => move.change);
  const rivals = flips.flatMap(({ move }) => rivalsAt(move, hearing));
  return {
    cause: flipping(changes, rivals, hearing.scene),
    changes,
    contested: contested.map(({ move }) => move.change),
    rivals,
    restraint: telling?.restraint,
    loopAfter: telling?.restraint === OPEN || telling?.restraint === ACKNOWLEDGES ? OPEN_LOOP_AFTER : undefined,
  };
}

function statusSuspicion({ scene, own, since }: Hearing): Suspicion | undefined {
  if (!scene.status || timesSet(scene.memory.statuses ?? [], scene.status.value, since) < own.after) return undefined;
  const telling = scene.moves.filter(({ change }) => isUnderStatus(change.path) && isReal(change) && !change.noise);
  const moves = telling.filter(({ change }) => !telling.some((map) => map.change.parts?.includes(change)));
  const changes = moves.map(({ change }) => change);
  const rivals = moves.flatMap((move) => rivalSetter(move, scene)?.by ?? []);
  const isNamed = moves.every((move) => isInPaths(move, own));
  return { cause: flipping(changes, rivals, scene), changes, rivals, restraint: isNamed ? NEWCOMER : IN_STATUS };
}

/**
 * A writer that stamps the time on each flip also sends the value that stands, with only a new stamp. Storing that
 * would wake it again, so a stamp that has been stopped with the flips is stopped without them too.
 */
function stampSuspicion({ scene, since }: Hearing): Suspicion | undefined {
  const isStopped = (move: Move): boolean =>
    move.change.noise === true && (stampSince(move, scene, since)?.stoppedAt ?? 0) > since;
  if (scene.moves.length === 0 || !scene.moves.every(isStopped)) return undefined;
  const changes = scene.moves.map(({ change }) => change);
  return {
    cause: { says: (path) => `${path} gets a new time or id with each flip`, fix: fixForNoise(changes, scene) },
    changes,
  };
}

/** The writer's other repeats at the path, and the one that stands, stay in evidence too: they are the same loop. */
function keepInEvidence({ contested = [] }: Suspicion, hearing: Hearing): void {
  const { now, writer } = hearing.scene;
  for (const { visit, from, memory } of hearing.scene.moves.filter(({ change }) => contested.includes(change))) {
    const standing = memory.visits.findLast(({ value }) => value === from.value);
    for (const other of memory.visits) {
      const [isOwn, stands] = [!areDifferent(other.by, writer), other === standing];
      const times = isOwn && stands ? Math.min(hearing.own.after - 1, 2) : 2;
      if (other === visit || ((isOwn || stands) && hasStored(other, times, hearing))) other.stoppedAt = now;
    }
  }
}

export const oscillation: Rule = {
  name: 'oscillation',
  defaults: { after: 3, window: '2m', paths: ['/*'] },
  looksAt: 'updates',
  loopAfter: 2,

  find(scene, own) {
    const hearing = { scene, own, since: scene.now - own.windowMs };
    const flips = scene.moves.flatMap((move) => flipOf(move, hearing) ?? []);
    return flips.length > 0 ? suspicionOf(flips, hearing) : (statusSuspicion(hearing) ?? stampSuspicion(hearing));
  },

  repeatIn(scene) {
    const real = scene.moves.filter(({ change }) => isReal(change) && !change.noise);
    const isReturn = (move: Move): boolean => {
      const { visit } = isUnderStatus(move.change.path) ? (scene.status ?? {}) : move;
      const isScaling = followsLoad(move.change, scene.schema) && !isContested(move, scene);
      return visit !== undefined && visit.stored.length > 0 && !isScaling;
    };
    if (real.length === 0 || !real.every(isReturn)) return undefined;
    const changes = real.map(({ change }) => change);
    return {
      changes,
      cause: flipping(
        changes,
        real.flatMap((move) => rivalSetter(move, scene)?.by ?? []),
        scene,
      ),
    };
  },

  remember(scene, own, { passed, suspicion, contested }) {
    const since = scene.now - own.windowMs;
    const real = scene.moves.filter(({ change }) => isReal(change) && !change.noise);
    const isRepeat = contested || real.every((move) => storedSince(move, since));
    if (real.length > 0 && isRepeat) rememberStamps(scene, since, passed);
    if (!passed) {
      if (suspicion) keepInEvidence(suspicion, { scene, own, since });
      return;
    }
    const hasNews = real.some(({ visit, change }) => !visit && !isUnderStatus(change.path) && !isBlank(change.after));
    for (const { change, visit, memory } of hasNews ? real : []) {
      if (visit && isBlank(change.before)) requests.keep(memory, scene.now);
    }
    if (scene.status) rememberStatus(scene.status, scene, since);
    const share = Math.floor(MAX_VISITS.object / Math.max(scene.memory.paths.length, scene.moves.length));
    for (const move of scene.moves.filter((candidate) => isFollowed(candidate, own))) {
      const limit = Math.min(move.change.noise ? MAX_VISITS.noise : MAX_VISITS.path, share);
      move.memory.visits = withAttempt(move.memory.visits, move, scene, { since, limit });
    }
  },

  remedies(complaint) {
    const { changes, companions, schema, canPatch } = complaint;
    if (!canPatch) return [stoppingFlips('oscillation', changes, false)];
    const unscaled = changes.filter((change) => !followsLoad(change, schema));
    const respelled = unscaled.filter((change) => change.noise ?? (undeclaredIn(change) ?? 'empty') !== 'empty');
    const flips = unscaled.filter((change) => !respelled.includes(change));
    // When a condition's flip is held, the write that would have ended it still moves its lastTransitionTime.
    const leavesRedundant = flips.some(({ path }) => isUnderStatus(path)) || !companions.every(isReal);
    const common = joined(yielding(complaint), leavesRedundant ? DROPPING : undefined);
    const calm = (some: readonly Change[]) => some.map((change) => calming(change, schema));
    const narrow = joined(stoppingFlips('oscillation', flips, true), ...calm(respelled), common);
    return [
      narrow,
      joined(narrow, ...calm(companions.filter((change) => isUnderStatus(change.path) || undeclaredIn(change)))),
      joined(stoppingFlips('oscillation', unscaled, true), common),
    ];
  },
};
