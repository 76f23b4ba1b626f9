// Sentences about a culprit that its report and the commands share.
import type { Culprit } from '../loops/culprit.js';
import { MAX_CULPRITS, type Culprits } from '../loops/culprits.js';

export const fixForCulprit = ({ habits }: Culprit): string =>
  habits[0]?.fix ?? 'Write an object only when what the controller wants differs from what is stored.';

/** A writer that is still sending this many of its gaps after its first write was stopped isn't waiting for an answer. */
const GAPS_TO_TELL = 3;
const MIN_MS_TO_TELL = 15_000;

/** From its writes alone, a timer that renews a time or resends an object is the same as a loop. */
function heartbeatNote(culprit: Culprit, hasEnded: boolean): string | undefined {
  const {
    habits: [habit],
    stopped,
    enforcement,
    objects,
  } = culprit;
  if (habit?.rule !== 'churn' && habit?.rule !== 'wasted') return undefined;
  if (stopped.total === 0 || enforcement.action === 'Warn') {
    return 'A heartbeat or a resync looks the same. Once its writes are held, a loop goes quiet and a timer keeps sending.';
  }
  // A timer goes quiet too when its pod stops, but only after many more stops than it has objects.
  if (hasEnded && stopped.total <= GAPS_TO_TELL * objects.count)
    return 'It went quiet once its writes were stopped, so it was a loop.';
  return hasEnded || stopped.lastAt - stopped.firstAt > Math.max(GAPS_TO_TELL * habit.gapMs, MIN_MS_TO_TELL)
    ? 'It keeps sending though its writes are stopped, so it is a timer, or requeues itself. If something depends on these times, delete the policy.'
    : 'Its writes are being stopped. A loop now goes quiet, and a timer keeps sending.';
}

const UNSEEN_SECRETS =
  'Secrets are out of sight unless they are asked for, and none has been seen. A loop on one could be what wakes this writer.';

export const FULL_TABLE = `The table of ${MAX_CULPRITS} culprits was full. It keeps the worst, and others are left out.`;

const isInStatus = (paths: readonly string[]): boolean => paths.every((path) => path.startsWith('/status'));

/** A loop that stores its own cause needs no other. */
const mayFollowSecret = ({ habits: [habit] }: Culprit): boolean =>
  habit?.rule === 'wasted' ? habit.paths.length === 0 : habit?.rule === 'oscillation' && isInStatus(habit.paths);

export function noteOn(culprit: Culprit, { hasSeenSecrets }: Culprits, state?: string): string | undefined {
  const notes = [
    state !== 'Wasteful' && heartbeatNote(culprit, state === 'Ended'),
    !hasSeenSecrets && mayFollowSecret(culprit) && UNSEEN_SECRETS,
  ];
  return notes.filter(Boolean).join(' ') || undefined;
}
