import type { RuleName } from '../policy/spec.js';
import { churn } from './churn.js';
import { growth } from './growth.js';
import { oscillation } from './oscillation.js';
import { overwrite } from './overwrite.js';
import { recreate } from './recreate.js';
import { redundant } from './redundant.js';
import { rejected } from './rejected.js';
import type { Rule } from './rule.js';
import { wasted } from './wasted.js';

/** Where two could stop a write, or explain a loop, the earlier one does. */
const BY_NAME: Record<RuleName, Rule> = {
  rejected,
  recreate,
  growth,
  overwrite,
  oscillation,
  churn,
  redundant,
  wasted,
};

export const RULES = Object.values(BY_NAME);

export const ruleNamed = (name: RuleName): Rule => BY_NAME[name];
