// Decides which jobs run side by side.
//
// The rules go by the clock: on a starved machine a burst of 3 s lasts long enough to be a loop, and a loop pauses. So
// the jobs that go by the clock are given less than all the cores, and those that only compute get what is left.
import { availableParallelism } from 'node:os';

/** Two cores run one heavy job, or two busy ones, or three that wait, or one busy and one that waits. */
const SLOTS = { heavy: 6, busy: 3, waiting: 2 };
const SLOTS_OF_A_CORE = 3;

/** Starts each job as soon as it fits in `capacity`, the earliest first. */
async function runWithin(capacity, jobs, sizeOf, run) {
  const queue = [...jobs];
  const running = new Set();
  let free = capacity;
  while (queue.length + running.size > 0) {
    const index = queue.findIndex((job) => sizeOf(job) <= free);
    if (index < 0) {
      await Promise.race(running);
      continue;
    }
    const [job] = queue.splice(index, 1);
    free -= sizeOf(job);
    const done = run(job).then(() => {
      free += sizeOf(job);
      running.delete(done);
    });
    running.add(done);
  }
}

/** Calls `run(job, nice)` for each job. */
export async function runSideBySide(jobs, run) {
  // With fewer, a heavy job would never fit.
  const cores = Math.max(availableParallelism(), 2);
  const clocked = jobs.filter(({ load }) => load in SLOTS);
  const computing = jobs.filter(({ load }) => load === 'computing');
  for (const job of jobs.filter(({ load }) => load === 'alone')) await run(job, 0);
  await Promise.all([
    runWithin(
      cores * SLOTS_OF_A_CORE,
      clocked,
      ({ load }) => SLOTS[load],
      (job) => run(job, 0),
    ),
    runWithin(
      cores,
      computing,
      () => 1,
      (job) => run(job, 10),
    ),
  ]);
}
