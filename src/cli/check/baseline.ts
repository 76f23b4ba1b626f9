// The file of findings that a project has accepted.
import { parseDocuments } from '../../cluster/connection/kubectl-yaml.js';
import { YIELDS } from '../../engine/outcome.js';
import { RULE_NAMES } from '../../rules/list.js';
import { CLIENT_RULES } from '../../report/suite/client-rules.js';
import type { Signature } from '../../report/survey/gate.js';
import { member, textAt } from '../../schema/json.js';
import { UsageError } from '../exit.js';
import { nameOfFile, readText } from '../files/documents.js';

export const baselineText = (accepted: readonly Signature[]): string => `${JSON.stringify({ accepted }, null, 2)}\n`;

/** An empty file accepts nothing. */
export async function readBaseline(file: string): Promise<Signature[]> {
  const errorAt = (line: number, message: string) => new UsageError(`${nameOfFile(file)}:${line}: ${message}`);
  return parseDocuments(await readText(file), errorAt).flatMap(({ value, lineOf }) => {
    const entries = member(value, 'accepted');
    if (!Array.isArray(entries)) throw errorAt(lineOf([]), 'this is no baseline: it has no list called "accepted"');
    return entries.map((entry, index) => {
      const writer = textAt(entry, 'writer');
      const kind = textAt(entry, 'kind');
      const rule = textAt(entry, 'rule');
      const path = textAt(entry, 'path') ?? '';
      const line = lineOf(['accepted', index]);
      if (!writer || !kind || !rule) throw errorAt(line, 'an entry needs a writer, a kind and a rule');
      if (![...RULE_NAMES, ...CLIENT_RULES, YIELDS].includes(rule))
        throw errorAt(line, `rule must be one of ${[...RULE_NAMES, ...CLIENT_RULES].join(', ')}`);
      return { writer, kind, rule, path };
    });
  });
}
