// An attempt that was overtaken, or reviewed against a stale copy, is no evidence against its writer.
import t from 'tap';
import { annotate, flip, repeat, Story } from '../support/engine.js';
import { edited, widget } from '../support/objects.js';

const HOLD = { oscillation: { action: 'Hold', after: 3 }, overwrite: { action: 'Allow' }, wasted: { action: 'Allow' } };
const STATUS = { subResource: 'status' };

t.test('a pass that may have been overtaken is given again', async (t) => {
  const DROP = { redundant: { action: 'Drop', admitOnAttempt: 1 }, wasted: { action: 'Allow' } };
  const passesOf = (meanwhile) => {
    const story = new Story(widget({ metadata: { generation: 1, resourceVersion: '1' } }), DROP);
    const results = repeat(10, (turn) => {
      const result = story.write('a', ({ spec }) => (spec.args = []), { lost: true });
      story.wait(2);
      meanwhile(story, turn);
      return result;
    });
    return results.filter((result) => /admitted/.test(result)).length;
  };
  const unseen = (story, colour) =>
    (story.stored = edited(story.stored, ({ metadata, spec }) => {
      metadata.resourceVersion = String(Number(metadata.resourceVersion) + 1);
      metadata.generation++;
      spec.colour = colour;
    }));
  t.equal(
    passesOf((story, turn) => [unseen(story, 'blue'), unseen(story, `shade-${turn}`)]),
    10,
    'each time, beside writes that were not reviewed',
  );
  t.equal(
    passesOf((story) => repeat(2, () => unseen(story, story.stored.spec.colour))),
    2,
    'once, if the object has only moved on and come back',
  );
  t.equal(
    passesOf((story, turn) => [story.write('b', flip(turn)), unseen(story, 'blue'), unseen(story, `shade-${turn}`)]),
    10,
    'and each time that another is let through at its version',
  );
});

t.test('a heartbeat that is reviewed against a stale copy first is one write', async (t) => {
  const story = new Story(widget({ status: { refreshTime: '2026-01-01T00:00:00Z' } }), {
    churn: { action: 'Hold', after: 2 },
  });
  const beat = ({ status }) => (status.refreshTime = new Date(story.now).toISOString());
  story.write('a', beat, { ...STATUS, lost: true });
  story.stored = edited(story.stored, ({ status }) => (status.refreshTime = '2026-01-01T00:08:00Z'));
  t.equal(story.write('a', beat, STATUS), 'clean');
});

t.test('older versions are stale copies, until so many come that etcd must have been restored', async (t) => {
  const story = new Story(widget({ metadata: { resourceVersion: '900' } }), HOLD);
  story.write('a', flip(0));
  story.stored = edited(story.stored, ({ metadata }) => (metadata.resourceVersion = '500'));
  const judged = repeat(10, (turn) => {
    story.wait(20);
    story.write('a', flip(turn + 1));
    return story.last.outcome.excluded === undefined;
  });
  t.same(judged, [...Array(7).fill(false), true, true, true]);
});

t.test('a generation proves a write only where the field moves it', async (t) => {
  const lastTry = (change, manager) => {
    const fieldsV1 = { 'f:metadata': { 'f:annotations': { 'f:side': {} } }, 'f:spec': { 'f:colour': {} } };
    const managedFields = [{ manager, operation: 'Update', time: '2026-03-01T12:00:00Z', fieldsV1 }];
    const metadata = { generation: 1, annotations: { side: 'old' }, managedFields };
    const story = new Story(widget({ metadata, spec: { colour: 'red' } }), HOLD);
    return repeat(15, () => {
      story.stored.metadata.generation += 2;
      return story.write('a', change, { lost: true, options: { fieldManager: 'ours' } });
    }).at(-1);
  };
  const paint = ({ spec }) => (spec.colour = 'blue');
  t.equal(lastTry(paint, 'theirs'), 'oscillation Hold', 'a replica that sees one side of a fight');
  t.equal(lastTry(flip(0), 'theirs'), 'clean', "a custom kind's metadata moves no generation");
});

t.test('a request that is reviewed against a stale copy first closes no cycle', async (t) => {
  const story = new Story(widget(), HOLD);
  const acknowledgements = repeat(5, (turn) => {
    const [current, request] = [story.stored, annotate({ work: `id-${turn}` })];
    story.stored = edited(current, annotate({ work: 'earlier' }));
    story.write('a', request, { lost: true });
    story.stored = current;
    story.write('a', request);
    return story.write('a', ({ metadata }) => delete metadata.annotations.work);
  });
  t.same(acknowledgements.slice(2), Array(3).fill('oscillation Warn (no-repeat)'));
});

t.test(
  'an attempt that was overtaken does not date a label that a write which was not reviewed sets later',
  async (t) => {
    const label = (team) => (object) => (object.metadata.labels = { team });
    const story = new Story(widget({ metadata: { labels: {} } }), { overwrite: { action: 'Hold', window: '4s' } });
    story.write('blue', label('blue'), { lost: true });
    story.write('red', label('red'));
    story.wait(3.9);
    t.equal(story.write('blue', label('blue')), 'overwrite Hold');
    story.wait(0.2);
    const fieldsV1 = { 'f:metadata': { 'f:labels': { 'f:team': {} } } };
    const managedFields = [{ manager: 'blue', operation: 'Update', time: '2026-03-01T12:00:04Z', fieldsV1 }];
    story.stored = edited(story.stored, ({ metadata }) =>
      Object.assign(metadata, { labels: { team: 'blue' }, managedFields }),
    );
    t.equal(story.write('red', label('red'), { options: { fieldManager: 'red' } }), 'overwrite Hold');
  },
);
