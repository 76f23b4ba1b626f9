// The search for an incident's policy. It names the writer, and sets a count only if the loop isn't hot.
import { MINUTE } from '../diff/time-units.js';
import { HOT } from '../history/pace.js';
import type { Writer } from '../history/writer.js';
import type { Incident } from '../incidents/incident.js';
import type { Sample } from '../incidents/sample.js';
import { mergeSettings } from '../policy/settings.js';
import { isIdleRule } from '../rules/list.js';
import type { SpecWithRules } from '../validation/schema.js';
import { policyForWriter } from './policy-names.js';
import type { Proposal } from './proposals.js';
import { MAY_FOLLOW_INPUT, noRemedy, remedyFor, type Remedy } from './remedy.js';
import { HOT_GAP_MS } from './replay.js';
import type { Stepwise } from './stepwise.js';

/** A writer gets round to each of many objects at uneven gaps. */
const GAPS_IN_A_WINDOW = 12;

const DEFAULT_COOLDOWN_MS = mergeSettings([]).cooldownMs;
const WINDOW_S = { least: 120, most: 3600 };

const SLOW_BEATS = 'Cost: it goes by count, so a slow heartbeat loses a beat too, and that gap is twice as long.';

const NO_USER: Remedy = {
  whyNone:
    "A policy for a whole writer must name its user, which a watch can't see. The webhook and an audit log know it. " +
    'A single object may have a policy.',
};

export const isHot = ({ rootLoop, gapMs }: Incident): boolean => rootLoop?.isHot === true || gapMs <= HOT.pauseMs;

/** A loop over many objects is never hot on one of them, so its second repeat there must be enough. */
function counting({ spec, comments }: Proposal, { gapMs }: Incident): Proposal | undefined {
  if (spec.wasted) return undefined;
  const seconds = Math.min(Math.ceil((GAPS_IN_A_WINDOW * gapMs) / MINUTE) * 60, WINDOW_S.most);
  const threshold = { after: 2, window: `${Math.max(seconds, WINDOW_S.least)}s` };
  const thresholds: SpecWithRules = {
    ...(spec.oscillation && { oscillation: { ...spec.oscillation, ...threshold, after: 3 } }),
    ...(spec.churn && { churn: { ...spec.churn, ...threshold } }),
    ...(1000 * seconds > DEFAULT_COOLDOWN_MS && (spec.oscillation ?? spec.churn) && { cooldown: `${seconds}s` }),
  };
  return { comments: spec.churn ? [...comments, SLOW_BEATS] : comments, spec: { ...spec, ...thresholds } };
}

const admitting = ({ comments, spec }: Proposal): Proposal | undefined =>
  spec.redundant && { comments, spec: { ...spec, redundant: { ...spec.redundant, admitOnAttempt: 1 } } };

const writersOf = ({ episode }: Incident, user: string): Writer[] => [{ user }, ...episode.opponents];

export function* remedyForIncident(incident: Incident, samples: readonly Sample[], user?: string): Stepwise<Remedy> {
  const { rule, group, kind, rootLoop: loop } = incident;
  if (user === undefined) return NO_USER;
  if (!rule) return noRemedy("the source doesn't show what these writes change", 'The webhook does.');
  if (loop?.isSlowFlip) return MAY_FOLLOW_INPUT;
  if (isIdleRule(rule) && !isHot(incident))
    return noRemedy('a throttle would slow its real work as much as these writes');
  return yield* remedyFor({
    rule,
    samples,
    gapMs: isHot(incident) ? HOT_GAP_MS : incident.gapMs,
    writers: loop?.writers ?? writersOf(incident, user),
    policyOf: ({ spec }) => policyForWriter(user, '', spec),
    variantsOf(bare) {
      const proposal = { ...bare, spec: { match: { users: [user], kinds: [{ group, kind }] }, ...bare.spec } };
      if (isHot(incident)) return [proposal];
      return [proposal, loop?.isSlow ? undefined : counting(proposal, incident), admitting(proposal)];
    },
  });
}
