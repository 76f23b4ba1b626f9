// A line as an API server writes it has its members in a fixed order, so the parts that aren't needed stay unparsed.
import { isObject, member, textAt, type JsonObject } from '../../schema/json.js';
import { hasWriteVerb } from './entry.js';
import { parsed } from './framing.js';

const FIRST_STAGE = /^\{"kind":"Event","apiVersion":"[^"]+","level":"\w+","auditID":"[^"]*","stage":"RequestReceived"/;
const WITH_OBJECTS = /^\{"kind":"Event","apiVersion":"audit\.k8s\.io\/[^"]+","level":"RequestResponse"/;

const TIME = '"stageTimestamp":"';
const REQUEST = ',"requestObject":';
const RESPONSE = ',"responseObject":';
const AFTER_OBJECTS = ',"requestReceivedTimestamp":"';

/** Up to half of a log is first stages, which tell nothing but their time. */
export function timeIfFirstStage(line: string): string | undefined {
  const start = FIRST_STAGE.test(line) ? line.lastIndexOf(TIME) : -1;
  return start < 0 ? undefined : line.slice(start + TIME.length, line.indexOf('"', start + TIME.length));
}

const IDENTITY = ['name', 'uid', 'resourceVersion'];

/** In a built-in kind the uid comes before the resourceVersion. A custom kind's keys are in alphabetical order. */
const END_OF_IDENTITY = /"resourceVersion":"\d+"(?:,"uid":"[^"]*")?/;
const MANAGED_FIELDS = '"managedFields":[';
const END_OF_LIST = '}],';

/** An object's kind, name, uid and resourceVersion, from the start of its text. Nothing if that doesn't have them. */
function identityIn(text: string): JsonObject | undefined {
  const end = END_OF_IDENTITY.exec(text);
  if (!end) return undefined;
  const head = text.slice(0, end.index + end[0].length);
  const gapStart = head.indexOf(MANAGED_FIELDS);
  const gapEnd = head.indexOf(`${END_OF_LIST}"name":`, gapStart) + END_OF_LIST.length;
  const object = parsed(`${gapStart < 0 ? head : head.slice(0, gapStart) + head.slice(gapEnd)}}}`);
  if (!isObject(object) || !textAt(object, 'kind')) return undefined;
  return IDENTITY.every((key) => textAt(object.metadata, key)) ? object : undefined;
}

const hasParameter = (event: JsonObject, parameter: RegExp): boolean =>
  parameter.test(textAt(event, 'requestURI') ?? '');

const isForcedApply = (event: JsonObject): boolean => event.verb === 'patch' && hasParameter(event, /[?&]force=/);

/** Only managedFields tells an apply that is not forced from another patch. */
const needsManagedFields = (event: JsonObject): boolean =>
  event.verb === 'patch' && hasParameter(event, /[?&]fieldManager=/) && !isForcedApply(event);

/** The response and the objectRef have all that is needed of a whole object that was sent, unless a webhook patched it. */
function needsRequest(event: JsonObject, tail: string): boolean {
  const { verb, objectRef, responseObject } = event;
  if (tail.includes('"patch.webhook.')) return true;
  if (verb === 'update') return !textAt(objectRef, 'resourceVersion');
  if (verb !== 'create') return !isForcedApply(event);
  return textAt(objectRef, 'resource') === 'events' || !textAt(member(responseObject, 'metadata'), 'name');
}

/**
 * An event that has a response. A write gets as much of it as tells which object it is, and its whole text for later.
 * Nothing if the line is not of this form, as when an object has keys with the same names as the event's.
 */
export function eventWithResponse(line: string): { event: JsonObject; responseText?: string } | undefined {
  const responseAt = WITH_OBJECTS.test(line) ? line.indexOf(RESPONSE) : -1;
  const tailAt = responseAt < 0 ? -1 : line.lastIndexOf(AFTER_OBJECTS);
  if (tailAt <= responseAt || line.includes(RESPONSE, responseAt + 1)) return undefined;
  const requestAt = line.indexOf(REQUEST);
  const hasRequest = requestAt >= 0 && requestAt < responseAt;
  const tail = line.slice(tailAt);
  const event = parsed(line.slice(0, hasRequest ? requestAt : responseAt) + tail);
  if (!isObject(event)) return undefined;
  if (!hasWriteVerb(event)) return { event };
  const responseText = line.slice(responseAt + RESPONSE.length, tailAt);
  const identity = needsManagedFields(event) ? undefined : identityIn(responseText);
  const responseObject = identity ?? parsed(responseText);
  if (responseObject === undefined) return undefined;
  event.responseObject = responseObject;
  if (!hasRequest || !needsRequest(event, tail)) return { event, responseText };
  const requestObject = parsed(line.slice(requestAt + REQUEST.length, responseAt));
  if (requestObject === undefined) return undefined;
  event.requestObject = requestObject;
  return { event, responseText };
}
