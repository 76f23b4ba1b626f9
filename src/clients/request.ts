// One request to the API server, of any verb. It has no content.

export interface Request {
  /** When it arrived. */
  readonly at: number;
  /** How long it took, if the log shows that. */
  readonly ms: number | null;
  readonly code: number;
  readonly verb: string;
  readonly user: string;
  /** The start of its user agent. */
  readonly program: string;
  /** The pod, node or address that sent it. Many may share a user. */
  readonly source: string;
  readonly group: string;
  /** Such as `pods` or `deployments/scale`. Empty for a path such as `/openapi/v3`. */
  readonly resource: string;
  readonly namespace: string;
  /** The name, the selectors or the path that it asks for. For an Event, the object that it is about. */
  readonly target: string;
  /** The sum of its `Trait`s. */
  readonly traits: number;
}

export const Trait = {
  /** A watch or a stream. It stays open without working, so its length is no request time. */
  LongRunning: 1,
  LeaderElection: 2,
  /** It continues a list. */
  NextPage: 4,
  /** Its user is in `system:masters`, which API Priority and Fairness never queues. */
  NeverQueued: 8,
  /** A list whose selectors the log leaves out, as GKE's does. Different lists then look the same. */
  UnknownSelectors: 16,
} as const;

export const has = ({ traits }: Pick<Request, 'traits'>, trait: number): boolean => (traits & trait) !== 0;

export const isRead = ({ verb }: Pick<Request, 'verb'>): boolean =>
  verb === 'get' || verb === 'list' || verb === 'watch';

export const recordsEvent = ({ verb, group, resource }: Pick<Request, 'verb' | 'group' | 'resource'>): boolean =>
  resource === 'events' &&
  (group === '' || group === 'events.k8s.io') &&
  (verb === 'create' || verb === 'patch' || verb === 'update');

/** An Event whose name the server makes up tells its object only in its content, which a log may lack. */
export const hasUnknownSubject = (request: Request): boolean => recordsEvent(request) && request.target === '';

/** A log, a proxied endpoint or a metric. No informer can cache these, so their clients have to ask again. */
export const isUnwatchable = (request: Request): boolean =>
  (has(request, Trait.LongRunning) && request.verb !== 'watch') || /(?:^|\.)metrics\.k8s\.io$/.test(request.group);

export const requestTimeOf = (request: Request): number => (has(request, Trait.LongRunning) ? 0 : (request.ms ?? 0));

export const keyOfClient = ({ user, program }: Pick<Request, 'user' | 'program'>): string => `${user}\n${program}`;

/** As kubectl spells it, such as `deployments.apps/scale`. */
export const resourceName = ({ group, resource }: Pick<Request, 'group' | 'resource'>): string =>
  group ? resource.replace(/\/|$/, (end) => `.${group}${end}`) : resource;

/** Such as `get configmaps shop/settings`, or `list pods in shop`. */
export function titleOf(request: Request): string {
  const { verb, resource, namespace, target } = request;
  if (!resource) return `${verb} ${target}`;
  const what = `${verb} ${resourceName(request)}`;
  const where = namespace && ` in ${namespace}`;
  if (!target) return what + where;
  if (recordsEvent(request)) return `${what} about ${target}${where}`;
  return target.includes('=') ? `${what}${where} with ${target}` : `${what} ${namespace && `${namespace}/`}${target}`;
}
