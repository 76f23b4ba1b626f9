// Defaults that the API server works out from other fields, so that no probe of an empty struct shows them.
import { listAt, member, textAt, type JsonObject, type Value } from './json.js';

/** `struct` is as it was sent. Nothing means that the field stays absent. */
type Dependent = (struct: JsonObject, kind: string) => Value;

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
  (spec, kind) =>
    kind === 'Job' ? dependent(spec) : undefined;

const MAX_INT32 = 2 ** 31 - 1;

/** By Go type, and then by field. */
const TABLE: Record<string, Record<string, Dependent>> = {
  'core.v1.Container': CONTAINER,
  'core.v1.EphemeralContainer': CONTAINER,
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
  'networking.v1.NetworkPolicySpec': {
    policyTypes: (spec) => ['Ingress', ...(listAt(spec, 'egress').length > 0 ? ['Egress'] : [])],
  },
};

export const dependentsOf = (type = ''): [field: string, Dependent][] => Object.entries(TABLE[type] ?? {});

export const isDependent = (type: string, field: string): boolean => TABLE[type]?.[field] !== undefined;
