// Some cautions are lifted where a policy names the kind, path or user. A wildcard or a parent path matches, but names nothing.
import type { Path } from '../diff/path.js';
import { compileGlob, names } from '../diff/pattern.js';
import type { RuleSettings } from './settings.js';

export const namesKind = ({ setBy }: Pick<RuleSettings, 'setBy'>, kind: string): boolean =>
  setBy?.spec?.match?.kinds?.some((entry) => entry.kind === kind) ?? false;

export const namesPath = ({ paths }: RuleSettings, path: Path): boolean =>
  paths.some((pattern) => names(pattern, path));

/** Such as `*` and `system:serviceaccount:*`. */
const standsForAnyone = (pattern: string): boolean => /^(?:system:?)?(?:serviceaccount)?[*:]*$/.test(pattern);

export const namesUser = (patterns: readonly string[] = [], user: string | undefined): boolean =>
  user !== undefined && patterns.some((pattern) => !standsForAnyone(pattern) && compileGlob(pattern)(user));

export const namesWriter = ({ setBy }: RuleSettings, user: string | undefined): boolean =>
  namesUser(setBy?.spec?.match?.users, user);
