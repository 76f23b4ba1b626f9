// Causes that look the same under every rule. Each one replaces or extends the fix that the rule would give.
import { isBlank, leavesOf, type Change } from '../diff/change.js';
import { clipped, pointerOf, type Path } from '../diff/path.js';
import type { ReviewContext } from '../history/context.js';
import type { Mutation } from '../history/write.js';
import { ownersOfPath } from '../patch/managed-fields.js';
import { isSyncRequest } from '../policy/left-alone.js';
import { textAt } from '../schema/json.js';
import { BETTER_STATE, type Found, type Rule } from './rule.js';

const REPEATED_SYNC =
  '`operation` is a request to sync, and its controller rightly removes it when the sync ends. So a sync starts again ' +
  'and again. Find out what still differs after one, as with `argocd app diff`, and correct or ignore that field. ' +
  'If nothing differs, look at the writer that sets `operation`.';

const CARRIED_VERSION =
  "It carries the object's last resourceVersion, so it changes on every write. That is a symptom: the controller " +
  'writes because of a comparison that never matches. Find the field in which its desired object differs from the ' +
  'stored one, and leave the resourceVersion out of what it saves and compares.';

const UNOWNED =
  'No field manager owns this field, which is a sign that a mutating webhook sets it. `deadband audit` on a ' +
  'RequestResponse log names the webhook. If there is none, the cause is in the writer.';

const titleOf = ({ webhook, configuration }: Mutation): string =>
  `The mutating webhook ${webhook} (MutatingWebhookConfiguration ${configuration})`;

const fixForSetter = (mutation: Mutation, path: Path): string =>
  `${titleOf(mutation)} sets ${pointerOf(clipped(path))} in these writes. The writer does not send that value. ` +
  "Make the webhook keep the stored value on an update, or take these objects out of the webhook's rules.";

const fixForUndoer = (mutation: Mutation): string =>
  `${titleOf(mutation)} changes ${mutation.pointers.slice(0, 3).join(', ')} in these writes, so what is stored is not ` +
  "what was sent. Send the webhook's value, leave the field out of the comparison, or take these objects out of the " +
  "webhook's rules.";

/** The last mutating webhook that changed the field. */
function setterOf(change: Change, mutations: readonly Mutation[] = []): Mutation | undefined {
  if (mutations.length === 0) return undefined;
  const changed = leavesOf(change).map(({ path }) => `${pointerOf(path)}/`);
  const isChanged = (pointer: string): boolean =>
    changed.some((other) => other.startsWith(`${pointer}/`) || pointer.startsWith(other));
  return mutations.findLast(({ pointers }) => pointers.some(isChanged));
}

/** The whole value is the version, or it is a saved copy of the object that has it. */
function carriesVersion({ after }: Change, { before }: ReviewContext): boolean {
  const version = textAt(before.metadata, 'resourceVersion');
  if (!version || typeof after !== 'string') return false;
  return after === version || after.includes(`"resourceVersion":"${version}"`);
}

/** The API server records managers before it calls any webhook. It knows a list's items only by their keys. */
function isUnowned({ path, after }: Change, { ownership, write }: ReviewContext): boolean {
  if (isBlank(after) || ownership.after.length === 0 || write.subresource === 'scale' || write.mutations) return false;
  const firstUnkeyed = path.findIndex((step) => typeof step !== 'string' && step.key === undefined);
  return ownersOfPath(ownership.after, firstUnkeyed < 0 ? path : path.slice(0, firstUnkeyed)).length === 0;
}

const withFix = (found: Found, fix: string): Found => ({ ...found, cause: { says: found.cause.says, fix } });

function causeOfChange(found: Found, context: ReviewContext): Found {
  const [change] = found.changes;
  if (!change) return found;
  const request = found.changes.find(isSyncRequest);
  // Whoever ends a sync only answers, so the loop counts against whoever asks for the next.
  if (request) return { ...withFix(found, REPEATED_SYNC), skip: isBlank(request.after) ? BETTER_STATE : undefined };
  const setter = setterOf(change, context.write.mutations);
  if (setter) return withFix(found, fixForSetter(setter, change.path));
  if (carriesVersion(change, context)) return withFix(found, CARRIED_VERSION);
  return isUnowned(change, context) ? withFix(found, `${UNOWNED} ${found.cause.fix}`) : found;
}

/** An apply is meant to be sent again, and a patch that was sent in vain has its own fields to show. */
function causeOfIdleWrite(found: Found, { write }: ReviewContext): Found {
  const undoer = write.mutations?.at(-1);
  return undoer && !write.isApply && found.changes.length === 0 ? withFix(found, fixForUndoer(undoer)) : found;
}

/** What a rule found, with the cause that lies behind it, if the write shows one. */
export function withRootCause(found: Found, { looksAt }: Rule, context: ReviewContext): Found {
  if (looksAt === 'updates') return causeOfChange(found, context);
  return looksAt === 'idle updates' ? causeOfIdleWrite(found, context) : found;
}
