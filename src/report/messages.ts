// What a client is told.
import type { Redundancy } from '../diff/change.js';
import type { Finding } from '../engine/outcome.js';
import type { Action, RuleName } from '../policy/settings.js';
import type { Restraint } from '../rules/rule.js';
import { clip, writerName } from './text.js';

const MAX_WARNING_LENGTH = 256;

export const WHY_REDUNDANT: Record<Redundancy, string> = {
  empty: 'empty and absent are the same',
  default: 'absent is the same as the default',
  quantity: 'the quantity is the same',
  'date-time': 'the time is the same',
  duration: 'the duration is the same',
  json: 'the JSON is the same',
  order: 'only the order differs',
  'transition-time': 'the condition had no transition',
  'ownership-time': 'only its times differ',
};

const WHY_RESTRAINED: Record<Restraint, string> = {
  'report-only': 'reportOnly is in force',
  'policies-unsure': "the policies or the namespace's labels are out of reach",
  'exempt-writer': 'the writer is exempt',
  deleting: 'the object is being deleted',
  'protected-path': 'it changes an exempt field',
  'sensitive-kind': 'the policy must name this kind',
  secret: 'a Secret is never patched',
  'cannot-patch': 'a validating webhook cannot patch',
  'other-changes': 'it has other changes',
  ownership: 'it claims or releases other fields',
  cooldown: 'the cooldown is over',
  admitted: 'the writer insists on it',
  newcomer: 'the writer is new to the loop',
  addition: 'additions always pass',
  slow: 'the fight is slow',
  'outside-paths': "the policy's paths leave it out",
  'new-values': 'each value is new',
};

const DONE: Record<Action, string> = {
  Allow: 'allowed',
  Warn: 'allowed',
  Drop: 'dropped',
  Hold: 'held, not stored',
  Deny: 'denied',
  Throttle: 'throttled',
};

const isRedundancy = (cause: string): cause is Redundancy => cause in WHY_REDUNDANT;

const WHAT_WAS_FOUND: Record<RuleName, (finding: Finding, path: string, rival?: string) => string> = {
  redundant: ({ cause }, path) =>
    `the change to ${path} means nothing${isRedundancy(cause) ? ` (${WHY_REDUNDANT[cause]})` : ''}`,
  overwrite: (_, path, rival = 'another writer') => `${path} was just set by ${rival}`,
  oscillation: ({ cause }, path, rival) =>
    cause === 'noise'
      ? `${path} gets a new time or id with each flip`
      : `${path} keeps flipping${rival ? `, against ${rival}` : ''}`,
  churn: ({ cause }, path) => `${path} keeps getting ${cause === 'noise' ? 'a new time or id' : 'new values'}`,
  wasted: (_, path) => `this writer's updates keep storing nothing${path && ` at ${path}`}`,
};

function whatWasDone({ action, wanted, restraint, partial }: Finding): string {
  if (restraint) return `allowed despite ${wanted}: ${WHY_RESTRAINED[restraint]}`;
  if (action === 'Warn') return '';
  return partial ? 'trimmed from the write' : DONE[action];
}

function describe(finding: Finding, lengths: { path: number; rival: number }): string {
  const rival = finding.writers[1] && clip(writerName(finding.writers[1]), lengths.rival);
  const found = WHAT_WAS_FOUND[finding.rule](finding, clip(finding.paths[0] ?? '', lengths.path), rival);
  const done = whatWasDone(finding);
  return `deadband: ${finding.rule}: ${found}${done && `; ${done}`}`;
}

/** One line, with no counts or times, since clients deduplicate warnings by their text. */
export const warningOf = (finding: Finding): string =>
  clip(describe(finding, { path: 110, rival: 80 }), MAX_WARNING_LENGTH);

export function refusalOf(finding: Finding): string {
  const { policy = 'a policy', lapsesAt } = finding;
  const lapse = lapsesAt === undefined ? '' : ` until ${new Date(lapsesAt).toISOString()}`;
  return `${describe(finding, { path: 512, rival: 256 })} by ${clip(policy, 340)}${lapse}`;
}
