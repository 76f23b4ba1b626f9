// Asks a real API server what it fills in. It logs a creation's object after defaulting and before validation, so a
// probe need not be valid: each is one empty struct, at its place in an otherwise empty object.
import { isDeepStrictEqual } from 'node:util';
import { isDependent } from '../dist/schema/dependent-defaults.js';
import { tableOfOpenApi } from '../dist/schema/openapi.js';
import { apiVersionOf } from '../dist/schema/shape.js';
import { auditing } from '../test/support/audit.js';

/** Workloads, networking and storage, and what operators commonly make beside them. */
const KINDS = {
  'api/v1': [
    'Pod',
    'PodTemplate',
    'ReplicationController',
    'Service',
    'Endpoints',
    'PersistentVolumeClaim',
    'PersistentVolume',
    'LimitRange',
    'Secret',
  ],
  'apis/apps/v1': ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'ControllerRevision'],
  'apis/batch/v1': ['Job', 'CronJob'],
  'apis/autoscaling/v1': ['HorizontalPodAutoscaler'],
  'apis/autoscaling/v2': ['HorizontalPodAutoscaler'],
  'apis/policy/v1': ['PodDisruptionBudget'],
  'apis/networking.k8s.io/v1': ['Ingress', 'IngressClass', 'NetworkPolicy', 'IPAddress', 'ServiceCIDR'],
  'apis/discovery.k8s.io/v1': ['EndpointSlice'],
  'apis/admissionregistration.k8s.io/v1': ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
  'apis/rbac.authorization.k8s.io/v1': ['RoleBinding', 'ClusterRoleBinding'],
  'apis/storage.k8s.io/v1': ['StorageClass', 'CSIDriver'],
  'apis/scheduling.k8s.io/v1': ['PriorityClass'],
  'apis/apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
};

/** Newer servers have these on. One that has them off drops the fields, so their defaults do no harm there. */
export const FEATURE_GATES = { 'feature-gates': 'MaxUnavailableStatefulSet=true' };

const isProbed = (name, steps) =>
  name !== 'metadata' && (steps.length > 0 || !['apiVersion', 'kind', 'status'].includes(name));

export const probeLog = () => auditing([{ level: 'Request', verbs: ['create'] }, { level: 'Metadata' }]);

const typeOf = (schema) => (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split('/').at(-1);
const shortName = (type) => type.replace(/^io\.k8s\.(?:api|(?:apimachinery|apiextensions-apiserver)\.pkg\.apis)\./, '');

/** Each place for a struct, once. `steps` lead to it, with 0 for a list's item. */
function* placesIn(types, type, { at, steps }, seen = new Set()) {
  const { properties } = types[type];
  if (!properties || seen.has(at)) return;
  seen.add(at);
  yield { at, steps, type };
  for (const [name, field] of Object.entries(properties)) {
    const child = typeOf(field.items ?? field);
    const place = { at: `${shortName(type)}.${name}`, steps: [...steps, name, ...(field.items ? [0] : [])] };
    if (child && isProbed(name, steps)) yield* placesIn(types, child, place, seen);
  }
}

/** The empty struct first. Then one for each value of each field that chooses between alternatives. */
const choicesOf = ({ properties }) => [
  undefined,
  ...Object.entries(properties).flatMap(([name, field]) => (field.enum ?? []).map((value) => [name, value])),
];

async function probesOf(admin, source) {
  const { kinds, types } = tableOfOpenApi(JSON.parse((await admin.send('GET', `/openapi/v3/${source}`)).text));
  return kinds
    .filter(({ kind }) => KINDS[source].includes(kind))
    .flatMap((kind) =>
      [...placesIn(types, kind.type, { at: shortName(kind.type), steps: [] })].flatMap((place) =>
        choicesOf(types[place.type]).map((when) => ({ ...place, source, kind, when, schema: types[place.type] })),
      ),
    );
}

function send(client, { source, kind, steps, when }, index) {
  const struct = Object.fromEntries(when ? [when] : []);
  const body = steps.reduceRight((value, step) => (step === 0 ? [value] : { [step]: value }), struct);
  const url = `/${source}${kind.namespaced ? '/namespaces/default' : ''}/${kind.resource}?dryRun=All`;
  const metadata = { name: `probe-${index}` };
  return client.send('POST', url, { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata, ...body });
}

function filledIn({ steps, schema, type, when }, defaulted) {
  const members = Object.entries(steps.reduce((value, step) => value?.[step], defaulted) ?? {}).filter(
    ([name, value]) =>
      isProbed(name, steps) && name !== when?.[0] && value !== null && !isDependent(shortName(type), name),
  );
  // The schema gives `{}` as the default of a struct that Go can't leave out.
  const isStruct = ([name]) => isDeepStrictEqual(schema.properties[name].default, {});
  // Nor can it leave out a required field, and writes a zero for it.
  const isZero = ([name, value]) => schema.required?.includes(name) && ['', 0].includes(value);
  return {
    filled: Object.fromEntries(members.filter((member) => !isStruct(member) && !isZero(member))),
    structs: members.filter(isStruct).map(([name]) => name),
  };
}

/** What a choice changes in the empty struct's defaults. Null is no default. */
function differences(base, chosen, [choice]) {
  const names = Object.keys({ ...base, ...chosen }).filter((name) => name !== choice);
  return names
    .filter((name) => !isDeepStrictEqual(base[name], chosen[name]))
    .map((name) => [name, chosen[name] ?? null]);
}

/** One row for each place and choice, which names its kinds unless it holds in all that have the place. */
function rowsOf(probes) {
  const [rows, kindsAt] = [new Map(), new Map()];
  let base;
  for (const { at, when, kind, filled, structs: all } of probes) {
    if (!when) base = filled;
    kindsAt.set(at, new Set(kindsAt.get(at)).add(kind.kind));
    const fields = Object.fromEntries(when ? differences(base, filled, when) : Object.entries(filled));
    const structs = when || all.length === 0 ? undefined : all;
    const key = JSON.stringify([at, when, fields, structs]);
    if (structs || Object.keys(fields).length > 0)
      rows.set(key, { at, when, kinds: [...(rows.get(key)?.kinds ?? []), kind.kind], fields, structs });
  }
  return [...rows.values()]
    .map((row) => ({ ...row, kinds: row.kinds.length < kindsAt.get(row.at).size ? row.kinds.sort() : undefined }))
    .sort((a, b) => a.at.localeCompare(b.at, 'en') || Boolean(a.when) - Boolean(b.when));
}

/** `plane` must have been started with FEATURE_GATES and the flags of `log`, a `probeLog()`. */
export async function probeDefaults(plane, log) {
  const { admin } = plane;
  const probes = (await Promise.all(Object.keys(KINDS).map((source) => probesOf(admin, source)))).flat();
  for (const [index, probe] of probes.entries()) await send(admin, probe, index);
  const logged = (await log.lines(admin)).flatMap((line) => JSON.parse(line).requestObject ?? []);
  const byName = new Map(logged.map((object) => [object.metadata.name, object]));
  const unlogged = probes.find((_, index) => !byName.has(`probe-${index}`));
  if (unlogged) throw new Error(`the probe of ${unlogged.at} in ${unlogged.kind.kind} is not in the audit log`);
  const rows = rowsOf(probes.map((probe, index) => ({ ...probe, ...filledIn(probe, byName.get(`probe-${index}`)) })));
  return { kinds: [...new Set(probes.map(({ kind }) => kind.kind))].sort(), rows };
}
