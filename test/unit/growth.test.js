// A rule that only reports: its warnings, and its reports.
import t from 'tap';
import { repeat, stages, Story } from '../support/engine.js';
import { widget } from '../support/objects.js';
import { surveyOf } from '../support/survey.js';

const withItems = (count) => (object) => (object.spec.args = repeat(count, String));
const start = () => widget({ spec: { args: [] } });
const ONLY_GROWTH = { churn: { action: 'Allow' }, oscillation: { action: 'Allow' } };

t.test('a list that keeps getting longer is warned of once that is a hot loop', async (t) => {
  const story = new Story(start(), ONLY_GROWTH, 0.5);
  const results = repeat(24, (turn) => story.write('operator', withItems(turn + 1)));
  t.same(stages(results), ['clean', 'growth Warn']);
  t.same(stages(results.slice(0, 20)), ['clean'], 'not in its first 10 s');
});

t.test('a list that also gets shorter is not', async (t) => {
  const seen = new Story(start(), ONLY_GROWTH, 0.5);
  t.same(stages(repeat(60, (turn) => seen.write('operator', withItems(1 + (turn % 8))))), ['clean']);

  const unseen = new Story(start(), ONLY_GROWTH, 0.5);
  function refill() {
    unseen.stored.spec.args = ['first'];
    return repeat(8, (turn) => unseen.write('operator', withItems(turn + 2)));
  }
  t.same(stages(repeat(8, refill).flat()), ['clean'], 'nor if a writer that is not reviewed cuts it back');
});

t.test('its report has a fix, and says why no policy helps', async (t) => {
  const { loops } = surveyOf(start(), 40, (write, turn) => write('operator', withItems(turn + 1)));
  t.match(loops, {
    length: 1,
    0: { rule: 'growth', likelyFix: /before appending/, noRemedy: 'No policy ends this: each new item may be meant.' },
  });
});
