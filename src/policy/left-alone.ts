// Writes that look like loops and aren't, or that are too important to stop.
import type { Change } from '../diff/change.js';
import { isDeepReorder } from '../diff/lists.js';
import type { Step } from '../diff/path.js';
import { compileGlob, compilePattern, touches } from '../diff/pattern.js';
import type { Settings } from './settings.js';
import { RELEASED_AT } from './spec.js';
import { isObject, keysIn, type JsonObject, type Value } from '../schema/json.js';
import type { KindName, KindSchema } from '../schema/shape.js';
import { isControlPlane } from './control-plane.js';

/** Annotations that tell a controller to do something. Each one must arrive, however often it is sent. */
const COMMANDS = [
  '*/restartedAt',
  '*/reloadedAt',
  '*/requestedAt',
  '*requested-at',
  '*/forceAt',
  '*/resetAt',
  '*/refresh',
  '*/paused',
  '*/paused-*',
  '*force-sync',
  '*/force-*',
  RELEASED_AT,
  'argocd.argoproj.io/hydrate',
  'crossplane.io/external-create-*',
  'crossplane.io/external-name',
  'crossplane.io/poll-interval',
  'gardener.cloud/operation',
  'strimzi.io/manual-rolling-update',
  'strimzi.io/restart*',
];

/** Locks that are kept in annotations. */
const LOCKS = ['*/leader', '*/lock', '*-lock'];

/** Patroni keeps a cluster's leader, its synchronous standbys and requests for a failover in these. */
const PATRONI = (
  'leader ttl acquireTime renewTime transitions optime slots retain_slots failsafe sync_standby quorum ' +
  'member scheduled_at initialize'
).split(' ');

/** Two more of its keys have names that anyone might use, and are known by their content. */
const PATRONI_DOCUMENTS = new Map([
  ['status', /"conn_url"/],
  ['config', /"(?:loop_wait|retry_timeout|postgresql)"/],
]);

const SIGNALS = [...COMMANDS, ...LOCKS, ...PATRONI].map(compileGlob);

const isSignalling = (name: string, value: Value): boolean =>
  SIGNALS.some((matches) => matches(name)) ||
  (typeof value === 'string' && PATRONI_DOCUMENTS.get(name)?.test(value) === true);

const holdsSignal = (value: Value, key?: Step): boolean =>
  isObject(value) &&
  keysIn(value).some((name) =>
    key === 'annotations' ? isSignalling(name, value[name]) : holdsSignal(value[name], name),
  );

/** A command or a lock, in the annotations of the object or of a template in it. */
export function isSignal({ path, before, after, parts }: Change): boolean {
  const parent = path.at(-2);
  const name = path.at(-1);
  if (parent === 'annotations' && typeof name === 'string') return isSignalling(name, after ?? before);
  return parts?.some(isSignal) ?? (holdsSignal(before, name) || holdsSignal(after, name));
}

const SCALE = [
  '/spec/replicas',
  '/metadata/annotations/deployment.kubernetes.io~1desired-replicas',
  '/metadata/annotations/deployment.kubernetes.io~1max-replicas',
].map(compilePattern);

/** Fields that follow the load or the set of ready pods, so that coming back to an earlier value is normal. */
export function followsLoad(change: Change, { group, kind }: KindName): boolean {
  if (SCALE.some((pattern) => touches(pattern, change))) return true;
  if (!['/Endpoints', 'discovery.k8s.io/EndpointSlice'].includes(`${group}/${kind}`)) return false;
  const { path } = change;
  // A new order of the same addresses follows nothing.
  return path[0] === 'metadata'
    ? path[2] === 'endpoints.kubernetes.io/last-change-trigger-time'
    : !isDeepReorder(change);
}

const FINALIZERS = compilePattern('/metadata/finalizers');

/** Fields that start and stop a controller's work. `/operation` is an Argo CD Application's request to sync. */
const SWITCHES = ['/spec/suspend', '/spec/paused', '/operation'].map(compilePattern);

export const isSyncRequest = ({ path }: Change): boolean => path[0] === 'operation';

/** A change that not even `yields` takes back. */
export const isExemptChange = (change: Change, { exemptPaths }: Pick<Settings, 'exemptPaths'>): boolean =>
  isSignal(change) || touches(FINALIZERS, change) || exemptPaths.some((pattern) => touches(pattern, change));

/** A change that no rule may take back or refuse. */
export const isProtected = (change: Change, schema: KindSchema, settings: Pick<Settings, 'exemptPaths'>): boolean =>
  isExemptChange(change, settings) ||
  followsLoad(change, schema) ||
  SWITCHES.some((pattern) => touches(pattern, change));

export function isExemptUser(user: string, groups: readonly string[], settings: Settings): boolean {
  if (isControlPlane(user) || settings.exemptUsers.some((matches) => matches(user))) return true;
  return groups.some((group) => group === 'system:nodes' || settings.exemptGroups.some((matches) => matches(group)));
}

/** Kinds that are enforced on only by a policy that names them. */
export const isSensitiveKind = ({ group }: KindSchema): boolean =>
  group === 'rbac.authorization.k8s.io' || group === 'apiextensions.k8s.io';

export const isSecret = ({ group, kind }: Pick<KindSchema, 'group' | 'kind'>): boolean =>
  group === '' && kind === 'Secret';

export const isPod = ({ group, kind }: KindName): boolean => group === '' && kind === 'Pod';

/** A scale-up makes many alike, and so does an owner that keeps a set of them, or one for each item in a queue. */
const REPLICATED = { kinds: ['Pod', 'PersistentVolumeClaim'], owners: /(?:Set|Pool|Group|Fleet|ScaledJob)$/ };

/** Whether many objects with the same content are ordinary. Namespaces, and objects with no content, differ only by name. */
export function isWantedInNumbers(object: JsonObject, { group, kind }: KindName, ownerKind?: string): boolean {
  // A Job with no owner was submitted to be run. Admission doesn't see the control plane take it up.
  const isJob = group === 'batch' && kind === 'Job';
  const hasContent = keysIn(object).some((key) => !['apiVersion', 'kind', 'metadata', 'status'].includes(key));
  if (kind === 'Namespace' || (!ownerKind && (!hasContent || isJob))) return true;
  return REPLICATED.kinds.includes(kind) || (REPLICATED.owners.test(ownerKind ?? '') && kind !== 'ControllerRevision');
}

/** A Pod's labels flip on failover, and steer traffic. */
export const isPodLabel = ({ path }: Change, kind: KindName): boolean =>
  isPod(kind) && path[0] === 'metadata' && path[1] === 'labels';
