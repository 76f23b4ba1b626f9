import type { Palette } from '../palette.js';
import { counted, objectTitle, printable } from '../text.js';
import { clientsText } from './clients-text.js';
import type { CulpritSummary, LoopSummary, VainPatchSummary } from './summaries.js';
import type { LoopingObject } from './survey.js';
import {
  activityOf,
  adviceOn,
  extentOf,
  hasLoop,
  headline,
  leadsIn,
  ratesOf,
  trafficOf,
  vainPatchesOf,
  writersOf,
  type SurveyReport,
} from './wording.js';

const MAX_DETAILED = 20;
const MAX_CULPRITS = 5;
const MAX_KINDS = 10;

const LABEL_WIDTH = 9;

/** A label, and beside it lines of users' text. */
export function field(label: string, lines: readonly string[], paint: Palette): string[] {
  return lines.map(
    (line, index) => `   ${paint.dim((index === 0 ? label : '').padEnd(LABEL_WIDTH))}${printable(line)}`,
  );
}

export const linesOf = (yaml?: string): string[] => yaml?.trimEnd().split('\n') ?? [];

export const sentencesOf = (text?: string): string[] => text?.split(/(?<=\.) (?=[A-Z])/) ?? [];

function culpritLines(culprit: CulpritSummary, paint: Palette): string[] {
  return [
    ...field('rule', culprit.rule ? [culprit.rule] : [], paint),
    ...field('rate', [ratesOf(culprit)], paint),
    ...field('when', [activityOf(culprit)], paint),
    ...field('on', [extentOf(culprit), `such as ${culprit.examples.join(', ')}`], paint),
    ...field('paths', culprit.paths, paint),
    ...field('against', culprit.opponents, paint),
    ...field('fix', sentencesOf(culprit.likelyFix), paint),
    ...field('note', sentencesOf(culprit.note), paint),
    ...field('policy', [...linesOf(culprit.policy), ...sentencesOf(culprit.noRemedy)], paint),
  ];
}

function culpritText(culprit: CulpritSummary, rank: number, paint: Palette): string {
  const title = paint.bold(
    `${culprit.state === 'Looping' ? `Culprit ${rank}` : 'Wasteful'}: ${printable(culprit.writer)}`,
  );
  return rank > MAX_CULPRITS
    ? `${title}  ${ratesOf(culprit)}`
    : `${[title, ...culpritLines(culprit, paint)].join('\n')}\n`;
}

export function loopLines(loop: LoopSummary, paint: Palette): string[] {
  return [
    `   ${paint.dim('rule'.padEnd(LABEL_WIDTH))}${paint.red(loop.rule)}${loop.rules.length > 1 ? ` (also ${loop.rules.slice(1).join(', ')})` : ''}`,
    ...loop.paths.flatMap(({ path, values }) => [...field('path', [path], paint), ...field('values', values, paint)]),
    ...field('writers', [writersOf(loop)], paint),
    ...field('fix', sentencesOf(loop.likelyFix), paint),
    ...field('policy', [...linesOf(loop.policy), ...sentencesOf(loop.noRemedy)], paint),
    ...field('gitops', linesOf(loop.gitOpsRule), paint),
  ];
}

export const vainLines = (vain: VainPatchSummary, paint: Palette): string[] => [
  ...field('writes', [vainPatchesOf(vain)], paint),
  ...[...new Set(vain.fields.map(({ because }) => because))].flatMap((reason) => [
    ...field(
      'fields',
      vain.fields.flatMap(({ path, because }) => (because === reason ? path : [])),
      paint,
    ),
    ...field('why', [reason], paint),
  ]),
  ...field('fix', sentencesOf(vain.likelyFix), paint),
];

const vainText = (vain: VainPatchSummary, paint: Palette): string =>
  `${[paint.bold(`Sent in vain: ${printable(vain.writer)}`), ...vainLines(vain, paint)].join('\n')}\n`;

const notesText = (report: SurveyReport, paint: Palette): string[] =>
  [...leadsIn(report), ...report.notes].map((note) => paint.dim(printable(note)));

function objectText(
  { object, writesPerMinute, loops }: LoopingObject,
  rank: number,
  report: SurveyReport,
  paint: Palette,
): string {
  const title = `${paint.bold(`${rank}. ${printable(objectTitle(object))}`)}  ${counted(writesPerMinute, report.counting)} a minute`;
  return rank > MAX_DETAILED
    ? title
    : `${title}\n${loops.map((loop) => loopLines(loop, paint).join('\n')).join('\n\n')}\n`;
}

export function surveyText(report: SurveyReport, paint: Palette): string {
  const { culprits, looping, statusOnly, sentInVain } = report;
  const traffic = [...statusOnly.slice(0, MAX_KINDS).map(trafficOf), ...adviceOn(statusOnly)];
  const inState = (state: CulpritSummary['state']): string[] =>
    culprits.flatMap((culprit, index) => (culprit.state === state ? culpritText(culprit, index + 1, paint) : []));
  return [
    ...inState('Looping'),
    `${(hasLoop(report) ? paint.bold : paint.green)(headline(report))}\n`,
    ...looping.map((entry, index) => objectText(entry, index + 1, report, paint)),
    ...sentInVain.slice(0, MAX_DETAILED).map((vain) => vainText(vain, paint)),
    ...inState('Wasteful'),
    ...(looping.length > MAX_DETAILED ? [`The first ${MAX_DETAILED} are shown in full; -o json has them all.\n`] : []),
    ...clientsText(report.clients ?? [], paint),
    ...(traffic.length > 0
      ? [paint.bold('Status-only updates'), ...traffic.map((line) => `   ${printable(line)}`), '']
      : []),
    ...notesText(report, paint),
  ]
    .join('\n')
    .trimEnd();
}
