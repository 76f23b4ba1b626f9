// What fails `check`: its findings, named so that they are the same from run to run, less those that a baseline accepts.
import { compileGlob } from '../../diff/pattern.js';
import { isControlPlane } from '../../policy/control-plane.js';
import { isPerson } from '../../policy/people.js';
import { isFlipRule, isIdleRule } from '../../rules/list.js';
import { rejected } from '../../rules/rejected.js';
import { wasted } from '../../rules/wasted.js';
import { isClientRule } from '../suite/client-rules.js';
import type { Observed } from '../suite/observations.js';
import { kindText, withoutIndices, type Sighting } from '../suite/sightings.js';
import type { SuiteHabit } from '../suite/suite-habits.js';
import type { CulpritSummary, HabitSummary, LoopSummary, VainPatchSummary } from './summaries.js';
import type { LoopingObject, SurveyResult } from './survey.js';

/** Test objects have random names, so none is part of it. In a baseline, `*` in the writer or path matches any text. */
export interface Signature {
  readonly writer: string;
  /** `Kind`, or `Kind.group`. For reads and Events, the resource. */
  readonly kind: string;
  readonly rule: string;
  /** With `*` for list items. Empty for writes that change nothing. */
  readonly path: string;
}

export type Evidence =
  | { readonly vain: VainPatchSummary }
  | { readonly culprit: CulpritSummary; readonly habit: HabitSummary }
  | { readonly client: CulpritSummary; readonly resource: string }
  | { readonly overall: SuiteHabit }
  | (Pick<LoopingObject, 'object' | 'timeline'> & { readonly loop: LoopSummary });

/** One finding of `check`, with its evidence. */
export interface CheckFinding extends Signature {
  /** Which of a fight's rules fires first depends on timing, so each of them can fail it, or accept it. */
  readonly rules: readonly string[];
  readonly evidence: Evidence;
  /** A suite does the same on purpose, so it is shown and does not fail. */
  readonly mayBeSuite?: boolean;
  /** The writes behind it, the commonest sort first. */
  readonly sightings?: readonly Sighting[];
}

export interface Gate {
  readonly failing: readonly CheckFinding[];
  readonly accepted: readonly CheckFinding[];
  /** The findings of rules that `--fail-on` leaves out. */
  readonly passing: readonly CheckFinding[];
  readonly mayBeSuite: readonly CheckFinding[];
  /** The baseline's entries that nothing matched. */
  readonly gone: readonly Signature[];
}

/** The least that a fast habit takes. It catches a loop whose spec ends before it is hot, or that is spread over many objects. */
const FAST_HABIT = { repeats: 60, repeatsOnEach: 4, repeatsPerMinute: 60 };

/** A drift test undoes a field a few times. A controller that undoes itself gets this far in a second. */
const MAX_DRIFT_TEST_FLIPS = 20;

/** A writer's idle writes are taken for part of its fight if it has this many flips for each of them. */
const FLIPS_PER_IDLE_WRITE = 10;

function kindIn(evidence: Evidence): string {
  if ('client' in evidence) return evidence.resource;
  if ('overall' in evidence) return evidence.overall.kind;
  if ('vain' in evidence) return kindText(evidence.vain.object);
  return kindText('loop' in evidence ? evidence.object : evidence.habit);
}

function findingsFor(
  writer: string,
  rules: readonly string[],
  paths: readonly string[],
  evidence: Evidence,
): CheckFinding[] {
  const [rule = ''] = rules;
  const kind = kindIn(evidence);
  return (paths.length > 0 ? paths : ['']).map((path) => ({
    writer,
    kind,
    rule,
    rules,
    evidence,
    path: withoutIndices(path),
  }));
}

function failsOn(
  { persistent, incidental, repeats, mostOnOneObject }: HabitSummary,
  { objects, repeatsPerMinute }: CulpritSummary,
): boolean {
  // `objects` counts names. Each spec's fixture may have the same name, so one object must have enough repeats too.
  const isOnEach = repeats >= FAST_HABIT.repeatsOnEach * objects && mostOnOneObject > FAST_HABIT.repeatsOnEach;
  const isFast = isOnEach && repeats >= FAST_HABIT.repeats && repeatsPerMinute >= FAST_HABIT.repeatsPerMinute;
  return !incidental && (persistent || isFast);
}

/** Now and then, one side of a fight finds its value in place already. */
const isPartOfFight = (habit: HabitSummary, { habits }: CulpritSummary): boolean =>
  isIdleRule(habit.rule) &&
  habit.paths.length === 0 &&
  habits.some(
    (other) =>
      isFlipRule(other.rule) &&
      kindText(other) === kindText(habit) &&
      other.repeats > FLIPS_PER_IDLE_WRITE * habit.repeats,
  );

/** The habits of Kubernetes' own controllers are not an operator's to fix. A loop that they are in still counts. */
function findingsOfCulprit(culprit: CulpritSummary): CheckFinding[] {
  const { user = culprit.writer, habits, rule, kinds } = culprit;
  if (isControlPlane(user)) return [];
  if (rule && isClientRule(rule))
    return kinds.flatMap((resource) => findingsFor(user, [rule], [], { client: culprit, resource }));
  return habits
    .filter((habit) => failsOn(habit, culprit) && !isPartOfFight(habit, culprit))
    .flatMap((habit) => (habit.rule ? findingsFor(user, [habit.rule], habit.paths, { culprit, habit }) : []));
}

function findingsOfVainPatch(vain: VainPatchSummary): CheckFinding[] {
  const { user = vain.writer } = vain;
  const paths = vain.fields.map(({ path }) => path);
  return isControlPlane(user) ? [] : findingsFor(user, [wasted.name], paths, { vain });
}

function findingsOfSuiteHabit(overall: SuiteHabit): CheckFinding[] {
  const { user, rule, path } = overall;
  return isControlPlane(user) ? [] : findingsFor(user, [rule], [path], { overall });
}

function findingsOfLoop({ object, timeline }: LoopingObject, loop: LoopSummary): CheckFinding[] {
  const paths = loop.paths.map(({ path }) => path);
  const evidence = { object, timeline, loop };
  return (loop.users.length > 0 ? loop.users : loop.writers).flatMap((writer) =>
    findingsFor(writer, loop.rules, paths, evidence),
  );
}

/** Each spec may try to make its namespace, or an invalid object. And a drift test undoes what the operator wrote. */
function mayBeSuite({ writer, rule, evidence }: CheckFinding, sharesUser: boolean): boolean {
  if (!isPerson(writer) || !('loop' in evidence || 'habit' in evidence)) return false;
  if ('loop' in evidence) return rule === rejected.name && evidence.timeline.at(-1)?.verb === 'create';
  const isDrift = isFlipRule(rule) && evidence.habit.mostOnOneObject < MAX_DRIFT_TEST_FLIPS;
  return rule === rejected.name || (sharesUser && isDrift);
}

const isSightingOf = ({ example, kind, rule, paths }: Sighting, finding: CheckFinding): boolean =>
  example.user === finding.writer &&
  kind === finding.kind &&
  finding.rules.includes(rule) &&
  (finding.path === '' ? paths.size === 0 : paths.has(finding.path));

/** With `sharesUser`, the suite and the operator may write as one user. */
export const checkFindingsIn = (
  { culprits, looping, sentInVain }: SurveyResult,
  sharesUser = false,
  { habits, sightings }: Observed = { habits: [], sightings: [] },
): CheckFinding[] =>
  [
    ...sentInVain.flatMap(findingsOfVainPatch),
    ...culprits.flatMap(findingsOfCulprit),
    ...looping.flatMap((entry) => entry.loops.flatMap((loop) => findingsOfLoop(entry, loop))),
    ...habits.flatMap(findingsOfSuiteHabit),
  ].map((finding) => ({
    ...finding,
    mayBeSuite: mayBeSuite(finding, sharesUser),
    sightings: sightings.filter((sighting) => isSightingOf(sighting, finding)),
  }));

export const signatureText = ({ writer, kind, rule, path }: Signature): string =>
  `${rule} by ${writer} on ${kind}${path && ` at ${path}`}`;

/** The distinct signatures, sorted, and without the other fields of a finding. */
export function signaturesOf(signatures: readonly Signature[]): Signature[] {
  const bare = signatures.map(({ writer, kind, rule, path }) => ({ writer, kind, rule, path }));
  const byText = new Map(bare.map((signature) => [JSON.stringify(signature), signature]));
  return [...byText].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, signature]) => signature);
}

/** An entry with no path accepts a patch that is sent in vain too, since that is all that a webhook sees of one. */
const accepts = ({ writer, kind, rule, path }: Signature, finding: CheckFinding): boolean =>
  kind === finding.kind &&
  finding.rules.includes(rule) &&
  compileGlob(writer)(finding.writer) &&
  (compileGlob(path)(finding.path) || (isIdleRule(rule) && path === ''));

export function gateOf(
  findings: readonly CheckFinding[],
  baseline: readonly Signature[],
  failOn: readonly string[],
): Gate {
  const isAccepted = (finding: CheckFinding): boolean => baseline.some((entry) => accepts(entry, finding));
  const fails = ({ rules }: CheckFinding): boolean => rules.some((rule) => failOn.includes(rule));
  const rest = findings.filter((finding) => !isAccepted(finding));
  return {
    failing: rest.filter((finding) => !finding.mayBeSuite && fails(finding)),
    passing: rest.filter((finding) => !finding.mayBeSuite && !fails(finding)),
    mayBeSuite: rest.filter((finding) => finding.mayBeSuite),
    accepted: findings.filter(isAccepted),
    gone: baseline.filter((entry) => !findings.some((finding) => accepts(entry, finding))),
  };
}

/** An entry that still matches is kept as it is, since someone may have widened it with a `*`. */
export function updatedBaseline(findings: readonly CheckFinding[], baseline: readonly Signature[]): Signature[] {
  const { passing: fresh, gone } = gateOf(findings, baseline, []);
  return signaturesOf([...baseline.filter((entry) => !gone.includes(entry)), ...fresh]);
}
