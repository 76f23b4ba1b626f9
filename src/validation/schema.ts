// The one schema of a policy's spec. The Ajv validator and the CRDs are made from it.
import { optionalFields } from '../policy/fields.js';
import type { RuleSpec } from '../policy/settings.js';
import { COMMON_FIELDS, type PolicySpec } from '../policy/spec.js';
import { RULES, type RuleName } from '../rules/list.js';

export const SPEC_SCHEMA = optionalFields('What to look for in writes, and what to do about it.', {
  ...COMMON_FIELDS,
  ...Object.fromEntries(RULES.map(({ name, policyFields }) => [name, policyFields])),
});

export type SpecWithRules = PolicySpec & Partial<Record<RuleName, RuleSpec>>;
