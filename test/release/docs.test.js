// The docs' links lead somewhere, and their samples are what the product accepts and prints.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { Reviewer } from '../../dist/engine/reviewer.js';
import { History } from '../../dist/history/history.js';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { problemInSpec } from '../../dist/validation/validate.js';
import { Survey } from '../../dist/report/survey/survey.js';
import { inRepo } from '../support/deadband.js';
import { abridged } from '../cases/operator-storm.js';
import { catalog, START, Story } from '../support/engine.js';
import { configMap, widget } from '../support/objects.js';

const read = (file) => readFileSync(inRepo(file), 'utf8');

const DOCS = readdirSync(inRepo('docs')).filter((name) => name.endsWith('.md'));
const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'CHANGELOG.md',
  'certs/README.md',
  ...DOCS.map((name) => `docs/${name}`),
];

/** The writes a minute in the README's sample. */
const README_RATE = 1197;

const withoutCode = (text) => text.replaceAll(/^ *```[^]*?^ *```/gm, '');

const anchorsOf = (page) =>
  [...withoutCode(read(page)).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [file, anchor] = link.split('#');
  const target = file ? join(dirname(page), file) : page;
  return existsSync(inRepo(target)) && (!anchor || anchorsOf(target).includes(anchor));
}

const policiesIn = (page) =>
  [...read(page).matchAll(/^```yaml\n([^]*?)^```/gm)]
    .map(([, text]) => text)
    .filter((text) => /^kind: \w*LoopPolicy/m.test(text));

t.test('every link leads to a file and a heading', async (t) => {
  const broken = PAGES.flatMap((page) =>
    [...withoutCode(read(page)).matchAll(/\]\((?!https?:)([^)]+)\)/g)]
      .filter(([, link]) => !leadsSomewhere(page, link))
      .map(([, link]) => `${page}: ${link}`),
  );
  t.same(broken, []);
  t.same(
    DOCS.filter((name) => !read('README.md').includes(`(docs/${name})`)),
    [],
    'and the README lists every page',
  );
});

t.test('every policy is valid', async (t) => {
  const policies = PAGES.flatMap(policiesIn);
  t.same(policies.map((text) => problemInSpec(parse(text).spec)).filter(Boolean), []);
  t.ok(policies.length >= 3);
});

t.test("the README's policy is the one that its storm gets", async (t) => {
  const stories = Array.from({ length: 200 }, (_, index) => {
    const story = new Story(
      widget({ metadata: { name: `item-${index}` }, status: { refreshTime: '2026-01-01T00:00:00Z' } }),
    );
    story.stored.metadata.namespace = `ns-${index % 20}`;
    return story;
  });
  const survey = new Survey();
  let now = START;
  for (const story of Array(5).fill(stories).flat()) {
    story.now = now += 60_000 / README_RATE;
    const stamp = ({ status }) => (status.refreshTime = new Date(now).toISOString());
    story.write('widget-operator', stamp, { subResource: 'status' });
    survey.record(story.last.write, story.last.outcome, now);
  }
  t.same(policiesIn('README.md'), [abridged(survey.result(START, now).culprits[0].policy)]);
});

t.test('the sample warning is what a held writer gets', async (t) => {
  const story = new Story(configMap());
  const policy = {
    kind: 'ClusterLoopPolicy',
    metadata: { name: 'hold-flips' },
    spec: { oscillation: { action: 'Hold' } },
  };
  story.reviewer = new Reviewer(catalog, new PolicySet([policy]), new History(2 ** 20, 'salt'));
  for (const [index, parent] of [...'ab'.repeat(20)].entries()) {
    story.now = START + 500 * index;
    story.write('operator', ({ metadata }) => (metadata.labels = { parent }));
    if (story.last.response.patch) break;
  }
  t.match(read('docs/rules.md'), `\n${story.last.response.warnings[0]}\n`);
});

t.test('every metric and alert is documented', async (t) => {
  const chart = read('charts/kube-deadband/templates/prometheus-rule.yaml');
  const code = ['src/report/metrics.ts', 'src/cli/serve/serve.ts'].map(read).join('');
  const alerts = [...chart.matchAll(/alert: (\w+)/g)].map(([, name]) => name);
  const metrics = [...code.matchAll(/\.(?:counter|gauge|total)\(\s*'(\w+)'/g)].map(([, name]) => `deadband_${name}`);
  const missingFrom = (page, names) => names.filter((name) => !read(page).includes(`\`${name}\``));
  t.same([...missingFrom('docs/operations.md', alerts), ...missingFrom('docs/reports.md', metrics)], []);
  t.ok(alerts.length > 5 && metrics.length > 10);
});
