// What a suggestion says, and when there is none.
import t from 'tap';
import { parse } from 'yaml';
import { configMap, deployment, podSpecOf, widget } from '../support/objects.js';
import { surveyOf } from '../support/survey.js';

const flipping = (key) => (write, turn) => write('operator', ({ data }) => (data[key] = `side-${turn % 2}`));

t.test("a culprit's policy keeps its name as its loop spreads", async (t) => {
  const policyAfter = (objects) =>
    parse(
      surveyOf(
        configMap(),
        30 * objects,
        (write, turn) =>
          write('operator', ({ data }) => (data.mode = `side-${Math.floor(turn / objects) % 2}`), {
            name: `item-${turn % objects}`,
          }),
        { gap: 0.5 / objects },
      ).culprits[0].policy,
    );
  const [one, three] = [1, 3].map(policyAfter);
  t.same([one.spec.match.names, three.spec.match.names], [['item-0'], ['item-0', 'item-1', 'item-2']]);
  t.equal(three.metadata.name, one.metadata.name);
});

t.test('a loop on an object of a megabyte has a policy', async (t) => {
  const data = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`file-${index}`, 'x'.repeat(5000)]));
  const { loops, culprits } = surveyOf(configMap({ data }), 30, flipping('mode'), { bytes: 1_000_000 });
  t.match([...loops, ...culprits], [{ policy: '/data/mode' }, { policy: '/data/mode' }]);
});

t.test('with one writer, no advice speaks of another side', async (t) => {
  const { loops, culprits } = surveyOf(configMap(), 30, (write, turn) =>
    write('system:kube-a', ({ data }) => (data.mode = `side-${turn % 2}`)),
  );
  t.match(loops, [{ noRemedy: /the writer is exempt/ }]);
  t.notMatch(JSON.stringify([loops, culprits]), /other side/i);
});

t.test('a key with a control character is escaped, and reads back the same', async (t) => {
  for (const character of ['\u2028', '\u202e', '\u009b']) {
    const [{ policy }] = surveyOf(configMap(), 30, flipping(`a${character}b`)).loops;
    t.notOk(policy.includes(character));
    t.same(parse(policy).spec.oscillation.paths, [`/data/a${character}b`]);
  }
});

t.test('a key that is * gets no policy, since it would cover every key', async (t) => {
  t.match(surveyOf(configMap(), 30, flipping('*')).loops, [{ policy: undefined, noRemedy: /wildcard/ }]);
});

t.test("an ApplicationSet's fight gets the ApplicationSet's ignore rule", async (t) => {
  const users = ['system:serviceaccount:argocd:argocd-applicationset-controller', 'image-updater'];
  const [{ gitOpsRule }] = surveyOf(widget(), 8, (write, turn) =>
    write(users[turn % 2], ({ spec }) => (spec.colour = `shade-${turn % 2}`)),
  ).loops;
  t.same(parse(gitOpsRule).spec, {
    ignoreApplicationDifferences: [{ name: 'subject', jsonPointers: ['/spec/colour'] }],
  });
});

t.test('a retry after our own 429 is no repeat', async (t) => {
  const repeatsAfter = (turns) =>
    surveyOf(widget(), turns, (write) => write('operator', () => {}), { spec: { wasted: { action: 'Throttle' } } })
      .culprits[0].repeats;
  t.equal(repeatsAfter(80), repeatsAfter(30));
});

t.test('a map that is blanked, and refilled under a new key each time, has a policy', async (t) => {
  const { loops } = surveyOf(configMap(), 30, (write, turn) => {
    write('blanker', (object) => delete object.data);
    write('filler', (object) => (object.data = { [`token-${turn}`]: 'set' }));
  });
  t.same(parse(loops[0].policy).spec.oscillation.paths, ['/data']);
});

t.test('under a count, a policy names the list item that looped and no other', async (t) => {
  const containers = ['main', 'sidecar'].map((name) => ({ name, image: `${name}:1` }));
  const { loops, culprits } = surveyOf(
    deployment({ podSpec: { containers } }),
    12,
    (write, turn) => write(`side-${turn % 2}`, (copy) => (podSpecOf(copy).containers[1].image = `sidecar:${turn % 2}`)),
    { gap: 3 },
  );
  for (const { policy } of [...loops, ...culprits]) {
    t.match(parse(policy).spec.oscillation, { after: 3, paths: ['/spec/template/spec/containers/1/image'] });
    t.match(policy, 'Apply the policy of one side only');
  }
});

t.test('a time that loops slowly over a few objects is held on those alone', async (t) => {
  const { culprits } = surveyOf(
    widget({ status: { refreshTime: '2026-03-01T12:00:00Z' } }),
    320,
    (write, turn) =>
      write('operator', ({ status }, now) => (status.refreshTime = now), {
        name: `item-${turn % 16}`,
        subResource: 'status',
      }),
    { gap: 0.2 },
  );
  t.match(parse(culprits[0].policy).spec, { match: { names: { length: 16 } }, churn: { after: 2, timers: 'Pass' } });
});
