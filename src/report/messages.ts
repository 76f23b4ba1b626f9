// What a client is told.
import type { Finding } from '../engine/outcome.js';
import type { Action } from '../policy/settings.js';
import type { SkipReason } from '../rules/rule.js';
import { clip, writerName } from './text.js';

const MAX_WARNING_LENGTH = 256;

const DONE: Record<Action, string> = {
  Allow: 'allowed',
  Warn: 'allowed',
  Drop: 'dropped',
  Hold: 'held, not stored',
  Deny: 'denied',
  Throttle: 'throttled',
};

const TO_NAME = { path: 'the path', kind: 'the kind', writer: 'the user in match.users' };

/** What a policy would have to do for the action to be taken. */
const overrideOf = ({ unless }: SkipReason): string | undefined => unless && `name ${TO_NAME[unless]}`;

function whatWasDone({ action, wanted, skip, partial }: Finding): string {
  if (skip) {
    const override = overrideOf(skip);
    return `; allowed despite ${wanted}: ${skip.why}${override ? ` (a policy must ${override})` : ''}`;
  }
  return action === 'Warn' ? '' : `; ${partial ? 'trimmed from the write' : DONE[action]}`;
}

function whatWasFound({ rule, cause, paths, writers }: Finding, lengths: { path: number; rival: number }): string {
  const rival = writers[1] && clip(writerName(writers[1]), lengths.rival);
  return `deadband: ${rule}: ${cause.says(clip(paths[0] ?? '', lengths.path), rival)}`;
}

/** One line, with no counts or times of day, since clients deduplicate warnings by their text. */
export function warningOf(finding: Finding): string {
  const { action, policy, cooldownMs } = finding;
  const by = action !== 'Warn' && policy ? `, by ${clip(policy, 100)}` : '';
  const done = whatWasDone(finding) + by + (cooldownMs ? `, for up to ${cooldownMs / 1000}s` : '');
  return clip(whatWasFound(finding, { path: 110, rival: 80 }), MAX_WARNING_LENGTH - done.length) + done;
}

export function refusalOf(finding: Finding): string {
  const { policy = 'a policy', lapsesAt } = finding;
  const lapse = lapsesAt === undefined ? '' : ` until ${new Date(lapsesAt).toISOString()}`;
  return `${whatWasFound(finding, { path: 512, rival: 256 })}${whatWasDone(finding)} by ${clip(policy, 340)}${lapse}`;
}
