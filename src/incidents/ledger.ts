// Gathers findings into loops, incidents and culprits, for the webhook and for every command.
import { isReal } from '../diff/change.js';
import { clipped, pointerOf } from '../diff/path.js';
import type { Finding, Outcome } from '../engine/outcome.js';
import { MINUTE } from '../history/memory.js';
import { keyOfObject, objectNameOf, type Write } from '../history/write.js';
import { areDifferent, keyOfWriter } from '../history/writer.js';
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

const MAX_RIDERS = 8;

type Seen = Pick<Outcome, 'findings' | 'changes'>;

/** A label that `overwrite` has held at its first change gets a report too. */
const opensLoop = ({ loop, rule, action }: Finding): boolean =>
  loop !== undefined || (rule === 'overwrite' && action === 'Hold');

/** A real change may be there by chance, and must not join two fights. */
function footprintOf({ findings, changes }: Seen): string[] {
  const riders = changes.filter((change) => change.noise ?? !isReal(change)).slice(0, MAX_RIDERS);
  const explaining = findings.filter(({ rule }) => rule !== 'wasted');
  return [...explaining.flatMap(({ paths }) => paths), ...riders.map(({ path }) => pointerOf(clipped(path)))];
}

/** Writes that change nothing have no path, and belong to the fight that their writer is in. */
function isPartOf(loop: Loop, footprint: readonly string[], { writer, at }: Sample): boolean {
  if (footprint.length > 0 && loop.footprint.length > 0) return overlap(loop.footprint, footprint);
  const hasWriter = loop.writers.some((other) => other.user === writer.user && !areDifferent(other, writer));
  return footprint.length === loop.footprint.length || (hasWriter && at - loop.pace.lastAt < EVICTABLE_AFTER_MS);
}

export class Ledger {
  readonly culprits = new Culprits();
  /** The writes of loops that had no room. */
  leftOut = 0;
  /** A Set keeps insertion order, which leaves the quietest loop first. */
  private readonly loops = new Set<Loop>();
  private readonly byObject = new Map<string, Loop[]>();
  private readonly byOpener = new Map<string, Set<Loop>>();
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
      const footprint = telling?.slice(0, MAX_RIDERS).map(({ path }) => pointerOf(clipped(path)));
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
    const [key, opener] = [keyOfObject(finding.object), keyOfWriter(writer)];
    const opened = this.byOpener.get(opener) ?? new Set();
    const { loops, loopsOfOneWriter } = this.limits;
    if (!this.makeRoom(opened, loopsOfOneWriter, at) || !this.makeRoom(this.loops, loops, at)) return undefined;
    const loop = new Loop(finding, opener);
    this.byObject.set(key, [...(this.byObject.get(key) ?? []), loop]);
    this.byOpener.set(opener, opened);
    return loop;
  }

  private makeRoom(among: Set<Loop>, limit: number, now: number): boolean {
    const [quietest] = among;
    if (!quietest || among.size < limit) return true;
    this.leftOut++;
    if (now - quietest.pace.lastAt <= EVICTABLE_AFTER_MS) return false;
    this.close(quietest);
    return true;
  }

  private close(loop: Loop): void {
    const key = keyOfObject(loop.object);
    const [rest = [], opened] = [
      this.byObject.get(key)?.filter((other) => other !== loop),
      this.byOpener.get(loop.opener),
    ];
    if (rest.length > 0) this.byObject.set(key, rest);
    else this.byObject.delete(key);
    opened?.delete(loop);
    if (opened?.size === 0) this.byOpener.delete(loop.opener);
    this.loops.delete(loop);
  }
}
