// wasted: one writer's updates to one object keep storing nothing.
import { FUTILITIES, isEmptyPatch, vainFields, type VainField } from '../diff/vain.js';
import type { ReviewContext } from '../history/context.js';
import { idleChangeOf } from '../history/fields/track.js';
import { action, after, duration, optionalFields } from '../policy/fields.js';
import { isStillStopped, loopSignOf } from './trigger.js';
import type { Cause, Rule } from './rule.js';

const says = (path: string): string => `this writer's updates keep storing nothing${path && ` at ${path}`}`;

const NO_REQUEUE = 'Do not requeue just because an update was sent: compare the resourceVersion before and after.';

export const UNEXPLAINED: Cause = {
  says,
  fix:
    'These writes do not show why they are sent. Look for a desired object that never equals the stored one, or a ' +
    'patch that does not do what was meant: a merge patch removes a key only by setting it to null. ' +
    '`deadband audit` on a RequestResponse log, or `deadband check --envtest`, names the fields of a patch.',
};

/** An audit log has such an update after defaulting. */
export const SENT_WHOLE: Cause = {
  says,
  fix:
    'It updates the whole object, either without comparing first or after a comparison that never matches. ' +
    'Change only your own fields on the object that you read, and skip the update if that changes nothing.',
};

const STATUS_SENT_WHOLE: Cause = {
  says,
  fix:
    'It sends a status that is stored already, either without comparing first or after a comparison that never ' +
    'matches, as when a struct is compared with a pointer to one. ' +
    'Copy the status before you change it, and skip the update if equality.Semantic.DeepEqual finds the two equal.',
};

const EMPTY: Cause = {
  says,
  fix: 'The patch is empty, so the object was sent although nothing had changed. Skip the call when the patch has no fields.',
};

const UNDONE: Cause = { says, fix: NO_REQUEUE };

const APPLIED: Cause = { says, fix: `It applies the same content again, which does no harm by itself. ${NO_REQUEUE}` };

const RESTATED: Cause = {
  says,
  fix: 'The patch only says what is stored already. If it is meant to remove a key, it must set that key to null.',
};

export const fixForVain = (fields: readonly VainField[]): string =>
  [...new Set(fields.map(({ why }) => FUTILITIES[why].fix))].join(' ');

function causeOf({ changes, write }: ReviewContext, vain: readonly VainField[]): Cause {
  if (vain.length > 0) return { says, fix: fixForVain(vain) };
  if (changes.length > 0) return UNDONE;
  if (write.isApply) return APPLIED;
  if (write.idlePatch !== undefined) return isEmptyPatch(write.idlePatch) ? EMPTY : RESTATED;
  if (!write.source.settled || write.isPatch) return UNEXPLAINED;
  return write.subresource === 'status' ? STATUS_SENT_WHOLE : SENT_WHOLE;
}

export const wasted: Rule<'wasted'> = {
  name: 'wasted',
  policyFields: optionalFields('Writes that store nothing.', {
    action: action('Throttle'),
    after: after('such writes by one writer'),
    window: duration('The time in which writes are counted. The default is 2m.'),
  }),
  defaults: { after: 20, window: '2m' },
  looksAt: 'idle updates',
  mayBeTimer: true,
  remedy: 'throttle',

  find(context, config) {
    const { write, before: stored, schema, now } = context;
    const { idlePatch: patch, subresource } = write;
    const idle = idleChangeOf(context);
    const loop = isStillStopped(idle, context, config) ? 'count' : loopSignOf(idle.series, config, now);
    const vain = patch === undefined ? [] : vainFields({ patch, stored, subresource }, schema);
    const changes = [...context.changes, ...vain.map(({ path }) => ({ path, before: undefined, after: undefined }))];
    return { cause: causeOf(context, vain), changes, vain, loop, stoppable: [idle] };
  },
};
