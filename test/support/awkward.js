// Legal reviews of awkward shapes. Each gives the stored object's fields, the written one's, and perhaps a policy.
import { accountOf } from './api-client.js';
import { condition, inNamespace, widget } from './objects.js';
import { admissionReview } from './reviews.js';

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const fields = (count, valueOf, prefix = 'f') =>
  Object.fromEntries(many(count, (index) => [prefix + index, valueOf(index)]));

const nested = (depth, leaf, wrap = (inner) => ({ a: inner })) => many(depth, () => 0).reduce(wrap, leaf);

const free = (value) => ({ spec: { free: value } });

const timeOf = (side) => `2026-03-01T12:00:0${side}Z`;

const managers = (count, side) =>
  many(count, (index) => ({
    manager: `m${index}`,
    operation: 'Update',
    time: timeOf(side),
    fieldsV1: { 'f:spec': { 'f:free': { [`f:f${index}`]: {} } } },
  }));

/** By name: an object's content on `side` 0 or 1 of a flip, such that a review has about `bytes`. */
export const SHAPES = {
  ordinary: (bytes, side) => free(fields(bytes / 2000, (index) => (index === 0 ? `${side}` : 'v'.repeat(990)))),
  'fields under one long key': (bytes, side) => free({ ['k'.repeat(bytes / 2)]: fields(250, () => side) }),
  'one field under one long key': (bytes, side) => free({ ['k/'.repeat(bytes / 4)]: side }),
  'a list of numbers that all change': (bytes, side) => free(many(bytes / 4, () => side)),
  'a list of numbers where one changes': (bytes, side) => free(many(bytes / 4, (index) => (index ? 7 : side))),
  'a list that grows': (bytes, side) => free(many(bytes / 14 + side, (index) => index)),
  'fields at depth 190': (bytes, side) =>
    free(
      nested(
        187,
        fields(bytes / 22, () => side),
      ),
    ),
  'lists in lists': (bytes, side) => free(nested(187, [side, ...many(bytes / 6, () => [])], (inner) => [inner])),
  'a wide map where one changes': (bytes, side) => free(fields(bytes / 22, (index) => (index ? 7 : side))),
  '250 fields of a wide status': (bytes, side) => ({ status: fields(bytes / 22, (index) => (index < 250 ? side : 7)) }),
  'stamps beside many annotations': (bytes, side) => ({
    metadata: { annotations: fields(bytes / 50, () => '') },
    status: fields(bytes / 140, () => timeOf(side)),
  }),
  'long messages': (bytes, side) => ({ status: fields(bytes / 20_000 + 1, () => `${'a1 '.repeat(3000)}${side}`) }),
  'a shuffled set': (bytes, side) => ({
    spec: { tags: many(bytes / 24, (index) => `tag-${(index * (side ? 7919 : 1)) % Math.floor(bytes / 24)}`) },
  }),
  'empty objects': (bytes, side) => free({ side, list: many(bytes / 6, () => ({})) }),
  'objects with a key each': (bytes, side) => free({ side, list: many(bytes / 28, (index) => ({ [`k${index}`]: 1 })) }),
  'many managers': (bytes, side) => ({
    metadata: { managedFields: managers(bytes / 240, side) },
    ...free(fields(250, () => side)),
  }),
  'JSON in a string': (bytes, side) => free(JSON.stringify(many(bytes / 4, () => side))),
  'lines in a string': (bytes, side) => free(many(bytes / 16, (index) => (index * 7919 + side) % 99_991).join('\n')),
  'digits in a string': (bytes, side) => free({ ...SHAPES.ordinary(bytes, side).spec.free, id: ':1234567890123456' }),
  'big integers': (bytes, side) => free({ side, list: many(bytes / 40, () => 2 ** 60) }),
  'a map whose keys are all new': (bytes, side) => free(fields(bytes / 24, () => 1, 'ab'[side])),
  'a list of fractions': (bytes, side) => free(many(bytes / 38, (index) => Math.PI * (index + side + 1))),
  'a string of escapes': (bytes, side) => free('"\\'.repeat(bytes / 8) + side),
  'a string of backslashes': (bytes, side) => free('\\'.repeat(bytes / 4) + side),
  'conditions with new times': (bytes, side) => ({
    status: { conditions: many(bytes / 170, (index) => condition(`T${index}`, { lastTransitionTime: timeOf(side) })) },
  }),
  'conditions in a new order': (bytes, side) => {
    const conditions = many(bytes / 70, (index) => ({ type: `T${index}`, status: 'True' }));
    return { status: { conditions: side ? conditions.reverse() : conditions } };
  },
};

/** The bodies of the two writes of a flip. */
export function flipsOf(contentAt, name = 'awkward') {
  const sides = [0, 1].map((side) => {
    const { metadata, ...content } = contentAt(side);
    return { ...inNamespace('shop', widget({ metadata: { name, ...metadata } })), ...content };
  });
  return [0, 1].map((side) => {
    const request = { userInfo: { username: accountOf(`writer-${side}`) }, subResource: sides[0].status && 'status' };
    return Buffer.from(JSON.stringify(admissionReview(sides[side], sides[1 - side], request)));
  });
}
