// The top of the page: which writer, how bad, and what to apply.
import { markup, type Markup } from './markup.js';
import type { CulpritSummary } from './summaries.js';
import { activityOf, extentOf, ratesOf } from './wording.js';

const MAX_DETAILED = 20;

export const detail = (title: string, content?: string | Markup | readonly Markup[]): Markup | undefined =>
  content === undefined || (Array.isArray(content) && content.length === 0)
    ? undefined
    : markup`<dt>${title}</dt><dd>${content}</dd>`;

export const codeLines = (lines: readonly string[]): Markup[] => lines.map((line) => markup`<code>${line}</code>`);

export const pasteable = (yaml: string | undefined, isOpen = false): Markup | undefined =>
  yaml === undefined
    ? undefined
    : markup`<details${isOpen && markup` open`}><summary>The YAML</summary><pre>${yaml}</pre></details>`;

const rulesOf = ({ rule, habits }: CulpritSummary): string =>
  rule ?? [...new Set(habits.map((habit) => habit.rule ?? 'rate only'))].join(', ');

function row(culprit: CulpritSummary, index: number): Markup {
  const { writer, kinds, objects, repeatsPerMinute, storedPerMinute } = culprit;
  return markup`<tr><td class="number">${index + 1}</td>
<td>${index < MAX_DETAILED ? markup`<a href="#culprit-${index + 1}">${writer}</a>` : writer}</td>
<td class="number">${repeatsPerMinute}</td><td class="number">${storedPerMinute}</td>
<td class="number">${objects}</td><td class="word">${kinds.join(', ')}</td><td class="rule">${rulesOf(culprit)}</td>
<td class="word">${culprit.state}</td></tr>`;
}

function section(culprit: CulpritSummary, index: number): Markup {
  const { writer, examples, paths, opponents, likelyFix, note, policy, noRemedy } = culprit;
  const details = [
    detail('Rate', ratesOf(culprit)),
    detail('When', activityOf(culprit)),
    detail('On', `${extentOf(culprit)}, such as ${examples.join(', ')}`),
    detail('Paths', codeLines(paths)),
    detail('Against', opponents.join(', ') || undefined),
    detail('Likely fix', likelyFix),
    detail('Note', note),
    detail('Policy', pasteable(policy, index === 0) ?? noRemedy),
  ];
  return markup`<section id="culprit-${index + 1}"><h3>${index + 1}. ${writer}</h3><dl>${details}</dl></section>\n`;
}

export function culpritsPart(culprits: readonly CulpritSummary[]): Markup | undefined {
  if (culprits.length === 0) return undefined;
  return markup`<h2>Culprits</h2><div class="scroll"><table id="culprits">
<tr><th></th><th>Culprit</th><th class="number">Repeats a minute</th><th class="number">Stored</th>
<th class="number">Objects</th><th>Kinds</th><th>Rule</th><th>State</th></tr>
${culprits.map(row)}</table></div>${culprits.slice(0, MAX_DETAILED).map(section)}`;
}
