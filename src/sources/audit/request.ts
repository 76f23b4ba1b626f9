// What one audit event says of a request, whatever its verb.
import { has, recordsEvent, Trait, type Request } from '../../clients/request.js';
import { isObject, listAt, member, textAt, type JsonObject, type Value } from '../../schema/json.js';
import { timeOf } from './time.js';

/** A request as it waits on disk: its time, its id, and then the rest of a `Request` in its order. */
export type RequestRow = readonly [
  at: number,
  id: string,
  ms: number | null,
  code: number,
  verb: string,
  user: string,
  program: string,
  source: string,
  group: string,
  resource: string,
  namespace: string,
  target: string,
  traits: number,
];

/** The subresources that the API server treats as long-running. */
const STREAMS = ['attach', 'exec', 'proxy', 'log', 'portforward'];

/** By default the API server ends any other request after one minute. */
const MAX_REQUEST_MS = 5 * 60_000;

const NODE_PREFIX = 'system:node:';
const MAX_TEXT = 256;

const shortTextAt = (value: Value, key: string): string => textAt(value, key)?.slice(0, MAX_TEXT) ?? '';

function firstTextAt(value: Value, key: string): string | undefined {
  const [first] = listAt(value, key);
  return typeof first === 'string' ? first.slice(0, MAX_TEXT) : undefined;
}

/** Each kubelet has a user of its own. They count as one client with many sources. */
const userOf = (name: string): string => (name.startsWith(NODE_PREFIX) ? `${NODE_PREFIX}*` : name);

/** Go's clients send `PROGRAM/VERSION (SYSTEM)`. */
export function programIn(userAgent: string): string {
  const end = userAgent.indexOf('/');
  return end < 0 ? userAgent : userAgent.slice(0, end);
}

/** Behind a proxy, pods can share an address. Their tokens still differ. */
function sourceOf(event: JsonObject, name: string): string {
  if (name.startsWith(NODE_PREFIX)) return `node ${name.slice(NODE_PREFIX.length)}`;
  const extra = member(event.user, 'extra');
  const pod = firstTextAt(extra, 'authentication.kubernetes.io/pod-name');
  if (pod) return `pod ${pod}`;
  const token = firstTextAt(extra, 'authentication.kubernetes.io/credential-id');
  return (firstTextAt(event, 'sourceIPs') ?? '') + (token ? `\n${token}` : '');
}

/** Only the selectors. The rest of a query changes with each request, and may hold a command. */
function selectorsIn(uri: string): string {
  if (!uri.includes('Selector=')) return '';
  const query = new URLSearchParams(uri.slice(uri.indexOf('?')));
  const selectors = ['labelSelector', 'fieldSelector'].filter((key) => query.get(key));
  return selectors.map((key) => `${key}=${query.get(key)?.slice(0, MAX_TEXT) ?? ''}`).join(' ');
}

/** client-go names an Event for its object and the time. */
function subjectOfEvent({ verb, requestObject: sent, objectRef }: JsonObject): string {
  const name = shortTextAt(objectRef, 'name');
  const named = /^(.+)\.[\da-f]{15,16}$/.exec(name)?.[1];
  if (named !== undefined || verb !== 'create') return named ?? name;
  return shortTextAt(member(sent, 'involvedObject') ?? member(sent, 'regarding'), 'name');
}

function targetOf(event: JsonObject, about: Pick<Request, 'verb' | 'group' | 'resource'>): string {
  const uri = textAt(event, 'requestURI') ?? '';
  if (!about.resource) return uri.slice(0, MAX_TEXT).replace(/\?.*/, '');
  if (recordsEvent(about)) return subjectOfEvent(event);
  return shortTextAt(event.objectRef, 'name') || selectorsIn(uri);
}

function traitsOf({ verb, objectRef, requestURI, userAgent }: JsonObject, acting: Value): number {
  const isLongRunning = verb === 'watch' || STREAMS.includes(shortTextAt(objectRef, 'subresource'));
  const isElection =
    member(objectRef, 'resource') === 'leases' ||
    (typeof userAgent === 'string' && userAgent.endsWith('/leader-election'));
  const isNextPage = verb === 'list' && typeof requestURI === 'string' && /[?&]continue=[^&]/.test(requestURI);
  return (
    (isLongRunning ? Trait.LongRunning : 0) +
    (isElection ? Trait.LeaderElection : 0) +
    (isNextPage ? Trait.NextPage : 0) +
    (verb === 'list' && typeof requestURI !== 'string' ? Trait.UnknownSelectors : 0) +
    (listAt(acting, 'groups').includes('system:masters') ? Trait.NeverQueued : 0)
  );
}

/** NaN if the log lacks it, or a shipper has given the event a time that doesn't fit it. */
function arrivalOf(event: JsonObject, time: number, traits: number): number {
  const arrival = timeOf(textAt(event, 'requestReceivedTimestamp'));
  return has({ traits }, Trait.LongRunning) || Math.abs(time - arrival) <= MAX_REQUEST_MS ? arrival : NaN;
}

/**
 * `time` is the event's own. Every stage of a request gives a row with the same time and id, and a watch that is still
 * open has only its start. Where the log lacks the time of arrival, the stages can't be paired, so only the last counts.
 */
export function requestRowOf(event: JsonObject, time: number): RequestRow | undefined {
  const { stage, objectRef, impersonatedUser } = event;
  const acting = isObject(impersonatedUser) ? impersonatedUser : event.user;
  const traits = traitsOf(event, acting);
  const arrival = arrivalOf(event, time, traits);
  const hasEnded = stage === 'ResponseComplete' || stage === 'Panic';
  const isTimed = !Number.isNaN(arrival);
  if (!hasEnded && !(isTimed && stage === 'ResponseStarted')) return undefined;
  const name = shortTextAt(acting, 'username');
  const subresource = shortTextAt(objectRef, 'subresource');
  const about = {
    verb: shortTextAt(event, 'verb'),
    group: shortTextAt(objectRef, 'apiGroup'),
    resource: shortTextAt(objectRef, 'resource') + (subresource && `/${subresource}`),
  };
  return [
    isTimed ? arrival : time,
    shortTextAt(event, 'auditID'),
    hasEnded && isTimed ? Math.max(Math.round(1000 * (time - arrival)) / 1000, 0) : null,
    Number(member(event.responseStatus, 'code') ?? 200),
    about.verb,
    userOf(name),
    programIn(shortTextAt(event, 'userAgent')),
    sourceOf(event, name),
    about.group,
    about.resource,
    // A Namespace is logged as if it were in itself.
    member(objectRef, 'resource') === 'namespaces' ? '' : shortTextAt(objectRef, 'namespace'),
    targetOf(event, about),
    traits,
  ];
}

function requestOf(row: RequestRow): Request {
  const [at, , ms, code, verb, user, program, source, group, resource, namespace, target, traits] = row;
  return { at, ms, code, verb, user, program, source, group, resource, namespace, target, traits };
}

/** Each request once, though exports overlap and a watch has two stages. Of those, the last is kept, since it has the duration. */
export function* eachOnce(byTime: Iterable<RequestRow>): Generator<Request> {
  const atOneTime = new Map<string | RequestRow, RequestRow>();
  let time = NaN;
  for (const row of byTime) {
    const [at, id, ms] = row;
    if (at !== time) {
      for (const earlier of atOneTime.values()) yield requestOf(earlier);
      atOneTime.clear();
      time = at;
    }
    if (ms !== null || !atOneTime.has(id)) atOneTime.set(id || row, row);
  }
  for (const last of atOneTime.values()) yield requestOf(last);
}
