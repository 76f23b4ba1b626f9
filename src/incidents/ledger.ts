// Gathers findings into loops, incidents and culprits, for the webhook and for every command.
import { isReal } from '../diff/change.js';
import { clipped, pointerOf } from '../diff/path.js';
import type { Finding, Outcome } from '../engine/outcome.js';
import { MINUTE } from '../diff/time-units.js';
import { keyOfObject, objectNameOf, type Write } from '../history/write.js';
import { areDifferent, keyOfWriter } from '../history/writer.js';
import { isIdleRule, ruleNamed } from '../rules/list.js';
import type { Culprit } from './culprit.js';
import { Culprits } from './culprits.js';
import type { Incident } from './incident.js';
import { Loop, overlap } from './loop.js';
import type { Sample } from './sample.js';
import { Drivers } from './symptoms.js';

export interface LedgerLimits {
  readonly loops: number;
  /** So that one writer's storm leaves room for the loops of others. */
  readonly loopsOfOneWriter: number;
}

/** What one write is part of. */
export interface Entry {
  readonly sample?: Sample;
  readonly loop?: Loop;
  readonly culprit?: Culprit;
  readonly incident?: Incident;
}

/** A loop must be quiet for this long before it gives way to a new one. */
const EVICTABLE_AFTER_MS = 2 * MINUTE;

const MAX_NOISE_PATHS = 8;

type Seen = Pick<Outcome, 'findings' | 'changes'>;

/** A single write that is held gets a report too, as a label's first change under `overwrite` does. */
const opensLoop = ({ loop, rule, action }: Finding): boolean =>
  loop !== undefined || (ruleNamed(rule)?.singleWrite === 'harm' && action === 'Hold');

/**
 * The paths by which a write is matched to a loop: those of its findings, and its noise. Its other changes may be there
 * by chance, and must not join two loops.
 */
function footprintOf({ findings, changes }: Seen): string[] {
  const noise = changes.filter((change) => change.noise ?? !isReal(change)).slice(0, MAX_NOISE_PATHS);
  const explaining = findings.filter(({ rule }) => !isIdleRule(rule));
  return [...explaining.flatMap(({ paths }) => paths), ...noise.map(({ path }) => pointerOf(clipped(path)))];
}

/** Writes that change nothing have no path, and belong to the fight that their writer is in. */
function isPartOf(loop: Loop, footprint: readonly string[], { writer, at }: Sample): boolean {
  if (footprint.length > 0 && loop.footprint.length > 0) return overlap(loop.footprint, footprint);
  const hasWriter = loop.writers.some((other) => other.user === writer.user && !areDifferent(other, writer));
  return footprint.length === loop.footprint.length || (hasWriter && at - loop.pace.lastAt < EVICTABLE_AFTER_MS);
}

/** The first of these loops, which is the quietest, if it has been quiet for long enough to give way. */
function evictableOf([quietest]: Set<Loop>, now: number): Loop | undefined {
  return quietest && now - quietest.pace.lastAt > EVICTABLE_AFTER_MS ? quietest : undefined;
}

function addTo<Key>(index: Map<Key, Loop[]>, key: Key, loop: Loop): void {
  const loops = index.get(key) ?? [];
  loops.push(loop);
  index.set(key, loops);
}

function removeFrom<Key>(index: Map<Key, Loop[]>, key: Key, loop: Loop): void {
  const rest = index.get(key)?.filter((other) => other !== loop) ?? [];
  if (rest.length > 0) index.set(key, rest);
  else index.delete(key);
}

export class Ledger {
  readonly culprits = new Culprits();
  /** The writes of loops that had no room. */
  leftOut = 0;
  /** A Set keeps insertion order, which leaves the quietest loop first. */
  private readonly loops = new Set<Loop>();
  private readonly byObject = new Map<string, Loop[]>();
  private readonly byOpener = new Map<string, Set<Loop>>();
  /** Each namespace's loops, in the order that they were opened. */
  private readonly byNamespace = new Map<string | undefined, Loop[]>();
  private readonly drivers = new Drivers();

  constructor(private readonly limits: LedgerLimits) {}

  /** To be told of every write that was judged. */
  record(write: Write, outcome: Outcome, now: number): Entry {
    const { judged, changes } = outcome;
    if (!judged) return {};
    const sample = { write, changes, at: now, ...judged };
    const findings = outcome.findings.filter(({ loop, action }) => loop ?? action !== 'Warn');
    const loop = this.loopFor({ findings, changes }, sample);
    const driver = (loop ?? judged.repeat) && this.drivers.of(write, judged.writer, loop, now);
    if (loop) {
      loop.driver = driver;
      this.drivers.note(loop, write, judged.writer);
    }
    if (!loop) this.noteResumption(sample);
    return { sample, loop, ...this.culprits.record(sample, findings, loop, driver) };
  }

  /** Every loop that is no symptom. */
  roots(): Loop[] {
    return [...this.loops].filter(({ driver }) => !driver);
  }

  /** Those, and the symptoms whose writes are being held. */
  reportable(now: number): Loop[] {
    return [...this.loops].filter((loop) => loop.isReportable(now) || loop.enforcement.action === 'Hold');
  }

  forgetQuietSince(time: number): void {
    for (const loop of this.loops) if (loop.pace.lastAt < time) this.close(loop);
    this.culprits.forgetQuietSince(time);
  }

  /**
   * A write with no finding may be one of a hot loop's that is starting again. Or it is a round of a slow fight whose other
   * side is not reviewed, so that there is no evidence of it.
   */
  private noteResumption(sample: Sample): void {
    if (sample.isRetry || this.loops.size === 0) return;
    const { write, writer, repeat, changes, at } = sample;
    for (const loop of this.byObject.get(keyOfObject(objectNameOf(write))) ?? []) {
      const isRound = !loop.isHot && changes.length > 0 && loop.writers.some((other) => !areDifferent(other, writer));
      const telling = repeat?.changes ?? (isRound ? changes : undefined);
      const footprint = telling?.slice(0, MAX_NOISE_PATHS).map(({ path }) => pointerOf(clipped(path)));
      if (!footprint || !isPartOf(loop, footprint, sample)) continue;
      loop.writes.add(at);
      return;
    }
  }

  private loopFor(outcome: Seen, sample: Sample): Loop | undefined {
    const { findings } = outcome;
    const [first] = findings;
    if (!first) return undefined;
    const footprint = footprintOf(outcome);
    const known = this.byObject.get(keyOfObject(first.object)) ?? [];
    const [oldest, ...others] = known.filter((loop) => isPartOf(loop, footprint, sample));
    const loop = oldest ?? (sample.isRetry ? undefined : this.open(findings, sample));
    if (!loop) return undefined;
    for (const other of footprint.length > 0 ? others : []) {
      loop.absorb(other);
      this.close(other);
    }
    if (sample.isRetry) {
      loop.enforcement.note(findings, sample.at);
      return loop;
    }
    loop.add(findings, footprint, sample.at);
    loop.learnFrom(sample);
    for (const list of [this.loops, this.byOpener.get(loop.opener)]) {
      list?.delete(loop);
      list?.add(loop);
    }
    return loop;
  }

  private open(findings: readonly Finding[], { writer, at }: Sample): Loop | undefined {
    const finding = findings.find(opensLoop);
    if (!finding) return undefined;
    const { namespace } = finding.object;
    const opener = keyOfWriter(writer);
    if (!this.makeRoom(opener, namespace, at)) return undefined;
    const loop = new Loop(finding, opener);
    addTo(this.byObject, keyOfObject(finding.object), loop);
    addTo(this.byNamespace, namespace, loop);
    this.byOpener.set(opener, this.byOpener.get(opener) ?? new Set());
    return loop;
  }

  /** Tells whether there is room for one more loop. It may close another to make it. */
  private makeRoom(opener: string, namespace: string | undefined, now: number): boolean {
    const opened = this.byOpener.get(opener) ?? new Set();
    const isWriterFull = opened.size >= this.limits.loopsOfOneWriter;
    if (!isWriterFull && this.loops.size < this.limits.loops) return true;
    this.leftOut++;
    const victim = isWriterFull
      ? evictableOf(opened, now)
      : (evictableOf(this.loops, now) ?? this.excessOver(namespace));
    if (victim) this.close(victim);
    return victim !== undefined;
  }

  /**
   * The newest loop of the namespace that has the most, if that is more than `namespace` would then have. So a storm in
   * some namespaces can't keep the loops of others from being reported.
   */
  private excessOver(namespace: string | undefined): Loop | undefined {
    let fullest: readonly Loop[] = [];
    for (const loops of this.byNamespace.values()) if (loops.length > fullest.length) fullest = loops;
    const own = this.byNamespace.get(namespace)?.length ?? 0;
    return fullest.length > own + 1 ? fullest.at(-1) : undefined;
  }

  private close(loop: Loop): void {
    removeFrom(this.byObject, keyOfObject(loop.object), loop);
    removeFrom(this.byNamespace, loop.object.namespace, loop);
    const opened = this.byOpener.get(loop.opener);
    opened?.delete(loop);
    if (opened?.size === 0) this.byOpener.delete(loop.opener);
    this.loops.delete(loop);
  }
}
