import type { Path } from '../diff/path.js';
import type { Update } from '../patch/stored.js';
import type { Target } from '../policy/match.js';
import { objectAt, textAt, type Json, type JsonObject } from '../schema/json.js';
import type { KindName } from '../schema/shape.js';

/** What a source knows of a write, and what it can do about it. */
export interface SourceCapabilities {
  /** The server has dealt with it, and `object` is the result. Otherwise it is an attempt, which may yet fail. */
  readonly settled: boolean;
  /** If it passes, it is known to be stored. */
  readonly certain: boolean;
  readonly canPatch: boolean;
  /** What it changed is unknown, and its objects are stubs. */
  readonly opaque?: true;
}

/** The API server's answer, without its message, which may quote a value. */
export interface Refusal {
  readonly code: number;
  readonly reason?: string;
  /** The quota, policy or webhook that refused. */
  readonly by?: string;
  readonly fields?: readonly Path[];
  /** The webhook that is at fault, where the answer is a 5xx. */
  readonly failedWebhook?: string;
}

/** What one mutating webhook did to a write. */
export interface Mutation {
  readonly webhook: string;
  readonly configuration: string;
  /** The fields that it set or removed, as JSON Pointers. */
  readonly pointers: readonly string[];
}

/** One update, creation or deletion. The last two have the one object that there is on both sides. */
export interface Write extends Update {
  readonly verb: 'update' | 'create' | 'delete';
  /** The kind of the stored object. For `/scale` it is the parent's. */
  readonly kind: KindName;
  readonly namespace?: string;
  /** For a creation that has no name yet, its `generateName` and a `*`. */
  readonly name: string;
  readonly user?: string;
  readonly groups?: readonly string[];
  readonly fieldManager?: string;
  readonly dryRun?: boolean;
  /** About how large the object is. */
  readonly bytes?: number;
  readonly source: SourceCapabilities;
  /** What only an audit log shows. `idlePatch` is a patch that stored nothing, as it was sent. */
  readonly refusal?: Refusal;
  readonly idlePatch?: Json;
  readonly isPatch?: boolean;
  readonly isApply?: boolean;
  readonly auditId?: string;
  readonly mutations?: readonly Mutation[];
}

export interface ObjectName extends KindName {
  readonly namespace?: string;
  readonly name: string;
  /** Absent where an object and its successors under that name are meant. */
  readonly uid?: string;
}

export const objectNameOf = ({ verb, kind, namespace, name, oldObject }: Write): ObjectName => ({
  group: kind.group,
  version: kind.version,
  kind: kind.kind,
  namespace,
  name,
  uid: verb === 'update' ? textAt(oldObject.metadata, 'uid') : undefined,
});

/** One key for an object and its successors. */
export const keyOfName = ({ group, kind, namespace = '', name }: ObjectName): string =>
  `${group}/${kind}/${namespace}/${name}/`;

/** Tells objects apart, a deleted one from its successor too. */
export const keyOfObject = (object: ObjectName): string => keyOfName(object) + (object.uid ?? '');

export const targetOf = ({ kind, namespace, name, oldObject, user }: Write, namespaceLabels?: JsonObject): Target => ({
  group: kind.group,
  kind: kind.kind,
  namespace,
  name,
  labels: objectAt(oldObject.metadata, 'labels'),
  namespaceLabels,
  user,
});
