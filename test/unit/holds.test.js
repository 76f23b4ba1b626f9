// Which held writes leave an object other than it is wanted, and what ends that.
import t from 'tap';
import { keyOfObject } from '../../dist/history/write.js';
import { Ledger } from '../../dist/loops/ledger.js';
import { annotate, repeat, Story } from '../support/engine.js';
import { widget } from '../support/objects.js';

const paint = (colour) => (object) => (object.spec.colour = colour);

/** `write` is a story's, with a new version for each stored one. `held()` gives the hold that stands. */
function replicaWith(spec) {
  const object = widget({ metadata: { resourceVersion: '1' }, status: { refreshTime: '2026-03-01T12:00:00Z' } });
  const [story, ledger] = [
    new Story(object, spec, 0.5),
    new Ledger({ loops: 9, loopsOfOneWriter: 9, sampleBytes: 1e6 }),
  ];
  function write(...args) {
    story.write(...args);
    const { write, outcome } = story.last;
    ledger.record(write, outcome, story.now);
    const { metadata } = story.stored;
    if (outcome.judged.fate === 'stored') metadata.resourceVersion = String(Number(metadata.resourceVersion) + 1);
  }
  const stands = ({ hold, object }) => hold && ledger.passes.endOf(keyOfObject(object), hold) === undefined;
  return { story, write, held: () => ledger.reportable(story.now).find(stands)?.hold };
}

function heldFight() {
  const replica = replicaWith({ oscillation: { action: 'Hold', timers: 'Hold' } });
  const { story, write } = replica;
  repeat(30, () => (story.stored.spec.colour === 'red' ? write('blue', paint('blue')) : write('red', paint('red'))));
  return replica;
}

t.test('a held flip says whose value stands', async (t) => {
  const { story, held } = heldFight();
  const standing = story.stored.spec.colour;
  t.match(held(), { standing: { user: new RegExp(`${standing}$`) }, paths: ['/spec/colour'] });
  t.notMatch(held().writer.user, standing);
});

t.test('a change to the held field ends it, and a release, but no other change', async (t) => {
  const standsAfter = (change) => {
    const { write, held } = heldFight();
    write('other', change);
    return held() !== undefined;
  };
  const released = annotate({ 'deadband.dev/released-at': 'now' });
  t.same([paint('green'), released, annotate({ note: 'set' })].map(standsAfter), [false, false, true]);
});

t.test('a held time leaves the object as it is wanted', async (t) => {
  const { story, write, held } = replicaWith({ churn: { action: 'Hold', timers: 'Hold' } });
  const stamp = ({ status }) => (status.refreshTime = new Date(story.now).toISOString());
  repeat(30, () => write('operator', stamp, { subResource: 'status' }));
  t.same([story.last.outcome.findings[0].action, held()], ['Hold', undefined]);
});
