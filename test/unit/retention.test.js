// A replica keeps findings for an hour. If one held on to its review, a storm would keep thousands of whole objects.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import t from 'tap';
import { Ledger } from '../../dist/incidents/ledger.js';
import { Advisor } from '../../dist/remedies/advisor.js';
import { atOnce } from '../../dist/remedies/stepwise.js';
import { annotate, flip, Story } from '../support/engine.js';
import { widget } from '../support/objects.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const HOLD = { action: 'Hold' };
const POLICY = { redundant: { action: 'Drop' }, oscillation: HOLD, churn: { ...HOLD, paths: ['/*'] } };

const stamp = (now) => annotate({ at: new Date(now).toISOString() });

/** Each gives the change of one turn. */
const LOOPS = {
  oscillation: (turn) => flip(turn),
  churn: (_turn, now) => stamp(now),
  redundant: (turn) => (object) => (object.spec.size = turn % 2 ? '1Gi' : '1024Mi'),
  overwrite: (turn) => (object) => (object.metadata.labels = { team: `team-${turn % 2}` }),
  growth: (turn) => (object) => (object.spec.args = Array.from({ length: turn }, String)),
  wasted: () => () => {},
};

function runLoop(changeOf, ledger, advisor) {
  const story = new Story(widget({ spec: { size: '1Gi' } }), POLICY, 0.5);
  return Array.from({ length: 60 }, (_, turn) => {
    story.write(`side-${turn % 2}`, changeOf(turn, story.now));
    const { write, outcome } = story.last;
    advisor.observe(ledger.record(write, outcome, story.now));
    return [write.object, write.oldObject].map((object) => new WeakRef(object));
  }).flat();
}

for (const [rule, changeOf] of Object.entries(LOOPS)) {
  t.test(`a loop under ${rule} keeps no object but its samples`, async (t) => {
    const ledger = new Ledger({ loops: 9, loopsOfOneWriter: 9 });
    const advisor = new Advisor(2);
    const objects = runLoop(changeOf, ledger, advisor);
    await nextTurn();
    collectGarbage();
    t.equal(objects.filter((object) => object.deref()).length, 0);
    t.ok(ledger.roots().some(({ rules }) => rules.includes(rule)));
    t.ok(atOnce(advisor.onLoop(ledger.roots()[0])).whyNone, 'and with no room for samples, it says so');
  });
}
