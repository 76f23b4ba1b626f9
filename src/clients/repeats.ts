// Finds the clients that keep sending the same read, or the same Event. Each pod is judged by itself.
import { SECOND } from '../diff/time-units.js';
import { BoundedTable } from '../storage/bounded-table.js';
import { Repeater, ruleOf } from './repeater.js';
import { has, isRead, keyOfClient, recordsEvent, requestTimeOf, Trait, type Request } from './request.js';
import { isTooOften, type Stretch } from './too-often.js';

/** A request is a repeat once it has kept coming for `afterMs`, with no pause. The autoscaler's reads are 15 s apart. */
const REPEAT = { afterMs: 5 * SECOND, pauseMs: 10 * SECOND };

const STRETCH_MS = 15 * SECOND;

/** An informer's watch lasts for minutes. */
const SHORT_WATCH_MS = 2 * SECOND;

/** The API server answers 429 with a `Retry-After` of a second or more. This leaves room for a timer that is early. */
const RETRY_AFTER_MS = 0.9 * SECOND;

const HEALTH_CHECK = /^\/(?:healthz|livez|readyz)/;

const MAX = { streaks: 50_000, pods: 5000, repeaters: 200, namespaces: 1000 };

/** One pod's sendings of one request. */
interface Streak {
  since: number;
  /** When the latest was answered. */
  endedAt: number;
  sent: number;
  /** The latest was answered with 429. */
  wasThrottled: boolean;
  stretch?: Stretch;
  inStretch: number;
}

/** One pod's repeats with one verb, to one resource. */
interface Lane {
  stretch: Stretch;
  endedAt: number;
  writesBefore: number;
  everyonesMsBefore: number;
  /** The stretch before this one was too often. */
  followsExcess: boolean;
}

/** A pod that has repeated itself lately. */
interface Pod {
  repeats: number;
  writes: number;
  readonly lanes: Map<string, Lane>;
}

function mayBeRepeat(request: Request): boolean {
  if (request.verb === 'watch') return (request.ms ?? Infinity) < SHORT_WATCH_MS;
  return request.resource !== '' || !HEALTH_CHECK.test(request.target);
}

/** Any write but a lock's renewal. A TokenReview counts too, since the reads that go with it serve somebody's request. */
const isWork = (request: Request): boolean => !has(request, Trait.LeaderElection);

function newStretch(commonest: Request, since: number): Stretch {
  const counts = { repeats: 0, mostOfOne: 0, targets: 0, requestMs: 0, writes: 0, everyonesMs: 0 };
  return { since, last: since, commonest, namespaces: new Set(), ...counts };
}

function countIn(stretch: Stretch, streak: Streak, request: Request): void {
  stretch.requestMs += requestTimeOf(request);
  stretch.last = request.at;
  if (has(request, Trait.NextPage)) return;
  if (streak.stretch !== stretch) {
    Object.assign(streak, { stretch, inStretch: 0 });
    stretch.targets++;
    if (request.namespace && stretch.namespaces.size < MAX.namespaces) stretch.namespaces.add(request.namespace);
  }
  stretch.repeats++;
  if (++streak.inStretch <= stretch.mostOfOne) return;
  stretch.mostOfOne = streak.inStretch;
  stretch.commonest = request;
}

export class Repeats {
  private readonly streaks = new BoundedTable<Streak>(MAX.streaks, ({ sent }) => sent);
  private readonly pods = new BoundedTable<Pod>(MAX.pods, ({ repeats }) => repeats);
  private readonly repeaters = new BoundedTable<Repeater>(MAX.repeaters, ({ repeats }) => repeats);
  private everyonesMs = 0;
  private sweptAt = -Infinity;

  get wasFull(): boolean {
    return this.streaks.dropped + this.pods.dropped + this.repeaters.dropped > 0;
  }

  /** To be given every request, oldest first. */
  add(request: Request): void {
    if (request.at - this.sweptAt > REPEAT.pauseMs) this.sweep(request.at);
    this.everyonesMs += requestTimeOf(request);
    const podKey = `${keyOfClient(request)}\n${request.source}`;
    if (isRead(request) || recordsEvent(request)) {
      if (mayBeRepeat(request)) this.addRepeatable(request, podKey);
    } else if (isWork(request)) {
      const pod = this.pods.get(podKey);
      if (pod) pod.writes++;
    }
  }

  /** The busiest first. Nothing may be added afterwards. */
  found(): Repeater[] {
    this.sweep(Infinity);
    return this.repeaters.heaviestFirst();
  }

  private addRepeatable(request: Request, podKey: string): void {
    const { at, verb, group, resource, namespace, target } = request;
    const laneKey = isRead(request) ? `${verb} ${group} ${resource}` : 'events';
    const streak = this.streaks.entry(`${podKey}\n${laneKey} ${namespace} ${target}`, () => ({
      since: at,
      endedAt: at,
      sent: 0,
      wasThrottled: false,
      stretch: undefined,
      inStretch: 0,
    }));
    if (at - streak.endedAt >= REPEAT.pauseMs) streak.since = at;
    const obeysRetryAfter = streak.wasThrottled && at - streak.endedAt >= RETRY_AFTER_MS;
    streak.wasThrottled = request.code === 429;
    streak.endedAt = Math.max(streak.endedAt, at + requestTimeOf(request));
    streak.sent++;
    if (obeysRetryAfter || at - streak.since < REPEAT.afterMs) return;
    const pod = this.pods.entry(podKey, () => ({ repeats: 0, writes: 0, lanes: new Map() }));
    pod.repeats++;
    const lane = this.laneFor(pod, laneKey, request);
    lane.endedAt = Math.max(lane.endedAt, streak.endedAt);
    countIn(lane.stretch, streak, request);
  }

  /** With a new stretch, if the current one is long enough to judge. */
  private laneFor(pod: Pod, laneKey: string, request: Request): Lane {
    const current = pod.lanes.get(laneKey);
    if (current && request.at - current.stretch.since < STRETCH_MS) return current;
    if (current) current.stretch.last = request.at;
    const lane = {
      stretch: newStretch(request, request.at),
      endedAt: request.at,
      writesBefore: pod.writes,
      everyonesMsBefore: this.everyonesMs - requestTimeOf(request),
      followsExcess: current !== undefined && this.close(pod, current),
    };
    pod.lanes.set(laneKey, lane);
    return lane;
  }

  /** Tells whether the lane's stretch was too often. A short one counts only as the end of a longer excess. */
  private close(pod: Pod, { stretch, writesBefore, everyonesMsBefore, followsExcess }: Lane): boolean {
    stretch.writes = pod.writes - writesBefore;
    stretch.everyonesMs = this.everyonesMs - everyonesMsBefore;
    const isLongEnough = followsExcess || stretch.last - stretch.since >= STRETCH_MS;
    if (!isLongEnough || !isTooOften(stretch)) return false;
    const { commonest } = stretch;
    this.repeaters.entry(`${keyOfClient(commonest)}\n${ruleOf(commonest)}`, () => new Repeater(commonest)).add(stretch);
    return true;
  }

  /** Forgets what has paused, so that memory follows the rate of requests and not the length of the log. */
  private sweep(now: number): void {
    this.sweptAt = now;
    this.streaks.deleteWhere(({ endedAt }) => now - endedAt >= REPEAT.pauseMs);
    this.pods.deleteWhere((pod) => {
      for (const [key, lane] of pod.lanes) {
        if (now - lane.endedAt < REPEAT.pauseMs) continue;
        this.close(pod, lane);
        pod.lanes.delete(key);
      }
      return pod.lanes.size === 0;
    });
  }
}
