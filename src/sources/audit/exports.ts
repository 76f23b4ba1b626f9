// Finds the audit events in whatever a cloud or a log shipper has put around them.
import { isObject, member, textAt, withMember, type Json, type JsonObject, type Value } from '../../schema/json.js';
import { parsed } from './framing.js';

/** An event as an API server writes it, or `torn` for one whose text was cut short. */
export type Found = JsonObject | 'torn';

/** A query of Log Analytics gives its dynamic columns as JSON text, or as they are. */
const parsedIfText = (value: Value): Value =>
  typeof value === 'string' && /^[{[]/.test(value) ? parsed(value) : value;

const AKS_COLUMNS = Object.entries({
  auditID: 'AuditId',
  stage: 'Stage',
  verb: 'Verb',
  requestURI: 'RequestUri',
  user: 'User',
  userAgent: 'UserAgent',
  objectRef: 'ObjectRef',
  responseStatus: 'ResponseStatus',
  requestObject: 'RequestObject',
  responseObject: 'ResponseObject',
  annotations: 'Annotations',
  sourceIPs: 'SourceIps',
  requestReceivedTimestamp: 'RequestReceivedTime',
});

const fromAksRow = (row: JsonObject): JsonObject => ({
  ...Object.fromEntries(AKS_COLUMNS.map(([field, column]) => [field, parsedIfText(row[column]) ?? null])),
  stageTimestamp: row.StageReceivedTime ?? row.TimeGenerated ?? null,
});

/** `GROUP/VERSION/[namespaces/NAMESPACE/]RESOURCE/NAME[/SUBRESOURCE]`, where the core group is called `core`. */
function objectRefOf(resourceName: string): JsonObject {
  const [group = '', apiVersion = '', ...path] = resourceName.split('/');
  const isNamespaced = path[0] === 'namespaces' && path.length > 2 && !['status', 'finalize'].includes(path[2] ?? '');
  const [resource = '', name = '', subresource = ''] = isNamespaced ? path.slice(2) : path;
  const namespace = isNamespaced ? (path[1] ?? '') : '';
  return { apiGroup: group === 'core' ? '' : group, apiVersion, namespace, resource, name, subresource };
}

/** A request that takes long has an entry for its start too. */
const stageOf = (operation: Value): string =>
  member(operation, 'first') === true && member(operation, 'last') !== true ? 'ResponseStarted' : 'ResponseComplete';

/** The HTTP status that Cloud Logging gives each of gRPC's codes for. 0 is success, and may be left out. */
const HTTP_CODES = [200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401];

/** A failed request has the API server's whole Status as its response, if its level logs one. */
function statusOf({ status, response }: JsonObject): JsonObject {
  const code = HTTP_CODES[Number(member(status, 'code') ?? 0)] ?? 500;
  if (code === 200) return { code };
  const whole = isObject(response) && response.kind === 'Status' ? response : {};
  return { code, message: textAt(status, 'message') ?? null, ...whole };
}

function fromCloudLogging({
  protoPayload: payload,
  operation,
  labels = null,
  insertId = null,
  timestamp = null,
}: JsonObject): JsonObject | undefined {
  const method = textAt(payload, 'methodName');
  if (!isObject(payload) || !method || (payload.serviceName ?? 'k8s.io') !== 'k8s.io') return undefined;
  const { authenticationInfo: who, request, response } = payload;
  return {
    auditID: insertId,
    stage: stageOf(operation),
    stageTimestamp: timestamp,
    verb: method.slice(method.lastIndexOf('.') + 1),
    user: { username: textAt(who, 'principalEmail') ?? textAt(who, 'principalSubject') ?? null },
    userAgent: member(payload.requestMetadata, 'callerSuppliedUserAgent') ?? null,
    objectRef: objectRefOf(textAt(payload, 'resourceName') ?? ''),
    sourceIPs: [textAt(payload.requestMetadata, 'callerIp') ?? ''],
    responseStatus: statusOf(payload),
    annotations: labels,
    requestObject: request ?? null,
    responseObject: isObject(response) ? withMember(response, '@type', undefined) : null,
  };
}

/** An API server's own event, or one of the two forms in which a cloud renames its fields. */
function asEvent(object: JsonObject): JsonObject | undefined {
  if (typeof object.stage === 'string' && typeof object.verb === 'string') return object;
  if (typeof object.Stage === 'string' && typeof object.Verb === 'string') return fromAksRow(object);
  return fromCloudLogging(object);
}

/** Several times as deep as OpenTelemetry puts a log line. */
const MAX_DEPTH = 32;

function search(value: Json, depth: number): Found[] {
  if (depth > MAX_DEPTH) return [];
  if (typeof value === 'string') {
    const start = value.search(/\{\s*"/);
    if (start < 0) return [];
    const inner = parsed(value.slice(start));
    if (inner !== undefined) return search(inner, depth + 1);
    return value.includes('audit.k8s.io/', start) ? ['torn'] : [];
  }
  const event = isObject(value) ? asEvent(value) : undefined;
  if (event) return [event];
  const members = Array.isArray(value) ? value : isObject(value) ? Object.values(value) : [];
  return members.flatMap((inner) => search(inner, depth + 1));
}

/**
 * The events in a record, under any key, as objects or as JSON text. Nothing inside an event is taken for another.
 * A shipper may keep an event both as text and parsed, so each is given once.
 */
export function eventsIn(record: Json): Found[] {
  const found = search(record, 0);
  if (found.length < 2) return found;
  const seen = new Set<string>();
  return found.filter((event) => {
    if (event === 'torn' || typeof event.auditID !== 'string') return true;
    const key = JSON.stringify([event.auditID, event.stage, textAt(event, 'stageTimestamp')]);
    return !seen.has(key) && seen.add(key);
  });
}
