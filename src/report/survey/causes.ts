// What `check` tells an operator's author: each root cause once, with its field and its fix.
import type { Palette } from '../palette.js';
import { counted, objectTitle, printable } from '../text.js';
import { signaturesOf, signatureText, type Charge, type Evidence, type Gate, type Signature } from './gate.js';
import { field, linesOf, loopLines, sentencesOf, vainLines } from './terminal.js';
import { headline, type SurveyReport } from './wording.js';

export interface RootCause {
  readonly evidence: Evidence;
  readonly charges: Charge[];
}

const rankOf = (evidence: Evidence): number => ('vain' in evidence ? 0 : 'loop' in evidence ? 1 : 2);

const fieldOf = ({ kind, rule, path }: Charge): string => `${kind} ${path || rule}`;

/** A controller that requeues after a patch sent in vain resends its other objects too. */
const isResent = ({ rule, path }: Charge): boolean => rule === 'wasted' && path === '';

/** Evidence that has no field of its own joins the cause that has it. */
export function rootCausesOf(charges: readonly Charge[]): RootCause[] {
  const [causes, byField] = [new Map<Evidence, RootCause>(), new Map<string, RootCause>()];
  const vainByWriter = new Map<string, RootCause>();
  for (const charge of charges.toSorted((a, b) => rankOf(a.evidence) - rankOf(b.evidence))) {
    const { evidence } = charge;
    const driver = isResent(charge) ? vainByWriter.get(charge.writer) : undefined;
    const cause = causes.get(evidence) ?? byField.get(fieldOf(charge)) ?? driver ?? { evidence, charges: [] };
    cause.charges.push(charge);
    causes.set(evidence, cause);
    if ('vain' in evidence) vainByWriter.set(charge.writer, cause);
    if (!byField.has(fieldOf(charge))) byField.set(fieldOf(charge), cause);
  }
  return [...new Set(causes.values())];
}

export function titleOf({ charges }: RootCause): string {
  const [first] = charges;
  const others = new Set(charges.flatMap(({ path }) => path || [])).size - 1;
  return first ? signatureText(first) + (others > 0 ? `, and ${counted(others, 'more field')}` : '') : '';
}

export function causeLines({ evidence, charges }: RootCause, paint: Palette, showPolicies = false): string[] {
  if ('vain' in evidence) {
    const resent = [...new Set(charges.filter(isResent).map(({ kind }) => kind))].join(', ');
    const also = resent ? [`It resends these too, which may end with this fix: ${resent}`] : [];
    return [...vainLines(evidence.vain, paint), ...field('also', also, paint)];
  }
  if ('loop' in evidence) {
    const { object, loop } = evidence;
    const shown = showPolicies ? loop : { ...loop, policy: undefined, noRemedy: undefined, gitOpsRule: undefined };
    return [...field('object', [objectTitle(object)], paint), ...loopLines(shown, paint)];
  }
  const { culprit, habit } = evidence;
  return [
    ...field('writes', [`${counted(habit.repeats, 'repeat')}, such as on ${habit.examples.join(', ')}`], paint),
    ...field('paths', habit.paths, paint),
    ...field('fix', sentencesOf(habit.likelyFix), paint),
    ...field('policy', showPolicies ? [...linesOf(culprit.policy), ...sentencesOf(culprit.noRemedy)] : [], paint),
  ];
}

export function checkText(report: SurveyReport, gate: Gate, paint: Palette, showPolicies?: boolean): string {
  const failing = rootCausesOf(gate.failing).map((cause, index) =>
    [paint.bold(`${index + 1}. ${printable(titleOf(cause))}`), ...causeLines(cause, paint, showPolicies)].join('\n'),
  );
  const list = (title: string, signatures: readonly Signature[]): string[] =>
    signatures.length > 0
      ? [[title, ...signaturesOf(signatures).map((one) => `   ${printable(signatureText(one))}`)].join('\n')]
      : [];
  return [
    failing.length > 0 ? paint.red('These fail the check') : paint.green('No finding fails the check.'),
    ...failing,
    ...list(paint.bold('Accepted by the baseline'), gate.accepted),
    ...list(paint.bold('Left out by --fail-on'), gate.passing),
    ...list(`${paint.bold('The suite may do these on purpose')}, so they do not fail`, gate.mayBeSuite),
    ...list(`${paint.bold('In the baseline, but no longer found')} (--update-baseline takes these out)`, gate.gone),
    [headline(report), ...report.notes.map((note) => paint.dim(printable(note)))].join('\n'),
    ...(failing.length > 0 ? [paint.red(`Failed: ${counted(failing.length, 'finding')}.`)] : []),
  ].join('\n\n');
}

/** A workflow command for GitHub Actions, which shows it on the run and on the pull request. */
export function annotationOf(title: string, lines: readonly string[]): string {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const message = lines.map((line) => line.trim()).join('\n');
  return `::error title=${escaped(`deadband: ${printable(title)}`, /[%:,]/g)}::${escaped(message, /[%\r\n]/g)}`;
}
