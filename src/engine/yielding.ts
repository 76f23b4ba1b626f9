// `yields`: some users never change some paths. Those changes are put back, and the rest of the write is judged.
import { leavesOf, type Change } from '../diff/change.js';
import { covers } from '../diff/pattern.js';
import type { ReviewContext } from '../history/context.js';
import { objectNameOf, type Write } from '../history/write.js';
import { distinctWriters } from '../history/writer.js';
import { ownersOfPath } from '../patch/managed-fields.js';
import { putBack } from '../patch/put-back.js';
import { namesKind, namesUser } from '../policy/naming.js';
import { policyName, type Yield } from '../policy/settings.js';
import { isExemptChange } from '../policy/left-alone.js';
import type { Cause } from '../rules/rule.js';
import { exemptionFrom, whySwitchedOff } from './exemptions.js';
import { isWarningDue, namedPaths } from './finding.js';
import { YIELDS, type Finding } from './outcome.js';

const MAY_NOT_CHANGE: Cause = {
  says: (path) => `this writer may not change ${path}`,
  fix: "Take the field out of this writer's desired state, or copy it from the stored object.",
};

export interface Yielding {
  readonly finding: Finding;
  /** What is left of the write, unless it is let through. */
  readonly rest?: Write;
}

/** The changes at the yielded paths. They may be protected ones, but no finalizer, command or path that a policy exempts. */
function changesUnder({ paths }: Yield, { changes, settings }: ReviewContext): Change[] {
  const isYielded = ({ path }: Change): boolean => paths.some((pattern) => covers(pattern, path));
  return changes
    .flatMap((change) => (isYielded(change) ? [change] : leavesOf(change).filter(isYielded)))
    .filter((change) => !isExemptChange(change, settings));
}

export function yieldingIn(context: ReviewContext): Yielding | undefined {
  const { write, writer, settings } = context;
  const { user } = write;
  if (settings.yields.length === 0 || user === undefined) return undefined;
  const binding = settings.yields.filter(({ users }) => users.some((matches) => matches(user)));
  const changes = [...new Set(binding.flatMap((entry) => changesUnder(entry, context)))];
  const entry = binding.findLast((candidate) => changesUnder(candidate, context).length > 0);
  if (!entry) return undefined;
  const names = { kind: namesKind(entry, write.kind.kind), writer: namesUser(entry.spelledUsers, user) };
  const skip =
    exemptionFrom({ action: 'Hold', changes, names: { ...names, protectedPaths: true } }, context) ??
    whySwitchedOff(context);
  const owners = changes.flatMap(({ path }) => ownersOfPath(context.ownership.before, path));
  const finding: Finding = {
    rule: YIELDS,
    object: objectNameOf(write),
    paths: namedPaths(changes),
    writers: distinctWriters([writer, ...owners.slice(0, 1).map(({ manager }) => ({ manager }))]),
    cause: MAY_NOT_CHANGE,
    action: skip ? 'Warn' : 'Hold',
    wanted: 'Hold',
    skip,
    warns: !skip || isWarningDue(YIELDS, false, context),
    partial: changes.length < context.changes.length,
    policy: policyName(entry.setBy),
  };
  if (skip) return { finding };
  const rest = { ...write, object: putBack(write.object, write.oldObject, changes), fieldManager: writer.manager };
  return { finding, rest };
}
