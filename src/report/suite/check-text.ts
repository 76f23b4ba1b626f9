// What `check` prints.
import type { Palette } from '../palette.js';
import { causeLines, rootCausesOf, titleOf } from '../survey/causes.js';
import { signaturesOf, signatureText, type Gate, type Signature } from '../survey/gate.js';
import { headline, type SurveyReport } from '../survey/wording.js';
import { counted, printable } from '../text.js';
import { CLIENT_RULES, isClientRule } from './client-rules.js';

interface CheckResult {
  readonly report: SurveyReport;
  readonly gate: Gate;
  readonly failOn: readonly string[];
  /** What kept the run from being whole. */
  readonly troubles: readonly string[];
}

function verdictOf({ gate, troubles }: CheckResult, paint: Palette): string[] {
  const incomplete = [paint.red('The check is not complete'), ...troubles.map((one) => `   ${printable(one)}`)];
  const opening = troubles.length > 0 ? [incomplete.join('\n')] : [];
  if (gate.failing.length > 0) return [...opening, paint.red('These fail the check')];
  return troubles.length > 0 ? opening : [paint.green('No finding fails the check.')];
}

/** A survey's headline says "No loop found" unless a loop was hot, so it is used only when there is no finding at all. */
function totalsOf({ report, gate, troubles }: CheckResult): string {
  if ([gate.failing, gate.accepted, gate.passing, troubles].every(({ length }) => length === 0))
    return headline(report);
  const { writes, refusedWrites, counting, seconds } = report;
  const refused = refusedWrites > 0 ? ` and ${counted(refusedWrites, 'refused write')}` : '';
  return `Judged ${counted(writes, counting)}${refused} over ${seconds}s.`;
}

/** The hint repeats the rules in force, because --fail-on turns off each rule that it does not name. */
function clientsText({ gate, failOn }: CheckResult, paint: Palette): string[] {
  const lines = gate.passing.flatMap((finding) =>
    'client' in finding.evidence
      ? `${signatureText(finding)}, such as ${finding.evidence.client.examples[0] ?? ''}`
      : [],
  );
  const rules = [...new Set([...failOn, ...CLIENT_RULES])].join();
  const title = `${paint.bold('These clients poll or flood Events.')} To fail on these too, pass --fail-on ${rules}`;
  return lines.length > 0 ? [[title, ...new Set(lines.map((line) => `   ${printable(line)}`))].join('\n')] : [];
}

export function checkText(result: CheckResult, paint: Palette, showPolicies?: boolean): string {
  const { report, gate } = result;
  const failing = rootCausesOf(gate.failing).map((cause, index) =>
    [paint.bold(`${index + 1}. ${printable(titleOf(cause))}`), ...causeLines(cause, paint, showPolicies)].join('\n'),
  );
  const list = (title: string, signatures: readonly Signature[]): string[] =>
    signatures.length > 0
      ? [[title, ...signaturesOf(signatures).map((one) => `   ${printable(signatureText(one))}`)].join('\n')]
      : [];
  return [
    ...verdictOf(result, paint),
    ...failing,
    ...list(paint.bold('Accepted by the baseline'), gate.accepted),
    ...list(
      paint.bold('Left out by --fail-on'),
      gate.passing.filter(({ rule }) => !isClientRule(rule)),
    ),
    ...clientsText(result, paint),
    ...list(`${paint.bold('The suite may do these on purpose')}, so they do not fail`, gate.mayBeSuite),
    ...list(`${paint.bold('In the baseline, but no longer found')} (--update-baseline takes these out)`, gate.gone),
    [totalsOf(result), ...report.notes.map((note) => paint.dim(printable(note)))].join('\n'),
    ...(failing.length > 0 ? [paint.red(`Failed: ${counted(failing.length, 'finding')}.`)] : []),
  ].join('\n\n');
}

/** A workflow command for GitHub Actions, which shows it on the run and on the pull request. */
export function annotationOf(title: string, lines: readonly string[]): string {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const message = lines.map((line) => line.trim()).join('\n');
  return `::error title=${escaped(`deadband: ${printable(title)}`, /[%:,]/g)}::${escaped(message, /[%\r\n]/g)}`;
}
