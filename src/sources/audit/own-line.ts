// A line as an API server writes it has its members in a fixed order, so the parts that aren't needed stay unparsed.
import { isObject, textAt, type JsonObject } from '../../schema/json.js';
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

/** An update's objectRef has all that is needed of the object that it sent, unless a webhook patched that. */
const needsRequest = ({ verb, objectRef }: JsonObject, tail: string): boolean =>
  verb !== 'update' || !textAt(objectRef, 'resourceVersion') || tail.includes('"patch.webhook.');

/**
 * An event with a response, and that response's own text. Nothing if the line is not of this form. An object may have
 * keys with the same names, but a cut at one of those leaves parts that don't parse.
 */
export function eventWithResponse(line: string): { event: JsonObject; responseText: string } | undefined {
  const responseAt = WITH_OBJECTS.test(line) ? line.indexOf(RESPONSE) : -1;
  const tailAt = responseAt < 0 ? -1 : line.lastIndexOf(AFTER_OBJECTS);
  if (tailAt <= responseAt) return undefined;
  const requestAt = line.indexOf(REQUEST);
  const hasRequest = requestAt >= 0 && requestAt < responseAt;
  const tail = line.slice(tailAt);
  const event = parsed(line.slice(0, hasRequest ? requestAt : responseAt) + tail);
  const responseText = line.slice(responseAt + RESPONSE.length, tailAt);
  const responseObject = parsed(responseText);
  if (!isObject(event) || responseObject === undefined) return undefined;
  event.responseObject = responseObject;
  if (!hasRequest || !needsRequest(event, tail)) return { event, responseText };
  const requestObject = parsed(line.slice(requestAt + REQUEST.length, responseAt));
  return requestObject === undefined ? undefined : { event: Object.assign(event, { requestObject }), responseText };
}
