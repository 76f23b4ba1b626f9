// Rates and bounded tables, with a clock that the test moves.
import t from 'tap';
import { BoundedTable } from '../../dist/storage/bounded-table.js';
import { Ledger } from '../../dist/incidents/ledger.js';
import { Pace } from '../../dist/incidents/pace.js';
import { viewOfLoops } from '../../dist/incidents/view.js';
import { entryOfCulprit } from '../../dist/report/culprit-report.js';
import { Examples } from '../../dist/report/examples.js';
import { hasMoved } from '../../dist/report/report-resource.js';
import { Survey } from '../../dist/report/survey/survey.js';
import { inBursts, isWithinAQuarter } from '../cases/paced-writers.js';
import { findingOn } from '../cases/storm.js';
import { newReviewer, repeat, respond, START } from '../support/engine.js';

/** The rate at each second, for a writer that sends `perSecondAt(second)` writes in it. */
function ratesOf(seconds, perSecondAt) {
  const pace = new Pace();
  return repeat(seconds, (second) => {
    const count = perSecondAt(second);
    repeat(count, (index) => pace.add(START + 1000 * (second + index / count)));
    return pace.perMinute(START + 1000 * (second + 1));
  });
}

const wrongIn = (rates, truth) => rates.filter((rate) => !isWithinAQuarter(rate, truth));

t.test('bursts have their true average from their second turn on, and it is no news', async (t) => {
  const rates = ratesOf(600, (second) => (inBursts(1000 * second) ? 8 : 0)).slice(24);
  t.same(wrongIn(rates, 240), []);
  t.notOk(hasMoved(Math.min(...rates), Math.max(...rates)));
});

t.test('a rate follows a new pace within 30 s', async (t) => {
  for (const [title, before, pauseS, after] of [
    ['up', 4, 0, 20],
    ['down', 20, 0, 4],
    ['after a hiccup', 4, 6, 20],
    ['to nothing', 4, 0, 0],
  ]) {
    const rates = ratesOf(300, (second) => (second < 100 ? before : second < 100 + pauseS ? 0 : after));
    t.same(wrongIn(rates.slice(130 + pauseS), 60 * after), [], title);
  }
});

t.test('the average of bursts follows a new pace within two turns', async (t) => {
  const rates = ratesOf(600, (second) => (inBursts(1000 * second) ? (second < 240 ? 8 : 2) : 0));
  t.same(wrongIn(rates.slice(240 + 48), 60), []);
});

t.test('a timer has its rate between its writes', async (t) => {
  t.same(new Set(ratesOf(600, (second) => Number(second % 30 === 0)).slice(30)), new Set([2]));
});

/** Each redundant write is a loop by count. */
const COUNTING = { redundant: { admitOnAttempt: 3 } };

/** Gives a function that has a writer repeat itself, for `recorder` to see. */
function repeating(recorder) {
  const reviewer = newReviewer(COUNTING, 2 ** 24);
  return (writer, now) => {
    const { write, outcome } = respond(reviewer, findingOn('shop', writer, writer), now);
    return recorder.record({ ...write, bytes: 10_000 }, outcome, now);
  };
}

const newLedger = () => new Ledger({ loops: 2000, loopsOfOneWriter: 100 });

t.test('no rate is made from one write, and a little from two', async (t) => {
  const ledger = newLedger();
  const send = repeating(ledger);
  let culprit;
  for (let turn = 0; !culprit; turn++) ({ culprit } = send('operator', START + turn));
  const entry = () => entryOfCulprit(viewOfLoops(culprit), ledger.culprits.writes, 'replica', START + 2500);
  t.match(entry(), { ratePerMinute: 0, storedPerMinute: 0, bytesPerMinute: 0 });
  send('operator', START + 100);
  t.match(entry(), { ratePerMinute: 2, bytesPerMinute: 20_000 });
});

t.test(
  'of 210 writers that loop in turn, the worst is first, and the output says that the table was full',
  async (t) => {
    const survey = new Survey();
    const send = repeating(survey);
    let now = START;
    for (let round = 0; round < 5; round++) {
      for (let index = 0; index < 210; index++) repeat(index === 209 ? 3 : 1, () => send(`writer-${index}`, now++));
    }
    const { culprits, notes } = survey.result(START, now);
    t.match(culprits, { length: 200, 0: { writer: /writer-209$/ } });
    t.match(notes, [/table of 200 culprits was full/]);
  },
);

t.test('in a full table, old repeats give way to a loop that has just begun', async (t) => {
  const ledger = newLedger();
  const send = repeating(ledger);
  for (let round = 0; round < 12; round++) repeat(200, (index) => send(`old-${index}`, START + round));
  repeat(5, () => ledger.culprits.halveWeights());
  t.ok(repeat(40, (turn) => send('new', START + 300_000 + turn)).at(-1).culprit);
});

t.test('a table keeps its heavy entries while more light ones than it holds take turns', async (t) => {
  const table = new BoundedTable(20, ({ count }) => count);
  const count = (key) => table.entry(key, () => ({ key, count: 0 })).count++;
  for (let round = 0; round < 10; round++) {
    repeat(5, () => count('heavy'));
    repeat(100, (index) => count(`light-${index}`));
  }
  t.match(table.heaviestFirst(), { length: 20, 0: { key: 'heavy', count: 50 } });
  t.ok(table.dropped > 0);
});

t.test('log lines stay few when more writers take turns than their table holds', async (t) => {
  const examples = new Examples({ burst: 2, intervalMs: 10_000, againMs: 0 });
  const isTold = (index) =>
    examples.take({ writers: [{ user: `writer-${index}` }], object: { kind: 'Widget' } }, START) !== undefined;
  const told = repeat(4, () => repeat(1500, isTold).filter(Boolean).length);
  t.same(told, [1002, 1000, 0, 0]);
});

t.test('a storm that fills the ledger leaves room for the loops of another namespace', async (t) => {
  const ledger = new Ledger({ loops: 12, loopsOfOneWriter: 100 });
  const reviewer = newReviewer(COUNTING, 2 ** 24);
  let now = START;
  function loopIn(namespace, objects) {
    for (let index = 0; index < objects; index++) {
      const { write, outcome } = respond(reviewer, findingOn(namespace, `object-${index}`), ++now);
      ledger.record(write, outcome, now);
    }
  }
  const namesIn = (namespace) =>
    ledger.roots().flatMap(({ object }) => (object.namespace === namespace ? object.name : []));
  const firstNames = (count) => repeat(count, (index) => `object-${index}`);

  repeat(2, () => loopIn('storm', 30));
  repeat(2, () => loopIn('shop', 1));
  t.same([namesIn('storm'), namesIn('shop')], [firstNames(11), firstNames(1)], 'the newest of the storm gives way');
  repeat(3, () => ['storm', 'shop'].forEach((namespace) => loopIn(namespace, 30)));
  t.same([namesIn('storm'), namesIn('shop')], [firstNames(6), firstNames(6)], 'two storms share it, and stay put');
});
