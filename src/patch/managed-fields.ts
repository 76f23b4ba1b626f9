// Reads who owns which field from metadata.managedFields.
import type { Path, Step } from '../diff/path.js';
import { isObject, keysIn, listAt, member, type JsonObject, type Value } from '../schema/json.js';

export interface ManagedFieldsEntry {
  readonly manager: string;
  /** The manager, operation, subresource and API version, which together identify an entry. */
  readonly id: string;
  readonly time?: string;
  readonly fields: JsonObject;
}

const textOrEmpty = (value: Value): string => (typeof value === 'string' ? value : '');

const MAX_MANAGER_LENGTH = 128;

/**
 * The API server refuses a longer name, but only after admission. So it is cut to one character over the limit.
 * The clone is needed because a slice would keep the whole name in memory.
 */
export const managerName = (name: string): string =>
  name.length > MAX_MANAGER_LENGTH ? structuredClone(name.slice(0, MAX_MANAGER_LENGTH + 1)) : name;

export function parseManagedFieldsEntry(entry: JsonObject): ManagedFieldsEntry {
  const { manager, operation, subresource, apiVersion, time, fieldsV1 } = entry;
  return {
    manager: managerName(textOrEmpty(manager)),
    id: `${textOrEmpty(manager)}\n${textOrEmpty(operation)}\n${textOrEmpty(subresource)}\n${textOrEmpty(apiVersion)}`,
    time: typeof time === 'string' ? time : undefined,
    fields: isObject(fieldsV1) ? fieldsV1 : {},
  };
}

export const managedFieldsIn = (object: JsonObject): ManagedFieldsEntry[] =>
  listAt(object.metadata, 'managedFields').filter(isObject).map(parseManagedFieldsEntry);

const elementOf = (step: Step): string => (typeof step === 'string' ? `f:${step}` : `k:${step.key ?? ''}`);

const isLeaf = (fields: Value): boolean => isObject(fields) && keysIn(fields).length === 0;

/**
 * What the entry owns at a path. `whole`: the value there, or an atomic value that contains it.
 * `part`: some members of the map or keyed list there.
 */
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

/** The path as FieldsV1 spells it, such as `f:spec`, `f:containers`, `k:{"name":"web"}`. */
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
