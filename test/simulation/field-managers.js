// A model of managedFields, for objects made of maps and atomic values. A field is its keys, joined by SEPARATOR.
import { isDeepStrictEqual } from 'node:util';

const SEPARATOR = '\n';
const UNTRACKED = /^(apiVersion|kind|metadata|metadata\n(?!labels|annotations).*)$/s;

export const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

export const keysOf = (field) => field.split(SEPARATOR);

/** Every field with its value, maps included. */
export function fieldsOf(object, prefix = '') {
  const fields = Object.entries(object).flatMap(([key, value]) => [
    [prefix + key, value],
    ...(isMap(value) ? fieldsOf(value, prefix + key + SEPARATOR) : []),
  ]);
  return new Map(fields.filter(([field]) => !UNTRACKED.test(field)));
}

export const leavesOf = (object) =>
  [...fieldsOf(object)].filter(([, value]) => !isMap(value) || Object.keys(value).length === 0).map(([field]) => field);

export function compare(before, after) {
  const [old, next] = [fieldsOf(before), fieldsOf(after)];
  const differs = ([field, value]) => !old.has(field) || (!isMap(value) && !isDeepStrictEqual(value, old.get(field)));
  return {
    set: [...next].filter(differs).map(([field]) => field),
    removed: [...old.keys()].filter((field) => !next.has(field)),
  };
}

function encode(fields) {
  const tree = {};
  for (const field of fields.toSorted()) keysOf(field).reduce((node, key) => (node[`f:${key}`] ??= {}), tree);
  for (const field of fields) {
    const node = keysOf(field).reduce((parent, key) => parent[`f:${key}`], tree);
    if (Object.keys(node).length > 0) node['.'] = {};
  }
  return tree;
}

function decode(tree, prefix = '') {
  return Object.entries(tree).flatMap(([element, child]) => {
    if (element === '.') return [];
    const field = prefix + element.slice('f:'.length);
    const isOwned = '.' in child || Object.keys(child).length === 0;
    return [...(isOwned ? [field] : []), ...decode(child, field + SEPARATOR)];
  });
}

export const entriesOf = ({ metadata }) =>
  (metadata.managedFields ?? []).map(({ fieldsV1, ...entry }) => ({ ...entry, fields: decode(fieldsV1) }));

export const isEntryOf = (writer) => (entry) =>
  ['manager', 'operation', 'subresource'].every((key) => entry[key] === writer[key]);

const sortKey = ({ operation, time = '', manager, subresource = '' }) =>
  [operation, time, manager, subresource].join('\0');

/** The managedFields after `writer` has turned `before` into `after`. `applied` is an applier's whole claim. */
export function managedFieldsAfter(before, after, writer, { time, applied }) {
  const { set, removed } = compare(before, after);
  const entries = entriesOf(before);
  if (!entries.some(isEntryOf(writer)))
    entries.push({ ...writer, apiVersion: after.apiVersion, fieldsType: 'FieldsV1', fields: [] });
  for (const entry of entries)
    entry.fields = entry.fields.filter((field) => !set.includes(field) && !removed.includes(field));
  const own = entries.find(isEntryOf(writer));
  own.fields = applied ?? [...own.fields, ...set];
  if (set.length > 0 || (applied && removed.length > 0)) own.time = time;
  return entries
    .filter(({ fields }) => fields.length > 0)
    .sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))
    .map(({ fields, ...entry }) => ({ ...entry, fieldsV1: encode(fields) }));
}
