// What mutating webhooks did to a write, from its audit annotations. A patch may hold a secret, so only paths are kept.
import { escapeSegment } from '../../diff/path.js';
import type { Mutation } from '../../history/write.js';
import { GROUP } from '../../policy/spec.js';
import { identical, isObject, listAt, member, objectAt, textAt } from '../../schema/json.js';
import type { JsonObject, Value } from '../../schema/json.js';
import { parsed } from './framing.js';

const PATCH_KEY = 'patch.webhook.admission.k8s.io/';
const CALL_KEY = 'mutation.webhook.admission.k8s.io/';

const MAX_POINTERS = 32;
const MAX_DEPTH = 16;

const childOf = (value: Value, key: string): Value => (Array.isArray(value) ? value[Number(key)] : member(value, key));

const valueAt = (root: Value, pointer: string): Value =>
  pointer
    .split('/')
    .slice(1)
    .reduce((value, key) => childOf(value, key.replaceAll('~1', '/').replaceAll('~0', '~')), root);

/** A webhook may replace a whole map to set one key. The values that the writer sent too are not the webhook's. */
function pointersSet(pointer: string, value: Value, sent: Value, depth = 0): string[] {
  if (value !== undefined && identical(value, sent)) return [];
  const members = typeof value === 'object' && depth < MAX_DEPTH ? Object.entries(value ?? {}) : [];
  if (members.length === 0) return [pointer];
  return members.flatMap(([key, inner]) =>
    pointersSet(`${pointer}/${escapeSegment(key)}`, inner, childOf(sent, key), depth + 1),
  );
}

/** The annotations under a prefix, in the order of the calls. deadband's own patches only put back what is stored. */
function annotationsUnder(prefix: string, event: JsonObject): JsonObject[] {
  const annotations = objectAt(event, 'annotations');
  return Object.keys(annotations)
    .filter((key) => key.startsWith(prefix))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((key) => parsed(textAt(annotations, key) ?? ''))
    .filter(isObject)
    .filter((annotation) => textAt(annotation, 'webhook')?.endsWith(`.${GROUP}`) === false);
}

/** A JSON patch as the fields that it sets. */
function sentBy({ requestObject }: JsonObject): (pointer: string) => Value {
  if (!Array.isArray(requestObject)) return (pointer) => valueAt(requestObject, pointer);
  return (pointer) => {
    const operation = requestObject.findLast((one) => `${pointer}/`.startsWith(`${textAt(one, 'path') ?? '-'}/`));
    return valueAt(member(operation, 'value'), pointer.slice(textAt(operation, 'path')?.length));
  };
}

/** Nothing if the event has no patch of a webhook. Below the `Request` level it never has. */
export function mutationsIn(event: JsonObject): Mutation[] | undefined {
  const sentAt = sentBy(event);
  const mutations = annotationsUnder(PATCH_KEY, event).map((annotation) => {
    const pointers = listAt(annotation, 'patch').flatMap((operation) => {
      const pointer = textAt(operation, 'path');
      if (pointer === undefined || member(operation, 'op') === 'test') return [];
      return pointersSet(pointer, member(operation, 'value'), sentAt(pointer));
    });
    return {
      webhook: textAt(annotation, 'webhook') ?? '',
      configuration: textAt(annotation, 'configuration') ?? '',
      pointers: pointers.slice(0, MAX_POINTERS),
    };
  });
  const effective = mutations.filter(({ pointers }) => pointers.length > 0);
  return effective.length > 0 ? effective : undefined;
}

/** The last webhook that changed a write whose content is not logged. */
export function mutatorIn(event: JsonObject): string | undefined {
  const calls = event.responseObject ? [] : annotationsUnder(CALL_KEY, event);
  const last = calls.findLast(({ mutated }) => mutated === true);
  return textAt(last, 'webhook');
}
