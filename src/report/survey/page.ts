// One self-contained page: no script, and nothing fetched.
import { objectTitle } from '../text.js';
import { markup, type Markup } from './markup.js';
import { clientsPart } from './page-clients.js';
import { codeLines, culpritsPart, detail, pasteable } from './page-culprits.js';
import { STYLE, WRITER_COLOURS } from './page-style.js';
import type { LoopSummary, VainPatchSummary } from './summaries.js';
import type { LoopingObject } from './survey.js';
import type { Edit, Moment } from './timeline.js';
import {
  adviceOn,
  clockTime,
  headline,
  leadsIn,
  trafficOf,
  vainPatchesOf,
  writersOf,
  type SurveyReport,
} from './wording.js';

const MAX_DETAILED = 100;

const clockOf = (at: number): string => new Date(at).toISOString().slice(11, 23);

const unique = (items: readonly string[]): string[] => [...new Set(items)];

function rankingRow({ object, writesPerMinute, loops }: LoopingObject, index: number): Markup {
  const title = objectTitle(object);
  const paths = unique(loops.flatMap((loop) => loop.paths.map(({ path }) => path)));
  return markup`<tr><td class="number">${index + 1}</td>
<td>${index < MAX_DETAILED ? markup`<a href="#object-${index + 1}">${title}</a>` : title}</td>
<td class="number">${writesPerMinute}</td><td class="rule">${unique(loops.map(({ rule }) => rule)).join(', ')}</td>
<td><code>${paths.join(' ')}</code></td><td>${unique(loops.flatMap(({ writers }) => writers)).join(', ')}</td></tr>`;
}

function loopDetails(loop: LoopSummary): Markup {
  const [, ...otherRules] = loop.rules;
  const details = [
    loop.paths.map(({ path, values }) => [detail('Path', codeLines([path])), detail('Values', codeLines(values))]),
    detail('Writers', writersOf(loop)),
    detail('Likely fix', loop.likelyFix),
    detail('Policy', pasteable(loop.policy) ?? loop.noRemedy),
    detail('GitOps rule', pasteable(loop.gitOpsRule)),
  ];
  const also = otherRules.length > 0 && markup` <span class="muted">(also ${otherRules.join(', ')})</span>`;
  return markup`<h4><span class="rule">${loop.rule}</span>${also}</h4><dl>${details}</dl>`;
}

const diffOf = (edits: readonly Edit[]): Markup[] =>
  edits.map(
    ({ path, before, after }) => markup`<div class="diff">${path}<del>${before}</del><ins>${after}</ins></div>`,
  );

/** A lane for each writer, with a dot for each of its writes. */
function lanes(timeline: readonly Moment[]): Markup[] {
  const first = timeline[0]?.at ?? 0;
  const last = timeline.at(-1)?.at ?? 0;
  const dot = ({ at, verb }: Moment): Markup =>
    markup`<circle cx="${(1 + (98 * (at - first)) / Math.max(last - first, 1)).toFixed(1)}%" cy="50%" r="5"><title>${clockOf(at)} ${verb}</title></circle>`;
  return unique(timeline.map(({ writer }) => writer)).map(
    (writer, index) => markup`<div class="lane w${index % WRITER_COLOURS.length}"><span>${writer}</span>
<svg role="img" aria-label="The writes of ${writer}"><line x1="0" x2="100%" y1="50%" y2="50%"/>${timeline.filter((moment) => moment.writer === writer).map(dot)}</svg></div>`,
  );
}

function timelineOf(timeline: readonly Moment[]): Markup | undefined {
  const first = timeline[0];
  const last = timeline.at(-1);
  if (!first || !last) return undefined;
  const rows = timeline.map(
    ({ at, writer, verb, edits }) =>
      markup`<tr><td class="number">${clockOf(at)}</td><td>${writer}</td><td>${edits.length > 0 ? diffOf(edits) : verb}</td></tr>`,
  );
  return markup`<h4>Who wrote when <span class="muted">(${clockOf(first.at)} to ${clockOf(last.at)} UTC)</span></h4>${lanes(timeline)}
${last.edits.length > 0 && markup`<h4>The last write, by ${last.writer}</h4>${diffOf(last.edits)}`}
<details><summary>The last ${timeline.length} writes, one by one</summary><div class="scroll"><table>
<tr><th>Time</th><th>Writer</th><th>Change</th></tr>${rows}</table></div></details>`;
}

const objectSection = ({ object, loops, timeline }: LoopingObject, index: number): Markup =>
  markup`<section id="object-${index + 1}"><h3>${index + 1}. ${objectTitle(object)}</h3>
${loops.map(loopDetails)}${timelineOf(timeline)}</section>\n`;

function vainSection(vain: VainPatchSummary): Markup {
  const fields = codeLines(vain.fields.map(({ path, because }) => `${path}: ${because}`));
  const details = [
    detail('Writes', vainPatchesOf(vain)),
    detail('Fields', fields),
    detail('Likely fix', vain.likelyFix),
  ];
  return markup`<section><h3>${vain.writer}</h3><dl>${details}</dl></section>\n`;
}

export function pageOf(report: SurveyReport): string {
  const { culprits, looping, sentInVain, statusOnly, startedAt } = report;
  const notes = [...leadsIn(report), ...report.notes];
  const paragraphs = (lines: readonly string[]): Markup[] => lines.map((line) => markup`<p>${line}</p>`);
  const ranking = markup`<h2>Looping objects</h2><div class="scroll"><table id="ranking">
<tr><th></th><th>Object</th><th class="number">Writes a minute</th><th>Rule</th><th>Paths</th><th>Writers</th></tr>
${looping.map(rankingRow)}</table></div>`;
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Reconcile loops</title><style>${STYLE}</style></head>
<body><h1>Reconcile loops</h1><p class="muted">${headline(report)} Found by deadband, from ${clockTime(startedAt)} UTC.</p>
${culpritsPart(culprits)}${clientsPart(report.clients ?? [])}${looping.length > 0 && ranking}${looping.slice(0, MAX_DETAILED).map(objectSection)}
${sentInVain.length > 0 && markup`<h2>Patches sent in vain</h2>${sentInVain.map(vainSection)}`}
${statusOnly.length > 0 && markup`<h2>Status-only updates</h2>${paragraphs([...statusOnly.map(trafficOf), ...adviceOn(statusOnly)])}`}
${notes.length > 0 && markup`<h2>What this page can't show</h2>${paragraphs(notes)}`}</body></html>
`.source;
}
