// A label selector as kubectl's `-l` spells it, in the form that a webhook configuration takes.
import type { LabelSelector } from '../../policy/spec.js';

type Requirement = NonNullable<LabelSelector['matchExpressions']>[number];

const TERM = /^(!)?\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;

/** A comma that is not inside parentheses. */
const BETWEEN_TERMS = /,(?![^(]*\))/;

function requirementOf(term: string): Requirement {
  const [, not, key, sign, value, word, list] = TERM.exec(term.trim()) ?? [];
  const values = (value ?? list)?.split(',').map((item) => item.trim());
  if (!key || (not && values)) throw new Error(`"${term}" is no label selector, such as app=web or tier in (a,b)`);
  if (!values) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
  return { key, operator: sign === '!=' || word === 'notin' ? 'NotIn' : 'In', values };
}

export const parseLabelSelector = (text = ''): LabelSelector => ({
  matchExpressions: text.trim() ? text.split(BETWEEN_TERMS).map(requirementOf) : [],
});
