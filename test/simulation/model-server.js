// A model of how the API server updates one object. A test on a real one shows that the two agree.
import { isDeepStrictEqual } from 'node:util';
import { edited } from '../support/objects.js';
import { entriesOf, isEntryOf, isMap, keysOf, leavesOf, managedFieldsAfter } from './field-managers.js';

/** Sets each field, or removes it where the value is null. */
export function withEdits(object, edits) {
  return edited(object, (copy) => {
    for (const [keys, value] of edits) {
      const parent = keys.slice(0, -1).reduce((node, key) => (node[key] ??= {}), copy);
      if (value === null) delete parent[keys.at(-1)];
      else parent[keys.at(-1)] = structuredClone(value);
    }
  });
}

const withSortedKeys = (value) =>
  isMap(value)
    ? Object.fromEntries(
        Object.keys(value)
          .sort()
          .map((key) => [key, withSortedKeys(value[key])]),
      )
    : value;

export const appliedEdits = (edits) => edits.filter(([, value]) => value !== null);

function applyTo(stored, { edits }, writer) {
  const applied = leavesOf(withEdits({}, appliedEdits(edits)));
  const entries = entriesOf(stored);
  const keptByOthers = entries.filter((entry) => !isEntryOf(writer)(entry)).flatMap(({ fields }) => fields);
  const released =
    entries.find(isEntryOf(writer))?.fields.filter((field) => ![...applied, ...keptByOthers].includes(field)) ?? [];
  return {
    applied,
    object: withEdits(stored, [...appliedEdits(edits), ...released.map((field) => [keysOf(field), null])]),
  };
}

export const contentOf = ({ metadata: { labels, annotations }, spec, status, data }) => ({
  labels,
  annotations,
  spec,
  status,
  data,
});

const withoutTimes = ({ metadata }) => metadata.managedFields.map(({ time: _time, ...entry }) => entry);

export class ModelServer {
  constructor(object) {
    this.stored = object;
    this.previous = object;
  }

  /** The object that admission is shown for a write. `time` is the server's clock, in whole seconds. */
  objectFor(write, time) {
    const { verb, manager, edits, subresource, staleRead } = write;
    const writer = { manager, operation: verb === 'apply' ? 'Apply' : 'Update', ...(subresource && { subresource }) };
    const read = verb === 'put' && staleRead ? this.previous : this.stored;
    const { object, applied } = verb === 'apply' ? applyTo(read, write, writer) : { object: withEdits(read, edits) };
    object.metadata.managedFields = managedFieldsAfter(this.stored, object, writer, { time, applied });
    return withSortedKeys(object);
  }

  /** What follows admission. Gives the HTTP status, and whether etcd was written. */
  commit(object) {
    const { stored } = this;
    if (object.metadata.resourceVersion !== stored.metadata.resourceVersion) return { status: 409, written: false };
    const isSame =
      isDeepStrictEqual(contentOf(object), contentOf(stored)) &&
      isDeepStrictEqual(withoutTimes(object), withoutTimes(stored));
    if (isSame) return { status: 200, written: false };
    this.previous = stored;
    this.stored = edited(object, ({ metadata }) => {
      metadata.resourceVersion = String(Number(metadata.resourceVersion) + 1);
      if (!isDeepStrictEqual(object.spec, stored.spec)) metadata.generation++;
    });
    return { status: 200, written: true };
  }
}
