import { flipsInTurn, newObjects, openLoad } from './load.js';
import { cpuSecondsOf, median, rounded } from './measure.js';

const ROUNDS = 5;
const TURNS = 10;

const STORM_OBJECTS = 1000;

/** Each side's microseconds per review. They take short turns, so that a slow spell of the machine meets both. */
async function round(sides, count) {
  const before = sides.map(({ server }) => cpuSecondsOf(server));
  for (let turn = 0; turn < TURNS; turn++) {
    for (const { load, traffic } of sides) await load.post(traffic, count / TURNS);
  }
  return sides.map(({ server }, index) => ((cpuSecondsOf(server) - before[index]) / count) * 1e6);
}

export async function compare({ deadband, floor }, reviews, { traffic = newObjects(...reviews), connections } = {}) {
  const bytes = reviews.reduce((sum, { body }) => sum + body.length, 0) / reviews.length;
  const count = bytes > 100_000 ? 50 : 2000;
  const sides = [
    {
      server: floor,
      load: openLoad(floor, connections),
      traffic: newObjects(...reviews.map(({ body }) => ({ body }))),
    },
    { server: deadband, load: openLoad(deadband, connections), traffic },
  ];
  await round(sides, 5 * count);
  const heldBefore = traffic.held;
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await round(sides, count));
  for (const { load } of sides) load.close();
  const ratios = rounds.map(([base, ours]) => ours / base);
  return {
    'review KB': Math.round(bytes / 1000),
    'floor µs': Math.round(median(rounds.map(([base]) => base))),
    'deadband µs': Math.round(median(rounds.map(([, ours]) => ours))),
    ratio: rounded(median(ratios)),
    range: `${rounded(Math.min(...ratios))} to ${rounded(Math.max(...ratios))}`,
    ...(heldBefore !== undefined && { 'held %': rounded((100 * (traffic.held - heldBefore)) / (ROUNDS * count), 0) }),
  };
}

export async function cpuInStorm(context) {
  const { fight } = context.reviews;
  return { 'a storm': await compare(context, fight, { traffic: flipsInTurn(fight, STORM_OBJECTS) }) };
}

export async function cpuPerReview(context) {
  const { single, mix } = context.reviews;
  const rows = {};
  for (const [name, review] of Object.entries(single)) rows[name] = await compare(context, [review]);
  rows['a mix of kinds and writers'] = await compare(context, mix);
  for (const name of ['Deployment update', 'status update', 'dropped write'])
    rows[`${name}, one at a time`] = await compare(context, [single[name]], { connections: 1 });
  return rows;
}
