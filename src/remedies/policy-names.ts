// The resources that remedies are handed out as.
import { hash } from 'node:crypto';
import { keyOfName, type ObjectName } from '../history/write.js';
import { ADDS_PATHS, type PolicyResource } from '../policy/spec.js';
import { RULE_NAMES } from '../rules/list.js';
import type { SpecWithRules } from '../validation/schema.js';
import type { Proposal } from './proposals.js';

export const digestOf = (text: string): string => hash('sha256', text).slice(0, 10);

/** A valid resource name that says what it is about, and is as unique as `identity`. */
export function slugOf(about: string, identity: string, ...more: string[]): string {
  const words =
    about
      .toLowerCase()
      .slice(0, 38)
      .match(/[a-z\d]+/g) ?? [];
  return [...words, ...more, digestOf(identity)].join('-');
}

/** Policies merge in name order, and a remedy must win over a general one such as `default`. */
const LATE = 'zz';

/** A remedy adds its paths, so that it undoes neither a general policy nor the remedy for another loop on the object. */
const annotationsFor = (spec: SpecWithRules): Record<string, string> | undefined =>
  RULE_NAMES.some((rule) => 'paths' in (spec[rule] ?? {})) ? { [ADDS_PATHS]: 'add' } : undefined;

/** Its name follows from the object and the loop's leading path, so a later version replaces it. */
export function policyForObject(object: ObjectName, path: string | undefined, { spec }: Proposal): PolicyResource {
  const { group, kind, name, namespace } = object;
  return {
    kind: namespace ? 'LoopPolicy' : 'ClusterLoopPolicy',
    metadata: {
      name: `${LATE}-${slugOf(`${kind}-${name}`, keyOfName(object) + (path ?? ''))}`,
      namespace,
      annotations: annotationsFor(spec),
    },
    spec: Object.assign({ match: {} }, spec, { match: { kinds: [{ group, kind }], names: [name], ...spec.match } }),
  };
}

/** The last two parts of a service account's name say the most. */
export const shortNameOf = (user: string): string => user.replace(/^system:(?:serviceaccount:)?/, '');

/** `identity` tells it from the writer's other policies. */
export const policyForWriter = (user: string, identity: string, spec: SpecWithRules): PolicyResource => ({
  kind: 'ClusterLoopPolicy',
  metadata: { name: `${LATE}-writer-${slugOf(shortNameOf(user), user + identity)}`, annotations: annotationsFor(spec) },
  spec,
});
