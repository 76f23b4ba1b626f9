// What is kept away from the webhook. The chart has its own copy of these lists, and a test compares the two.
import type { KindName } from '../schema/shape.js';

export interface UnreviewedKind {
  readonly group: string;
  readonly kind: string;
  readonly resource: string;
  /** `busy` is meant to be written all the time, `vital` is only reported on, and `private` is read only on request. */
  readonly why: 'busy' | 'vital' | 'private';
}

export const UNREVIEWED_KINDS: readonly UnreviewedKind[] = [
  { group: 'events.k8s.io', kind: 'Event', resource: 'events', why: 'busy' },
  { group: '', kind: 'Event', resource: 'events', why: 'busy' },
  { group: 'coordination.k8s.io', kind: 'Lease', resource: 'leases', why: 'busy' },
  { group: '', kind: 'Node', resource: 'nodes', why: 'vital' },
  { group: '', kind: 'Secret', resource: 'secrets', why: 'private' },
];

/** A review of a token or of access is a question that is asked with a creation. It and a login carry credentials. */
export const NOT_A_CREDENTIAL =
  "request.operation != 'CREATE' || !(request.resource.resource.matches('(reviews|tokens|tokenrequests|credentialrequests)$') || " +
  "request.resource.group.matches('^(authentication|authorization|oauth|login)[.]'))";

export const UNREVIEWED_NAMESPACES = ['kube-system', 'kube-node-lease'];

/** The API server sends webhook configurations and admission policies to no webhook. */
export const NEVER_ADMITTED_GROUP = 'admissionregistration.k8s.io';

/** A watch delays nobody, so it leaves out only what would drown it or surprise its user. */
export const UNWATCHED_KINDS = UNREVIEWED_KINDS.filter(({ why }) => why !== 'vital');

const BUSY_KINDS = UNREVIEWED_KINDS.filter(({ why }) => why === 'busy');
const VITAL_KINDS = UNREVIEWED_KINDS.filter(({ why }) => why === 'vital');

export const isAmong = (kinds: readonly UnreviewedKind[], { group, kind }: Omit<KindName, 'version'>): boolean =>
  kinds.some((other) => other.group === group && other.kind === kind);

export const isReportedOnly = (kind: Omit<KindName, 'version'>): boolean => isAmong(VITAL_KINDS, kind);

/** Each as `group/resource`. */
export const unreviewedResources = ({ secrets = false, nodes = true }): string[] =>
  UNREVIEWED_KINDS.filter(({ why }) => !{ busy: false, vital: nodes, private: secrets }[why]).map(
    ({ group, resource }) => `${group}/${resource}`,
  );

/** Why the chart's webhook is never sent the writes to this object. */
export function whyUnreviewed(object: KindName & { readonly namespace?: string }): string | undefined {
  if (object.group === NEVER_ADMITTED_GROUP) return 'Kubernetes sends this kind to no webhook';
  if (object.namespace && UNREVIEWED_NAMESPACES.includes(object.namespace))
    return `${object.namespace} is never reviewed`;
  return isAmong(BUSY_KINDS, object) ? 'this kind is never reviewed' : undefined;
}
