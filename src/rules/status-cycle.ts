// Under /status a value that comes back is normal: a rollout's counters do. Only a whole status that does is a loop.
import { isReal } from '../diff/change.js';
import { maskNoise } from '../diff/noise.js';
import { isUnderStatus } from '../diff/path.js';
import { canonical, type Value } from '../schema/json.js';
import type { Visit } from './memory.js';
import { standingOf } from './moves.js';
import type { Write } from './rule.js';
import { confirmSeen, revisit, withAttempt, type Attempt } from './visits.js';

const MAX_STATUSES = 16;

export interface StatusMove extends Attempt {
  readonly visit?: Visit;
}

/** The status that this write sets, apart from its times and ids. Nothing if that stays as it was. */
export function statusMoveOf(write: Write): StatusMove | undefined {
  if (!write.changes.some((change) => isUnderStatus(change.path) && isReal(change))) return undefined;
  const fingerprint = (status: Value): number => write.fingerprint(maskNoise(canonical(status)));
  const [before, value] = [fingerprint(write.before.status), fingerprint(write.after.status)];
  if (value === before) return undefined;
  const { statuses = [] } = write.memory;
  const { windowMs } = write.settings.oscillation;
  const attempt = { value, from: standingOf(['status'], before, write) };
  confirmSeen(statuses, before, windowMs);
  return { ...attempt, visit: revisit(statuses, attempt, windowMs) };
}

export function rememberStatus(move: StatusMove, write: Write): void {
  const since = write.now - write.settings.oscillation.windowMs;
  write.memory.statuses = withAttempt(write.memory.statuses ?? [], move, write, { since, limit: MAX_STATUSES });
}
