import { load } from './load.js';
import { cpuSecondsOf, median, rounded } from './measure.js';

const ROUNDS = 7;

async function microsecondsPerReview(server, review, count) {
  const before = cpuSecondsOf(server);
  await load(server, review, count);
  return ((cpuSecondsOf(server) - before) / count) * 1e6;
}

/** The two servers take turns, so that a slow spell of the machine meets both. The first round is a warm-up. */
export async function cpuPerReview({ deadband, floor, reviews }) {
  const rows = {};
  for (const [name, review] of Object.entries(reviews)) {
    const count = review.body.length > 100_000 ? 150 : 8000;
    const rounds = [];
    for (let round = 0; round <= ROUNDS; round++) {
      rounds.push([
        await microsecondsPerReview(floor, { body: review.body }, count),
        await microsecondsPerReview(deadband, review, count),
      ]);
    }
    const ratios = rounds.slice(1).map(([base, ours]) => ours / base);
    rows[name] = {
      'review KB': Math.round(review.body.length / 1000),
      'floor µs': Math.round(median(rounds.slice(1).map(([base]) => base))),
      'deadband µs': Math.round(median(rounds.slice(1).map(([, ours]) => ours))),
      ratio: rounded(median(ratios)),
      range: `${rounded(Math.min(...ratios))} to ${rounded(Math.max(...ratios))}`,
    };
  }
  return rows;
}
