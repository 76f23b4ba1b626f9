// The chart's CRDs and the schema of its `policy.spec`, made from the schemas that the code itself checks against.
import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { PLURALS } from '../dist/cluster/informers/policies.js';
import { DURATION_BOUNDS, GROUP, LIMIT_KEYWORDS, PolicySpec, VERSION } from '../dist/policy/spec.js';
import { DURATION_RULE, PATHS_RULE } from '../dist/policy/validate.js';
import { CulpritReportBody } from '../dist/report/culprit-report.js';
import { LoopReportBody } from '../dist/report/loop-report.js';

const BOUNDS_RULE = {
  rule: `duration(self) >= duration('${DURATION_BOUNDS.min}') && duration(self) <= duration('${DURATION_BOUNDS.max}')`,
  message: DURATION_RULE,
};

const pathsRule = (max) => ({ rule: `self.map(entry, size(entry.paths)).sum() <= ${max}`, message: PATHS_RULE });

/** A CRD may not say `additionalProperties: false`. The server prunes unknown fields, and kubectl refuses them. */
const structural = (schema) =>
  JSON.parse(JSON.stringify(schema), (key, value) => {
    if (key === 'additionalProperties' && value === false) return undefined;
    if (value?.maxPaths)
      return { ...value, maxPaths: undefined, 'x-kubernetes-validations': [pathsRule(value.maxPaths)] };
    if (!value?.boundedDuration) return value;
    return { ...value, boundedDuration: undefined, 'x-kubernetes-validations': [BOUNDS_RULE] };
  });

const text = { type: 'string' };
const texts = (description) => ({ type: 'array', items: text, description });

const POLICY_STATUS = {
  type: 'object',
  properties: {
    observedGeneration: { type: 'integer' },
    conditions: {
      type: 'array',
      items: {
        type: 'object',
        properties: {
          type: text,
          status: text,
          reason: text,
          message: text,
          lastTransitionTime: { ...text, format: 'date-time' },
        },
      },
    },
    unmatchedKinds: texts('Kinds in the policy that the cluster does not have.'),
    unmatchedPaths: texts('Paths in the policy that no matching kind has.'),
  },
};

const column = (name, jsonPath, type = 'string') => ({ name, type, jsonPath });
const AGE = column('Age', '.metadata.creationTimestamp', 'date');

const crd = ({ names, scope, description, properties, version }) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${names.plural}.${GROUP}` },
  spec: {
    group: GROUP,
    scope,
    names: { ...names, singular: names.kind.toLowerCase(), listKind: `${names.kind}List`, categories: ['deadband'] },
    versions: [
      {
        name: VERSION,
        served: true,
        storage: true,
        ...version,
        schema: { openAPIV3Schema: structural({ type: 'object', description, properties }) },
      },
    ],
  },
});

const policyCrd = (kind, scope, description) =>
  crd({
    names: { kind, plural: PLURALS[kind] },
    scope,
    description,
    properties: { spec: PolicySpec, status: POLICY_STATUS },
    version: {
      subresources: { status: {} },
      additionalPrinterColumns: [
        column('In-Force', '.status.conditions[0].status'),
        column('Reason', '.status.conditions[0].reason'),
        column('Report-Only', '.spec.reportOnly', 'boolean'),
        AGE,
      ],
    },
  });

const reportCrd = crd({
  names: { kind: 'LoopReport', plural: 'loopreports', shortNames: ['loops', 'loop'] },
  scope: 'Namespaced',
  description: 'A loop that the webhook has found: one fight on one object.',
  properties: LoopReportBody.properties,
  version: {
    additionalPrinterColumns: [
      column('Object', '.summary.object'),
      column('Rule', '.rule'),
      column('Path', '.paths[0]'),
      column('Writers', '.summary.writers'),
      column('Rate/min', '.ratePerMinute', 'integer'),
      column('Action', '.action'),
      column('State', '.state'),
      AGE,
    ],
  },
});

const culpritCrd = crd({
  names: { kind: 'CulpritReport', plural: 'culpritreports', shortNames: ['culprits', 'culprit'] },
  scope: 'Cluster',
  description: 'A writer that loops or repeats itself, over all objects.',
  properties: CulpritReportBody.properties,
  version: {
    additionalPrinterColumns: [
      column('Writer', '.summary.writer'),
      column('Kinds', '.summary.kinds'),
      column('Path', '.paths[0]'),
      column('Objects', '.objects', 'integer'),
      column('Rate/min', '.ratePerMinute', 'integer'),
      column('Stored/min', '.storedPerMinute', 'integer'),
      column('Action', '.action'),
      column('State', '.state'),
      AGE,
    ],
  },
});

const VALUES_SCHEMA = 'charts/kube-deadband/values.schema.json';

/** Helm 3 lets the API server prune a mistyped field, and a pruned `match` or `reportOnly` would widen a policy. */
function valuesSchemaFile() {
  const schema = JSON.parse(readFileSync(new URL(`../${VALUES_SCHEMA}`, import.meta.url), 'utf8'));
  schema.properties.policy.properties.spec = PolicySpec;
  const isCheckable = (key) => !['description', 'boundedDuration', ...LIMIT_KEYWORDS].includes(key);
  return {
    path: VALUES_SCHEMA,
    content: `${JSON.stringify(schema, (key, value) => (isCheckable(key) ? value : undefined), 2)}\n`,
  };
}

export const generatedFiles = () => [...crdFiles(), valuesSchemaFile()];

const crdFiles = () =>
  [
    policyCrd('LoopPolicy', 'Namespaced', 'What to do about loops on the objects in this namespace.'),
    policyCrd('ClusterLoopPolicy', 'Cluster', 'What to do about loops anywhere in the cluster.'),
    reportCrd,
    culpritCrd,
  ].map((definition) => ({
    path: `charts/kube-deadband/crds/${definition.spec.names.plural}.yaml`,
    content: `# Generated by \`npm run generate:crds\`.\n${stringify(definition, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false })}`,
  }));
