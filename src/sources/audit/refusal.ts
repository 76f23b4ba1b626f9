// Why the API server refused a write. Its message may quote a value, so only names are taken from that.
import type { Path } from '../../diff/path.js';
import type { Refusal } from '../../history/write.js';
import { listAt, member, textAt, type JsonObject } from '../../schema/json.js';

/** For a log that has only the code. */
const REASONS: Record<number, string> = { 400: 'BadRequest', 403: 'Forbidden', 404: 'NotFound', 422: 'Invalid' };

const REFUSER =
  /(?:exceeded|failed) quota: [\w.-]+|admission webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+'|violates PodSecurity "[\w:.]+"|cannot \w+ resource "[\w/]+"/;

const FAILED_WEBHOOK =
  /(?:failed calling|admission) webhook "([\w.-]{1,253})"|conversion webhook for [\w./-]{1,320}, Kind=(\w{1,63}) failed/;

/** Such a refusal ends with the deletion, so it is no loop. */
const DURING_DELETION = /is being (?:terminated|deleted)/;

const MAX_FIELDS = 8;

/** From a form such as `spec.containers[0].env` or `metadata.labels[a.b/c]`. */
const pathOf = (field: string): Path =>
  [...field.slice(0, 512).matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([word, key = word]) =>
    /^\d+$/.test(key) ? { index: Number(key) } : key,
  );

function webhookFailureIn(message: string, code: number): Refusal | undefined {
  const [by, admission, conversion] = FAILED_WEBHOOK.exec(message) ?? [];
  const failedWebhook = admission ?? (conversion && `for the conversion of ${conversion}`);
  return failedWebhook ? { code, by, failedWebhook } : undefined;
}

/** Nothing where the server itself is at fault or too busy, or where a deletion finds that its object is gone. */
export function refusalIn({ verb, responseStatus: status }: JsonObject, code: number): Refusal | undefined {
  const message = textAt(status, 'message') ?? '';
  if (code >= 500) return webhookFailureIn(message, code);
  if (code < 400 || code >= 429 || code === 401 || (code === 404 && verb === 'delete')) return undefined;
  if (DURING_DELETION.test(message)) return undefined;
  const conflict = verb === 'create' ? 'AlreadyExists' : 'Conflict';
  const fields = listAt(member(status, 'details'), 'causes').flatMap((cause) => textAt(cause, 'field') ?? []);
  return {
    code,
    reason: /^\w{1,64}$/.exec(textAt(status, 'reason') ?? '')?.[0] ?? (code === 409 ? conflict : REASONS[code]),
    by: REFUSER.exec(message)?.[0],
    fields: [...new Set(fields)].slice(0, MAX_FIELDS).map(pathOf),
  };
}
