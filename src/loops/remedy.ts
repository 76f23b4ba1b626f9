// A remedy works, or isn't offered.
import type { Change } from '../diff/change.js';
import { patternOf } from '../diff/path.js';
import { PROTECTED } from '../engine/restraint.js';
import { objectNameOf } from '../history/write.js';
import type { PolicyResource } from '../policy/spec.js';
import { problemInSpec } from '../policy/validate.js';
import { isProtected, isSecret } from '../rules/left-alone.js';
import { patternsOf } from '../rules/proposals.js';
import type { Complaint, Proposal, Restraint, Rule } from '../rules/rule.js';
import { whyUnreviewed } from '../rules/unreviewed.js';
import { within } from '../schema/work.js';
import { replay } from './replay.js';
import type { Sample } from './samples.js';

/** The policy that ends a loop or a culprit, or the reason why none can. */
export type Remedy =
  | { readonly proposal: Proposal; readonly whyNone?: undefined }
  | { readonly proposal?: undefined; readonly whyNone: string };

const FIX_IT = 'Only a fix to the controller ends it.';

const OTHER_SIDE =
  'The other side is the one to stop. If it is not named, it is never reviewed, and `deadband audit` shows it.';

/** What else helps, by the code of what stands in the way. */
const WAYS_ROUND: Record<string, string> = {
  slow: 'Give the field one owner, or make the writer that should lose it yield it in a policy.',
  node: "Take the field out of one writer's settings.",
  'exempt-writer': `A control plane's writers, and those that a policy exempts, are never stopped. Stop the other side, if there is one.`,
  'protected-path':
    'A policy with `yields` can name the user that should leave it alone, unless it is a finalizer or exempt.',
  secret: 'Have the controller keep what the Secret holds already.',
  'cannot-patch': 'It needs a mutating webhook.',
  addition: OTHER_SIDE,
  recovery: OTHER_SIDE,
  person: 'If it is a controller, a policy can name it in match.users.',
  'one-shot-tool': 'If it runs in a loop, a policy can name its user in match.users.',
};

export const noRemedy = (why: string, helps = FIX_IT): Remedy => ({ whyNone: `No policy ends this: ${why}. ${helps}` });

export const obstructedBy = (obstacle: Restraint | undefined): Remedy =>
  obstacle && (!obstacle.passing || obstacle.defends)
    ? noRemedy(obstacle.why, WAYS_ROUND[obstacle.code])
    : noRemedy('none that was tried stops these writes');

export const UNSAMPLED: Remedy = {
  whyNone: 'No policy has been tried: the writes are too large, or too many, to replay.',
};

const MAX_COMPANIONS = 128;

function complaintOf(rule: Rule, samples: readonly Sample[], { write, schema }: Sample): Complaint {
  const changes = samples.flatMap(({ suspected }) => suspected[rule.name] ?? []);
  const named = new Set(patternsOf(changes.flatMap((change) => [change, ...(change.parts ?? [])])));
  const others = samples.flatMap((sample) => sample.changes).filter(({ path }) => !named.has(patternOf(path)));
  const isUsual = ({ path }: Change): boolean =>
    2 * others.filter((other) => patternOf(other.path) === patternOf(path)).length >= samples.length;
  // A settled write was seen from outside, and a webhook could have patched it.
  const canPatch = (write.source.canPatch || write.source.settled) && !isSecret(schema);
  return { changes, companions: others.slice(0, MAX_COMPANIONS).filter(isUsual), samples, schema, canPatch };
}

/** A policy is for people to read. */
const MAX_SPEC_LENGTH = 8192;

interface Search {
  readonly rule: Rule;
  readonly samples: readonly Sample[];
  readonly gapMs: number;
  /** The policy that a proposal would be handed out as. */
  readonly policyOf: (proposal: Proposal) => PolicyResource;
  /** Each way to complete one of the rule's proposals, in the order to try them. */
  readonly variantsOf: (proposal: Proposal) => (Proposal | undefined)[];
}

/** Reviews wait meanwhile. It is about a tenth of a second, and several times what an ordinary search takes. */
const MAX_STEPS = 3_000_000;

export const remedyFor = (search: Search): Remedy => within(MAX_STEPS, () => firstThatWorks(search)) ?? UNSAMPLED;

/** The first of the rule's proposals that brings the samples to rest. */
function firstThatWorks({ rule, samples, gapMs, policyOf, variantsOf }: Search): Remedy {
  const last = samples.at(-1);
  if (!last) return UNSAMPLED;
  const unreviewed = whyUnreviewed(objectNameOf(last.write));
  if (unreviewed) return noRemedy(unreviewed, "Take the field out of one writer's settings, or fix the controller.");
  const complaint = complaintOf(rule, samples, last);
  const proposals = rule
    .remedies(complaint)
    .flatMap((proposal) => (proposal ? variantsOf(proposal) : []))
    .filter((proposal) => proposal !== undefined)
    .map((proposal) => [JSON.stringify(proposal.spec), proposal] as const)
    .filter(([text, { spec }]) => text.length < MAX_SPEC_LENGTH && !problemInSpec(spec));
  let obstacle: Restraint | undefined;
  for (const proposal of new Map(proposals).values()) {
    const trial = replay(policyOf(proposal), samples, gapMs);
    if (trial.works) return { proposal };
    obstacle ??= trial.obstacle;
  }
  if (proposals.length > 0) return obstructedBy(obstacle);
  const isProtectedPath = complaint.changes.some((change) => isProtected(change, last.schema, last.settings));
  return isProtectedPath ? obstructedBy(PROTECTED) : noRemedy(rule.whyUnstoppable ?? 'each value may be meant');
}
