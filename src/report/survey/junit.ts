import { paletteOf } from '../palette.js';
import { causeLines, rootCausesOf, titleOf } from './causes.js';
import { signaturesOf, signatureText, type Gate } from './gate.js';
import { markup } from './markup.js';

const PLAIN = paletteOf(false);

/**
 * A failed test case for each root cause, and for each other thing that went wrong. A passed one for each rule that
 * found nothing in a whole run, and a skipped one for each finding that the baseline accepts.
 */
export function junitOf(gate: Gate, rules: readonly string[], troubles: readonly string[], seconds: number): string {
  const failures = [
    ...rootCausesOf(gate.failing).map((cause) => {
      const name = titleOf(cause);
      return { name, message: name, details: causeLines(cause, PLAIN).join('\n') };
    }),
    ...troubles.map((message) => ({ name: 'the run completes', message, details: '' })),
  ];
  const passed = rules.filter(
    (rule) => troubles.length === 0 && !gate.failing.some((finding) => finding.rules.includes(rule)),
  );
  const accepted = signaturesOf(gate.accepted);
  const cases = [
    ...failures.map(({ name, message, details }) => ({
      name,
      result: markup`<failure message="${message}">${details}</failure>`,
    })),
    ...passed.map((rule) => ({ name: `no ${rule} loop`, result: '' })),
    ...accepted.map((one) => ({
      name: signatureText(one),
      result: markup`<skipped message="accepted by the baseline"/>`,
    })),
  ].map(({ name, result }) => markup`    <testcase classname="deadband" name="${name}">${result}</testcase>\n`);
  const skipped = accepted.length > 0 && markup` skipped="${accepted.length}"`;
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="deadband check" tests="${cases.length}" failures="${failures.length}"${skipped} time="${seconds}">
${cases}  </testsuite>
</testsuites>
`.source;
}
