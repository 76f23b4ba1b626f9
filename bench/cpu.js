import { openLoad } from './load.js';
import { cpuSecondsOf, median, rounded } from './measure.js';

const ROUNDS = 5;
const TURNS = 10;

/** Each side's microseconds per review. They take short turns, so that a slow spell of the machine meets both. */
async function round(sides, count) {
  const before = sides.map(({ server }) => cpuSecondsOf(server));
  for (let turn = 0; turn < TURNS; turn++) {
    for (const { connections, review } of sides) await connections.post(review, count / TURNS);
  }
  return sides.map(({ server }, index) => ((cpuSecondsOf(server) - before[index]) / count) * 1e6);
}

export async function cpuPerReview({ deadband, floor, reviews }) {
  const rows = {};
  for (const [name, review] of Object.entries(reviews)) {
    const count = review.body.length > 100_000 ? 80 : 6000;
    const sides = [
      { server: floor, connections: openLoad(floor), review: { body: review.body } },
      { server: deadband, connections: openLoad(deadband), review },
    ];
    await round(sides, 2 * count);
    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push(await round(sides, count));
    for (const { connections } of sides) connections.close();
    const ratios = rounds.map(([base, ours]) => ours / base);
    rows[name] = {
      'review KB': Math.round(review.body.length / 1000),
      'floor µs': Math.round(median(rounds.map(([base]) => base))),
      'deadband µs': Math.round(median(rounds.map(([, ours]) => ours))),
      ratio: rounded(median(ratios)),
      range: `${rounded(Math.min(...ratios))} to ${rounded(Math.max(...ratios))}`,
    };
  }
  return rows;
}
