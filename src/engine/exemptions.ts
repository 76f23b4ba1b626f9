// What is never stopped, whatever loop it is in. The first exemption that applies is the one reported.
import { isReal, type Change } from '../diff/change.js';
import type { ReviewContext } from '../history/context.js';
import { ownersOfPath } from '../patch/managed-fields.js';
import { isExemptUser, isPodLabel, isProtected, isSecret, isSensitiveKind } from '../policy/left-alone.js';
import { isPerson, isTerraform, isTool } from '../policy/people.js';
import type { Action } from '../policy/settings.js';
import { isReportedOnly } from '../policy/unreviewed.js';
import type { SkipReason } from '../rules/rule.js';
import { member } from '../schema/json.js';

/** What a policy asks to be done with a write. */
export interface Request {
  readonly action: Action;
  /** The changes that would not be stored. */
  readonly changes: readonly Change[];
  /** What the policy names. */
  readonly names: { readonly kind: boolean; readonly writer: boolean; readonly protectedPaths?: true };
}

interface Exemption extends SkipReason {
  readonly applies: (context: ReviewContext, request: Request) => boolean;
}

const patches = ({ action }: Request): boolean => action === 'Drop' || action === 'Hold';

/** Whether the action would answer 200 to a change that may be meant, and not store it. A policy that names the writer accepts that. */
const mayLose = ({ action, changes, names }: Request): boolean =>
  !names.writer && (action === 'Hold' || (action === 'Drop' && changes.some(({ doubtful }) => doubtful)));

/**
 * Whether the writer may be such a program. A removal or a new order shows no field manager, so then it is enough that
 * such a program owns the field.
 */
export function mayBe(isProgram: typeof isTool, { writer, changes, ownership }: ReviewContext): boolean {
  if (writer.manager !== undefined) return isProgram(writer.manager);
  const programs = ownership.before.filter(({ manager }) => isProgram(manager));
  return programs.length > 0 && changes.some(({ path }) => ownersOfPath(programs, path).length > 0);
}

export const PROTECTED: Exemption = {
  code: 'protected-path',
  why: 'it changes an exempt field',
  applies: ({ write, schema, settings }, { changes, names }) =>
    !names.protectedPaths &&
    (write.subresource === 'scale' || changes.some((change) => isProtected(change, schema, settings))),
};

const EXEMPTIONS: readonly Exemption[] = [
  { code: 'node', why: 'a Node is only reported on', applies: ({ schema }) => isReportedOnly(schema) },
  {
    code: 'exempt-writer',
    why: 'the writer is exempt',
    applies: ({ write, settings }) => isExemptUser(write.user ?? '', write.groups ?? [], settings),
  },
  {
    code: 'deleting',
    why: 'the object is being deleted',
    applies: ({ before }) => Boolean(member(before.metadata, 'deletionTimestamp')),
  },
  PROTECTED,
  {
    code: 'sensitive-kind',
    why: 'this kind is protected',
    unless: 'kind',
    applies: ({ schema }, { changes, names }) =>
      !names.kind &&
      (isSensitiveKind(schema) || changes.some((change) => isReal(change) && isPodLabel(change, schema))),
  },
  // The API server's audit log would copy the patch, with the Secret's data in it.
  {
    code: 'secret',
    why: 'a Secret is never patched',
    applies: ({ schema }, request) => patches(request) && isSecret(schema),
  },
  {
    code: 'cannot-patch',
    why: 'a validating webhook cannot patch',
    applies: ({ write }, request) => patches(request) && !write.source.canPatch,
  },
  {
    code: 'one-shot-tool',
    why: 'Terraform fails if a value comes back in another spelling',
    applies: (context, { action }) => action === 'Drop' && mayBe(isTerraform, context),
  },
  {
    code: 'person',
    why: 'a person does not send again',
    unless: 'writer',
    applies: ({ writer }, request) => mayLose(request) && isPerson(writer.user),
  },
  {
    code: 'one-shot-tool',
    why: 'a one-shot tool does not send again',
    unless: 'writer',
    applies: (context, request) => mayLose(request) && mayBe(isTool, context),
  },
];

export const exemptionFrom = (request: Request, context: ReviewContext): SkipReason | undefined =>
  EXEMPTIONS.find(({ applies }) => applies(context, request));

export const REPORT_ONLY: SkipReason = { code: 'report-only', why: 'reportOnly is in force' };
const UNSURE: SkipReason = { code: 'policies-unsure', why: "the policies or the namespace's labels cannot be read" };
export const UNRECORDED: SkipReason = { code: 'unrecorded', why: 'the list of held objects cannot take it' };

/** It is asked last, so that `report-only` marks exactly the writes that would have been stopped. */
export function whySwitchedOff({ settings }: ReviewContext): SkipReason | undefined {
  if (settings.reportOnly) return REPORT_ONLY;
  if (settings.incomplete) return UNSURE;
  return settings.unrecorded ? UNRECORDED : undefined;
}
