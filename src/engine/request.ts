import type { Update } from '../patch/stored.js';
import type { Target } from '../policy/match.js';
import { objectAt, textAt, type JsonObject } from '../schema/json.js';
import type { KindName } from '../schema/shape.js';

/** One update, from admission or from a watch. */
export interface Request extends Update {
  /** The kind of the stored object. For `/scale` it is the parent's. */
  readonly kind: KindName;
  readonly namespace?: string;
  readonly name: string;
  readonly user?: string;
  readonly groups?: readonly string[];
  readonly fieldManager?: string;
  readonly dryRun?: boolean;
  /** `watch` is a write that has been stored already. */
  readonly stage: 'mutate' | 'validate' | 'watch';
}

export interface ObjectName extends KindName {
  readonly namespace?: string;
  readonly name: string;
  readonly uid?: string;
}

export const objectNameOf = ({ kind, namespace, name, oldObject }: Request): ObjectName => ({
  group: kind.group,
  version: kind.version,
  kind: kind.kind,
  namespace,
  name,
  uid: textAt(oldObject.metadata, 'uid'),
});

/** Tells objects apart, a deleted one from its successor too. */
export const keyOfObject = ({ group, kind, namespace = '', name, uid = '' }: ObjectName): string =>
  `${group}/${kind}/${namespace}/${name}/${uid}`;

export const targetOf = ({ kind, namespace, name, oldObject }: Request, namespaceLabels?: JsonObject): Target => ({
  group: kind.group,
  kind: kind.kind,
  namespace,
  name,
  labels: objectAt(oldObject.metadata, 'labels'),
  namespaceLabels,
});
