// One writer's incidents, over all objects.
import type { Finding } from '../engine/outcome.js';
import { MINUTE } from '../diff/time-units.js';
import { HOT } from '../history/pace.js';
import { Streak } from './streak.js';
import type { Writer } from '../history/writer.js';
import { isIdleRule } from '../rules/list.js';
import { Incident, keyOfIncident, type BlamedWrite } from './incident.js';
import type { Loop } from './loop.js';
import type { NameBudget } from './looping-objects.js';
import { Pace } from './pace.js';
import { driveRank } from './symptoms.js';
import type { Traffic } from './traffic.js';

/** From this many a minute, a writer's repeats are much waste, or a loop if they outrun its work. */
const REPEATS_PER_MINUTE = 60;

/** The same for repeats that a timer could explain. A controller that wakes itself sends five a second or more. */
const RENEWALS_PER_MINUTE = 240;

const MAX_INCIDENTS = 16;

/** One stored write of a loop is followed by a few dozen resent objects at most. */
const MIN_DRIVING_SHARE = 0.02;

/** After the loops on single objects, which rank by what they store. */
const RANK = { stores: 10, storesNothing: 11, symptom: 12 };

function rankOf({ episode: { loop }, rule, paths, isLoop }: Incident): number {
  if (loop?.driver && !isLoop) return RANK.symptom;
  // In one loop, the writes that store nothing follow those that store something.
  if (loop) return driveRank(loop) + (isIdleRule(rule) ? 0.5 : 0);
  // Of waste, a patch whose fields are known says the most.
  return (isIdleRule(rule) ? paths.length > 0 : isLoop) ? RANK.stores : RANK.storesNothing;
}

/** Loops keep the order in which they began, so that a report doesn't change as their counts overtake each other. */
const drivingFirst = (a: Incident, b: Incident): number =>
  rankOf(a) - rankOf(b) ||
  (a.rootLoop && b.rootLoop ? a.episode.pace.firstAt - b.episode.pace.firstAt : b.repeats - a.repeats);

export class Culprit {
  writer: Writer;
  readonly repeats: Pace;
  readonly stopped = new Pace();
  /** It has had much waste. */
  isWasteful = false;
  private readonly repeating = new Streak(REPEATS_PER_MINUTE);
  private readonly renewing = new Streak(RENEWALS_PER_MINUTE);
  private readonly byKey = new Map<string, Incident>();

  constructor(
    readonly traffic: Traffic,
    private readonly budget: NameBudget,
  ) {
    this.writer = traffic.writer;
    this.repeats = traffic.repeats;
  }

  /** All that it has had. The one that drives the others comes first. */
  get incidents(): Incident[] {
    return [...this.byKey.values()].sort(drivingFirst);
  }

  get hasLooped(): boolean {
    for (const incident of this.byKey.values()) if (incident.isLoop) return true;
    return false;
  }

  /** The loops that ran when it last had one. If any runs now, these are the ones that do. */
  get latestLoops(): Incident[] {
    const { loops } = this;
    const lastAt = Math.max(...loops.map(({ loopedAt }) => loopedAt));
    const running = loops.filter((incident) => !incident.hasEnded(lastAt)).sort(drivingFirst);
    // An operator that is woken resends its other objects. Those writes store nothing, and end with what wakes it.
    const storing = running.filter(({ rule }) => !isIdleRule(rule));
    return storing.length > 0 ? storing : running;
  }

  /** Some of its repeats were being stored when it last sent one, and no timer explains them. They may be what wakes it. */
  get storesRepeats(): boolean {
    const isStoring = ({ rule, isRenewal, episode: { pace } }: Incident): boolean =>
      !isIdleRule(rule) && !isRenewal && pace.inLastMinute(this.repeats.lastAt) >= HOT.repeats;
    return [...this.byKey.values()].some(isStoring);
  }

  /** It has a loop that is too new to be reported, since it may yet turn out to be a symptom. */
  hasNewLoop(now: number): boolean {
    return this.loops.some(({ rootLoop }) => rootLoop?.isReportable(now) === false);
  }

  /** Nothing while it has too few repeats to tell, or once it has gone quiet. */
  stateAt(now: number): 'Looping' | 'Wasteful' | undefined {
    const { loops, repeats } = this;
    const isRunning = (incident: Incident): boolean =>
      !incident.hasEnded(now) &&
      (incident.rootLoop?.isReportable(now) === true || incident.episode.spreadAt !== undefined);
    if (loops.some(isRunning)) return 'Looping';
    // What is left of a loop in the last minute's count is no waste, and neither is the start of one.
    const isCalm = now - Math.max(repeats.firstAt, ...loops.map(({ loopedAt }) => loopedAt)) > MINUTE;
    return isCalm && this.isWasteful && !repeats.hasEnded(now) ? 'Wasteful' : undefined;
  }

  /** Its repeats go on, and have not had the minute that it takes to tell a loop from waste. */
  isTooNewToTell(now: number): boolean {
    return !this.hasLooped && now - this.repeats.firstAt <= MINUTE && !this.repeats.hasEnded(now);
  }

  /** Gives the incident that the write is part of, unless there is no room for it. */
  add(blamed: BlamedWrite): Incident | undefined {
    const { sample, findings } = blamed;
    const { write, at, writer } = sample;
    if (findings.some(({ action }) => action !== 'Warn')) this.stopped.add(at);
    if (this.writer.manager === undefined) this.writer = writer;
    const isInStreak = this.addToStreak(blamed);
    const incident = this.incidentOf(blamed);
    incident?.add(blamed, sample.repeat?.isBlindlyHot === true || (isInStreak && this.hasItsShare(incident, at)));
    // A write whose content is unknown may have been needed.
    if (!write.source.opaque)
      this.isWasteful ||= this.repeats.inLastMinute(at) >= REPEATS_PER_MINUTE || incident?.isPersistent === true;
    return incident;
  }

  /** A retry after our own 429 is no repeat, but shows that the throttle is still in force. */
  noteRetry(findings: readonly Finding[], loop: Loop | undefined, now: number): void {
    for (const { episode, enforcement } of this.byKey.values())
      if (episode.loop === loop) enforcement.note(findings, now);
  }

  /** With `Infinity`, it gives all its names back to the budget. */
  forgetQuietObjects(latest = -Infinity): void {
    for (const incident of this.byKey.values()) incident.looping.forgetQuietAt(Math.max(incident.lastAt, latest));
  }

  private get loops(): Incident[] {
    return [...this.byKey.values()].filter(({ isLoop }) => isLoop);
  }

  /** A loop on one object, and what it drives, prove nothing about the writer's other repeats. */
  private addToStreak({ sample: { at, repeat, workDone }, loop, isDriven }: BlamedWrite): boolean {
    if (loop !== undefined || isDriven) return false;
    return (repeat?.isRenewal ? this.renewing : this.repeating).add(at, workDone);
  }

  /** A rare repeat beside a storm is no part of it. */
  private hasItsShare({ episode }: Incident, now: number): boolean {
    return episode.pace.inLastMinute(now) >= MIN_DRIVING_SHARE * this.repeats.inLastMinute(now);
  }

  private incidentOf(blamed: BlamedWrite): Incident | undefined {
    const key = keyOfIncident(blamed);
    if (!this.byKey.has(key) && this.makeRoom(blamed)) this.byKey.set(key, new Incident(blamed, this.budget));
    return this.byKey.get(key);
  }

  /** Evicts an incident that has been quiet for a minute. For a new loop, it also evicts one that is only waste. */
  private makeRoom({ sample, loop }: BlamedWrite): boolean {
    if (this.byKey.size < MAX_INCIDENTS) return true;
    const givesWay = (incident: Incident): boolean =>
      (sample.at - incident.lastAt > MINUTE && incident.hasEnded(sample.at)) ||
      (loop !== undefined && !loop.driver && !incident.isLoop);
    const [key, incident] =
      [...this.byKey].filter(([, one]) => givesWay(one)).sort(([, a], [, b]) => a.repeats - b.repeats)[0] ?? [];
    incident?.looping.forgetQuietAt(Infinity);
    return key !== undefined && this.byKey.delete(key);
  }
}
