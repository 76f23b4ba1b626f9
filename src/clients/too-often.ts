// Decides whether one pod's repeated reads, or Events, are more than a healthy client sends.
import { MINUTE, SECOND } from '../diff/time-units.js';
import { isControlPlane } from '../policy/control-plane.js';
import { isTool } from '../policy/people.js';
import { has, hasUnknownSubject, isUnwatchable, Trait, type Request } from './request.js';

/** One pod's repeats with one verb, to one resource, over a short time. */
export interface Stretch {
  readonly since: number;
  last: number;
  repeats: number;
  /** The request that it repeated most, and how often. */
  commonest: Request;
  mostOfOne: number;
  /** How many different requests it repeated, and in which namespaces. */
  targets: number;
  readonly namespaces: Set<string>;
  requestMs: number;
  /** The pod's writes during it, and the request time of all clients. */
  writes: number;
  everyonesMs: number;
}

/** Repeats a minute. A waiting tool may list every two seconds. A healthy operator was recorded at 86 gets of one object. */
const ONE_REQUEST = { listOrWatch: 45, other: 150 };

/** Repeats a minute over many objects. A controller that wakes itself runs at its client's limit, of 5 a second or more. */
const MANY_REQUESTS = 240;

/** A list is heavy if the server is busy with it for this share of the time, and this share of all request time. */
const HEAVY = { ofTheTime: 0.25, ofRequestTime: 0.2 };

/** A reconcile may read a few objects past its cache, or record a few Events, for each write. */
const REPEATS_FOR_EACH_WRITE = 3;

/** These go over many objects by the clock, as the autoscaler, Prometheus or `helm --wait` does. */
const goesByClock = (request: Request): boolean =>
  isControlPlane(request.user) ||
  isTool(request.program) ||
  has(request, Trait.LeaderElection) ||
  isUnwatchable(request);

export const lengthOf = ({ since, last }: Stretch): number => Math.max(last - since, SECOND);

/**
 * On an overloaded server every request is slow, so the time alone would blame the victims. The pages of one long list
 * take time too, and repeat nothing.
 */
const isHeavy = (stretch: Stretch): boolean =>
  stretch.commonest.verb === 'list' &&
  stretch.repeats > 0 &&
  stretch.requestMs >= HEAVY.ofTheTime * lengthOf(stretch) &&
  stretch.requestMs >= HEAVY.ofRequestTime * stretch.everyonesMs;

export function isTooOften(stretch: Stretch): boolean {
  const { commonest, mostOfOne, repeats, writes } = stretch;
  const reaches = (count: number, perMinute: number): boolean => count >= (perMinute * lengthOf(stretch)) / MINUTE;
  const outrunsWork = (count: number): boolean => count >= REPEATS_FOR_EACH_WRITE * writes;
  const repeatsOne = reaches(mostOfOne, ONE_REQUEST.other) && outrunsWork(mostOfOne);
  const repeatsMany = reaches(repeats, MANY_REQUESTS) && outrunsWork(repeats);
  if (isHeavy(stretch) || (repeatsMany && !goesByClock(commonest))) return true;
  if (hasUnknownSubject(commonest)) return false;
  // What looks like one list may be a list for each of many selectors.
  if (has(commonest, Trait.UnknownSelectors)) return repeatsOne && !goesByClock(commonest);
  const isListOrWatch = commonest.verb === 'list' || commonest.verb === 'watch';
  return isListOrWatch ? reaches(mostOfOne, ONE_REQUEST.listOrWatch) : repeatsOne;
}
