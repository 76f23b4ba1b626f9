// What `check` tells an operator's author: each root cause once, with its field, a request to look at, and its fix.
import { isIdleRule } from '../../rules/list.js';
import type { Palette } from '../palette.js';
import type { Example, Sighting } from '../suite/sightings.js';
import { clip, counted, objectTitle } from '../text.js';
import { signaturesOf, signatureText, type CheckFinding, type Evidence } from './gate.js';
import type { CulpritSummary } from './summaries.js';
import { field, linesOf, loopLines, sentencesOf, vainLines } from './terminal.js';
import { activityOf, ratesOf } from './wording.js';

export interface RootCause {
  readonly evidence: Evidence;
  readonly findings: CheckFinding[];
}

const MAX_EXAMPLES = 2;
const MAX_BODY = 600;

/** A sort of write that is much rarer than the commonest is likely a test's own. */
const LEAST_SHARE = 0.25;

/** The evidence that says the most comes first. */
const rankOf = (evidence: Evidence): number =>
  ['vain', 'loop', 'habit', 'overall', 'client'].findIndex((key) => key in evidence);

const fieldOf = ({ kind, rule, path }: CheckFinding): string => `${kind} ${path || rule}`;

const isIdle = ({ rule, path }: CheckFinding): boolean => isIdleRule(rule) && path === '';

const sightingsOf = (findings: readonly CheckFinding[]): Sighting[] =>
  [...new Set(findings.flatMap(({ sightings = [] }) => sightings))].sort((a, b) => b.writes - a.writes);

/**
 * A controller that requeues after a patch sent in vain applies the other children of that owner again. An apply is no
 * fault by itself. An idle update or patch is, and it would stay after this fix.
 */
function isAppliedBeside(finding: CheckFinding, { evidence, findings }: RootCause): boolean {
  const [sighting] = sightingsOf([finding]);
  if (!('vain' in evidence) || !isIdle(finding) || !sighting?.isApply) return false;
  const isRelated = ({ example, relatives }: Sighting): boolean =>
    example.user === finding.writer && [...relatives].some((uid) => sighting.relatives.has(uid));
  return sightingsOf(findings).some(isRelated);
}

/** Groups the findings that share their evidence or a field. The most detailed evidence stands for each group. */
export function rootCausesOf(findings: readonly CheckFinding[]): RootCause[] {
  const causes = new Map<Evidence, RootCause>();
  const byField = new Map<string, RootCause>();
  for (const finding of findings.toSorted((a, b) => rankOf(a.evidence) - rankOf(b.evidence))) {
    const { evidence } = finding;
    const known =
      causes.get(evidence) ??
      byField.get(fieldOf(finding)) ??
      [...causes.values()].find((one) => isAppliedBeside(finding, one));
    const cause = known ?? { evidence, findings: [] };
    cause.findings.push(finding);
    causes.set(evidence, cause);
    if (!byField.has(fieldOf(finding))) byField.set(fieldOf(finding), cause);
  }
  return [...new Set(causes.values())];
}

export function titleOf({ findings }: RootCause): string {
  const [first] = findings;
  const others = new Set(findings.flatMap(({ path }) => path || [])).size - 1;
  return first ? signatureText(first) + (others > 0 ? `, and ${counted(others, 'more field')}` : '') : '';
}

const ownSightingsOf = ({ evidence, findings }: RootCause): Sighting[] =>
  sightingsOf(findings.filter((finding) => finding.evidence === evidence));

/** One write for each user and field manager, so that each side of a fight has an example. */
function examplesOf(cause: RootCause): Example[] {
  const sightings = ownSightingsOf(cause);
  const least = LEAST_SHARE * (sightings[0]?.writes ?? 0);
  const examples = sightings.filter(({ writes }) => writes >= least).map(({ example }) => example);
  const senderOf = ({ user, fieldManager }: Example): string => [user, fieldManager].join();
  return examples
    .filter((example, index) => examples.findIndex((other) => senderOf(other) === senderOf(example)) === index)
    .slice(0, MAX_EXAMPLES);
}

/** A habit of idle writes mixes updates, patches and subresources. Its fix must be for the sort that is shown. */
function fixOf(cause: RootCause): string | undefined {
  const { evidence, findings } = cause;
  if ('vain' in evidence) return evidence.vain.likelyFix;
  if ('loop' in evidence) return evidence.loop.likelyFix;
  if ('client' in evidence) return evidence.client.likelyFix;
  const seen = ownSightingsOf(cause)[0]?.fix;
  if ('overall' in evidence) return seen;
  const { likelyFix } = evidence.habit;
  return seen && findings.every(isIdle) && !likelyFix?.startsWith(seen) ? seen : likelyFix;
}

/** A root cause as `-o json` gives it. */
export const summaryOfCause = (cause: RootCause) => ({
  title: titleOf(cause),
  findings: signaturesOf(cause.findings),
  likelyFix: fixOf(cause),
  examples: examplesOf(cause),
});

function exampleLines(example: Example, paint: Palette): string[] {
  const { time, verb, subresource, user, fieldManager, object, request, body, startedIn, test } = example;
  const target = subresource ? `the ${subresource} of ${object}` : object;
  const sender = `${user ?? 'unknown'}${fieldManager ? `, with the field manager ${fieldManager}` : ''}`;
  return [
    ...field('example', [`${verb} of ${target}`], paint),
    ...field('from', [sender], paint),
    ...field('at', [time + (startedIn ? `, in ${startedIn}` : '')], paint),
    ...field('test', test ? [test] : [], paint),
    ...field('request', [request ?? [], body ? clip(body, MAX_BODY) : []].flat(), paint),
  ];
}

const clientLines = (client: CulpritSummary, paint: Palette): string[] => [
  ...field('client', [client.writer], paint),
  ...field('rate', [ratesOf(client)], paint),
  ...field('when', [activityOf(client)], paint),
  ...field('request', client.examples, paint),
  ...field('fix', sentencesOf(client.likelyFix), paint),
];

type HabitEvidence = Extract<Evidence, { habit: unknown } | { overall: unknown }>;

function habitLines(cause: RootCause, evidence: HabitEvidence, paint: Palette, showPolicies: boolean): string[] {
  const change = examplesOf(cause)[0]?.change;
  const valuesAndFix = [
    ...field('values', change ? [change.before, change.after] : [], paint),
    ...field('fix', sentencesOf(fixOf(cause)), paint),
  ];
  if ('overall' in evidence) {
    const { rule, writes, objects } = evidence.overall;
    const what = isIdleRule(rule) ? 'updates stored nothing' : 'writes put a new time in a message';
    return [...field('writes', [`${writes} ${what}, on ${counted(objects, 'object')}`], paint), ...valuesAndFix];
  }
  const { culprit, habit } = evidence;
  return [
    ...field('writes', [`${counted(habit.repeats, 'repeat')}, such as on ${habit.examples.join(', ')}`], paint),
    ...field('paths', habit.paths, paint),
    ...valuesAndFix,
    ...field('policy', showPolicies ? [...linesOf(culprit.policy), ...sentencesOf(culprit.noRemedy)] : [], paint),
  ];
}

function evidenceLines(cause: RootCause, paint: Palette, showPolicies: boolean): string[] {
  const { evidence, findings } = cause;
  if ('vain' in evidence) {
    const applied = [...new Set(findings.filter(isIdle).map(({ kind }) => kind))].join(', ');
    const also = applied ? [`It resends these too, which may end with this fix: ${applied}`] : [];
    return [...vainLines(evidence.vain, paint), ...field('also', also, paint)];
  }
  if ('loop' in evidence) {
    const { object, loop } = evidence;
    const shown = showPolicies ? loop : { ...loop, policy: undefined, noRemedy: undefined, gitOpsRule: undefined };
    return [...field('object', [objectTitle(object)], paint), ...loopLines(shown, paint)];
  }
  if ('client' in evidence) return clientLines(evidence.client, paint);
  return habitLines(cause, evidence, paint, showPolicies);
}

export const causeLines = (cause: RootCause, paint: Palette, showPolicies = false): string[] => [
  ...evidenceLines(cause, paint, showPolicies),
  ...examplesOf(cause).flatMap((example) => exampleLines(example, paint)),
];
