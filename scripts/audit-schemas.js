// `npm run audit:schemas -- [--all] [--built-in] CRD_FILE...`: asks the diff about every field of other people's
// schemas.
// It prints what is called redundant though the field's description speaks of emptiness or order, for a person to read.
import { parseArgs } from 'node:util';
import { readDocuments } from '../dist/cli/files/documents.js';
import { builtInTable } from '../dist/cli/files/schemas.js';
import { diff } from '../dist/diff/diff.js';
import { compileTable } from '../dist/schema/compile.js';
import { compileCrd } from '../dist/schema/crd.js';
import { publishedTables } from './published-schemas.js';

const WARNING_WORDS = {
  empty: /\b(empty|nil|null|explicit\w*)\b|\[\]|\{\}/i,
  order: /\b(order\w*|first|last|precedence|priorit\w+|prefer\w*|primary)\b/i,
  default: /\b(inherit\w*|explicit\w*)\b/i,
};

/** The changes to try on a field, as its value before and after. */
function probesFor(field) {
  const item = (name) => (field.items?.properties ? { name, uid: name, type: name, status: name } : name);
  const empty = { array: [], object: {} }[field.type];
  return [
    ...(empty ? [[undefined, empty]] : []),
    ...(field.default === undefined ? [] : [[undefined, field.default]]),
    ...(field.type === 'array' ? [[['a', 'b'].map(item), ['b', 'a'].map(item)]] : []),
  ];
}

/** Every field, with a function that makes an object which has a given value there. */
function* fieldsIn(schema, types, { path, wrap, seen }) {
  const reference = (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split('/').at(-1);
  if (seen.includes(reference)) return;
  const field = { ...types[reference], ...schema };
  const below = (step, inner) => ({
    path: `${path}/${step}`,
    wrap: (value) => wrap(inner(value)),
    seen: reference ? [...seen, reference] : seen,
  });
  if (path) yield { path, field, wrap };
  for (const [name, child] of Object.entries(field.properties ?? {})) {
    yield* fieldsIn(
      child,
      types,
      below(name, (value) => (value === undefined ? {} : { [name]: value })),
    );
  }
  if (field.items)
    yield* fieldsIn(
      field.items,
      types,
      below('*', (value) => (value === undefined ? [] : [value])),
    );
  if (field.additionalProperties?.type)
    yield* fieldsIn(
      field.additionalProperties,
      types,
      below('*', (value) => (value === undefined ? {} : { key: value })),
    );
}

async function* kindsIn(files, withBuiltIns) {
  const bundled = builtInTable();
  for (const table of withBuiltIns ? (await publishedTables()).tables : []) {
    for (const [index, schema] of compileTable(table).entries())
      yield { schema, root: table.types[table.kinds[index].type], types: table.types };
  }
  for (const file of files) {
    const documents = await readDocuments(file);
    const crds = documents.filter(({ value }) => value.kind === 'CustomResourceDefinition');
    for (const { value } of crds) {
      for (const [index, schema] of compileCrd(value, bundled).entries())
        yield { schema, root: value.spec.versions[index].schema.openAPIV3Schema, types: {} };
    }
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { all: { type: 'boolean' }, 'built-in': { type: 'boolean' } },
});
const totals = { kinds: new Set(), probes: 0, redundant: 0 };
const printed = new Set();

function tryField(schema, { path, field, wrap }) {
  const description = (field.description ?? '').replace(/\s+/g, ' ');
  for (const [before, after] of probesFor(field)) {
    const reason = diff(wrap(before), wrap(after), { schema, equivalences: [], now: 0 })[0]?.redundancy;
    totals.probes++;
    if (!reason) continue;
    totals.redundant++;
    if (printed.has(reason + description) || !(values.all || WARNING_WORDS[reason]?.test(description))) continue;
    printed.add(reason + description);
    console.log([reason, schema.kind, path, description].join('\t'));
  }
}

for await (const { schema, root, types } of kindsIn(positionals, values['built-in'])) {
  totals.kinds.add(`${schema.kind}.${schema.group}`);
  for (const field of fieldsIn(root, types, { path: '', wrap: (value) => value, seen: [] })) tryField(schema, field);
}
console.error(
  `${totals.kinds.size} kinds, ${totals.probes} changes tried, ${totals.redundant} called redundant, ${printed.size} to read`,
);
