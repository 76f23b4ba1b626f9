// What `watch` and `check` gather from a stream of writes: the culprits and the objects that loop, worst first.
import { LRUCache } from 'lru-cache';
import { pointerOf } from '../../diff/path.js';
import type { Outcome } from '../../engine/outcome.js';
import { MINUTE } from '../../history/memory.js';
import { keyOfName, objectNameOf, type ObjectName, type Write } from '../../history/write.js';
import { ONLY_WASTE } from '../../loops/culprit-remedy.js';
import type { Culprit } from '../../loops/culprit.js';
import { Ledger } from '../../loops/ledger.js';
import type { Loop } from '../../loops/loop.js';
import { StatusTraffic, type KindTraffic } from '../../loops/status-traffic.js';
import { summaryOfCulprit, summaryOfLoop, type CulpritSummary, type LoopSummary } from './summaries.js';
import { editsOf, Timelines, type Moment } from './timeline.js';

export interface LoopingObject {
  readonly object: ObjectName;
  readonly writes: number;
  readonly writesPerMinute: number;
  readonly loops: readonly LoopSummary[];
  readonly timeline: readonly Moment[];
}

export interface SurveyResult {
  readonly startedAt: string;
  readonly seconds: number;
  readonly writes: number;
  readonly culprits: readonly CulpritSummary[];
  readonly looping: readonly LoopingObject[];
  readonly statusOnly: readonly KindTraffic[];
}

const LEDGER = { loops: 10_000, loopsOfOneWriter: 5000, sampleBytes: 32 * 2 ** 20 };
const MAX_COUNTED_OBJECTS = 100_000;

const worstFirst = (a: CulpritSummary, b: CulpritSummary): number =>
  Number(b.state === 'Looping') - Number(a.state === 'Looping') ||
  b.storedPerMinute - a.storedPerMinute ||
  b.repeatsPerMinute - a.repeatsPerMinute;

export class Survey {
  writes = 0;
  private firstWriteAt = Infinity;
  private readonly ledger = new Ledger(LEDGER);
  private readonly timelines = new Timelines();
  private readonly traffic = new StatusTraffic();
  private readonly writesByName = new LRUCache<string, number>({ max: MAX_COUNTED_OBJECTS });

  record(write: Write, outcome: Outcome, now: number): void {
    const { findings, changes, judged } = outcome;
    const object = objectNameOf(write);
    const key = keyOfName(object);
    const suspected = new Set(findings.flatMap(({ paths }) => paths));
    const telling = suspected.size > 0 ? changes.filter(({ path }) => suspected.has(pointerOf(path))) : [];
    const edits = editsOf([...new Set([...telling, ...changes])], object);
    this.writes++;
    this.firstWriteAt = Math.min(this.firstWriteAt, now);
    this.writesByName.set(key, (this.writesByName.get(key) ?? 0) + 1);
    this.timelines.add(key, { at: now, verb: write.verb, edits }, judged?.writer);
    if (write.verb === 'update') this.traffic.count(write, changes);
    this.ledger.record(write, outcome, now);
  }

  get loopingObjects(): number {
    return this.loopsByName().size;
  }

  result(startedAt: number, now: number): SurveyResult {
    // Kinds that were listed early have been watched for longer than the rest.
    const elapsed = Math.max(now - Math.min(startedAt, this.firstWriteAt), 1);
    const looping = [...this.loopsByName()].map(([key, { object, loops }]): LoopingObject => {
      const [writes = 0, timeline] = [this.writesByName.peek(key), this.timelines.of(key)];
      const summaries = loops.map((loop) => summaryOfLoop(loop, this.ledger.remedyOf(loop, now), timeline));
      return { object, writes, writesPerMinute: Math.ceil((writes * MINUTE) / elapsed), loops: summaries, timeline };
    });
    const { culprits } = this.ledger;
    const remedyOf = (culprit: Culprit) => (culprit.hasLooped ? culprits.remedyOf(culprit, now) : ONLY_WASTE);
    return {
      startedAt: new Date(now - elapsed).toISOString(),
      seconds: Math.round(elapsed / 1000),
      writes: this.writes,
      culprits: culprits
        .all()
        .filter(({ hasLooped, isWasteful }) => hasLooped || isWasteful)
        .map((culprit) => summaryOfCulprit(culprit, remedyOf(culprit), { writes: this.writes, now }))
        .sort(worstFirst),
      looping: looping.sort((a, b) => b.writes - a.writes),
      statusOnly: this.traffic.byKind(),
    };
  }

  private loopsByName(): Map<string, { object: ObjectName; loops: Loop[] }> {
    const byName = new Map<string, { object: ObjectName; loops: Loop[] }>();
    for (const loop of this.ledger.roots().sort((a, b) => b.findings - a.findings)) {
      const { object } = loop;
      byName.set(keyOfName(object), { object, loops: [...(byName.get(keyOfName(object))?.loops ?? []), loop] });
    }
    return byName;
  }
}
