// What every benchmark measures with. A process's CPU time is read from /proc, so it needs Linux.
import { readdirSync, readFileSync } from 'node:fs';
import { issueDisposable } from '../dist/cluster/certificates/issue.js';
import { fileWith, inRepo, policy } from '../test/support/deadband.js';
import { start, until } from '../test/support/processes.js';

/** The thresholds make the rules go by count, so that what is held doesn't depend on the machine's speed. */
export const POLICY = policy({
  redundant: { action: 'Drop', admitOnAttempt: 3 },
  oscillation: { action: 'Hold', after: 3 },
  churn: { action: 'Hold', after: 20 },
});

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const rounded = (value, digits = 2) => Number(value.toFixed(digits));

/** User and system time, over all threads. The scheduler's count is in nanoseconds. */
export function cpuSecondsOf({ pid }) {
  const nanosecondsOf = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'));
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanosecondsOf(thread), 0) / 1e9;
}

export async function millisecondsOf(task) {
  const startedAt = performance.now();
  await task();
  return performance.now() - startedAt;
}

export async function startFloor() {
  const { ca, cert, key } = await issueDisposable(['127.0.0.1'], 24 * 3_600_000);
  const floor = start(process.execPath, [inRepo('bench/floor.js'), fileWith(cert), fileWith(key)]);
  const port = await until('the floor to listen', () => Number(floor.stdout));
  return Object.assign(floor, { port, url: `https://127.0.0.1:${port}`, ca: () => ca });
}
