// A policy, and those of its fields that belong to no rule. validation/schema.ts adds each rule's own.
import { Type, type Static, type TObject } from '@sinclair/typebox';
import { EQUIVALENCE_NAMES } from '../diff/equivalences.js';
import { duration, fields, listOf, MAX_ITEMS, oneOf, optionalFields, paths } from './fields.js';

export const GROUP = 'deadband.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;

/** With this annotation set to `add`, a policy's `paths` add to those that are enforced already. */
export const ADDS_PATHS = `${GROUP}/paths`;

/** A new value of this annotation makes every replica forget what it knows of the object. */
export const RELEASED_AT = `${GROUP}/released-at`;

export const POLICY_KINDS = ['LoopPolicy', 'ClusterLoopPolicy'] as const;

const labelSelector = (description: string) =>
  optionalFields(description, {
    matchLabels: Type.Unsafe<Record<string, string>>({
      type: 'object',
      additionalProperties: Type.String(),
      maxProperties: MAX_ITEMS,
    }),
    matchExpressions: listOf(
      'Requirements that must all hold.',
      fields('One requirement on a label.', {
        key: Type.String(),
        operator: oneOf('How the label relates to the values.', ['In', 'NotIn', 'Exists', 'DoesNotExist']),
        values: Type.Optional(Type.Array(Type.String(), { maxItems: MAX_ITEMS })),
      }),
    ),
  });

export const COMMON_FIELDS = {
  match: optionalFields('The stored objects, and the writers, that this policy is for. The default is all.', {
    kinds: listOf(
      'Any of these kinds.',
      optionalFields('A missing field, or "*", matches all. The core group is "".', {
        group: Type.String(),
        kind: Type.String({ minLength: 1 }),
      }),
    ),
    names: listOf('Any of these names. "*" matches any text.', Type.String()),
    objects: listOf(
      'Any of these objects, each as NAMESPACE/NAME, or NAME if it has no namespace. "*" is no wildcard here.',
      Type.String(),
      { maxItems: 10 * MAX_ITEMS },
    ),
    users: listOf('Only the writes of these users. "*" matches any text.', Type.String()),
    selector: labelSelector('The labels of the object.'),
    namespaceSelector: labelSelector("The labels of the object's namespace."),
  }),
  exempt: optionalFields('Writes that are reported, but never changed or refused.', {
    users: listOf('User names. "*" matches any text.', Type.String()),
    groups: listOf('Group names. "*" matches any text.', Type.String()),
    paths: paths('Fields whose changes always pass.'),
  }),
  reportOnly: Type.Boolean({ description: 'Turns every enforcing action into Warn. No other policy can undo true.' }),
  cooldown: duration('The longest that a writer is stopped. The default is 60s.'),
  maxCooldown: duration('If set, a loop that resumes doubles its cooldown, up to this.'),
  yields: listOf(
    'Users that never change some fields. The stored value and its owner are put back, and the rest is stored.',
    fields('One such rule.', {
      users: listOf('User names. "*" matches any text.', Type.String()),
      paths: paths('The fields that they leave to others.'),
    }),
    { maxPaths: MAX_ITEMS },
  ),
  equivalences: listOf(
    'Differences that mean nothing, beyond what the schema says.',
    fields('One equivalence.', {
      paths: paths('Where it holds.'),
      as: oneOf('What is equal there.', EQUIVALENCE_NAMES),
    }),
    { maxPaths: MAX_ITEMS },
  ),
};

/** A spec also has a field for each rule. `ruleSpecIn` reads those. */
export type PolicySpec = Partial<Static<TObject<typeof COMMON_FIELDS>>>;
export type Match = NonNullable<PolicySpec['match']>;
export type LabelSelector = NonNullable<Match['selector']>;

export interface PolicyResource {
  readonly kind: (typeof POLICY_KINDS)[number];
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly generation?: number;
    readonly annotations?: Record<string, string>;
  };
  readonly spec?: PolicySpec;
}
