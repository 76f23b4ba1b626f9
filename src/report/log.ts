import type { Logger } from 'pino';
import type { Doubt, Finding } from '../engine/outcome.js';
import { objectNameOf, type Write } from '../history/write.js';
import { warningOf } from './messages.js';
import { clip, writerName } from './text.js';

const MAX_PATH_LENGTH = 512;

/** Where an error was thrown, without its message, which could quote a Secret. */
function traceOf(error: unknown): string[] | undefined {
  if (!(error instanceof Error)) return undefined;
  const frames = error.stack?.slice(String(error).length).split('\n') ?? [];
  return [error.name, ...frames.map((frame) => frame.trim()).filter(Boolean)];
}

export function logUnjudged(log: Logger, reason: Doubt, write?: Write, error?: unknown): void {
  log.warn({ reason, object: write && objectNameOf(write), trace: traceOf(error) }, 'allowed unjudged');
}

export function logUnrecorded(log: Logger, error: unknown): void {
  log.error({ trace: traceOf(error) }, 'a review was answered, but not recorded');
}

/** `skipped` is how many like it have gone unlogged since the last line. */
export function logFinding(log: Logger, finding: Finding, skipped = 0): void {
  const { rule, action, wanted, skip, object, policy, lapsesAt } = finding;
  log[action === 'Warn' ? 'info' : 'warn'](
    {
      rule,
      action,
      wanted,
      restraint: skip?.code,
      mustName: skip?.unless,
      object,
      paths: finding.paths.map((path) => clip(path, MAX_PATH_LENGTH)),
      writers: finding.writers.map(writerName),
      policy,
      lapsesAt: lapsesAt === undefined ? undefined : new Date(lapsesAt),
      skipped: skipped || undefined,
    },
    warningOf(finding),
  );
}
