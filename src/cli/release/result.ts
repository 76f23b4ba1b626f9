// What `release` prints.
import { counted, printable, qualifiedName } from '../../report/text.js';
import { apiVersionOf } from '../../schema/shape.js';
import type { Target } from './held-objects.js';

export interface Release extends Target {
  readonly result: 'released' | 'gone' | 'failed' | 'forgotten';
  readonly error?: string;
  /** The held writer has not written to it since the release. */
  readonly untouched?: boolean;
  readonly heldAgain?: boolean;
}

interface Facts {
  readonly found: number;
  /** False if part of the list could not be read, or the release was cut short. */
  readonly whole: boolean;
  readonly dryRun: boolean;
}

export const resultOf = (releases: readonly Release[], facts: Facts) => ({
  releases: releases.map(({ object, ...rest }) => ({
    object: { apiVersion: apiVersionOf(object), kind: object.kind, name: object.name, namespace: object.namespace },
    ...rest,
  })),
  ...facts,
});

type Result = ReturnType<typeof resultOf>;

const STILL_LISTED =
  'Those stay on the list. Restart a controller that ignores annotations. If it no longer wants the change, use --forget.';

function lineOf({ object, result, error, untouched, heldAgain }: Result['releases'][number], dryRun: boolean): string {
  const told = { released: 'released', gone: 'is gone', failed: `not released: ${error}`, forgotten: 'forgotten' };
  const remark = [dryRun && 'dry run', untouched && 'its writer has not written since', heldAgain && 'held again'];
  const reason = remark.find(Boolean);
  return printable(`${object.kind} ${qualifiedName(object)} ${told[result]}${reason ? ` (${reason})` : ''}`);
}

export function textOf({ releases, found, whole, dryRun }: Result, where: string): string {
  if (found === 0 && whole) return `Nothing is held in ${where}.`;
  const untouched = releases.filter((release) => release.untouched).length;
  return [
    ...releases.map((release) => lineOf(release, dryRun)),
    `Found ${counted(found, 'object')}${whole ? '' : ', and there may be more'}.`,
    ...(untouched > 0 ? [`Not written since by the held writer: ${untouched}. ${STILL_LISTED}`] : []),
  ].join('\n');
}
