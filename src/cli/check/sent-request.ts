// One logged request as a finding shows it.
import { masked, type Mask } from '../../report/contested.js';
import { clip } from '../../report/text.js';
import { compilePattern } from '../../diff/pattern.js';
import { stringifyJson } from '../../schema/json-text.js';
import { isObject, member, textAt, withMember, type Json, type JsonObject } from '../../schema/json.js';

const METHODS: Record<string, string> = { create: 'POST', update: 'PUT', patch: 'PATCH', delete: 'DELETE' };

const MAX_BODY = 4000;

/** Masks a JSON patch's value as if it stood at the operation's path. */
function maskedOperation(operation: Json, mask: Mask): Json {
  const value = member(operation, 'value');
  if (!isObject(operation) || value === undefined) return operation;
  const { segments } = compilePattern(textAt(operation, 'path') ?? '');
  const path = segments.map((segment) => (/^(?:\d+|-)$/.test(segment) ? { index: 0 } : segment));
  return { ...operation, value: masked(value, path, mask) };
}

/** The server reads only the status of what is sent to /status, and nobody sets managedFields on purpose. */
function withoutBulk(object: JsonObject, { verb, objectRef }: JsonObject): JsonObject {
  const { metadata, status } = object;
  if (verb === 'update' && textAt(objectRef, 'subresource') === 'status') return withMember({}, 'status', status);
  return isObject(metadata) ? { ...object, metadata: withMember(metadata, 'managedFields', undefined) } : object;
}

function bodyOf(event: JsonObject, mask: Mask): string | undefined {
  const { verb, objectRef, requestObject: sent } = event;
  if (verb === 'delete' || sent === undefined || sent === null) return undefined;
  if (textAt(objectRef, 'resource') === 'secrets') return '(hidden)';
  const shown = Array.isArray(sent)
    ? sent.map((operation) => maskedOperation(operation, mask))
    : masked(isObject(sent) ? withoutBulk(sent, event) : sent, [], mask);
  return clip(stringifyJson(shown), MAX_BODY);
}

export const sentRequestOf = (event: JsonObject, mask: Mask) => ({
  verb: textAt(event, 'verb') ?? '',
  request: `${METHODS[textAt(event, 'verb') ?? ''] ?? ''} ${textAt(event, 'requestURI') ?? ''}`,
  body: bodyOf(event, mask),
});
