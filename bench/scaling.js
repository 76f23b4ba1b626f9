// How the time to answer grows with its inputs. It runs in this process, without HTTP.
import { Reviewer } from '../dist/engine/reviewer.js';
import { PolicySet } from '../dist/policy/policy-set.js';
import { History } from '../dist/history/history.js';
import { Catalog } from '../dist/schema/catalog.js';
import { answer } from '../dist/server/answer.js';
import { ReviewParser } from '../dist/server/parsing/review-parser.js';
import { policy } from '../test/support/deadband.js';
import { catalog, schemasOf } from '../test/support/engine.js';
import {
  configMap,
  containerOf,
  deployment,
  edited,
  inNamespace,
  WIDGET_CRD,
  widget,
} from '../test/support/objects.js';
import { admissionReview } from '../test/support/reviews.js';
import { median, rounded } from './measure.js';

const parser = new ReviewParser();

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function millisecondsToAnswer({
  object = widget(),
  change = ({ spec }) => (spec.colour = 'blue'),
  policies = [],
  schemas = catalog,
}) {
  const stored = inNamespace('shop', object);
  const bytes = Buffer.from(JSON.stringify(admissionReview(stored, edited(stored, change), { dryRun: true })));
  const reviewer = new Reviewer(
    schemas,
    new PolicySet([policy({ redundant: { action: 'Drop' } }), ...policies]),
    new History(2 ** 20, ''),
  );
  const samples = many(7, () => {
    const startedAt = performance.now();
    let runs = 0;
    while (runs === 0 || performance.now() - startedAt < 100) {
      if (answer({ bytes, shed: false }, 'mutate', reviewer, parser).outcome.changes.length === 0)
        throw new Error('it was not judged');
      runs++;
    }
    return (performance.now() - startedAt) / runs;
  });
  return median(samples);
}

const manyPolicies = (count, namespaceOf, kind) =>
  many(count, (index) => policy({ match: { kinds: [{ kind }] }, cooldown: '30s' }, namespaceOf(index), `p${index}`));

/** The smaller count, and the situation at a count. */
const INPUTS = {
  'object size, KiB': [
    300,
    (count) => ({
      object: configMap({ data: Object.fromEntries(many(count, (index) => [`key-${index}`, 'v'.repeat(1024)])) }),
      change: (object) => (object.binaryData = {}),
    }),
  ],
  'items in a reordered set': [
    4000,
    (count) => ({
      object: widget({ spec: { tags: many(count, (index) => `tag-${index}`) } }),
      change: ({ spec }) => spec.tags.reverse(),
    }),
  ],
  'items in a reordered env': [
    500,
    (count) => ({
      object: deployment({ container: { env: many(count, (index) => ({ name: `V${index}`, value: 'v' })) } }),
      change: (object) => containerOf(object).env.reverse(),
    }),
  ],
  'policies that match': [100, (count) => ({ policies: manyPolicies(count, () => 'shop', 'Widget') })],
  'policies for other namespaces': [
    1000,
    (count) => ({ policies: manyPolicies(count, (index) => `ns-${index}`, 'Widget') }),
  ],
  'policies for other kinds': [1000, (count) => ({ policies: manyPolicies(count, () => 'shop', 'Gadget') })],
  CRDs: [
    300,
    (count) => {
      const [schema] = schemasOf(WIDGET_CRD);
      return {
        schemas: new Catalog().set('all', [schema, ...many(count, (index) => ({ ...schema, kind: `Kind${index}` }))]),
      };
    },
  ],
};

export function scaling() {
  const rows = Object.entries(INPUTS).map(([name, [count, situationAt]]) => {
    const [small, large] = [count, 10 * count].map((size) => millisecondsToAnswer(situationAt(size)));
    return [
      name,
      {
        from: count,
        ms: rounded(small, 3),
        to: 10 * count,
        'then ms': rounded(large, 3),
        ratio: rounded(large / small, 1),
      },
    ];
  });
  return Object.fromEntries(rows);
}
