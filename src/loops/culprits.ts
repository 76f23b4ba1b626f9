// Counts by writer what no threshold for one object would see.
import { LRUCache } from 'lru-cache';
import type { Finding } from '../engine/outcome.js';
import { keyOfWriter } from '../history/writer.js';
import type { RuleName } from '../policy/spec.js';
import { remedyOfCulprit, type CulpritRemedy } from './culprit-remedy.js';
import { Culprit, type Offence } from './culprit.js';
import type { Loop } from './loop.js';
import { Pace } from './pace.js';
import { TOO_LARGE, UNSAMPLED } from './remedy.js';
import type { Sample, SamplePool } from './samples.js';

const MAX_WRITERS = 2000;
const MAX_CULPRITS = 200;

/** While its habits stay the same, a culprit's remedy is worked out again this often, to follow its pace. */
const RETRY_MS = 20_000;

export class Culprits {
  /** Every write that was judged. */
  readonly writes = new Pace();
  private readonly requests = new LRUCache<string, Pace>({ max: MAX_WRITERS });
  private readonly suspects = new LRUCache<string, Culprit>({ max: MAX_CULPRITS });
  /** Kept apart, so that many writers with a repeat or two can't push one out. */
  private readonly proven = new LRUCache<string, Culprit>({ max: MAX_CULPRITS });
  private readonly remedies = new WeakMap<Culprit, { remedy: CulpritRemedy; habits: string; at: number }>();

  constructor(private readonly pool: SamplePool) {}

  /** Gives the writer, if this write counts against it. To follow somebody else's loop doesn't. */
  record(sample: Sample, findings: readonly Finding[], loop?: Loop, driver?: Loop): Culprit | undefined {
    const { writer, at } = sample;
    const key = keyOfWriter(writer);
    const requests = this.requests.get(key) ?? new Pace();
    if (requests.total === 0) this.requests.set(key, requests);
    requests.add(at);
    this.writes.add(at);
    const isBystander = driver && !driver.writers.some((other) => keyOfWriter(other) === key);
    if (isBystander === true || (loop && !loop.blames(writer, findings))) return undefined;
    const known = this.proven.get(key) ?? this.suspects.get(key);
    if (sample.isRetry) known?.enforcement.note(findings, at);
    const charge = sample.isRetry ? undefined : chargeIn(sample, findings, loop);
    if (!charge) return undefined;
    const culprit = known ?? new Culprit(writer, requests, this.pool);
    culprit.add({ sample, findings, loop, ...charge });
    const isProven = this.proven.has(key) || culprit.isWasteful || culprit.hasLooped;
    if (isProven) this.suspects.delete(key);
    (isProven ? this.proven : this.suspects).set(key, culprit);
    return culprit;
  }

  /** Suspects too, since one that falls short here may be proven on another replica. */
  all(): Culprit[] {
    return [...this.proven.values(), ...this.suspects.values()];
  }

  /** It may replay, so it is for when a report is due and not for each write. */
  remedyOf(culprit: Culprit, now: number): CulpritRemedy {
    const known = this.remedies.get(culprit);
    const habits = culprit.habits
      .map(({ kind, rule, loop, objects }) => [kind, rule, loop?.isHot, loop && objects.size])
      .join();
    const isInForce = known?.remedy.proposal !== undefined && culprit.enforcement.policy !== undefined;
    const isFresh = known?.habits === habits && (now - known.at < RETRY_MS || culprit.repeats.lastAt <= known.at);
    if (known && (isFresh || (isInForce && known.habits === habits))) return known.remedy;
    const found = remedyOfCulprit(culprit, this.pool);
    // Its samples may have made way for others', or no longer show the loop once that is being stopped.
    const stands =
      known?.remedy.proposal && (isInForce || [UNSAMPLED.whyNone, TOO_LARGE.whyNone].includes(found.whyNone));
    const remedy = stands && !found.proposal ? known.remedy : found;
    this.remedies.set(culprit, { remedy, habits, at: now });
    return remedy;
  }

  forgetQuietSince(time: number): void {
    for (const culprit of this.all().filter(({ repeats }) => repeats.lastAt < time)) {
      culprit.release();
      for (const list of [this.proven, this.suspects]) list.delete(keyOfWriter(culprit.writer));
    }
  }
}

/** An ordinary reconcile writes a new object a few times. If nothing shows what changed, it takes more than that. */
const OPAQUE_REPEATS_AFTER = 4;

/** A write in a loop counts under the rule that explains it, and any other only from its writer's second repeat there. */
function chargeIn(
  { suspected, repeat }: Sample,
  findings: readonly Finding[],
  loop: Loop | undefined,
): Pick<Offence, 'rule' | 'changes' | 'cause'> | undefined {
  const rule = loop?.rules.find((name): name is RuleName => name !== 'yields' && suspected[name] !== undefined);
  const cause = findings.find((finding) => finding.rule === rule)?.cause;
  if (rule) return { rule, changes: suspected[rule] ?? [], cause: cause ?? repeat?.cause };
  return repeat && repeat.earlier >= (repeat.rule ? 1 : OPAQUE_REPEATS_AFTER) ? repeat : undefined;
}
