// Counts each writer's repeats over all objects, which finds loops that are too slow to show on any one of them.
import { YIELDS, type Finding } from '../engine/outcome.js';
import { TIMES_NEW } from '../history/pace.js';
import { BoundedTable } from '../storage/bounded-table.js';
import { objectNameOf } from '../history/write.js';
import { keyOfWriter } from '../history/writer.js';
import { isSecret } from '../policy/left-alone.js';
import type { RuleName } from '../rules/list.js';
import { Culprit } from './culprit.js';
import type { Incident, BlamedWrite } from './incident.js';
import type { Loop } from './loop.js';
import { NameBudget } from './looping-objects.js';
import { Pace } from './pace.js';
import type { Sample } from './sample.js';
import { countRepeat, newTraffic, type Traffic } from './traffic.js';

const MAX_WRITERS = 2000;
export const MAX_CULPRITS = 200;

/** So that writers with a little waste can't push out a slow loop. */
const LOOP_WEIGHT = 100;

const weightOf = ({ traffic, hasLooped }: Culprit): number => traffic.weight + (hasLooped ? LOOP_WEIGHT : 0);

/** The incident is given only if the write is one that it is made of. */
interface Blamed {
  readonly culprit?: Culprit;
  readonly incident?: Incident;
}

export class Culprits {
  /** Every write that was judged. */
  readonly writes = new Pace();
  hasSeenSecrets = false;
  /** The repeats of writers that had no room in the table. */
  leftOut = 0;
  private readonly traffic = new BoundedTable<Traffic>(
    MAX_WRITERS,
    ({ requests, repeats }) => requests.total + 10 * repeats.total,
  );
  private readonly byWriter = new Map<string, Culprit>();
  private readonly budget = new NameBudget();

  /** Gives the writer, if this write counts against it. */
  record(sample: Sample, findings: readonly Finding[], loop?: Loop, driver?: Loop): Blamed {
    const { writer, at, schema } = sample;
    const key = keyOfWriter(writer);
    const known = this.byWriter.get(key);
    const traffic = known?.traffic ?? this.traffic.entry(key, () => newTraffic(writer));
    traffic.requests.add(at);
    this.writes.add(at);
    this.hasSeenSecrets ||= isSecret(schema);
    if (!isToBlame(sample, findings, loop, driver)) return {};
    if (sample.isRetry) known?.noteRetry(findings, loop, at);
    const charge = sample.isRetry ? undefined : chargeIn(sample, findings, loop);
    if (!charge) return {};
    countRepeat(traffic, sample);
    const { rule, changes, cause } = charge;
    const object = loop?.object ?? objectNameOf(sample.write);
    const blamed = { sample, findings, object, loop, isDriven: driver !== undefined, rule, changes, cause };
    return charged(known ?? this.admit(traffic, loop !== undefined), blamed);
  }

  get isFull(): boolean {
    return this.byWriter.size >= MAX_CULPRITS;
  }

  /** Those with only a few repeats too. */
  all(): Culprit[] {
    return [...this.byWriter.values()];
  }

  busiestWriters(): Traffic[] {
    return this.traffic.heaviestFirst().sort((a, b) => b.requests.total - a.requests.total);
  }

  /** For a process that runs for months, where a day of small waste must not outweigh a loop that has just begun. */
  halveWeights(): void {
    const tracked = [...this.traffic.heaviestFirst(), ...this.all().map(({ traffic }) => traffic)];
    for (const traffic of new Set(tracked)) traffic.weight /= 2;
  }

  forgetQuietSince(time: number): void {
    for (const culprit of this.all()) {
      if (culprit.repeats.lastAt < time) this.forget(culprit);
      else culprit.forgetQuietObjects();
    }
    this.traffic.deleteWhere(({ requests }) => requests.lastAt < time);
  }

  /** In a full table it takes the place of the least bad, once it is clearly worse. */
  private admit(traffic: Traffic, isLoop: boolean): Culprit | undefined {
    if (this.isFull) {
      const lightest = this.all().reduce((a, b) => (weightOf(b) < weightOf(a) ? b : a));
      const isWorse = traffic.weight + (isLoop ? LOOP_WEIGHT : 0) > 1.25 * weightOf(lightest);
      this.leftOut += Number(isLoop || lightest.hasLooped || lightest.isWasteful);
      if (!isWorse) return undefined;
      this.forget(lightest);
    }
    const culprit = new Culprit(traffic, this.budget);
    this.byWriter.set(keyOfWriter(traffic.writer), culprit);
    return culprit;
  }

  private forget(culprit: Culprit): void {
    culprit.forgetQuietObjects(Infinity);
    this.byWriter.delete(keyOfWriter(culprit.writer));
  }
}

/**
 * The rule that a write counts under. In a loop it is the one that explains the loop. Other writes count only from their
 * writer's second repeat on the object.
 * If nothing shows what changed, the first few are taken for the work of an ordinary reconcile.
 */
function chargeIn(
  { suspected, repeat }: Sample,
  findings: readonly Finding[],
  loop: Loop | undefined,
): Pick<BlamedWrite, 'rule' | 'changes' | 'cause'> | undefined {
  const rule = loop?.rules.find((name): name is RuleName => name !== YIELDS && suspected[name] !== undefined);
  const cause = findings.find((finding) => finding.rule === rule)?.cause;
  if (rule) return { rule, changes: suspected[rule] ?? [], cause: cause ?? repeat?.cause };
  return repeat && repeat.earlier >= (repeat.rule ? 1 : TIMES_NEW) ? repeat : undefined;
}

/** A writer that only answers somebody else's loop is not blamed. */
function isToBlame({ writer }: Sample, findings: readonly Finding[], loop?: Loop, driver?: Loop): boolean {
  const isBystander = driver?.writers.every((other) => keyOfWriter(other) !== keyOfWriter(writer));
  return !isBystander && (loop?.blames(writer, findings) ?? true);
}

function charged(culprit: Culprit | undefined, blamed: BlamedWrite): Blamed {
  const incident = culprit?.add(blamed);
  return { culprit, incident: incident?.isPartOf(blamed) ? incident : undefined };
}
