// Counts by writer what no threshold for one object would see.
import type { Finding } from '../engine/outcome.js';
import { TIMES_NEW } from '../history/pace.js';
import { Table } from '../history/table.js';
import { keyOfWriter } from '../history/writer.js';
import { isSecret } from '../policy/left-alone.js';
import type { RuleName } from '../policy/spec.js';
import { remedyOfCulprit, type CulpritRemedy } from './culprit-remedy.js';
import { Culprit } from './culprit.js';
import type { Offence } from './habit.js';
import type { Loop } from './loop.js';
import { Pace } from './pace.js';
import { TOO_LARGE, UNSAMPLED } from './remedy.js';
import type { Sample, SamplePool } from './samples.js';
import type { Stepwise } from './stepwise.js';
import { countRepeat, newTraffic, type Traffic } from './traffic.js';

const MAX_WRITERS = 2000;
export const MAX_CULPRITS = 200;

/** While its habits stay the same, a culprit's remedy is worked out again this often, to follow its pace. */
const RETRY_MS = 20_000;

/** So that writers with a little waste can't push out a slow loop. */
const LOOP_WEIGHT = 100;

const weightOf = ({ traffic, hasLooped }: Culprit): number => traffic.weight + (hasLooped ? LOOP_WEIGHT : 0);

export class Culprits {
  /** Every write that was judged. */
  readonly writes = new Pace();
  hasSeenSecrets = false;
  /** The repeats of writers that had no room in the table. */
  leftOut = 0;
  private readonly traffic = new Table<Traffic>(
    MAX_WRITERS,
    ({ requests, repeats }) => requests.total + 10 * repeats.total,
  );
  private readonly byWriter = new Map<string, Culprit>();
  private readonly remedies = new WeakMap<Culprit, { remedy: CulpritRemedy; habits: string; at: number }>();

  constructor(private readonly pool: SamplePool) {}

  /** Gives the writer, if this write counts against it. To follow somebody else's loop doesn't. */
  record(sample: Sample, findings: readonly Finding[], loop?: Loop, driver?: Loop): Culprit | undefined {
    const { writer, at, schema } = sample;
    const key = keyOfWriter(writer);
    const known = this.byWriter.get(key);
    const traffic = known?.traffic ?? this.traffic.entry(key, () => newTraffic(writer));
    traffic.requests.add(at);
    this.writes.add(at);
    this.hasSeenSecrets ||= isSecret(schema);
    const isBystander = driver && !driver.writers.some((other) => keyOfWriter(other) === key);
    if (isBystander === true || (loop && !loop.blames(writer, findings))) return undefined;
    if (sample.isRetry) known?.enforcement.note(findings, at);
    const charge = sample.isRetry ? undefined : chargeIn(sample, findings, loop);
    if (!charge) return undefined;
    countRepeat(traffic, sample);
    const culprit = known ?? this.admit(traffic, loop !== undefined);
    culprit?.add({ sample, findings, loop, isDriven: driver !== undefined, ...charge });
    return culprit;
  }

  get isFull(): boolean {
    return this.byWriter.size >= MAX_CULPRITS;
  }

  /** Those with only a few repeats too, since one that falls short here may be proven on another replica. */
  all(): Culprit[] {
    return [...this.byWriter.values()];
  }

  busiestWriters(): Traffic[] {
    return this.traffic.heaviestFirst().sort((a, b) => b.requests.total - a.requests.total);
  }

  /** It may replay, so it is for when a report is due and not for each write. */
  *remedyOf(culprit: Culprit, now: number): Stepwise<CulpritRemedy> {
    const known = this.remedies.get(culprit);
    const habits = culprit.habits
      .map(({ kind, rule, loop, objects }) => [kind, rule, loop?.isHot, loop && objects.size])
      .join();
    const isInForce = known?.remedy.proposal !== undefined && culprit.enforcement.policy !== undefined;
    const isFresh = known?.habits === habits && (now - known.at < RETRY_MS || culprit.repeats.lastAt <= known.at);
    if (known && (isFresh || (isInForce && known.habits === habits))) return known.remedy;
    const found = yield* remedyOfCulprit(culprit, this.pool);
    // Its samples may have made way for others', or no longer show the loop once that is being stopped.
    const stands =
      known?.remedy.proposal && (isInForce || [UNSAMPLED.whyNone, TOO_LARGE.whyNone].includes(found.whyNone));
    const remedy = stands && !found.proposal ? known.remedy : found;
    this.remedies.set(culprit, { remedy, habits, at: now });
    return remedy;
  }

  /** For a process that runs for months, where a day of small waste must not outweigh a loop that has just begun. */
  halveWeights(): void {
    const tracked = [...this.traffic.heaviestFirst(), ...this.all().map(({ traffic }) => traffic)];
    for (const traffic of new Set(tracked)) traffic.weight /= 2;
  }

  forgetQuietSince(time: number): void {
    for (const culprit of this.all()) if (culprit.repeats.lastAt < time) this.forget(culprit);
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
    const culprit = new Culprit(traffic, this.pool);
    this.byWriter.set(keyOfWriter(traffic.writer), culprit);
    return culprit;
  }

  private forget(culprit: Culprit): void {
    culprit.release();
    this.byWriter.delete(keyOfWriter(culprit.writer));
  }
}

/**
 * A write in a loop counts under the rule that explains it, and any other only from its writer's second repeat there.
 * If nothing shows what changed, the first few are taken for the work of an ordinary reconcile.
 */
function chargeIn(
  { suspected, repeat }: Sample,
  findings: readonly Finding[],
  loop: Loop | undefined,
): Pick<Offence, 'rule' | 'changes' | 'cause'> | undefined {
  const rule = loop?.rules.find((name): name is RuleName => name !== 'yields' && suspected[name] !== undefined);
  const cause = findings.find((finding) => finding.rule === rule)?.cause;
  if (rule) return { rule, changes: suspected[rule] ?? [], cause: cause ?? repeat?.cause };
  return repeat && repeat.earlier >= (repeat.rule ? 1 : TIMES_NEW) ? repeat : undefined;
}
