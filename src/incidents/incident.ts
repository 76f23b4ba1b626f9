// An incident is one cause: a writer, a kind, the paths, and the objects on which it repeats itself now.
import type { Change } from '../diff/change.js';
import { clipped, patternOf } from '../diff/path.js';
import type { Finding } from '../engine/outcome.js';
import { STREAK_MS } from './streak.js';
import { keyOfName, keyOfObject, type ObjectName } from '../history/write.js';
import { areDifferent, type Writer } from '../history/writer.js';
import { isIdleRule, type RuleName } from '../rules/list.js';
import type { Cause } from '../rules/rule.js';
import { Distinct } from './distinct.js';
import { Enforcement } from './enforcement.js';
import { fixWithLikelyFields } from './likely-fields.js';
import { union, withWriters, type Loop } from './loop.js';
import { CLAIMS, LoopingObjects, splitName, type NameBudget } from './looping-objects.js';
import { MIN_QUIET_MS, Pace } from './pace.js';
import type { Sample } from './sample.js';

/** One write that counts against its writer. */
export interface BlamedWrite {
  readonly sample: Sample;
  readonly findings: readonly Finding[];
  /** For copies under new names, their family. */
  readonly object: ObjectName;
  readonly rule?: RuleName;
  readonly changes: readonly Change[];
  readonly cause?: Cause;
  readonly loop?: Loop;
  /** It follows another loop. */
  readonly isDriven: boolean;
}

const MAX_PATHS = 8;

/** An object has gone quiet once it has missed this many of its turns. */
const MISSED_TURNS = 3;

/**
 * Waste is persistent if this many objects each get this many repeats, this close together. It doesn't go by a rate, so
 * it holds for a short test suite as for a long one.
 */
const STUBBORN = { earlier: 4, gapMs: 6000, objects: 3 };

const patternsOf = (changes: readonly Change[]): string[] => changes.map(({ path }) => patternOf(clipped(path)));

const isReapply = ({ rule, sample }: BlamedWrite): boolean => isIdleRule(rule) && sample.write.isApply === true;

export function keyOfIncident(blamed: BlamedWrite): string {
  const { object, rule, changes, loop } = blamed;
  // A slow flip may follow an input and gets no policy, so it stands apart from a loop on the same field.
  const traits = `${isReapply(blamed)},${loop?.isSlowFlip === true}`;
  // Two loops may share a field, and need policies for different others.
  const together = loop && loop.firstFields.length > 1 ? loop.firstFields.join() : '';
  const field = changes[0] ? patternOf(clipped(changes[0].path)) : '';
  return `${object.group},${object.kind},${rule ?? ''},${field},${traits},${together}`;
}

/** What is known of one run of an incident, from its start to its end. */
class Episode {
  readonly pace = new Pace();
  readonly objects = new Distinct();
  readonly namespaces = new Distinct();
  opponents: readonly Writer[] = [];
  /** The loop on one of its objects that will last longest, and one that is no symptom if there is one. */
  loop?: Loop;
  /** When its writer's repeats over all objects were last a loop. */
  spreadAt?: number;
}

export class Incident {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  /** Nothing if the source doesn't show what changed. */
  readonly rule?: RuleName;
  /** They are applies of what is stored, which is how an apply is meant to be used. */
  readonly isReapplying: boolean;
  /** They only renew a time or a number, or may, for all that the source shows. */
  readonly isRenewal: boolean;
  readonly enforcement = new Enforcement();
  readonly looping: LoopingObjects;
  /** With `*` for list items. */
  paths: readonly string[] = [];
  fix?: string;
  /** It is replaced when the incident starts again after its end. */
  episode = new Episode();
  /** Its repeats in all episodes, those that followed another loop, and the most of any sort on one object. */
  repeats = 0;
  driven = 0;
  mostOnOneObject = 0;
  /** The usual time between its repeats on one object. */
  gapMs = 0;
  private cause?: Cause;
  /** The objects on which it has quickly repeated itself many times, up to a few. */
  private stubborn: readonly string[] = [];

  constructor(first: BlamedWrite, budget: NameBudget) {
    this.group = first.object.group;
    this.version = first.object.version;
    this.kind = first.object.kind;
    this.rule = first.rule;
    this.isReapplying = isReapply(first);
    this.isRenewal = first.sample.repeat?.isRenewal === true;
    this.looping = new LoopingObjects(budget);
  }

  get lastAt(): number {
    return this.episode.pace.lastAt;
  }

  get isPersistent(): boolean {
    return this.stubborn.length >= STUBBORN.objects;
  }

  /** The loop on one of its objects, unless that only follows another. */
  get rootLoop(): Loop | undefined {
    const { loop } = this.episode;
    return loop?.driver ? undefined : loop;
  }

  /** This episode is a loop: on one object, or spread over many. */
  get isLoop(): boolean {
    return this.rootLoop !== undefined || this.episode.spreadAt !== undefined;
  }

  /** When it last had a write that was part of a loop. */
  get loopedAt(): number {
    return Math.max(this.episode.spreadAt ?? 0, this.rootLoop?.pace.lastAt ?? 0);
  }

  get examples(): ObjectName[] {
    const { group, version, kind } = this;
    return this.looping.examplesAt(this.lastAt).map((key) => ({ group, version, kind, ...splitName(key) }));
  }

  /** Its repeats have stopped, or have not been a loop for a while, although they were. */
  hasEnded(now: number): boolean {
    const { pace, loop, spreadAt } = this.episode;
    // One pause starts a streak again, and a writer that keeps its pace has the time to complete it.
    const isSpreading =
      spreadAt !== undefined && now - spreadAt <= MIN_QUIET_MS + STREAK_MS && now - pace.lastAt <= MIN_QUIET_MS;
    if (loop) return !isSpreading && loop.hasEnded(now);
    return spreadAt === undefined ? pace.hasEnded(now) : !isSpreading;
  }

  /** `isSpread` if its writer's repeats over all objects are a loop. */
  add(blamed: BlamedWrite, isSpread: boolean): void {
    const { sample, findings, object, changes, cause, loop } = blamed;
    const { at, writer } = sample;
    if (this.startsAgainWith(blamed, isSpread)) this.startEpisode();
    const { episode } = this;
    episode.pace.add(at);
    episode.objects.add(keyOfName(object));
    if (object.namespace) episode.namespaces.add(object.namespace);
    const rivals = findings.flatMap(({ writers }) => writers.slice(1)).filter((other) => areDifferent(other, writer));
    episode.opponents = withWriters(episode.opponents, rivals);
    if (loop && this.isOutlastedBy(loop, at)) episode.loop = loop;
    if (isSpread) episode.spreadAt = at;
    this.enforcement.note(findings, at);
    this.paths = union(this.paths, patternsOf(changes.slice(0, MAX_PATHS)));
    this.count(blamed);
    const until = at + Math.max(MIN_QUIET_MS, MISSED_TURNS * this.gapOf(blamed));
    // A loop in bursts has no finding for a while after each pause.
    this.looping.renew(object, until);
    if (!this.isPartOf(blamed)) return;
    this.looping.add(object, until, this.claim);
    if (cause !== this.cause) this.fix = cause && fixWithLikelyFields(cause, sample);
    this.cause = cause;
  }

  /** Beside a loop on one object, the same writer's ordinary repeats on other objects are no part of the incident. */
  isPartOf({ loop, findings }: Pick<BlamedWrite, 'loop' | 'findings'>): boolean {
    const { episode } = this;
    if (!episode.loop || episode.spreadAt !== undefined) return true;
    return loop ? !loop.driver || !this.rootLoop : findings.some((finding) => finding.loop);
  }

  private get claim(): number {
    if (this.isLoop) return CLAIMS.looping;
    return isIdleRule(this.rule) ? CLAIMS.example : CLAIMS.suspect;
  }

  /** A new episode starts when waste turns into a loop, or when a loop starts again after it has ended. */
  private startsAgainWith({ loop, sample }: BlamedWrite, isSpread: boolean): boolean {
    const isRoot = loop !== undefined && !loop.driver;
    if (!this.isLoop) return this.repeats > 0 && (isRoot || (loop !== undefined && !this.episode.loop));
    const hasResumed = loop === this.episode.loop && loop?.resumedAt === sample.at;
    return (isRoot || isSpread) && (hasResumed || this.hasEnded(sample.at));
  }

  private startEpisode(): void {
    this.episode = new Episode();
    this.paths = [];
    this.cause = undefined;
    this.looping.forgetQuietAt(Infinity);
  }

  private isOutlastedBy(loop: Loop, now: number): boolean {
    const known = this.episode.loop;
    if (!known || known === loop) return true;
    if (Boolean(known.driver) !== Boolean(loop.driver)) return !loop.driver;
    return loop.gapMs >= known.gapMs || known.hasEnded(now);
  }

  private gapOf({ sample, loop }: BlamedWrite): number {
    return loop ? loop.gapMs : (sample.repeat?.gapMs ?? 0);
  }

  private count({ sample: { repeat }, object, loop, isDriven }: BlamedWrite): void {
    const gapMs = repeat?.gapMs ?? loop?.gapMs ?? 0;
    this.repeats++;
    this.driven += Number(isDriven);
    this.mostOnOneObject = Math.max(this.mostOnOneObject, (repeat?.earlier ?? 0) + 1);
    this.gapMs += (gapMs - this.gapMs) / Math.min(this.repeats, 16);
    if (repeat && repeat.earlier >= STUBBORN.earlier && gapMs < STUBBORN.gapMs && !this.isReapplying)
      this.stubborn = union(this.stubborn, [keyOfObject(object)], STUBBORN.objects);
  }
}
