// No level of a log has the old object. This follows each object from response to response, to give whole writes.
import { BoundedTable } from '../../storage/bounded-table.js';
import type { SourceCapabilities, Write } from '../../history/write.js';
import { withOldBookkeeping } from '../../patch/stored.js';
import {
  adopting,
  identical,
  listAt,
  member,
  objectAt,
  withMember,
  type Json,
  type JsonObject,
  type Value,
} from '../../schema/json.js';
import { apiVersionOf, type KindName } from '../../schema/shape.js';
import type { Entry } from './entry.js';
import type { Sequenced } from './sequence.js';
import type { Extent } from './spool.js';
import type { SpooledObjects } from './spooled-objects.js';
import { isWriters, managedFieldsOf, unloggedBetween } from './unlogged.js';

const SEEN: SourceCapabilities = { settled: true, certain: true, canPatch: false };
const OPAQUE: SourceCapabilities = { ...SEEN, opaque: true };

export interface Replayed {
  readonly write: Write;
  /**
   * `counted` is a write that is not to be judged, such as the first to an object that the log shows.
   * `unlogged` is one that only managedFields shows.
   */
  readonly as: 'judged' | 'counted' | 'unlogged';
  readonly mutator?: Entry['mutator'];
  /** Its content is logged, but what it changed is unknown, because the log lacks the write before it. */
  readonly followsGap?: true;
}

/** What the log has shown of an object so far. */
interface Known {
  /** To this object, and to the earlier ones with its name. */
  writes: number;
  uid?: string;
  version?: string;
  content?: Extent;
  /** The version that `content` is of. It is older than `version` after a write whose content isn't logged. */
  contentVersion?: string;
  replicas?: Value;
  /** `replicas` is newer than `content`. */
  isScaled?: boolean;
  hasStatusSubresource?: boolean;
  /** The latest patch that changed it. */
  storedPatch?: { readonly patch: Extent; readonly at: number };
}

/** A logged write, without its objects. */
type Request = Omit<Write, 'object' | 'oldObject' | 'source'>;

interface Step {
  readonly entry: Entry;
  readonly request: Request;
  readonly known: Known;
}

const MAX_OBJECTS = 50_000;
const CACHE_LAG_MS = 1000;

/** With `Object.assign`, since a spread that adds fields takes V8 several times as long. */
const writeOf = (request: Request, oldObject: JsonObject, object: JsonObject, source: SourceCapabilities): Write =>
  Object.assign({ object, oldObject, source }, request);

const seen = (request: Request, oldObject: JsonObject, object: JsonObject): Replayed => ({
  write: writeOf(request, oldObject, object, SEEN),
  as: 'judged',
});

function stubbed({ entry, request, known }: Step, source: SourceCapabilities, as: Replayed['as'] = 'judged'): Replayed {
  const { kind, name } = request;
  const stub = { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata: { name, uid: known.uid ?? '' } };
  return { write: writeOf(request, stub, stub, source), as, mutator: entry.mutator };
}

const withMetadata = (object: JsonObject, key: string, value: Value): JsonObject => ({
  ...object,
  metadata: withMember(objectAt(object, 'metadata'), key, value),
});

const withReplicas = (object: JsonObject, replicas: Value): JsonObject => ({
  ...object,
  spec: withMember(objectAt(object, 'spec'), 'replicas', replicas),
});

/** A kubelet reports on its Node by the clock. Where its reports on Pods can't be read, they look the same. */
const isKubeletsReport = ({ user, subresource, resource }: Entry, content?: Extent): boolean =>
  subresource === 'status' && user?.startsWith('system:node:') === true && (resource === 'nodes' || !content);

function scaling(step: Step, scale: JsonObject): Replayed {
  const { request, known } = step;
  if (known.replicas === undefined) return stubbed(step, OPAQUE, 'counted');
  // A Scale leaves out a zero.
  const old = withReplicas(scale, known.replicas === 0 ? undefined : known.replicas);
  return seen(request, withMetadata(old, 'resourceVersion', known.version), scale);
}

/** Only an apply is ever stored with no change but to its managedFields time, and that moves no generation. */
const mayBeRetimed = (old: JsonObject, object: JsonObject, entry: Entry): boolean =>
  member(old.metadata, 'generation') === member(object.metadata, 'generation') &&
  managedFieldsOf(object).some((fields) => isWriters(fields, entry) && fields.operation === 'Apply');

/** For a write that may not have been the next after `old`. It is given only the changes that can be its own. */
function acrossGap(step: Step, old: JsonObject, object: JsonObject): Replayed[] {
  const { entry, request, known } = step;
  const beyondReach = entry.subresource ? ['spec'] : known.hasStatusSubresource ? ['status'] : [];
  let before = adopting(old, object, beyondReach);
  let isUnbroken = beyondReach.every((key) => identical(old[key], object[key]));
  const others = unloggedBetween(before, object, entry).map((unlogged): Replayed => {
    const { verb, kind, namespace, name } = request;
    const oldObject = before;
    before = withMetadata(unlogged.object, 'resourceVersion', undefined);
    isUnbroken = false;
    return {
      ...seen({ verb, kind, namespace, name, fieldManager: unlogged.manager }, oldObject, before),
      as: 'unlogged',
    };
  });
  // If no change is left for this write, it stored nothing or undid an unlogged one. The log doesn't show which.
  const isUnknown =
    identical(withOldBookkeeping(object, before), before) && !(isUnbroken && mayBeRetimed(old, object, entry));
  return [...others, isUnknown ? { ...stubbed(step, OPAQUE), followsGap: true } : seen(request, before, object)];
}

/** Drops a guessed manager that managedFields doesn't list. The engine then takes the manager from managedFields. */
function withCheckedManager(step: Step, object: JsonObject): Step {
  const { entry, request } = step;
  const owners = entry.isManagerGuessed ? managedFieldsOf(object) : [];
  const isDoubtful = owners.length > 0 && !owners.some((fields) => isWriters(fields, entry));
  return isDoubtful ? { ...step, request: { ...request, fieldManager: undefined } } : step;
}

/** An update that takes the last finalizer off a deleted object removes it. The response keeps the old resourceVersion. */
const isRemoved = ({ metadata }: JsonObject): boolean =>
  member(metadata, 'deletionGracePeriodSeconds') === 0 && listAt(metadata, 'finalizers').length === 0;

export class Replay {
  private readonly objects = new BoundedTable<Known>(MAX_OBJECTS, ({ writes }) => writes);
  private lives = 0;

  constructor(private readonly spooled: SpooledObjects) {}

  /** How many objects have gone for lack of room. */
  get forgotten(): number {
    return this.objects.dropped;
  }

  writesOf(logged: Sequenced, kind: KindName, hasStatusSubresource?: boolean): Replayed[] {
    const { entry, content } = logged;
    const { verb, subresource, namespace, name, user, groups, manager: fieldManager, isApply, refusal } = entry;
    const { id: auditId, isPatch } = entry;
    if (refusal) {
      const request = { verb, kind, subresource, namespace, name, user, groups, fieldManager, refusal, auditId };
      return [stubbed({ entry, request, known: { writes: 0 } }, SEEN)];
    }
    const known = this.knownBefore(logged);
    known.writes++;
    known.hasStatusSubresource ||= subresource === 'status' || hasStatusSubresource;
    const bytes = (subresource === 'scale' ? known.content : (content ?? known.content))?.bytes;
    const sent = { isPatch, isApply, auditId, mutations: entry.mutations };
    const request = { verb, kind, subresource, namespace, name, user, groups, fieldManager, bytes, ...sent };
    const step = { entry, request, known };
    if (isKubeletsReport(entry, content)) {
      Object.assign(known, { content: content ?? known.content, version: entry.storedVersion });
      return [stubbed(step, OPAQUE, 'counted')];
    }
    if (!content) return [this.withoutContent(step, logged)];
    const idlePatch = this.idlePatchIn(logged, known);
    const writes = this.withContent(step, content) ?? [this.withoutContent(step, logged)];
    return idlePatch ? writes.map((one) => ({ ...one, write: { ...one.write, idlePatch } })) : writes;
  }

  /** A controller whose cache is behind sends a patch again that has just been stored. Its comparison is right. */
  private idlePatchIn({ entry, patch, at }: Sequenced, known: Known): Json | undefined {
    if (!patch) return undefined;
    if (entry.storedVersion !== known.version) {
      known.storedPatch = known.version === undefined ? undefined : { patch, at };
      return undefined;
    }
    const sent = this.spooled.patchAt(patch);
    const { storedPatch } = known;
    const isEcho =
      storedPatch && at - storedPatch.at < CACHE_LAG_MS && identical(sent, this.spooled.patchAt(storedPatch.patch));
    return isEcho ? undefined : sent;
  }

  /** Where the log has no uids, each creation gets a made-up one. */
  private knownBefore({ key, entry }: Sequenced): Known {
    const known = this.objects.get(key);
    if (known && entry.verb !== 'create' && (entry.uid ?? known.uid) === known.uid) return known;
    const fresh = { writes: known?.writes ?? 0, uid: entry.uid ?? `life-${++this.lives}` };
    this.objects.set(key, fresh);
    return fresh;
  }

  private withoutContent(step: Step, { isRepeated }: Sequenced): Replayed {
    const { entry, request, known } = step;
    const last = entry.verb === 'delete' && known.content && this.spooled.at(known.content);
    if (last) {
      known.version = known.content = known.replicas = undefined;
      return seen(request, last, last);
    }
    if (isRepeated || (entry.storedVersion && entry.storedVersion === known.version)) return stubbed(step, SEEN);
    known.version = entry.storedVersion;
    // The spec stays known after a write to the status, and `acrossGap` leaves the status out of the next comparison.
    if (entry.subresource !== 'status') known.content = known.replicas = undefined;
    return stubbed(step, entry.verb === 'update' ? OPAQUE : SEEN);
  }

  /** Nothing if the content turns out to be damaged. */
  private withContent(step: Step, logged: Extent): Replayed[] | undefined {
    const { entry, known } = step;
    // One version has one content, so a write that stored nothing needs no parsing. A dry run in GKE's log is the exception.
    const isSame = entry.storedVersion === known.version && known.contentVersion === known.version;
    const same = isSame && !entry.isManagerGuessed && known.content?.bytes === logged.bytes ? known.content : undefined;
    const content = same ?? logged;
    const object = this.spooled.at(content);
    if (!object) return undefined;
    const writes = this.compared(withCheckedManager(step, object), object);
    if (writes.length === 0) return writes;
    const isScaled = entry.subresource === 'scale';
    const replicas = member(object.spec, 'replicas') ?? (isScaled ? 0 : undefined);
    known.version = entry.storedVersion;
    known.replicas = replicas;
    known.isScaled = isScaled;
    if (isScaled) return writes;
    if (known.content && known.content !== content) this.spooled.release(known.content);
    known.content = content;
    known.contentVersion = entry.storedVersion;
    return writes;
  }

  private compared(step: Step, object: JsonObject): Replayed[] {
    const { entry, request, known } = step;
    if (isRemoved(object)) return [stubbed(step, OPAQUE, 'counted')];
    if (entry.verb === 'create' || entry.sentVersion === entry.storedVersion) return [seen(request, object, object)];
    if (entry.subresource === 'scale') return [scaling(step, object)];
    const old = this.storedBefore(step, object);
    if (entry.storedVersion === known.version) {
      // Cloud Logging has no URI to show a dry run by. Its response has new content under the old version.
      return entry.isManagerGuessed && old && !identical(old, object) ? [] : [seen(request, object, object)];
    }
    if (!old || (entry.subresource ?? 'status') !== 'status') return [stubbed(step, OPAQUE, 'counted')];
    const isNext = entry.sentVersion !== undefined && entry.sentVersion === known.version && !known.isScaled;
    return isNext ? [seen(request, old, object)] : acrossGap(step, old, object);
  }

  /** Nothing if it isn't known, or not in a form that `object` can be compared with. */
  private storedBefore({ entry, known }: Step, object: JsonObject): JsonObject | undefined {
    const followsUnreadStatus = entry.subresource === 'status' && known.version === undefined;
    const old = known.content && !followsUnreadStatus ? this.spooled.at(known.content) : undefined;
    if (!old || old.apiVersion !== object.apiVersion) return undefined;
    if (!known.isScaled) return old;
    // A custom resource may keep its replicas anywhere.
    return member(old.spec, 'replicas') === undefined ? undefined : withReplicas(old, known.replicas);
  }
}
