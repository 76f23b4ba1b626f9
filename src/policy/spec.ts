// The one schema of a policy. It gives the TypeScript type, the Ajv validator and the CRDs.
import { Type, type Static, type TProperties, type TSchema } from '@sinclair/typebox';
import { EQUIVALENCE_NAMES } from '../diff/equivalences.js';

export const GROUP = 'deadband.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;

/** With this annotation set to `add`, a policy's `paths` add to those that are enforced already. */
export const ADDS_PATHS = `${GROUP}/paths`;

/** A new value of this annotation makes every replica forget what it knows of the object. */
export const RELEASED_AT = `${GROUP}/released-at`;

export const POLICY_KINDS = ['LoopPolicy', 'ClusterLoopPolicy'] as const;

const fields = <T extends TProperties>(description: string, properties: T) =>
  Type.Object(properties, { description, additionalProperties: false });

const optionalFields = <T extends TProperties>(description: string, properties: T) =>
  Type.Partial(fields(description, properties));

const oneOf = <const T extends string>(description: string, values: readonly T[]) =>
  Type.Unsafe<T>({ type: 'string', enum: values, description });

/** For each list and map, and for the paths of all `equivalences`, or all `yields`, together. */
export const MAX_ITEMS = 1000;

/** A policy that was stored before there were these limits is not held to them. `maxPaths` is our own keyword. */
export const LIMIT_KEYWORDS = ['maxItems', 'maxProperties', 'maxPaths'];

const listOf = <T extends TSchema>(description: string, item: T, limits = {}) =>
  Type.Array(item, { description, maxItems: MAX_ITEMS, ...limits });

export const DURATION_BOUNDS = { min: '1s', max: '1h' };

/** `boundedDuration` is our own keyword. It is a function in Ajv, and a CEL rule in the CRDs. */
const duration = (description: string) =>
  Type.String({ description, maxLength: 32, pattern: '^([0-9]+(\\.[0-9]+)?(ms|s|m|h))+$', boundedDuration: true });

const paths = (description: string) =>
  listOf(
    `${description} JSON Pointers, which cover what is below them. "*" matches within one segment.`,
    Type.String({ pattern: '^(/([^/~]|~[01])+)+$', maxLength: 1024 }),
  );

const after = (what: string) =>
  Type.Integer({
    minimum: 2,
    description: `How many ${what} make a loop. If this or window is set, the rule uses that count and needs no hot loop.`,
  });

const timers = oneOf(
  'What happens to a held writer that sends again. Pass stores its write once the stored value is 2s old. Hold makes ' +
    'it wait for the cooldown. The default is Hold where the rule names the path or sets a threshold, and otherwise Pass.',
  ['Pass', 'Hold'],
);

const action = <const T extends string = never>(...enforcing: T[]) =>
  oneOf('What to do about a finding. The default is Warn.', ['Allow', 'Warn', ...enforcing]);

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

const RULE_FIELDS = {
  redundant: optionalFields('Writes in which every change means nothing.', {
    action: action('Drop'),
    admitOnAttempt: Type.Integer({
      minimum: 1,
      description:
        'The attempt on which an empty value, or a new order in a custom spec, is let through. If it is not set, those in a custom spec are dropped only in a hot loop.',
    }),
    timers,
    mixedWrites: oneOf('Trim patches the redundant parts out of a write with real changes.', ['Keep', 'Trim']),
  }),
  overwrite: optionalFields('Changes to a label that a different writer has just set.', {
    action: action('Hold', 'Deny'),
    paths: paths('The fields to guard. The default is /metadata/labels.'),
    window: duration('How long a value is guarded. The default is 30s.'),
  }),
  oscillation: optionalFields('Fields that keep coming back to the same value.', {
    action: action('Hold', 'Deny'),
    paths: paths('Where to enforce. The default is everywhere but /status.'),
    after: after('returns to a value'),
    window: duration('The time in which returns are counted. The default is 2m.'),
    timers,
  }),
  churn: optionalFields('Writes that change only timestamps and ids.', {
    action: action('Hold'),
    paths: paths('Where to enforce. The default is /status.'),
    after: after('noisy writes'),
    window: duration('The time in which writes are counted. The default is 2m.'),
    timers,
  }),
  wasted: optionalFields('Writes that store nothing.', {
    action: action('Throttle'),
    after: after('such writes by one writer'),
    window: duration('The time in which writes are counted. The default is 2m.'),
  }),
  recreate: optionalFields('Objects that keep being made again, under one name or under new ones.', {
    action: action(),
    after: after('new objects under one name'),
    window: duration('The time in which they are counted. The default is 10m.'),
  }),
  rejected: optionalFields('Writes that the API server keeps refusing.', { action: action() }),
  growth: optionalFields('Lists that only get longer.', {
    action: action(),
    after: after('writes that make the list longer'),
    window: duration('The time in which they are counted. The default is 2m.'),
  }),
};

export type RuleName = keyof typeof RULE_FIELDS;

export const RULE_NAMES = Object.keys(RULE_FIELDS) as RuleName[];

export const PolicySpec = optionalFields('What to look for in writes, and what to do about it.', {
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
  ...RULE_FIELDS,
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
});

export type PolicySpec = Static<typeof PolicySpec>;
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
