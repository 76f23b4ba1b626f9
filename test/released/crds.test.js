// Stored objects don't have every field, since some fields rule out others. The CRDs do.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { inRepo } from '../support/deadband.js';
import { lost, RELEASES } from './subjects.js';

/** Each field with its type, and each value of an enum. */
const fieldsOf = ({ type, enum: values = [], properties = {}, items }, path = '') => [
  `${path}: ${type}`,
  ...values.map((value) => `${path} = ${value}`),
  ...Object.entries(properties).flatMap(([name, schema]) => fieldsOf(schema, `${path}.${name}`)),
  ...(items ? fieldsOf(items, `${path}[]`) : []),
];

const offeredBy = ({ spec: { scope, names, versions } }) => [
  scope,
  ...Object.values(names).flat(),
  ...versions.flatMap(({ name, schema }) => fieldsOf(schema.openAPIV3Schema, name)),
];

for (const { commit, folder } of RELEASES) {
  t.test(`today's CRDs have every name, field and value of ${commit}`, async (t) => {
    for (const released of folder('crds')) {
      const { plural } = released.spec.names;
      const current = parse(readFileSync(inRepo(`charts/kube-deadband/crds/${plural}.yaml`), 'utf8'));
      t.same(lost(offeredBy(released), offeredBy(current)), [], plural);
    }
  });
}
