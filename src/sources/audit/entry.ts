// What one audit event says of a write.
import type { Mutation, Refusal } from '../../history/write.js';
import { UNREVIEWED_KINDS } from '../../policy/unreviewed.js';
import {
  isObject,
  listAt,
  member,
  objectAt,
  textAt,
  withMember,
  type Json,
  type JsonObject,
  type Value,
} from '../../schema/json.js';
import { mutationsIn, mutatorIn } from './mutations.js';
import { refusalIn } from './refusal.js';
import { programIn } from './request.js';

export interface Entry {
  readonly id?: string;
  readonly verb: 'update' | 'create' | 'delete';
  readonly group: string;
  readonly version: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name: string;
  readonly user?: string;
  readonly groups: readonly string[];
  readonly manager?: string;
  /** Without the URI, the manager is the user agent's name, though the client may have asked for another. */
  readonly isManagerGuessed?: true;
  /** The resourceVersion that a PUT was sent with. Since it succeeded, that was the stored one. */
  readonly sentVersion?: string;
  /** The resourceVersion and uid of the response. */
  readonly storedVersion?: string;
  readonly uid?: string;
  readonly isPatch?: true;
  readonly isApply?: true;
  readonly refusal?: Refusal;
  readonly mutations?: readonly Mutation[];
  /** A webhook that changed a write whose content isn't logged. */
  readonly mutator?: string;
}

export interface Logged {
  readonly entry: Entry;
  readonly kind?: string;
  /** The object as it was stored. */
  readonly content?: JsonObject;
  /** A patch as it was sent, unless it is a whole object, as an apply is. */
  readonly patch?: Json;
}

const VERBS = new Map<Value, Entry['verb']>([
  ['create', 'create'],
  ['update', 'update'],
  ['patch', 'update'],
  ['delete', 'delete'],
]);

export const hasWriteVerb = ({ verb }: JsonObject): boolean => VERBS.has(verb);

const BUSY_KINDS = UNREVIEWED_KINDS.filter(({ why }) => why === 'busy');

/** A TokenReview or an access review is sent with a POST, but stores nothing. */
const REVIEW_GROUPS = ['authentication.k8s.io', 'authorization.k8s.io'];

/** What a response can be in place of the object. */
const OTHER_RESPONSES = ['Status', 'Table', 'PartialObjectMetadata'];

function nonEmptyTextAt(value: Value, key: string): string | undefined {
  const text = textAt(value, key);
  return text === '' ? undefined : text;
}

/** A lock in a ConfigMap or an Endpoints is renewed like a Lease, and client-go says so in the user agent. */
const isRoutine = (group: string, resource: string, userAgent = ''): boolean =>
  BUSY_KINDS.some((busy) => busy.group === group && busy.resource === resource) ||
  REVIEW_GROUPS.includes(group) ||
  userAgent.endsWith('/leader-election');

function writerIn({ user, impersonatedUser, userAgent, requestURI }: JsonObject, query: URLSearchParams) {
  const acting = isObject(impersonatedUser) ? impersonatedUser : user;
  const names = [query.get('fieldManager'), typeof userAgent === 'string' && programIn(userAgent)];
  return {
    user: nonEmptyTextAt(acting, 'username'),
    groups: listAt(acting, 'groups').filter((group) => typeof group === 'string'),
    manager: names.find((name): name is string => Boolean(name)),
    isManagerGuessed: typeof requestURI === 'string' ? undefined : (true as const),
  };
}

function versionsIn({ verb, objectRef, requestObject, responseObject }: JsonObject) {
  const sent =
    nonEmptyTextAt(objectRef, 'resourceVersion') ??
    nonEmptyTextAt(member(requestObject, 'metadata'), 'resourceVersion');
  const stored = member(responseObject, 'metadata');
  return {
    // A version of 0 makes a PUT unconditional.
    sentVersion: verb === 'update' && sent !== '0' ? sent : undefined,
    storedVersion: nonEmptyTextAt(stored, 'resourceVersion'),
    uid: nonEmptyTextAt(stored, 'uid'),
  };
}

/** A log has a generated name only in the response. */
function generatedName({ verb, requestObject, responseObject }: JsonObject): string {
  const prefix = textAt(member(requestObject, 'metadata'), 'generateName') ?? '';
  return nonEmptyTextAt(member(responseObject, 'metadata'), 'name') ?? (verb === 'create' ? `${prefix}*` : '');
}

function targetIn(event: JsonObject) {
  const { objectRef } = event;
  const group = textAt(objectRef, 'apiGroup') ?? '';
  const resource = textAt(objectRef, 'resource') ?? '';
  // A Namespace is logged as if it were in itself.
  const isNamespace = group === '' && resource === 'namespaces';
  return {
    group,
    version: textAt(objectRef, 'apiVersion') ?? '',
    resource,
    subresource: nonEmptyTextAt(objectRef, 'subresource'),
    namespace: isNamespace ? undefined : nonEmptyTextAt(objectRef, 'namespace'),
    name: nonEmptyTextAt(objectRef, 'name') ?? generatedName(event),
  };
}

function isDryRun({ verb, requestObject }: JsonObject, query: URLSearchParams): boolean {
  return query.has('dryRun') || (verb === 'delete' && listAt(requestObject, 'dryRun').length > 0);
}

/**
 * A log has no content type. Only an apply may be forced. An apply also names its field manager and is a whole object,
 * and leaves an entry of its own in managedFields.
 */
function isApply(event: JsonObject, query: URLSearchParams): boolean {
  const { verb, requestObject: sent, responseObject, requestURI } = event;
  if (verb !== 'patch') return false;
  const isWhole = (textAt(sent, 'kind') ?? textAt(member(sent, 'metadata'), 'name')) !== undefined;
  if (typeof requestURI !== 'string') return isWhole;
  const manager = query.get('fieldManager');
  const entries = listAt(member(responseObject, 'metadata'), 'managedFields');
  const own = entries.filter((entry) => textAt(entry, 'manager') === manager);
  const onlyUpdates = own.length > 0 && own.every((entry) => textAt(entry, 'operation') === 'Update');
  return query.has('force') || (manager !== null && isWhole && !onlyUpdates);
}

function patchIn({ requestObject: sent }: JsonObject, entry: Entry): Json | undefined {
  if (!entry.isPatch || entry.isApply) return undefined;
  // Cloud Logging adds a type of its own.
  return isObject(sent) ? withMember(sent, '@type', undefined) : (sent ?? undefined);
}

function bodyIn(event: JsonObject, entry: Entry): Omit<Logged, 'entry'> {
  const { subresource, verb, storedVersion } = entry;
  const response = objectAt(event, 'responseObject');
  const kind = textAt(response, 'kind');
  const isWhole = kind !== undefined && storedVersion !== undefined && !OTHER_RESPONSES.includes(kind);
  const sentKind = event.verb === 'update' ? textAt(event.requestObject, 'kind') : undefined;
  return {
    kind: subresource && subresource !== 'status' ? undefined : isWhole ? kind : sentKind,
    content: isWhole && verb !== 'delete' ? response : undefined,
    patch: isWhole ? patchIn(event, entry) : undefined,
  };
}

const codeOf = ({ responseStatus }: JsonObject): number => Number(member(responseStatus, 'code') ?? 200);

const queryIn = (event: JsonObject): URLSearchParams =>
  new URLSearchParams(/\?.*/.exec(textAt(event, 'requestURI') ?? '')?.[0]);

/** Nothing if the event is no write to an object, or one that is meant to be made all the time. */
export function writeIn(event: JsonObject): Logged | 'failed' | undefined {
  const verb = VERBS.get(event.verb);
  if (!verb || event.stage !== 'ResponseComplete') return undefined;
  const target = targetIn(event);
  if (!target.name || isRoutine(target.group, target.resource, textAt(event, 'userAgent'))) return undefined;
  const query = queryIn(event);
  if (isDryRun(event, query) || (target.subresource && verb !== 'update')) return undefined;
  const code = codeOf(event);
  const refusal = refusalIn(event, code);
  if (code >= 300 && !refusal) return 'failed';
  const request = { id: textAt(event, 'auditID'), verb, ...target, ...writerIn(event, query) };
  if (refusal) return { entry: { ...request, refusal } };
  const entry: Entry = Object.assign(request, versionsIn(event), {
    // An apply makes the object if there is none.
    verb: code === 201 ? 'create' : verb,
    isPatch: event.verb === 'patch' || undefined,
    isApply: isApply(event, query) || undefined,
    mutations: mutationsIn(event),
    mutator: mutatorIn(event),
  });
  return { entry, ...bodyIn(event, entry) };
}
