// Sentences about a culprit that its report and the commands share.
import { MAX_CULPRITS, type Culprits } from '../incidents/culprits.js';
import type { CulpritView } from '../incidents/view.js';
import { isIdleRule, ruleNamed } from '../rules/list.js';

export const fixForCulprit = ({ incidents }: CulpritView): string =>
  incidents[0]?.fix ?? 'Write an object only when what the controller wants differs from what is stored.';

/** A writer that still sends this many of its usual gaps after its first stop is not being woken by its own writes. */
const GAPS_TO_TELL = 3;
const MIN_MS_TO_TELL = 15_000;

/** From its writes alone, a timer that renews a time or resends an object is the same as a loop. */
function heartbeatNote(
  { culprit, incidents, enforcement, objects }: CulpritView,
  hasEnded: boolean,
): string | undefined {
  const [leading] = incidents;
  const { stopped } = culprit;
  if (!leading || !ruleNamed(leading.rule)?.mayBeTimer) return undefined;
  if (stopped.total === 0 || !enforcement) {
    return 'A heartbeat or a resync looks the same. Once its writes are held, a loop goes quiet and a timer keeps sending.';
  }
  // A timer goes quiet too when its pod stops, but only after many more stops than it has objects.
  if (hasEnded && stopped.total <= GAPS_TO_TELL * objects)
    return 'It went quiet once its writes were stopped, so it was a loop.';
  return hasEnded || stopped.lastAt - stopped.firstAt > Math.max(GAPS_TO_TELL * leading.gapMs, MIN_MS_TO_TELL)
    ? 'It keeps sending though its writes are stopped, so it is a timer, requeues itself, or is woken by something else. If something depends on these times, delete the policy.'
    : 'Its writes are being stopped. A loop now goes quiet, and a timer keeps sending.';
}

const UNSEEN_SECRETS =
  'Secrets are out of sight unless they are asked for, and none has been seen. A loop on one could be what wakes this writer.';

export const FULL_TABLE = `The table of ${MAX_CULPRITS} culprits was full. It keeps the worst, and others are left out.`;

const isInStatus = (paths: readonly string[]): boolean => paths.every((path) => path.startsWith('/status'));

/** A status loop, or idle writes with no known field, may be a symptom of a loop on a Secret. A loop in a spec is not. */
function mayFollowSecret({ incidents: [leading] }: CulpritView): boolean {
  if (!leading) return false;
  return leading.paths.length === 0 ? isIdleRule(leading.rule) : !isIdleRule(leading.rule) && isInStatus(leading.paths);
}

export function noteOn(view: CulpritView, { hasSeenSecrets }: Culprits, state?: string): string | undefined {
  const notes = [
    state !== 'Wasteful' && heartbeatNote(view, state === 'Ended'),
    !hasSeenSecrets && mayFollowSecret(view) && UNSEEN_SECRETS,
  ];
  return notes.filter(Boolean).join(' ') || undefined;
}
