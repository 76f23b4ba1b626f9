// Many objects that loop in turn, which is the worst order for a cache.
import { fileWith, policy, startServe } from '../test/support/deadband.js';
import { WIDGET_CRD } from '../test/support/objects.js';
import { memoryOf } from '../test/support/processes.js';
import { sendLargest } from './awkward.js';
import { flipsInTurn, load } from './load.js';
import { rounded } from './measure.js';

/** The fifth write is the third to one value. */
const ROUNDS = 5;

/** So that the result doesn't depend on how long this machine takes for a round. */
const POLICY = policy({ oscillation: { action: 'Hold', window: '1h' }, cooldown: '1h' });

const RUNS = [
  [30_000, []],
  [100_000, ['--history-mib=48']],
];

export async function looping({ reviews }) {
  const rows = {};
  for (const [objects, args] of RUNS) {
    const server = await startServe(['--policy', fileWith(POLICY), '--crd', fileWith(WIDGET_CRD), ...args]);
    const traffic = flipsInTurn(reviews.smallFight, objects);
    await load(server, traffic, ROUNDS * objects);
    const [bytes, limit] = await Promise.all(
      ['bytes', 'limit_bytes'].map((name) => server.metric(`deadband_history_${name}`)),
    );
    const { peak } = memoryOf(server);
    if (args.length > 0) await sendLargest(server);
    rows[`${objects} objects`] = {
      'history MiB': limit / 2 ** 20,
      'held %': rounded((100 * traffic.held) / objects, 1),
      'bytes each': Math.round(bytes / objects),
      'peak MiB': peak,
      ...(args.length > 0 && { 'and with the largest awkward reviews': memoryOf(server).peak }),
    };
    await server.stop();
  }
  return rows;
}
