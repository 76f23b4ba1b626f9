// Step 3: what each rule finds in the write.
import type { ReviewContext } from '../history/context.js';
import type { RuleSettings } from '../policy/settings.js';
import { withRootCause } from '../rules/causes.js';
import { RULES, type RuleName } from '../rules/list.js';
import type { Found, Rule } from '../rules/rule.js';

/** What one rule found, under its settings. */
export interface RuleResult {
  readonly rule: Rule<RuleName>;
  readonly config: RuleSettings;
  readonly found: Found;
}

/** A result that is in no loop is only counted as a repeat, unless its rule judges single writes. */
export const isFinding = ({ rule, found }: RuleResult): boolean =>
  found.loop !== undefined || rule.singleWrite !== undefined;

function askAbout(writes: Rule['looksAt'], context: ReviewContext): RuleResult[] {
  const results: RuleResult[] = [];
  for (const rule of RULES) {
    if (rule.looksAt !== writes) continue;
    const config = context.settings.of(rule);
    const found = config.action === 'Allow' ? undefined : rule.find(context, config);
    if (found) results.push({ rule, config, found: withRootCause(found, rule, context) });
  }
  return results;
}

export function askRules(context: ReviewContext): RuleResult[] {
  const { verb, source } = context.write;
  if (context.refusal) return askAbout('refusals', context);
  if (verb !== 'update') return askAbout('creations and deletions', context);
  return source.opaque ? [] : askAbout('updates', context);
}

/** These are asked later, since only the decision tells whether an update stores nothing. */
export const askIdleRules = (context: ReviewContext): RuleResult[] => askAbout('idle updates', context);
