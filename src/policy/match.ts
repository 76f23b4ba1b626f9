import { compileGlob } from '../diff/pattern.js';
import { keysIn, textAt, type JsonObject } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';
import type { LabelSelector, Match } from './spec.js';

/** The stored object that a policy is sought for, and who is writing to it. */
export interface Target {
  readonly group: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly labels: JsonObject;
  readonly user?: string;
  /** Absent where they aren't known. */
  readonly namespaceLabels?: JsonObject;
}

/** `unsure` is a match but for a namespace whose labels aren't known. */
export type Matcher = (target: Target) => boolean | 'unsure';

const NAME_LABEL = 'kubernetes.io/metadata.name';

export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: JsonObject): boolean {
  if (keysIn(matchLabels).some((key) => textAt(labels, key) !== matchLabels[key])) return false;
  return matchExpressions.every(({ key, operator, values = [] }) => {
    spend(values.length >> 2);
    const value = textAt(labels, key);
    const listed = value !== undefined && values.includes(value);
    return { In: listed, NotIn: !listed, Exists: value !== undefined, DoesNotExist: value === undefined }[operator];
  });
}

function selectsNamespace(selector: LabelSelector, target: Target): boolean | 'unsure' {
  if (!target.namespace) return target.group === '' && target.kind === 'Namespace' && selects(selector, target.labels);
  if (target.namespaceLabels) return selects(selector, target.namespaceLabels);
  const keys = [...Object.keys(selector.matchLabels ?? {}), ...(selector.matchExpressions ?? []).map(({ key }) => key)];
  return keys.every((key) => key === NAME_LABEL) ? selects(selector, { [NAME_LABEL]: target.namespace }) : 'unsure';
}

export const isKind = (
  { group = '*', kind = '*' }: NonNullable<Match['kinds']>[number],
  target: Pick<Target, 'group' | 'kind'>,
): boolean => (group === '*' || group === target.group) && (kind === '*' || kind === target.kind);

/** An empty list narrows nothing, as in the rest of Kubernetes. */
export function compileMatch(match: Match = {}): Matcher {
  const { kinds = [], names = [], users = [], selector, namespaceSelector } = match;
  const nameGlobs = names.map(compileGlob);
  const userGlobs = users.map(compileGlob);
  const objects = new Set(match.objects);
  const isListed = ({ namespace, name }: Target): boolean =>
    objects.size === 0 || objects.has(namespace ? `${namespace}/${name}` : name);
  return (target) => {
    spend((kinds.length + names.length + users.length) >> 2);
    if (!isListed(target)) return false;
    if (kinds.length > 0 && !kinds.some((kind) => isKind(kind, target))) return false;
    if (names.length > 0 && !nameGlobs.some((matches) => matches(target.name))) return false;
    const { user } = target;
    if (users.length > 0 && (user === undefined || !userGlobs.some((matches) => matches(user)))) return false;
    if (selector && !selects(selector, target.labels)) return false;
    return namespaceSelector ? selectsNamespace(namespaceSelector, target) : true;
  };
}
