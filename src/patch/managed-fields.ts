// Reads who owns which field from metadata.managedFields.
import type { Path, Step } from '../diff/path.js';
import { isObject, keysIn, listAt, member, type JsonObject, type Value } from '../schema/json.js';

export interface ManagedFieldsEntry {
  readonly manager: string;
  /** What tells this entry from the others. */
  readonly id: string;
  readonly time?: string;
  readonly fields: JsonObject;
}

const text = (value: Value): string => (typeof value === 'string' ? value : '');

/** The API server refuses a name of over 128 characters, but only after admission. */
export const managerName = (name: string): string => (name.length > 128 ? structuredClone(name.slice(0, 129)) : name);

export function ownerOf(entry: JsonObject): ManagedFieldsEntry {
  const { manager, operation, subresource, apiVersion, time, fieldsV1 } = entry;
  return {
    manager: managerName(text(manager)),
    id: `${text(manager)}\n${text(operation)}\n${text(subresource)}\n${text(apiVersion)}`,
    time: typeof time === 'string' ? time : undefined,
    fields: isObject(fieldsV1) ? fieldsV1 : {},
  };
}

export const managedFieldsIn = (object: JsonObject): ManagedFieldsEntry[] =>
  listAt(object.metadata, 'managedFields').filter(isObject).map(ownerOf);

const elementOf = (step: Step): string => (typeof step === 'string' ? `f:${step}` : `k:${step.key ?? ''}`);

const isLeaf = (fields: Value): boolean => isObject(fields) && keysIn(fields).length === 0;

/** `whole` is a scalar or an atomic value, at the path or around it. `part` is something in a map or keyed list. */
function claimOn({ fields }: ManagedFieldsEntry, elements: readonly string[]): 'whole' | 'part' | undefined {
  let node: Value = fields;
  let depth = 0;
  for (const element of elements) {
    const child: Value = member(node, element);
    // `f:spec: {}` and `f:labels: {}` claim a map's presence, not its keys.
    if (child === undefined) return depth > 1 && elements[0] !== 'f:metadata' && isLeaf(node) ? 'whole' : undefined;
    node = child;
    depth++;
  }
  return isLeaf(node) ? 'whole' : 'part';
}

export const elementsOf = (path: Path): string[] => path.map(elementOf);

export function ownersOfPath(owners: readonly ManagedFieldsEntry[], path: Path): ManagedFieldsEntry[] {
  const elements = owners.length > 0 ? elementsOf(path) : [];
  return owners.filter((owner) => claimOn(owner, elements));
}

export function ownersOfWhole(owners: readonly ManagedFieldsEntry[], path: Path): ManagedFieldsEntry[] {
  const elements = elementsOf(path);
  return owners.filter((owner) => claimOn(owner, elements) === 'whole');
}

export const latestOf = (owners: readonly ManagedFieldsEntry[]): ManagedFieldsEntry | undefined =>
  owners.reduce<ManagedFieldsEntry | undefined>(
    (latest, owner) => (latest && (latest.time ?? '') > (owner.time ?? '') ? latest : owner),
    undefined,
  );
