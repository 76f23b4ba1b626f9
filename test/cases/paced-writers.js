// Writers that keep a pace, and keep count of what they have really sent.
import { setTimeout as sleep } from 'node:timers/promises';

/** For `isOn`: 12 s of writes, and then 12 s of none. */
export const inBursts = (elapsedMs) => elapsedMs % 24_000 < 12_000;

/** Whole turns of those bursts. */
const AVERAGE_MS = 48_000;

/** Calls `write(turn)` at this pace, while `isOn(elapsedMs)`. */
export function startPaced(write, { perMinute, isOn = () => true }) {
  const [sent, startedAt, gapMs] = [[], Date.now(), 60_000 / perMinute];
  let running = true;
  const done = (async () => {
    for (let dueAt = startedAt; running; await sleep(Math.min(Math.max(dueAt - Date.now(), 0), 250))) {
      if (Date.now() < dueAt) continue;
      // It makes up for a short stall of the machine.
      dueAt = Math.max(dueAt + gapMs, Date.now() - 2000);
      if (isOn(Date.now() - startedAt)) await write(sent.push(Date.now()));
    }
  })();
  return {
    sent,
    /** Its writes a minute, lately. */
    rate() {
      const spanMs = Math.min(AVERAGE_MS, Date.now() - startedAt);
      return Math.round((60_000 * sent.filter((at) => at > Date.now() - spanMs).length) / spanMs);
    },
    stop() {
      running = false;
      return done;
    },
  };
}

export const isWithinAQuarter = (reported, truth) => Math.abs(reported - truth) <= truth / 4;
