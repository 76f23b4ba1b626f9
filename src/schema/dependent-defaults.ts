// Defaults that the API server works out from other fields, so that no probe of an empty struct shows them.
import { listAt, member, objectAt, textAt, type JsonObject, type Value } from './json.js';

/** Where a struct is. */
export interface Surroundings {
  readonly kind: string;
  /** As in the table of defaults. */
  readonly at?: string;
  /** The whole object. */
  readonly root?: JsonObject;
}

/** `struct` is as it was sent. Nothing means that the field stays absent. A map's default holds for each of its keys. */
type Dependent = (struct: JsonObject, surroundings: Surroundings) => Value;

/** An image with no tag is `latest`, unless it has a digest. */
function pullPolicyFor(image = ''): string {
  const [name = '', digest] = image.split('@');
  const tag = /:([^:/]+)$/.exec(name)?.[1] ?? (image && !digest ? 'latest' : '');
  return tag === 'latest' ? 'Always' : 'IfNotPresent';
}

const CONTAINER = { imagePullPolicy: (container: JsonObject) => pullPolicyFor(textAt(container, 'image')) };

/** A CronJob's template gets none of a Job's defaults. */
const inJob =
  (dependent: (spec: JsonObject) => Value): Dependent =>
  (spec, { kind }) =>
    kind === 'Job' ? dependent(spec) : undefined;

/** Each resource with its amount in the last of these lists that has it. */
function amountsIn(struct: JsonObject, lists: readonly string[]): Value {
  const amounts = lists.flatMap((list) => Object.entries(objectAt(struct, list)));
  return amounts.length > 0 ? Object.fromEntries(amounts) : undefined;
}

const forContainers =
  (...lists: string[]): Dependent =>
  (limit) =>
    limit.type === 'Container' ? amountsIn(limit, lists) : undefined;

/** The server sets requests and hostPort on a Pod only, never in a pod template. */
const requestsOfPod: Dependent = (resources, { kind, at }) =>
  kind === 'Pod' && at === 'core.v1.Container.resources' ? amountsIn(resources, ['limits']) : undefined;

const hostPortOfPod: Dependent = (port, { kind, root }) =>
  kind === 'Pod' && member(root?.spec, 'hostNetwork') === true ? port.containerPort : undefined;

const RBAC = 'rbac.authorization.k8s.io';

const MAX_INT32 = 2 ** 31 - 1;

/** By Go type, and then by field. */
const TABLE: Record<string, Record<string, Dependent>> = {
  'core.v1.Container': CONTAINER,
  'core.v1.ContainerPort': { hostPort: hostPortOfPod },
  'core.v1.EphemeralContainer': CONTAINER,
  'core.v1.LimitRangeItem': { default: forContainers('max'), defaultRequest: forContainers('min', 'max', 'default') },
  'core.v1.ResourceRequirements': { requests: requestsOfPod },
  'core.v1.ImageVolumeSource': { pullPolicy: (source) => pullPolicyFor(textAt(source, 'reference')) },
  'core.v1.PodSpec': {
    serviceAccount: (spec) => spec.serviceAccountName,
    serviceAccountName: (spec) => spec.serviceAccount,
  },
  'core.v1.ReplicationControllerSpec': { selector: (spec) => member(member(spec.template, 'metadata'), 'labels') },
  'core.v1.ServicePort': { targetPort: (port) => port.port },
  'core.v1.Volume': { emptyDir: (volume) => (Object.keys(volume).every((key) => key === 'name') ? {} : undefined) },
  'batch.v1.JobSpec': {
    completions: inJob((spec) => (spec.parallelism === undefined ? 1 : undefined)),
    backoffLimit: inJob((spec) => (spec.backoffLimitPerIndex === undefined ? 6 : MAX_INT32)),
    podReplacementPolicy: inJob((spec) => (spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed')),
  },
  'rbac.v1.Subject': { apiGroup: ({ kind }) => (kind === 'User' || kind === 'Group' ? RBAC : undefined) },
  'apiextensions.v1.CustomResourceDefinitionNames': {
    singular: (names) => textAt(names, 'kind')?.toLowerCase(),
    listKind: (names) => textAt(names, 'kind')?.concat('List'),
  },
  'networking.v1.NetworkPolicySpec': {
    policyTypes: (spec) => ['Ingress', ...(listAt(spec, 'egress').length > 0 ? ['Egress'] : [])],
  },
};

export const dependentsOf = (type = ''): [field: string, Dependent][] => Object.entries(TABLE[type] ?? {});

export const isDependent = (type: string, field: string): boolean => TABLE[type]?.[field] !== undefined;
