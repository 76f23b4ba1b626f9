// What a patch asked for in vain: where it differs from the object that it left as it was.
import { fieldSpot, isDefault, isDefaultKey, itemSpot, rootSpot, type Spot } from '../schema/defaults.js';
import { identical, isObject, member, textAt, type Json, type JsonObject, type Value } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import { equivalenceOf } from './equivalences.js';
import { pointerOf, type Path } from './path.js';
import { compilePattern } from './pattern.js';

/** Why a field of a patch came to nothing, and what to change in the controller. */
export const FUTILITIES = {
  default: {
    because: 'the server fills in its default again',
    fix: 'The desired object lacks server defaults. Set only the fields that you own on the stored object, or use server-side apply.',
  },
  nil: {
    because: 'it is nil or empty, and the stored object has no such field',
    fix: 'The controller treats nil or empty as different from absent. Leave the field unset when it is empty: no pointer to a nil map or slice.',
  },
  pruned: {
    because: 'the schema has no such field, so the server prunes it',
    fix: 'Generate and install the CRD again, or stop setting the field.',
  },
  spelling: {
    because: 'the server stores the same value in another spelling',
    fix: 'Compare quantities and times by value, as equality.Semantic.DeepEqual does.',
  },
  subresource: {
    because: 'this endpoint ignores the field',
    fix: 'Write the status through the status subresource, and all else through the object itself.',
  },
  'write-only': {
    because: 'the server moves it into data',
    fix: "Set and compare a Secret's data, not its stringData.",
  },
  refilled: {
    because: 'the field comes back, so it may be a default that deadband does not know, or a mutating webhook sets it',
    fix: 'Leave the field as it is stored. To see what fills it in, create the object without it, with --dry-run=server.',
  },
  restored: {
    because: 'the server or a mutating webhook puts the stored value back',
    fix: 'Find what puts the value back, and leave the field to it.',
  },
};

type Futility = keyof typeof FUTILITIES;

export interface VainField {
  readonly path: Path;
  readonly why: Futility;
}

export interface IdlePatch {
  /** A merge patch or a strategic one, or the operations of a JSON patch. */
  readonly patch: Json;
  readonly stored: JsonObject;
  readonly subresource?: string;
}

/** A field of the stored object. */
interface Field {
  readonly path: Path;
  readonly spot: Spot;
  readonly value: Value;
  readonly parent?: Field;
}

/** A field that a patch names. `why` is `same` if the patch gives the value that is stored already. */
interface Asked {
  readonly path: Path;
  readonly why: Futility | 'same';
}

const fieldOf = (parent: Field, name: string): Field => ({
  path: [...parent.path, name],
  spot: fieldSpot(parent.spot, name),
  value: member(parent.value, name),
  parent,
});

const itemOf = (parent: Field, index: number): Field => ({
  path: [...parent.path, { index }],
  spot: itemSpot(parent.spot),
  value: Array.isArray(parent.value) ? parent.value[index] : undefined,
  parent,
});

const isEmpty = (value: Json): boolean =>
  typeof value === 'object' ? Object.values(value ?? {}).every(isEmpty) : !value;

const SERVICE_ALLOCATIONS = [
  'clusterIP',
  'clusterIPs',
  'ipFamilies',
  'ipFamilyPolicy',
  'nodePort',
  'healthCheckNodePort',
];

function hasDefault({ path, parent, spot }: Field): boolean {
  const name = path.at(-1);
  if (typeof name !== 'string' || !isObject(parent?.value)) return false;
  const mapName = path.at(-2);
  const struct = parent.parent;
  if (parent.spot.shape.type === 'map' && typeof mapName === 'string' && isObject(struct?.value))
    return isDefaultKey(struct.value, mapName, name, struct.spot);
  return isDefault(parent.value, name, parent.spot) || (spot.kind === 'Service' && SERVICE_ALLOCATIONS.includes(name));
}

function whyAbsent(sent: Json, { path, spot, parent }: Field): Futility {
  if (isEmpty(sent)) return 'nil';
  if (spot.kind === 'Secret' && path[0] === 'stringData') return 'write-only';
  return spot.shape.type === 'opaque' && parent?.spot.shape.type !== 'map' ? 'pruned' : 'restored';
}

function whyKept(sent: Json, field: Field): Futility {
  if (isEmpty(sent)) return hasDefault(field) ? 'default' : 'refilled';
  return equivalenceOf(sent, field.value, ({ format }) => format !== undefined) ? 'spelling' : 'restored';
}

/** A strategic patch has directives among its members. */
const membersOf = (sent: JsonObject): [string, Json][] =>
  Object.entries(sent).filter(([name]) => !name.startsWith('$'));

/** A null for an absent map key or metadata field removes it just in case. It does not come from a wrong comparison. */
const isBlindRemoval = (sent: Json, { path, parent }: Field): boolean =>
  sent === null && (path[0] === 'metadata' || parent?.spot.shape.type === 'map');

/** The fields that `sent` asks to set. In `replace` mode, it also asks to remove each stored field that it omits. */
function askedIn(sent: Json, field: Field, mode: 'merge' | 'replace'): Asked[] {
  const { path, value } = field;
  if (value === undefined) return isBlindRemoval(sent, field) ? [] : [{ path, why: whyAbsent(sent, field) }];
  if (Array.isArray(sent) && Array.isArray(value)) return askedInList(sent, value, field);
  if (!isObject(sent) || !isObject(value))
    return [{ path, why: identical(sent, value) ? 'same' : whyKept(sent, field) }];
  const omitted = mode === 'merge' ? [] : Object.keys(value).filter((name) => !Object.hasOwn(sent, name));
  return [...membersOf(sent), ...omitted.map((name) => [name, null] as const)].flatMap(([name, child]) => {
    const isMerged = Array.isArray(child) && Object.hasOwn(sent, `$setElementOrder/${name}`);
    return isMerged ? askedByKey(child, fieldOf(field, name)) : askedIn(child, fieldOf(field, name), mode);
  });
}

/** Drops the unchanged fields of a list's item. A computed patch has those too, since it sends the item's key or all of it. */
const differing = (asked: Asked[]): Asked[] => asked.filter(({ why }) => why !== 'same');

function askedByKey(sent: Json[], list: Field): Asked[] {
  const keys = list.spot.shape.keys ?? [];
  const stored = Array.isArray(list.value) ? list.value : [];
  return sent.flatMap((item) => {
    const isMeant = (other: Json): boolean =>
      keys.every((key) => member(item, key) === undefined || member(item, key) === member(other, key));
    const index = isObject(item) ? stored.findIndex(isMeant) : -1;
    return index < 0 ? [] : differing(askedIn(item, itemOf(list, index), 'merge'));
  });
}

/**
 * A log has no content type. A merge patch replaces a list, and a strategic one merges a built-in list by its keys.
 * If a replacement would have removed more than defaults, the patch can only have been a strategic one.
 */
function askedInList(sent: Json[], stored: Json[], list: Field): Asked[] {
  const { path, spot, parent } = list;
  const replaced: Asked[] =
    sent.length === stored.length
      ? differing(sent.flatMap((item, index) => askedIn(item, itemOf(list, index), 'replace')))
      : [{ path, why: whyKept(sent, list) }];
  const mayBeStrategic = parent?.spot.shape.builtIn !== undefined && (spot.shape.keys ?? spot.shape.set);
  const isStrategic = mayBeStrategic && replaced.some(({ why }) => why === 'restored' || why === 'refilled');
  const asked = isStrategic ? askedByKey(sent, list) : replaced;
  return asked.length > 0 ? asked : [{ path, why: 'same' }];
}

function askedByOperation(operation: Json, root: Field): Asked[] {
  const op = textAt(operation, 'op') ?? '';
  const pointer = textAt(operation, 'path') ?? '';
  if (!['add', 'replace', 'remove'].includes(op)) return [];
  const field = compilePattern(pointer).segments.reduce(
    (parent, segment) => (Array.isArray(parent.value) ? itemOf(parent, Number(segment)) : fieldOf(parent, segment)),
    root,
  );
  return askedIn(member(operation, 'value') ?? null, field, 'replace');
}

/** These say which object is meant, and ask for nothing. */
const IDENTITY = [
  '/apiVersion',
  '/kind',
  ...['name', 'namespace', 'uid', 'resourceVersion'].map((name) => `/metadata/${name}`),
];

const isIdentity = (path: Path): boolean => IDENTITY.includes(pointerOf(path));

/** Whether a patch names no field, but for those that say which object is meant. */
export function isEmptyPatch(patch: Json): boolean {
  if (!isObject(patch)) return identical(patch, []);
  const paths = Object.entries(patch).flatMap(([section, value]) =>
    section === 'metadata' && isObject(value) ? Object.keys(value).map((name) => [section, name]) : [[section]],
  );
  return paths.every(isIdentity);
}

/** The fields that a patch failed to change. Empty if it only repeats what is stored, which shows no wrong comparison. */
export function vainFields({ patch, stored, subresource }: IdlePatch, schema: KindSchema): VainField[] {
  const root = { path: [], spot: rootSpot(schema, stored), value: stored };
  const asked = (
    Array.isArray(patch)
      ? patch.flatMap((operation) => askedByOperation(operation, root))
      : askedIn(patch, root, 'merge')
  ).filter(({ path }) => !isIdentity(path));
  // A patch that restates a value was written by hand. Its empty fields say "none", which is what is stored.
  const isByHand = asked.some(({ why }) => why === 'same');
  const isOutOfReach = ([section]: Path): boolean =>
    subresource === 'status' ? section !== 'status' : section === 'status' && schema.hasStatusSubresource;
  const fields = asked.flatMap(({ path, why }): VainField[] =>
    why === 'same' || (why === 'nil' && isByHand) ? [] : [{ path, why: isOutOfReach(path) ? 'subresource' : why }],
  );
  // CreateOrPatch adds `"status": null` to each patch of an unstructured object. The other fields are why it was sent.
  const others = fields.filter(({ path }) => path[0] !== 'status');
  return member(patch, 'status') === null && others.length > 0 ? others : fields;
}
