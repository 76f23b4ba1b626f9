// What reviews of awkward shapes cost a replica, beside an ordinary one of their size.
import { flipsOf, SHAPES } from '../test/support/awkward.js';
import { fileWith, startServe } from '../test/support/deadband.js';
import { WIDGET_CRD } from '../test/support/objects.js';
import { load, SERIAL } from './load.js';
import { cpuSecondsOf, POLICY, rounded } from './measure.js';

const [SIZES, REVIEWS] = [[240_000, 600_000, 2_400_000], 8];

/** It leaves room under the body limit for a shape to overshoot. */
const LARGEST_BYTES = 14_000_000;

let objects = 0;

async function millisecondsPerMB(server, shape, bytes, count) {
  const bodies = flipsOf((side) => shape(bytes, side), `item-${SERIAL}`);
  const [object, before] = [++objects, cpuSecondsOf(server)];
  let turn = 0;
  await load(server, () => ({ body: bodies[turn++ % 2], object, onAnswer() {} }), count, 1);
  return ((cpuSecondsOf(server) - before) * 1e9) / count / bodies[0].length;
}

export async function sendLargest(server) {
  for (const shape of Object.values(SHAPES)) {
    for (const bytes of [SIZES.at(-1), LARGEST_BYTES]) await millisecondsPerMB(server, shape, bytes, 2);
  }
}

export async function awkward() {
  const server = await startServe(['--policy', fileWith(POLICY), '--crd', fileWith(WIDGET_CRD)]);
  const unjudged = () => server.metric('deadband_unjudged_total');
  await millisecondsPerMB(server, SHAPES.ordinary, SIZES[0], 1000);
  const rows = {};
  for (const bytes of SIZES) {
    const [column, ordinary] = [`${bytes / 1000} KB`, await millisecondsPerMB(server, SHAPES.ordinary, bytes, 100)];
    (rows['ordinary, ms per MB'] ??= {})[column] = rounded(ordinary, 1);
    for (const [name, shape] of Object.entries(SHAPES).filter(([, other]) => other !== SHAPES.ordinary)) {
      const before = await unjudged();
      const ratio = rounded((await millisecondsPerMB(server, shape, bytes, REVIEWS)) / ordinary, 1);
      (rows[name] ??= {})[column] = `${ratio} times${(await unjudged()) > before ? ', unjudged' : ''}`;
    }
  }
  await server.stop();
  return rows;
}
