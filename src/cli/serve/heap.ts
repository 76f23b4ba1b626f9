// Left alone, V8 trades up to 150 MiB for a little speed. Its limits can't be set once it runs, but its growth can.
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Both halves together. With much less, collections take a tenth of the CPU time. */
const YOUNG_BYTES = 16 * 2 ** 20;

const CHECK_MS = 1000;

function youngBytes(): number {
  return getHeapSpaceStatistics().find((space) => space.space_name === 'new_space')?.space_size ?? 0;
}

/** Call it before loading anything large, which would take the young generation to its maximum at once. */
export function holdHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=25');
  setFlagsFromString('--semi-space-growth-factor=1');
  // Node 24's middle compiler keeps 30 MiB, and makes a replica no faster.
  setFlagsFromString('--no-maglev');
}

/**
 * Lets the young generation grow to its working size, whenever `isSettled` says that nothing is being loaded. Between two
 * checks it can overshoot, up to V8's maximum. The image therefore sets that maximum too.
 */
export function allowModestGrowth(isSettled: () => boolean): void {
  setInterval(() => {
    setFlagsFromString(`--semi-space-growth-factor=${isSettled() && youngBytes() < YOUNG_BYTES ? 2 : 1}`);
  }, CHECK_MS).unref();
}
