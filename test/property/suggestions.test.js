// A suggestion is applied to a history that mixes a loop with the same writers' real work. It must end the loop, and
// lose nothing outside the contested fields of the object that loops.
import t from 'tap';
import { parse } from 'yaml';
import { Reviewer } from '../../dist/engine/reviewer.js';
import { History } from '../../dist/history/history.js';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { Survey } from '../../dist/report/survey/survey.js';
import { valueAt, withEdits } from '../simulation/fields.js';
import { Random } from '../simulation/random.js';
import { catalog, START, Story } from '../support/engine.js';
import { widget } from '../support/objects.js';

const SECONDS = 60;

const time = (now) => new Date(now).toISOString();
const other = (stored, values) => (stored === values[0] ? values[1] : values[0]);
const sides = (values) => (stored) => [`side-${Number(stored === values[0])}`, other(stored, values)];

/** Each gives the writer and the value of the loop's next write, and two values that real work gives that field. */
const LOOPS = {
  'a fight': ['/spec/colour', sides(['red', 'blue']), ['red', 'blue']],
  'a fight over replicas': ['/spec/replicas', sides([1, 3]), [1, 6]],
  'a flipping label': ['/metadata/labels/parent', (stored) => ['side-0', other(stored, ['a', 'b'])], ['a', 'b']],
  'an empty list': ['/spec/args', (stored) => (stored ? ['side-1', undefined] : ['side-0', []]), [[], ['x']]],
  'a time in the status': ['/status/refreshTime', (_, now) => ['side-0', time(now)], []],
  'a nonce': ['/spec/data/nonce', (_, now) => ['side-0', `n${now.toString(36)}`], ['one', 'two']],
  'a resent object': ['/spec/colour', (stored) => ['side-0', stored], ['red', 'blue']],
};

const OBJECTS = [
  ['shop', 'subject'],
  ['shop', 'other'],
  ['blog', 'subject'],
];

function play([field, next, values], seed, policies) {
  const labelsOfNamespace = (name) => ({ 'kubernetes.io/metadata.name': name });
  const set = new PolicySet(policies);
  const settingsFor = (target) => set.settingsFor(target);
  const reviewer = new Reviewer(catalog, { settingsFor, labelsOfNamespace }, new History(2 ** 20, 'salt'));
  const [survey, random, result] = [new Survey(), new Random(seed), { lost: [], meant: 0, stopped: 0 }];
  const stories = OBJECTS.map(([namespace, name]) => {
    const object = widget({ metadata: { name, labels: {} }, spec: { data: { nonce: 'n0' }, replicas: 1 } });
    const story = Object.assign(new Story({ ...object, status: { refreshTime: time(START) } }), { reviewer });
    story.stored.metadata.namespace = namespace;
    return story;
  });
  function send(story, now, user, edits) {
    const subResource = Object.keys(edits)[0].startsWith('/status') ? 'status' : undefined;
    story.now = now;
    story.write(user, (copy) => Object.assign(copy, withEdits(copy, edits)), { subResource });
    survey.record(story.last.write, story.last.outcome, now);
  }
  function work(now) {
    const story = random.pick(...stories);
    const user = `side-${(seed + stories.indexOf(story)) % 2}`;
    const isFree = story !== stories[0] && values.length > 0 && random.oneIn(2);
    const [path, value] = isFree ? [field, other(valueAt(story.stored, field), values)] : ['/spec/count', result.meant];
    // On the looping object, real work may ride on one of the loop's writes.
    const rides = story === stories[0] && !field.startsWith('/status') && random.oneIn(2);
    const [writer, looping] = rides ? next(valueAt(story.stored, field), now) : [user];
    send(story, now, writer, { [path]: value, ...(rides && { [field]: looping }) });
    result.meant++;
    if (JSON.stringify(valueAt(story.stored, path)) !== JSON.stringify(value))
      result.lost.push(`${path} at ${now - START}`);
  }
  const gap = random.pick(150, 400);
  for (let now = START; now < START + 1000 * SECONDS; now += gap) {
    const [user, value] = next(valueAt(stories[0].stored, field), now);
    send(stories[0], now, user, { [field]: value });
    result.stopped += Number(stories[0].last.outcome.verdict.type !== 'allow');
    if (random.oneIn(Math.round(1500 / gap))) work(now + 1);
  }
  return { ...result, ...survey.result(START, START + 1000 * SECONDS) };
}

for (const [title, loop] of Object.entries(LOOPS)) {
  t.test(title, async (t) => {
    for (const seed of [1, 2]) {
      const { looping, culprits } = play(loop, seed, []);
      const suggested = [...looping.flatMap(({ loops }) => loops), ...culprits].flatMap(({ policy }) => policy ?? []);
      t.ok(suggested.length > 0, 'it has a suggestion');
      for (const texts of [...suggested.map((text) => [text]), suggested]) {
        const { lost, meant, stopped } = play(
          loop,
          seed + 100,
          texts.map((text) => parse(text)),
        );
        t.same({ lost, stops: stopped > 0 }, { lost: [], stops: true }, `${meant} meant writes are stored`, {
          spec: texts.map((text) => JSON.stringify(parse(text).spec)),
        });
      }
    }
  });
}
