// What fails `check`: its findings, named so that they are the same from run to run, less those that a baseline accepts.
import { compileGlob } from '../../diff/pattern.js';
import { isControlPlane } from '../../policy/control-plane.js';
import { isPerson } from '../../policy/people.js';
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

export interface Charge extends Signature {
  /** Which of a fight's rules fires first depends on timing, so each of them can fail it, or accept it. */
  readonly rules: readonly string[];
  readonly evidence: Evidence;
  /** A suite does the same on purpose, so it is shown and does not fail. */
  readonly mayBeSuite?: boolean;
  /** The writes behind it, the commonest sort first. */
  readonly sightings?: readonly Sighting[];
}

export interface Gate {
  readonly failing: readonly Charge[];
  readonly accepted: readonly Charge[];
  /** Those of rules that are not to fail it. */
  readonly passing: readonly Charge[];
  readonly mayBeSuite: readonly Charge[];
  /** The baseline's entries that nothing matched. */
  readonly gone: readonly Signature[];
}

/** For a loop that a short spec ends before it is hot, or that comes back to each object too seldom to be `persistent`. */
const TIRELESS = { repeats: 60, repeatsOnEach: 4, repeatsPerMinute: 60 };

/** A drift test undoes a field a few times. A controller that undoes itself gets this far in a second. */
const MOST_DRIFTS = 20;

/** Idle writes are taken for part of a fight that has this many times more. */
const FIGHT_LEAD = 10;

const isFlip = (rule?: string): boolean => rule === 'oscillation' || rule === 'overwrite';

function kindIn(evidence: Evidence): string {
  if ('client' in evidence) return evidence.resource;
  if ('overall' in evidence) return evidence.overall.kind;
  if ('vain' in evidence) return kindText(evidence.vain.object);
  return kindText('loop' in evidence ? evidence.object : evidence.habit);
}

function chargesFor(writer: string, rules: readonly string[], paths: readonly string[], evidence: Evidence): Charge[] {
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
  // `objects` goes by names, and each spec's fixture may have the same one.
  const isOnEach = repeats >= TIRELESS.repeatsOnEach * objects && mostOnOneObject > TIRELESS.repeatsOnEach;
  const isTireless = isOnEach && repeats >= TIRELESS.repeats && repeatsPerMinute >= TIRELESS.repeatsPerMinute;
  return !incidental && (persistent || isTireless);
}

/** Now and then, one side of a fight finds its value in place already. */
const isPartOfFight = (habit: HabitSummary, { habits }: CulpritSummary): boolean =>
  habit.rule === 'wasted' &&
  habit.paths.length === 0 &&
  habits.some(
    (other) => isFlip(other.rule) && kindText(other) === kindText(habit) && other.repeats > FIGHT_LEAD * habit.repeats,
  );

/** The habits of Kubernetes' own controllers are not an operator's to fix. A loop that they are in still counts. */
function chargesOfCulprit(culprit: CulpritSummary): Charge[] {
  const { user = culprit.writer, habits, rule, kinds } = culprit;
  if (isControlPlane(user)) return [];
  if (rule && isClientRule(rule))
    return kinds.flatMap((resource) => chargesFor(user, [rule], [], { client: culprit, resource }));
  return habits
    .filter((habit) => failsOn(habit, culprit) && !isPartOfFight(habit, culprit))
    .flatMap((habit) => (habit.rule ? chargesFor(user, [habit.rule], habit.paths, { culprit, habit }) : []));
}

function chargesOfVainPatch(vain: VainPatchSummary): Charge[] {
  const { user = vain.writer } = vain;
  const paths = vain.fields.map(({ path }) => path);
  return isControlPlane(user) ? [] : chargesFor(user, ['wasted'], paths, { vain });
}

function chargesOfSuiteHabit(overall: SuiteHabit): Charge[] {
  const { user, rule, path } = overall;
  return isControlPlane(user) ? [] : chargesFor(user, [rule], [path], { overall });
}

function chargesOfLoop({ object, timeline }: LoopingObject, loop: LoopSummary): Charge[] {
  const paths = loop.paths.map(({ path }) => path);
  const evidence = { object, timeline, loop };
  return (loop.users.length > 0 ? loop.users : loop.writers).flatMap((writer) =>
    chargesFor(writer, loop.rules, paths, evidence),
  );
}

/** Each spec may try to make its namespace, or an invalid object. And a drift test undoes what the operator wrote. */
function mayBeSuite({ writer, rule, evidence }: Charge, sharesUser: boolean): boolean {
  if (!isPerson(writer) || !('loop' in evidence || 'habit' in evidence)) return false;
  if ('loop' in evidence) return rule === 'rejected' && evidence.timeline.at(-1)?.verb === 'create';
  const isDrift = isFlip(rule) && evidence.habit.mostOnOneObject < MOST_DRIFTS;
  return rule === 'rejected' || (sharesUser && isDrift);
}

const shows = ({ example, kind, rule, paths }: Sighting, charge: Charge): boolean =>
  example.user === charge.writer &&
  kind === charge.kind &&
  charge.rules.includes(rule) &&
  (charge.path === '' ? paths.size === 0 : paths.has(charge.path));

/** With `sharesUser`, the suite and the operator may write as one user. */
export const chargesIn = (
  { culprits, looping, sentInVain }: SurveyResult,
  sharesUser = false,
  { habits, sightings }: Observed = { habits: [], sightings: [] },
): Charge[] =>
  [
    ...sentInVain.flatMap(chargesOfVainPatch),
    ...culprits.flatMap(chargesOfCulprit),
    ...looping.flatMap((entry) => entry.loops.flatMap((loop) => chargesOfLoop(entry, loop))),
    ...habits.flatMap(chargesOfSuiteHabit),
  ].map((charge) => ({
    ...charge,
    mayBeSuite: mayBeSuite(charge, sharesUser),
    sightings: sightings.filter((sighting) => shows(sighting, charge)),
  }));

export const signatureText = ({ writer, kind, rule, path }: Signature): string =>
  `${rule} by ${writer} on ${kind}${path && ` at ${path}`}`;

/** Each once, in a fixed order, and with nothing else. */
export function signaturesOf(signatures: readonly Signature[]): Signature[] {
  const bare = signatures.map(({ writer, kind, rule, path }) => ({ writer, kind, rule, path }));
  const byText = new Map(bare.map((signature) => [JSON.stringify(signature), signature]));
  return [...byText].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, signature]) => signature);
}

/** An entry with no path accepts a patch that is sent in vain too, since that is all that a webhook sees of one. */
const accepts = ({ writer, kind, rule, path }: Signature, charge: Charge): boolean =>
  kind === charge.kind &&
  charge.rules.includes(rule) &&
  compileGlob(writer)(charge.writer) &&
  (compileGlob(path)(charge.path) || (rule === 'wasted' && path === ''));

export function gateOf(charges: readonly Charge[], baseline: readonly Signature[], failOn: readonly string[]): Gate {
  const isAccepted = (charge: Charge): boolean => baseline.some((entry) => accepts(entry, charge));
  const fails = ({ rules }: Charge): boolean => rules.some((rule) => failOn.includes(rule));
  const rest = charges.filter((charge) => !isAccepted(charge));
  return {
    failing: rest.filter((charge) => !charge.mayBeSuite && fails(charge)),
    passing: rest.filter((charge) => !charge.mayBeSuite && !fails(charge)),
    mayBeSuite: rest.filter((charge) => charge.mayBeSuite),
    accepted: charges.filter(isAccepted),
    gone: baseline.filter((entry) => !charges.some((charge) => accepts(entry, charge))),
  };
}

/** An entry that still matches is kept as it is, since someone may have widened it with a `*`. */
export function updatedBaseline(charges: readonly Charge[], baseline: readonly Signature[]): Signature[] {
  const { passing: fresh, gone } = gateOf(charges, baseline, []);
  return signaturesOf([...baseline.filter((entry) => !gone.includes(entry)), ...fresh]);
}
