// Tries a policy on a loop's recent writes, through the webhook's own reviewer with an empty history.
import { idOf } from '../diff/path.js';
import { NOT_HOT } from '../engine/gate.js';
import { COOLDOWN, TIMER } from '../engine/let-go.js';
import { Reviewer } from '../engine/reviewer.js';
import { History } from '../history/history.js';
import type { Memory } from '../history/memory.js';
import { HOT } from '../history/pace.js';
import type { Write } from '../history/write.js';
import { areDifferent } from '../history/writer.js';
import { withValueAt } from '../patch/trim.js';
import { PolicySet } from '../policy/policy-set.js';
import { policyName } from '../policy/settings.js';
import type { PolicyResource } from '../policy/spec.js';
import { BETTER_STATE, type SkipReason } from '../rules/rule.js';
import { Catalog } from '../schema/catalog.js';
import { objectAt, withMember, type JsonObject } from '../schema/json.js';
import { spend } from '../schema/step-budget.js';
import type { Sample } from '../incidents/sample.js';
import type { AsSent } from './as-sent.js';
import type { Stepwise } from './stepwise.js';

/** What came of it. `obstacle` is what last kept the policy from stopping a write. */
export interface Trial {
  readonly works: boolean;
  readonly obstacle?: SkipReason;
}

/** A quicker loop is replayed at this pace, at which it is hot after the fewest writes. */
export const HOT_GAP_MS = HOT.pauseMs / 4;

/** Enough for the highest default threshold, met by one writer of several. */
const MAX_REVIEWS = 64;

/** One of a writer's writes may have had a real change with it by chance. */
const SHARE_TO_STOP = 0.75;

const HISTORY_BYTES = 2 ** 22;

/** The samples are sent round and round, so their versions would run backwards. */
const unversioned = (object: JsonObject): JsonObject => ({
  ...object,
  metadata: withMember(withMember(objectAt(object, 'metadata'), 'resourceVersion', undefined), 'generation', undefined),
});

/** The sample's changes, made to `stored` instead. */
function rebased({ write, changes, writer }: Sample, stored: JsonObject): Write {
  const object = changes.reduce(
    (result, { path, after }) => withValueAt(result, path, after, stored) as JsonObject,
    stored,
  );
  return { ...write, oldObject: stored, object, fieldManager: writer.manager };
}

/** The policies that matched go on matching. An off switch is left out, since whoever set it knows of it. */
function policiesBeside(policy: PolicyResource, samples: readonly Sample[]): PolicySet {
  const inForce = new Map(
    samples.flatMap(({ settings }) => settings.policies).map((other) => [policyName(other), other]),
  );
  inForce.delete(policyName(policy));
  const others = [...inForce.values()].map((other) => ({
    ...other,
    spec: { ...other.spec, reportOnly: false, match: { ...other.spec?.match, namespaceSelector: undefined } },
  }));
  return new PolicySet([...others, policy]);
}

/** These let one side of a fight through on purpose, or one write in many. They say least about what goes wrong. */
const isPassing = ({ code }: SkipReason): boolean => [BETTER_STATE.code, COOLDOWN.code, TIMER.code].includes(code);

/** A map that is blanked has a new key each time, though the samples' keys come round again. */
function withoutFreshKeys(memory: Memory, { suspected, changes }: Sample): Memory {
  const keys = suspected.oscillation?.flatMap(({ parts = [] }) => parts).filter((part) => changes.includes(part)) ?? [];
  const ids = new Set(keys.map(({ path }) => idOf(path)));
  return { ...memory, fields: memory.fields.filter(({ id }) => !ids.has(id)) };
}

class Replay {
  obstacle: SkipReason | undefined;
  private readonly reviewer: Reviewer;

  constructor(
    policies: PolicySet,
    private now: number,
    private readonly gapMs: number,
    private readonly certain: boolean,
  ) {
    this.reviewer = new Reviewer(new Catalog(), policies, new History(HISTORY_BYTES, ''));
  }

  /** `write` is the sample's own, or stands in for it. A dry run leaves the replay as it was. */
  fateOf(sample: Sample, write: Write): 'stored' | 'stopped' | 'idle' {
    const { settled, canPatch } = write.source;
    const source = { settled, certain: this.certain, canPatch: canPatch || settled };
    const sent = { ...write, source, object: unversioned(write.object), oldObject: unversioned(write.oldObject) };
    if (!write.dryRun) this.now += this.gapMs;
    const { judged, findings, verdict, doubt, remembered = [] } = this.reviewer.review(sent, this.now, sample.schema);
    for (const [key, memory] of remembered) this.reviewer.history.store(key, withoutFreshKeys(memory, sample));
    // A trial that couldn't be judged proves nothing, so the search ends.
    if (doubt === 'too-costly') spend(Infinity);
    const skips = findings.flatMap(({ skip }) => skip ?? []);
    this.noteObstacle(skips);
    // A slow loop's next write comes only if this one is stored. A timer's comes anyway, and is meant to pass.
    if (write.dryRun && this.gapMs > HOT.pauseMs && skips.includes(TIMER)) return 'stopped';
    return verdict.type === 'refuse' ? 'stopped' : (judged?.fate ?? 'stored');
  }

  /** Every replay starts as no hot loop, so whatever comes later says more. */
  private noteObstacle(skips: readonly SkipReason[]): void {
    const earlier = this.obstacle === NOT_HOT ? undefined : this.obstacle;
    this.obstacle = skips.find((skip) => !isPassing(skip)) ?? earlier ?? skips[0] ?? this.obstacle;
  }

  /** The object now stays as this writer found it. Its rivals are content with that, but its own next write may not be. */
  *restsAfter(stopped: Sample, samples: readonly Sample[]): Stepwise<boolean> {
    const own = samples.filter(({ writer }) => !areDifferent(writer, stopped.writer));
    let quiet = 0;
    for (const sample of own) {
      quiet += Number(this.fateOf(sample, { ...rebased(sample, stopped.write.oldObject), dryRun: true }) !== 'stored');
      yield;
    }
    return quiet >= SHARE_TO_STOP * own.length;
  }
}

/** Whether the policy brings these writes, sent again and again `gapMs` apart, to rest. */
export function* replay(policy: PolicyResource, { samples, hasEvidence }: AsSent, gapMs: number): Stepwise<Trial> {
  const run = new Replay(policiesBeside(policy, samples), samples[0]?.at ?? 0, gapMs, hasEvidence);
  for (let turn = 0; turn < MAX_REVIEWS; turn++) {
    const sample = samples[turn % samples.length];
    if (sample && run.fateOf(sample, sample.write) === 'stopped' && (yield* run.restsAfter(sample, samples)))
      return { works: true };
    yield;
  }
  return { works: false, obstacle: run.obstacle };
}
