// One page of the list of held objects. It is a LoopReport in the objects' namespace, so that whoever may list reports
// there can release them. The list is in an annotation, which the CRDs of earlier releases keep too.
import { Type, type Static } from '@sinclair/typebox';
import { Value } from '@sinclair/typebox/value';
import type { Hold } from '../incidents/holds.js';
import { API_VERSION, GROUP } from '../policy/spec.js';
import { apiVersionOf, kindNameOf } from '../schema/shape.js';
import type { LoopReport } from './loop-report.js';
import { storableWriter, WriterFields } from './report-resource.js';
import { counted, wholeSeconds } from './text.js';

/** The label that marks a page, and the annotation that has its holds. */
export const HELD_OBJECTS = `${GROUP}/held-objects`;

/** An object's annotations may have 256 KiB in all. */
export const MAX_PAGE_BYTES = 200_000;

/**
 * The first objects on a page are also its owners, beside the Namespace. The garbage collector removes the reference to one
 * that is gone, which admission can't show. It reads every owner each time, so they are few.
 */
const MAX_OWNERS = 20;

const HeldObject = Type.Object({
  name: Type.String(),
  uid: Type.Optional(Type.String()),
  since: Type.String(),
  resourceVersion: Type.String(),
  releasedAt: Type.Optional(Type.String()),
});

/** The objects that are held alike. */
const Group = Type.Object({
  apiVersion: Type.String(),
  kind: Type.String(),
  namespace: Type.Optional(Type.String()),
  writer: WriterFields,
  standing: WriterFields,
  rule: Type.String(),
  paths: Type.Array(Type.String()),
  objects: Type.Array(HeldObject),
});

const Groups = Type.Array(Group);

type Group = Static<typeof Group>;

export const isHoldPage = ({ metadata }: LoopReport): boolean => metadata.labels?.[HELD_OBJECTS] !== undefined;

function groupOf({ object, writer, standing, rule, paths, since, resourceVersion, releasedAt }: Hold): Group {
  const { kind, namespace, name, uid } = object;
  return {
    apiVersion: apiVersionOf(object),
    kind,
    namespace,
    writer: storableWriter(writer),
    standing: storableWriter(standing),
    rule,
    paths: [...paths],
    objects: [{ name, uid, since: wholeSeconds(since), resourceVersion, releasedAt }],
  };
}

/** The most that the hold adds to a page. */
export const bytesOfHold = (hold: Hold): number => Buffer.byteLength(JSON.stringify(groupOf(hold)));

function grouped(holds: readonly Hold[]): Group[] {
  const groups = new Map<string, Group>();
  for (const group of holds.map(groupOf)) {
    const key = JSON.stringify({ ...group, objects: undefined });
    const known = groups.get(key);
    if (known) known.objects.push(...group.objects);
    else groups.set(key, group);
  }
  return [...groups.values()];
}

function ownersAmong(groups: readonly Group[]) {
  const owners = groups.flatMap(({ apiVersion, kind, objects }) =>
    objects.flatMap(({ name, uid }) => (uid ? { apiVersion, kind, name, uid } : [])),
  );
  return [...new Map(owners.map((owner) => [owner.uid, owner])).values()].slice(0, MAX_OWNERS);
}

export interface PagePlace {
  readonly name: string;
  readonly namespace: string;
  readonly resourceVersion?: string;
  /** Without it the page has no owners. */
  readonly namespaceUid?: string;
}

export function pageWith(holds: readonly Hold[], place: PagePlace, now: number): LoopReport {
  const { name, namespace, resourceVersion, namespaceUid } = place;
  const groups = grouped(holds);
  const keeper = { apiVersion: 'v1', kind: 'Namespace', name: namespace, uid: namespaceUid };
  return {
    apiVersion: API_VERSION,
    kind: 'LoopReport',
    metadata: {
      name,
      namespace,
      resourceVersion,
      labels: { [HELD_OBJECTS]: 'true' },
      annotations: { [HELD_OBJECTS]: JSON.stringify(groups) },
      ownerReferences: namespaceUid ? [keeper, ...ownersAmong(groups)] : undefined,
    },
    object: { apiVersion: 'v1', kind: 'List', name },
    paths: [],
    writers: [],
    ratePerMinute: 0,
    lastSeen: wholeSeconds(now),
    summary: { object: `(${counted(holds.length, 'held change')})`, writers: '' },
    likelyFix: 'This is the list of held objects. `deadband release --dry-run` prints it.',
    replicas: [],
  };
}

export interface PageContent {
  readonly place: PagePlace;
  readonly holds: readonly Hold[];
  /** The holds on objects that the garbage collector has found gone. */
  readonly gone: readonly Hold[];
}

function groupsIn(text = ''): Group[] | undefined {
  try {
    const groups: unknown = JSON.parse(text);
    return Value.Check(Groups, groups) ? groups : undefined;
  } catch {
    return undefined;
  }
}

function holdsOf({ apiVersion, kind, namespace, objects, ...cause }: Group): Hold[] {
  const kindName = kindNameOf(apiVersion, kind);
  return objects.map(({ name, uid, since, resourceVersion, releasedAt }) => ({
    object: { ...kindName, namespace, name, uid },
    ...cause,
    since: Date.parse(since) || 0,
    resourceVersion,
    releasedAt,
  }));
}

/** Nothing if the page can't be read. */
export function contentOf({ metadata }: LoopReport): PageContent | undefined {
  const { name, namespace = '', resourceVersion, annotations, ownerReferences = [] } = metadata;
  const groups = groupsIn(annotations?.[HELD_OBJECTS]);
  if (!groups) return undefined;
  const namespaceUid = ownerReferences.find((owner) => owner.kind === 'Namespace' && owner.name === namespace)?.uid;
  const owners = namespaceUid ? ownersAmong(groups).map(({ uid }) => uid) : [];
  const lost = new Set<string | undefined>(owners.filter((uid) => !ownerReferences.some((one) => one.uid === uid)));
  const all = groups.flatMap(holdsOf);
  return {
    place: { name, namespace, resourceVersion, namespaceUid },
    holds: all.filter(({ object }) => !lost.has(object.uid)),
    gone: all.filter(({ object }) => lost.has(object.uid)),
  };
}
