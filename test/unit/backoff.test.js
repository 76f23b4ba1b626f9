import t from 'tap';
import { Backoff, WriteBackoff } from '../../dist/cluster/backoff.js';
import { ApiError } from '../../dist/cluster/connection/client.js';

/** `waitAfter` fails a request, and moves the clock to the next. */
function clocked() {
  let now = 0;
  const backoff = new Backoff(() => now);
  function waitAfter(...errors) {
    for (const error of errors) backoff.failed(error);
    const { remainingMs } = backoff;
    now += Math.ceil(remainingMs);
    return remainingMs;
  }
  return { backoff, waitAfter };
}

const BROKEN = new ApiError(500, 'broken');
const isBetween = (t, ms, least, most) => t.ok(ms >= least && ms <= most, `${ms} is from ${least} to ${most}`);

t.test('waits double up to 30 s, differ from each other, and start again after a success', async (t) => {
  const { backoff, waitAfter } = clocked();
  for (const step of [800, 1600, 3200, 6400, 12_800, 15_000]) isBetween(t, waitAfter(BROKEN), step, 2 * step);
  const longest = Array.from({ length: 100 }, () => Math.round(waitAfter(BROKEN)));
  isBetween(t, Math.max(...longest), 25_000, 30_000);
  isBetween(t, Math.min(...longest), 15_000, 20_000);
  backoff.succeeded();
  isBetween(t, waitAfter(BROKEN), 800, 1600);
});

t.test('requests that fail together count once, and the longest Retry-After holds', async (t) => {
  isBetween(t, clocked().waitAfter(BROKEN, BROKEN, BROKEN), 800, 1600);
  isBetween(t, clocked().waitAfter(new ApiError(429, 'busy', 90), BROKEN), 90_000, 90_800);
  isBetween(t, clocked().waitAfter(new ApiError(429, 'busy', Infinity)), 600_000, 600_800);
});

t.test('a refused object waits alone, and all wait for a server in trouble', async (t) => {
  const [backoff, first, second] = [new WriteBackoff(), {}, {}];
  backoff.failed(first, new ApiError(403, 'forbidden', 60));
  t.same([backoff.isDue(first), backoff.isDue(second)], [false, true]);
  backoff.failed(first, new ApiError(429, 'busy', 60));
  t.notOk(backoff.isDue(second));
});
