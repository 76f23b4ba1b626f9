import { churn } from './churn.js';
import { growth } from './growth.js';
import { oscillation } from './oscillation.js';
import { overwrite } from './overwrite.js';
import { recreate } from './recreate.js';
import { redundant } from './redundant.js';
import { rejected } from './rejected.js';
import type { Rule } from './rule.js';
import { wasted } from './wasted.js';

/** Every rule. Where two could stop a write, or explain a loop, the earlier one does. */
export const RULES = [rejected, recreate, growth, overwrite, oscillation, churn, redundant, wasted];

export type RuleName = (typeof RULES)[number]['name'];

export const RULE_NAMES = RULES.map(({ name }) => name);

const BY_NAME = new Map<string | undefined, Rule<RuleName>>(RULES.map((rule) => [rule.name, rule]));

/** Nothing for a name that is no rule's, such as `yields`, which is a policy's own. */
export function ruleNamed(name: RuleName): Rule<RuleName>;
export function ruleNamed(name: string | undefined): Rule<RuleName> | undefined;
export function ruleNamed(name: string | undefined): Rule<RuleName> | undefined {
  return BY_NAME.get(name);
}

/** Whether the rule of this name is about updates that store nothing. */
export const isIdleRule = (name: string | undefined): boolean => ruleNamed(name)?.looksAt === 'idle updates';

/** Whether the rule of this name is about a value that goes back and forth. */
export const isFlipRule = (name: string | undefined): boolean => ruleNamed(name)?.remedy === 'hold-flips';
