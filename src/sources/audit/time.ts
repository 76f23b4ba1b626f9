const TIME = /^(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(\.\d+)?(.+)?$/;

/** Neighbouring events are mostly in the same second, and `Date.parse` is slow. */
const latest = { seconds: '', zone: '', time: NaN };

/** With the microseconds that `Date` drops, since they give the order. A time without a zone is UTC. */
export function timeOf(text = ''): number {
  const [, seconds = '', fraction = '', zone = 'Z'] = TIME.exec(text) ?? [];
  if (seconds !== latest.seconds || zone !== latest.zone)
    Object.assign(latest, { seconds, zone, time: Date.parse(seconds + zone) });
  return latest.time + 1000 * Number(fraction);
}
