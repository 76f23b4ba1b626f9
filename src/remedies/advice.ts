// The policies that a report suggests, with the comments that say what each covers.
import type { ObjectName } from '../history/write.js';
import type { Incident } from '../incidents/incident.js';
import { ruleSpecIn } from '../policy/settings.js';
import type { PolicyResource } from '../policy/spec.js';
import { RULE_NAMES } from '../rules/list.js';
import { policyForObject, policyForWriter } from './policy-names.js';
import { ONE_SIDE, type Proposal } from './proposals.js';
import { matchOf, type Scope } from './scope.js';

export interface Suggestion {
  readonly comments: readonly string[];
  readonly policy: PolicyResource;
  /** Its spec as JSON. */
  readonly specText: string;
}

export interface Advice {
  readonly suggestions: readonly Suggestion[];
  /** Why there is no suggestion. */
  readonly whyNone?: string;
  /** The share of the repeats that they would stop. */
  readonly share: number;
}

export const ONLY_WASTE: Advice = {
  suggestions: [],
  whyNone: 'It needs no policy: these writes are waste, and no loop. A policy would only slow its real work.',
  share: 0,
};

const MAY_BE_SYMPTOM =
  'It stops only these writes. If they answer a loop that is out of sight, such as a fight over a Secret, that goes on.';

function suggestionOf(comments: readonly string[], policy: PolicyResource): Suggestion {
  const paths = RULE_NAMES.flatMap((rule) => ruleSpecIn(policy.spec, rule)?.paths ?? []);
  const isStatusOnly = paths.length > 0 && paths.every((path) => path.startsWith('/status'));
  return {
    comments: isStatusOnly ? [...comments, MAY_BE_SYMPTOM] : comments,
    policy,
    specText: JSON.stringify(policy.spec),
  };
}

export const suggestionFor = (object: ObjectName, path: string | undefined, proposal: Proposal): Suggestion =>
  suggestionOf(proposal.comments, policyForObject(object, path, proposal));

export function suggestionsForIncident(
  incident: Incident,
  user: string,
  proposal: Proposal,
  scope: Scope,
): Suggestion[] {
  const { group, kind, rule, paths, episode } = incident;
  const { comments, spec } = proposal;
  const rivals = spec.oscillation && episode.opponents.length > 0 ? ["The other writer's value stands.", ONE_SIDE] : [];
  return scope.parts.map((objects) => {
    const covers = `Covers this user's writes to the objects that have looped: ${objects.length}.`;
    const identity = JSON.stringify([group, kind, rule, paths[0], objects[0]]);
    const scoped = { ...spec, match: { ...spec.match, ...matchOf(objects) } };
    return suggestionOf([covers, ...rivals, ...comments], policyForWriter(user, identity, scoped));
  });
}
