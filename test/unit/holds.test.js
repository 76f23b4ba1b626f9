// Which held writes leave an object other than it is wanted, what ends that, and how the list keeps them.
import t from 'tap';
import { HoldList } from '../../dist/cluster/holds/hold-list.js';
import { SYSTEM_CLOCK } from '../../dist/cluster/timing.js';
import { Reviewer } from '../../dist/engine/reviewer.js';
import { History } from '../../dist/history/history.js';
import { endsHold, holdIn } from '../../dist/incidents/holds.js';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { contentOf, pageWith } from '../../dist/report/hold-page.js';
import { policy } from '../support/deadband.js';
import { annotate, catalog, repeat, START, Story } from '../support/engine.js';
import { widget } from '../support/objects.js';
import { until } from '../support/processes.js';

const HOLD_FLIPS = { oscillation: { action: 'Hold', timers: 'Hold' } };

const paint = (colour) => (object) => (object.spec.colour = colour);
const release = annotate({ 'deadband.dev/released-at': 'now' });

const newStory = (spec) =>
  new Story(widget({ metadata: { uid: 'first' }, status: { refreshTime: '2026-03-01T12:00:00Z' } }), spec, 0.5);

const lastHoldIn = ({ last, now }) => holdIn(last.write, last.outcome, now);

/** Each side is named after its colour. */
function fight(story) {
  const loser = () => (story.stored.spec.colour === 'red' ? 'blue' : 'red');
  const result = repeat(30, () => story.write(loser(), paint(loser()))).at(-1);
  return { story, result, loser: loser(), hold: lastHoldIn(story) };
}

t.test('a held flip says whose value stands', async (t) => {
  const { story, loser, hold } = fight(newStory(HOLD_FLIPS));
  t.match(hold, {
    writer: { user: new RegExp(`${loser}$`) },
    standing: { user: new RegExp(`${story.stored.spec.colour}$`) },
    paths: ['/spec/colour'],
  });
});

t.test('a held time leaves the object as it is wanted', async (t) => {
  const story = newStory({ churn: { action: 'Hold', timers: 'Hold', after: 5 } });
  const stamp = ({ status }) => (status.refreshTime = new Date(story.now).toISOString());
  repeat(30, () => story.write('operator', stamp, { subResource: 'status' }));
  t.same([story.last.outcome.findings[0].action, lastHoldIn(story)], ['Hold', undefined]);
});

const note = annotate({ note: 'set' });

for (const [title, ends, play] of [
  ['the held writer changes the field', true, (story, loser) => story.write(loser, paint('green'))],
  ['it changes another field', false, (story, loser) => story.write(loser, note)],
  ['somebody else changes the field', false, (story) => story.write('other', paint('green'))],
  ['the object is released', false, (story) => story.write('other', release)],
  ['its rival writes after a release', false, (story) => [release, note].map((change) => story.write('other', change))],
  ['it writes after a release', true, (story, loser) => [story.write('other', release), story.write(loser, note)]],
  ['somebody tries to delete the object', false, (story) => story.write('other', note, { operation: 'DELETE' })],
  ['another has its name', true, (story) => [(story.stored.metadata.uid = 'second'), story.write('other', note)]],
]) {
  t.test(`the hold ${ends ? 'ends' : 'stands'} when ${title}`, async (t) => {
    const { story, loser, hold } = fight(newStory(HOLD_FLIPS));
    play(story, loser);
    t.equal(endsHold(hold, story.last.write, story.last.outcome), ends);
  });
}

const holdOn = (index) => ({
  object: {
    group: '',
    version: 'v1',
    kind: 'ConfigMap',
    namespace: 'shop',
    name: `item-${index}`,
    uid: `uid-${index}`,
  },
  writer: { user: `writer-${index % 2}` },
  standing: { manager: 'other' },
  rule: 'oscillation',
  paths: ['/data/mode'],
  since: START,
  resourceVersion: '1',
  releasedAt: undefined,
});

const PLACE = { name: 'held-objects-1', namespace: 'shop', namespaceUid: 'uid-of-shop' };

t.test('a page gives its holds back, but for an owner that the garbage collector has taken off', async (t) => {
  const holds = repeat(50, holdOn);
  const page = JSON.parse(JSON.stringify(pageWith(holds, PLACE, START)));
  const byName = (a, b) => a.object.name.localeCompare(b.object.name);
  t.strictSame(contentOf(page).holds.toSorted(byName), holds.toSorted(byName));
  const [taken] = page.metadata.ownerReferences.splice(1, 1);
  t.match(contentOf(page), { holds: { length: 49 }, gone: [{ object: { uid: taken.uid } }] });
  page.metadata.ownerReferences = [];
  t.same(contentOf(page).gone, [], 'without its Namespace, it was not the garbage collector');
});

t.test('a write passes when the list is full', async (t) => {
  const resultWith = async (count) => {
    const pages = repeat(count / 500, (page) =>
      pageWith(
        repeat(500, (index) => holdOn(500 * page + index)),
        { ...PLACE, name: `held-objects-${page}` },
        START,
      ),
    );
    const never = () => new Promise(() => {});
    const cluster = {
      get: async () => ({ items: pages, metadata: { resourceVersion: '1' } }),
      stream: never,
      create: never,
    };
    const background = new AbortController();
    const list = new HoldList(
      { cluster, signal: background.signal, onError: t.fail, clock: SYSTEM_CLOCK },
      { namespace: 'home' },
    );
    list.start();
    await until('the list', () => list.isListed);
    background.abort();
    const story = newStory();
    const canRecord = (write, outcome) => list.admits(write, outcome);
    story.reviewer = new Reviewer(catalog, new PolicySet([policy(HOLD_FLIPS)]), new History(2 ** 20, ''), canRecord);
    return fight(story).result;
  };
  t.match(await resultWith(29_500), /^oscillation Hold/);
  t.match(await resultWith(30_000), /^oscillation Warn \(unrecorded\)/);
});
