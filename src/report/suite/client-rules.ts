/** A suite polls for what it expects, under the operator's user. So these fail `check` only if --fail-on names them. */
export const CLIENT_RULES = ['polling', 'flooding'] as const;

export const isClientRule = (rule?: string): boolean => CLIENT_RULES.some((name) => name === rule);
