// The search for a remedy. A policy is offered only if it ends the loop when the loop's writes are replayed.
import { leavesOf, type Change } from '../diff/change.js';
import { patternOf, segmentOf } from '../diff/path.js';
import { PROTECTED } from '../engine/exemptions.js';
import { NOT_HOT } from '../engine/gate.js';
import { HOT } from '../history/pace.js';
import { objectNameOf } from '../history/write.js';
import { isKnown, type Writer } from '../history/writer.js';
import { isControlPlane } from '../policy/control-plane.js';
import { isProtected, isSecret, isSyncRequest } from '../policy/left-alone.js';
import type { PolicyResource } from '../policy/spec.js';
import { ruleNamed, type RuleName } from '../rules/list.js';
import { whyUnreviewed } from '../policy/unreviewed.js';
import { problemInSpec } from '../validation/validate.js';
import { BETTER_STATE, type SkipReason } from '../rules/rule.js';
import { stepsOf, within } from '../schema/step-budget.js';
import { asSent } from './as-sent.js';
import { patternsOf, pinned, type Proposal } from './proposals.js';
import { replay } from './replay.js';
import { mayRestInPassingState, PROPOSALS, type Evidence } from './rule-remedies.js';
import type { Sample } from '../incidents/sample.js';
import type { Stepwise } from './stepwise.js';

/** The policy that ends a loop or an incident, or the reason why none can. */
export type Remedy =
  | { readonly proposal: Proposal; readonly whyNone?: undefined }
  | { readonly proposal?: undefined; readonly whyNone: string };

const FIX_IT = 'Only a fix to the controller ends it.';

/** What else helps, by the code of what stands in the way. */
const WAYS_ROUND: Record<string, string> = {
  node: "Take the field out of one writer's settings.",
  'protected-path':
    'A policy with `yields` can name the user that should leave it alone, unless it is a finalizer or exempt.',
  secret: 'Have the controller keep what the Secret holds already.',
  'cannot-patch': 'It needs a mutating webhook.',
  person: 'If it is a controller, a policy can name it in match.users.',
  'one-shot-tool': 'If it runs in a loop, a policy can name its user in match.users.',
};

/** The same, for a loop that has another side. */
const WAYS_ROUND_A_FIGHT: Record<string, string> = {
  ...WAYS_ROUND,
  'not-hot': 'Give the field one owner, or make the writer that should lose it yield it in a policy.',
};

const NEVER_STOPPED = "A control plane's writers, and those that a policy exempts, are never stopped.";

/** For a writer that must not be stopped. It points to the other side only if that is known, and can be stopped. */
function adviceOnOtherSide(writers: readonly Writer[]): string {
  if (!writers.every(isKnown)) return 'The other side is out of sight. An audit log of all writes shows it.';
  return writers.every(({ user = '' }) => isControlPlane(user))
    ? "Every side is the control plane's, so take the field out of one writer's settings."
    : 'Stop the other side.';
}

function wayRound({ code }: SkipReason, writers: readonly Writer[]): string | undefined {
  if (writers.length < 2) return WAYS_ROUND[code];
  if (code === 'exempt-writer') return `${NEVER_STOPPED} ${adviceOnOtherSide(writers)}`;
  return code === BETTER_STATE.code ? adviceOnOtherSide(writers) : WAYS_ROUND_A_FIGHT[code];
}

export const noRemedy = (why: string, helps = FIX_IT): Remedy => ({ whyNone: `No policy ends this: ${why}. ${helps}` });

function obstructedBy(obstacle: SkipReason | undefined, writers: readonly Writer[]): Remedy {
  if (!obstacle) return noRemedy('none that was tried stops these writes');
  const why = obstacle.code === 'not-hot' ? `the ${writers.length > 1 ? 'fight' : 'loop'} is slow` : obstacle.why;
  return noRemedy(why, wayRound(obstacle, writers));
}

export const MAY_FOLLOW_INPUT = noRemedy(
  'each value may be meant, and a hold could leave the wrong one standing',
  'Change the settings or the input that the writer follows.',
);

export const UNSAMPLED: Remedy = {
  whyNone: 'No policy has been tried yet: none of these writes is in memory for a replay.',
};

const TOO_LARGE: Remedy = { whyNone: 'No policy has been tried: the changes are too large to replay.' };

const MAX_COMPANIONS = 128;

function evidenceOf(rule: RuleName, samples: readonly Sample[], { write, schema }: Sample): Evidence {
  const changes = samples.flatMap(({ suspected }) => suspected[rule] ?? []);
  const named = new Set(patternsOf(changes.flatMap((change) => [change, ...(change.parts ?? [])])));
  const others = samples.flatMap((sample) => sample.changes).filter(({ path }) => !named.has(patternOf(path)));
  const patterns = others.map(({ path }) => patternOf(path));
  const isUsual = (_: Change, index: number): boolean =>
    2 * patterns.filter((other) => other === patterns[index]).length >= samples.length;
  // A settled write was seen from outside, and a webhook could have patched it.
  const canPatch = (write.source.canPatch || write.source.settled) && !isSecret(schema);
  return { changes, companions: others.slice(0, MAX_COMPANIONS).filter(isUsual), samples, schema, canPatch };
}

/** A policy has no way to spell a plain `*`, and would take in other fields, objects or users with it. */
function hasStar({ changes, companions }: Evidence, { write }: Sample): boolean {
  const keys = [...changes, ...companions].flatMap(leavesOf).flatMap(({ path }) => path.map(segmentOf));
  return [write.name, write.user ?? '', ...keys].some((text) => text.includes('*'));
}

const UNSENT_SECRET = noRemedy('by default the chart sends no Secrets to the webhook', WAYS_ROUND.secret);

const NO_EVIDENCE = noRemedy(
  'the chart does not send the other writer to the webhook, and nothing on the object would show it that these writes were stored',
  'Stop this writer from undoing what the control plane sets.',
);

const PASSING_STATE = noRemedy(
  'nothing shows which of these states is the better, and a hold could leave the passing one standing',
);

function whyNoPolicyFits(evidence: Evidence, last: Sample, isOwnFlip: boolean): Remedy | undefined {
  if (isOwnFlip && mayRestInPassingState(evidence)) return PASSING_STATE;
  if (isSecret(last.schema) && last.write.source.settled) return UNSENT_SECRET;
  if (evidence.changes.some(isSyncRequest))
    return noRemedy('a sync needs each of these writes', 'It ends when nothing asks for another sync.');
  return hasStar(evidence, last) ? noRemedy('a policy would read the * in a key or a name as a wildcard') : undefined;
}

/** A policy is for people to read. */
const MAX_SPEC_LENGTH = 8192;

interface Search {
  readonly rule: RuleName;
  readonly samples: readonly Sample[];
  readonly gapMs: number;
  /** All that take part in the loop. */
  readonly writers?: readonly Writer[];
  /** The policy that a proposal would be handed out as. */
  readonly policyOf: (proposal: Proposal) => PolicyResource;
  /** Each way to complete one of the rule's proposals, in the order to try them. */
  readonly variantsOf: (proposal: Proposal) => (Proposal | undefined)[];
}

/** For a whole search, and between two of its pauses. An ordinary one takes a tenth of these. */
const MAX_STEPS = { search: 3_000_000, atOnce: 500_000 };

export function* remedyFor(search: Search): Stepwise<Remedy> {
  const steps = firstThatWorks(search);
  let step: IteratorResult<undefined, Remedy> | undefined;
  for (let left = MAX_STEPS.search; left > 0; yield) {
    left -= stepsOf(() => (step = within(MAX_STEPS.atOnce, () => steps.next())));
    if (step?.done !== false) return step?.value ?? TOO_LARGE;
  }
  return TOO_LARGE;
}

/** The first of the rule's proposals that brings the samples to rest. */
function* firstThatWorks(search: Search): Stepwise<Remedy> {
  const { rule, samples, writers = [], variantsOf } = search;
  const isFight = writers.length > 1;
  const last = samples.at(-1);
  const { remedy } = ruleNamed(rule);
  if (typeof remedy !== 'string') return noRemedy(remedy.noneBecause, remedy.helps && `${FIX_IT} ${remedy.helps}`);
  if (!last) return UNSAMPLED;
  const unreviewed = whyUnreviewed(objectNameOf(last.write));
  if (unreviewed) return noRemedy(unreviewed, "Take the field out of one writer's settings, or fix the controller.");
  const evidence = evidenceOf(rule, samples, last);
  const impossible = whyNoPolicyFits(evidence, last, remedy === 'hold-flips' && !isFight);
  if (impossible) return impossible;
  yield;
  const variants = PROPOSALS[remedy](evidence).flatMap((proposal) => (proposal ? variantsOf(proposal) : []));
  yield;
  const proposals = variants
    .flatMap((proposal) => (proposal ? pinned(proposal, [...evidence.changes, ...evidence.companions]) : []))
    .map((proposal) => [JSON.stringify(proposal.spec), proposal] as const)
    .filter(([text, { spec }]) => text.length < MAX_SPEC_LENGTH && !problemInSpec(spec));
  if (proposals.length === 0) return withNoProposal(evidence, last, writers);
  return yield* firstToPass([...new Map(proposals).values()], search);
}

function* firstToPass(proposals: readonly Proposal[], search: Search): Stepwise<Remedy> {
  const { samples, writers = [], gapMs, policyOf } = search;
  const sent = asSent(samples, writers);
  let obstacle: SkipReason | undefined;
  for (const proposal of proposals) {
    yield;
    const trial = yield* replay(policyOf(proposal), sent, gapMs);
    if (trial.works) return { proposal };
    if (!obstacle || obstacle.code === BETTER_STATE.code) obstacle = trial.obstacle ?? obstacle;
  }
  if (!sent.hasEvidence) return NO_EVIDENCE;
  return obstructedBy(obstacle ?? (gapMs > HOT.pauseMs ? NOT_HOT : undefined), writers);
}

function withNoProposal({ changes }: Evidence, { schema, settings }: Sample, writers: readonly Writer[]): Remedy {
  const isProtectedPath = changes.some((change) => isProtected(change, schema, settings));
  return isProtectedPath ? obstructedBy(PROTECTED, writers) : noRemedy('each value may be meant');
}
