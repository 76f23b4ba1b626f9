// What it costs to send a review to a standby, which forwards it to the leader.
import { electing, register } from '../test/support/guarded-cluster.js';
import { compare } from './cpu.js';
import { medianUpdateMs } from './latency.js';
import { rounded } from './measure.js';

export async function throughStandby(context) {
  const { cluster, deadband: leader, reviews } = context;
  const standby = await cluster.startReplica(electing());
  const rows = {};
  for (const name of ['Deployment update', 'status update'])
    rows[`${name}: the standby's CPU`] = await compare({ ...context, deadband: standby }, [reviews.single[name]]);
  await register(cluster, standby, { name: 'standby', failurePolicy: 'Fail' });
  const [direct, forwarded] = await medianUpdateMs(context, { deadband: leader, standby });
  rows['Deployment update: median time'] = { 'direct ms': rounded(direct), 'added ms': rounded(forwarded - direct) };
  if (await standby.metric('deadband_reviews_total')) throw new Error('the standby has judged reviews itself');
  await standby.stop();
  return rows;
}
