import t from 'tap';
import { checkPromises } from '../simulation/run.js';

const { tested } = checkPromises({ seed: 1, histories: 120, steps: 100 });

for (const [promise, count] of Object.entries(tested))
  t.ok(count >= 10, `${promise}, in each of ${count} reviews that tested it`);
