// `npm run simulate -- [--seed N] [--histories N]`: the long run of the simulator.
import { parseArgs } from 'node:util';
import { checkPromises } from '../test/simulation/run.js';

const { values } = parseArgs({
  options: { seed: { type: 'string', default: '1' }, histories: { type: 'string', default: '500' } },
});
const [seed, histories] = [Number(values.seed), Number(values.histories)];
if (![seed, histories].every(Number.isSafeInteger)) throw new Error('--seed and --histories take whole numbers');

const { reviews, tested } = checkPromises({ seed, histories, steps: 300 });
console.log(
  `Seed ${seed}: every promise held in ${reviews} reviews, over ${histories} histories. Reviews that tested each:`,
);
console.table(tested);
