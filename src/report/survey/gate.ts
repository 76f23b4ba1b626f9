// What fails `check`: its findings, named so that they are the same from run to run, less those that a baseline accepts.
import { compileGlob } from '../../diff/pattern.js';
import { isControlPlane } from '../../policy/control-plane.js';
import type { KindName } from '../../schema/shape.js';
import type { CulpritSummary, HabitSummary, LoopSummary, VainPatchSummary } from './summaries.js';
import type { LoopingObject, SurveyResult } from './survey.js';

/** Test objects have random names, so none is part of it. In a baseline, `*` in the writer or path matches any text. */
export interface Signature {
  readonly writer: string;
  /** `Kind`, or `Kind.group`. */
  readonly kind: string;
  readonly rule: string;
  /** With `*` for list items. Empty for writes that change nothing. */
  readonly path: string;
}

export type Evidence =
  | { readonly vain: VainPatchSummary }
  | { readonly culprit: CulpritSummary; readonly habit: HabitSummary }
  | { readonly object: LoopingObject['object']; readonly loop: LoopSummary };

export interface Charge extends Signature {
  /** Which of a fight's rules fires first depends on timing, so each of them can fail it, or accept it. */
  readonly rules: readonly string[];
  readonly evidence: Evidence;
}

export interface Gate {
  readonly failing: readonly Charge[];
  readonly accepted: readonly Charge[];
  /** Those of rules that are not to fail it. */
  readonly passing: readonly Charge[];
  /** The baseline's entries that nothing matched. */
  readonly gone: readonly Signature[];
}

/** A loop at a client's rate limit comes back to each object too seldom to be `persistent`. */
const TIRELESS = { objects: 3, repeatsOnEach: 4, repeatsPerMinute: 60 };

const kindOf = ({ group, kind }: Omit<KindName, 'version'>): string => (group ? `${kind}.${group}` : kind);

function chargesFor(writer: string, rules: readonly string[], paths: readonly string[], evidence: Evidence): Charge[] {
  const [rule = ''] = rules;
  const kind = kindOf(
    'vain' in evidence ? evidence.vain.object : 'loop' in evidence ? evidence.object : evidence.habit,
  );
  return (paths.length > 0 ? paths : ['']).map((path) => ({
    writer,
    kind,
    rule,
    rules,
    evidence,
    path: path.replace(/\/\d+(?=\/|$)/g, '/*'),
  }));
}

function failsOn(
  { persistent, incidental, repeats }: HabitSummary,
  { objects, repeatsPerMinute }: CulpritSummary,
): boolean {
  const isTireless = objects >= TIRELESS.objects && repeatsPerMinute >= TIRELESS.repeatsPerMinute;
  return !incidental && (persistent || (isTireless && repeats >= TIRELESS.repeatsOnEach * objects));
}

/** The habits of Kubernetes' own controllers are not an operator's to fix. A loop that they are in still counts. */
function chargesOfCulprit(culprit: CulpritSummary): Charge[] {
  const { user = culprit.writer, habits } = culprit;
  if (isControlPlane(user)) return [];
  return habits
    .filter((habit) => failsOn(habit, culprit))
    .flatMap((habit) => (habit.rule ? chargesFor(user, [habit.rule], habit.paths, { culprit, habit }) : []));
}

function chargesOfVainPatch(vain: VainPatchSummary): Charge[] {
  const [{ user = vain.writer }, paths] = [vain, vain.fields.map(({ path }) => path)];
  return isControlPlane(user) ? [] : chargesFor(user, ['wasted'], paths, { vain });
}

function chargesOfLoop(object: LoopingObject['object'], loop: LoopSummary): Charge[] {
  const [paths, evidence] = [loop.paths.map(({ path }) => path), { object, loop }];
  return (loop.users.length > 0 ? loop.users : loop.writers).flatMap((writer) =>
    chargesFor(writer, loop.rules, paths, evidence),
  );
}

export const chargesIn = ({ culprits, looping, sentInVain }: SurveyResult): Charge[] => [
  ...sentInVain.flatMap(chargesOfVainPatch),
  ...culprits.flatMap(chargesOfCulprit),
  ...looping.flatMap(({ object, loops }) => loops.flatMap((loop) => chargesOfLoop(object, loop))),
];

export const signatureText = ({ writer, kind, rule, path }: Signature): string =>
  `${rule} by ${writer} on ${kind}${path && ` at ${path}`}`;

/** Each once, in a fixed order, and with nothing else. */
export function signaturesOf(signatures: readonly Signature[]): Signature[] {
  const bare = signatures.map(({ writer, kind, rule, path }) => ({ writer, kind, rule, path }));
  const byText = new Map(bare.map((signature) => [JSON.stringify(signature), signature]));
  return [...byText].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, signature]) => signature);
}

const accepts = ({ writer, kind, rule, path }: Signature, charge: Charge): boolean =>
  kind === charge.kind &&
  charge.rules.includes(rule) &&
  compileGlob(writer)(charge.writer) &&
  compileGlob(path)(charge.path);

export function gateOf(charges: readonly Charge[], baseline: readonly Signature[], failOn: readonly string[]): Gate {
  const isAccepted = (charge: Charge): boolean => baseline.some((entry) => accepts(entry, charge));
  const fails = ({ rules }: Charge): boolean => rules.some((rule) => failOn.includes(rule));
  return {
    failing: charges.filter((charge) => !isAccepted(charge) && fails(charge)),
    passing: charges.filter((charge) => !isAccepted(charge) && !fails(charge)),
    accepted: charges.filter(isAccepted),
    gone: baseline.filter((entry) => !charges.some((charge) => accepts(entry, charge))),
  };
}

/** An entry that still matches is kept as it is, since someone may have widened it with a `*`. */
export function updatedBaseline(charges: readonly Charge[], baseline: readonly Signature[]): Signature[] {
  const { accepted, gone } = gateOf(charges, baseline, []);
  const known = new Set(accepted);
  return signaturesOf([
    ...baseline.filter((entry) => !gone.includes(entry)),
    ...charges.filter((charge) => !known.has(charge)),
  ]);
}
