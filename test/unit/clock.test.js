// Pace is measured on the judging replica's clock, whatever times the API server puts in managedFields.
import t from 'tap';
import { Ledger } from '../../dist/incidents/ledger.js';
import { writeOf } from '../../dist/sources/admission.js';
import { accountOf } from '../support/api-client.js';
import { catalog, flip, newReviewer, START, Story } from '../support/engine.js';
import { edited, inNamespace, widget } from '../support/objects.js';
import { admissionReview } from '../support/reviews.js';

const MINUTE = 60_000;

const wholeSeconds = (time) => new Date(time).toISOString().replace(/\.\d+/, '');

const owning = (section, field, serverTime) => [
  { manager: 'operator', time: wholeSeconds(serverTime), fieldsV1: { [`f:${section}`]: { [`f:${field}`]: {} } } },
];

const WRITES = {
  stamp: (object, serverTime) => {
    object.status = { lastSync: new Date(serverTime).toISOString() };
    object.metadata.managedFields = owning('status', 'lastSync', serverTime);
  },
  flip: (object, serverTime) => {
    object.spec.colour = object.spec.colour === 'red' ? 'blue' : 'red';
    object.metadata.generation++;
    object.metadata.managedFields = owning('spec', 'colour', serverTime);
  },
};

/** The loops that have been named after a minute. The API server's clock is `aheadMs` ahead. */
function namedWith(aheadMs, kind, ...gaps) {
  const reviewer = newReviewer();
  const ledger = new Ledger({ loops: 10, loopsOfOneWriter: 10 });
  let stored = inNamespace('shop', widget({ metadata: { resourceVersion: '1', generation: 1 }, spec: {}, status: {} }));
  for (let turn = 0, now = START; now <= START + MINUTE; turn++, now += gaps[turn % gaps.length]) {
    const written = edited(stored, (object) => WRITES[kind](object, now + aheadMs));
    const about = { userInfo: { username: accountOf('operator') }, subResource: kind === 'stamp' ? 'status' : '' };
    const write = writeOf(admissionReview(stored, written, about).request, 'mutate', catalog);
    ledger.record(write, reviewer.review(write, now), now);
    stored = edited(written, ({ metadata }) => (metadata.resourceVersion = String(turn + 2)));
  }
  return ledger.roots().map(({ best, pace }) => `${best.rule} after ${(pace.firstAt - START) / 1000} s`);
}

for (const aheadMs of [0, 2000, -2000, 10 * MINUTE]) {
  t.test(`the API server's clock is ${aheadMs / 1000} s ahead`, async (t) => {
    t.match(namedWith(aheadMs, 'stamp', 200), [/^churn after 10(\.2)? s/]);
    t.match(namedWith(aheadMs, 'flip', 1000), [/^oscillation after 12 s/]);
    t.same(namedWith(aheadMs, 'flip', 1000, 3000), [], 'two writes every 4 s are no loop');
    t.same(namedWith(aheadMs, 'flip', 2600, ...Array(8).fill(900)), [], 'nor are batches with a pause between them');
    for (const gapMs of [3000, 10_000]) {
      t.same(namedWith(aheadMs, 'stamp', gapMs), [], `nor is a heartbeat every ${gapMs / 1000} s`);
      t.same(namedWith(aheadMs, 'flip', gapMs), [], 'nor an input that flaps at that pace');
    }
  });
}

t.test('a refused writer that backs off has not ended before its next try is due', async (t) => {
  const story = new Story(widget({ metadata: { resourceVersion: '2' } }));
  const ledger = new Ledger({ loops: 1, loopsOfOneWriter: 1 });
  const sendStaleCopy = ({ metadata }) => (metadata.resourceVersion = '1');
  let gapSeconds = 0.005;
  for (; gapSeconds < 60; gapSeconds *= 2) {
    story.wait(gapSeconds);
    story.write('operator', sendStaleCopy, { lost: true });
    ledger.record(story.last.write, story.last.outcome, story.now);
  }
  const [loop] = ledger.roots();
  t.equal(loop.best.rule, 'rejected');
  t.notOk(loop.hasEnded(story.now + 1000 * gapSeconds));
  t.ok(loop.hasEnded(story.now + 2000 * gapSeconds));
});

t.test('a loop has not ended while pauses only keep it from being hot again', async (t) => {
  const [story, ledger] = [new Story(widget(), {}, 0.5), new Ledger({ loops: 1, loopsOfOneWriter: 1 })];
  function flipFor(seconds) {
    for (let turn = 0; turn < 2 * seconds; turn++) {
      story.write('operator', flip(turn));
      ledger.record(story.last.write, story.last.outcome, story.now);
    }
    story.wait(2.5);
  }
  for (const seconds of [20, 8, 8]) flipFor(seconds);
  const [loop] = ledger.roots();
  t.same([loop.hasEnded(story.now), loop.hasEnded(story.now + 15_000)], [false, true]);
});
