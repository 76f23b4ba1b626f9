import { API_VERSION, GROUP, POLICY_KINDS, type PolicyResource, type PolicySpec } from '../../policy/spec.js';
import { describeProblem, problemInSpec } from '../../validation/validate.js';
import { objectAt, textAt, withoutNulls, type JsonObject } from '../../schema/json.js';
import { readDocumentsOf, type Document } from './documents.js';

const TOP_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];

const policyKindOf = (value: JsonObject) => POLICY_KINDS.find((kind) => kind === value.kind);

/** A typing error in either the kind or the apiVersion must not make a policy vanish. */
const isMeantAsPolicy = (value: JsonObject): boolean =>
  policyKindOf(value) !== undefined || Boolean(textAt(value, 'apiVersion')?.startsWith(GROUP));

function policyOf({ value, blame }: Document, namespace?: string): PolicyResource {
  const kind = policyKindOf(value);
  if (!kind) throw blame(`kind must be one of ${POLICY_KINDS.join(', ')}`, ['kind']);
  if (value.apiVersion !== API_VERSION) throw blame(`apiVersion must be ${API_VERSION}`, ['apiVersion']);
  const stray = Object.keys(value).find((field) => !TOP_FIELDS.includes(field));
  if (stray) throw blame(`${stray} is not a known field; allowed: ${TOP_FIELDS.join(', ')}`, [stray]);
  const name = textAt(value.metadata, 'name');
  if (!name) throw blame('metadata.name must be a string', ['metadata', 'name']);
  const spec = withoutNulls(value.spec ?? {});
  const problem = problemInSpec(spec);
  if (problem) throw blame(describeProblem(problem), ['spec', ...problem.field]);
  const annotations = withoutNulls(objectAt(value.metadata, 'annotations')) as Record<string, string>;
  const unquoted = Object.keys(annotations).find((key) => typeof annotations[key] !== 'string');
  if (unquoted) throw blame(`the annotation ${unquoted} must be a string`, ['metadata', 'annotations', unquoted]);
  return {
    kind,
    metadata: { name, namespace: textAt(value.metadata, 'namespace') ?? namespace, annotations },
    spec: spec as PolicySpec,
  };
}

/** `namespace` is for the LoopPolicies that name none, as with kubectl's `-n`. */
export const readPolicies = async (files: readonly string[] = [], namespace?: string): Promise<PolicyResource[]> =>
  (await readDocumentsOf(files, { name: POLICY_KINDS.join(' or '), matches: isMeantAsPolicy })).map((document) =>
    policyOf(document, namespace),
  );
