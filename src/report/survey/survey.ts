// What `watch`, `audit` and `check` gather from a stream of writes: the culprits and the objects that loop, worst first.
import { pointerOf } from '../../diff/path.js';
import type { Judged, Outcome } from '../../engine/outcome.js';
import { familyOf } from '../../history/lifecycle/family.js';
import { MINUTE } from '../../diff/time-units.js';
import { BoundedTable } from '../../storage/bounded-table.js';
import { keyOfName, objectNameOf, type ObjectName, type Write } from '../../history/write.js';
import { isKnown } from '../../history/writer.js';
import { viewOfLoops, viewOfWaste } from '../../incidents/view.js';
import { ONLY_WASTE } from '../../remedies/advice.js';
import { Advisor } from '../../remedies/advisor.js';
import { Ledger } from '../../incidents/ledger.js';
import type { Loop } from '../../incidents/loop.js';
import { StatusTraffic, type KindTraffic } from '../../incidents/status-traffic.js';
import { atOnce } from '../../remedies/stepwise.js';
import { VainPatches } from '../../incidents/vain-patches.js';
import { OPAQUE } from '../../schema/shape.js';
import { FULL_TABLE, noteOn } from '../culprit-wording.js';
import { writerName } from '../text.js';
import { ReportedValues, type ValueOptions } from '../values.js';
import { summaryOfCulprit, summaryOfLoop, summaryOfVainPatch } from './summaries.js';
import type { CulpritSummary, LoopSummary, VainPatchSummary } from './summaries.js';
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
  /** Those that a log shows to have been refused. They are not among `writes`. */
  readonly refusedWrites: number;
  readonly culprits: readonly CulpritSummary[];
  readonly looping: readonly LoopingObject[];
  readonly sentInVain: readonly VainPatchSummary[];
  readonly statusOnly: readonly KindTraffic[];
  readonly busiestObjects: readonly { readonly object: ObjectName; readonly writes: number }[];
  readonly busiestWriters: readonly { readonly writer: string; readonly writes: number }[];
  /** Which tables were full. */
  readonly notes: readonly string[];
}

const LEDGER = { loops: 10_000, loopsOfOneWriter: 5000 };
const SAMPLE_BYTES = 48 * 2 ** 20;
const MAX_COUNTED_OBJECTS = 20_000;
const MAX_BUSIEST = 5;

const FULL_LEDGER = 'The table of looping objects was full, so some are left out. Their culprits count them all.';

const worstFirst = (a: CulpritSummary, b: CulpritSummary): number =>
  Number(b.state === 'Looping') - Number(a.state === 'Looping') ||
  b.storedPerMinute - a.storedPerMinute ||
  b.repeatsPerMinute - a.repeatsPerMinute;

/** Where a log doesn't show what changed, one write says nothing. */
const isRepeat = (judged?: Judged): boolean => Boolean(judged?.repeat?.rule ?? judged?.repeat?.earlier);

const isPrefix = ({ name }: ObjectName): boolean => name.endsWith('*');

const mostWrites = <Counted extends { readonly writes: number }>(all: readonly Counted[]): Counted[] =>
  all.toSorted((a, b) => b.writes - a.writes).slice(0, MAX_BUSIEST);

/** One result for several API servers. */
export function mergedSurveys(results: readonly SurveyResult[], startedAt: number, now: number): SurveyResult {
  return {
    startedAt: new Date(startedAt).toISOString(),
    seconds: Math.round((now - startedAt) / 1000),
    writes: results.reduce((sum, { writes }) => sum + writes, 0),
    refusedWrites: results.reduce((sum, { refusedWrites }) => sum + refusedWrites, 0),
    culprits: results.flatMap(({ culprits }) => culprits).sort(worstFirst),
    looping: results.flatMap(({ looping }) => looping).sort((a, b) => b.writes - a.writes),
    sentInVain: results.flatMap(({ sentInVain }) => sentInVain),
    statusOnly: results.flatMap(({ statusOnly }) => statusOnly),
    busiestObjects: mostWrites(results.flatMap(({ busiestObjects }) => busiestObjects)),
    busiestWriters: mostWrites(results.flatMap(({ busiestWriters }) => busiestWriters)),
    notes: [...new Set(results.flatMap(({ notes }) => notes))],
  };
}

export class Survey {
  writes = 0;
  private refusedWrites = 0;
  private firstWriteAt = Infinity;
  private readonly ledger = new Ledger(LEDGER);
  private readonly advisor = new Advisor(SAMPLE_BYTES);
  private readonly timelines = new Timelines();
  private readonly traffic = new StatusTraffic();
  private readonly vainPatches = new VainPatches();
  private readonly byName = new BoundedTable<{ object: ObjectName; writes: number }>(
    MAX_COUNTED_OBJECTS,
    ({ writes }) => writes,
  );

  private readonly values: ReportedValues;

  constructor(options: ValueOptions = {}) {
    this.values = options.values ?? new ReportedValues(options);
  }

  record(write: Write, outcome: Outcome, now: number): void {
    const { findings, changes, judged } = outcome;
    const entry = this.ledger.record(write, outcome, now);
    this.advisor.observe(entry);
    const { loop } = entry;
    const object = loop?.object ?? objectNameOf(write);
    const key = keyOfName(object);
    this[write.refusal ? 'refusedWrites' : 'writes']++;
    this.firstWriteAt = Math.min(this.firstWriteAt, now);
    this.count(write, object);
    if (write.verb === 'update' && !write.refusal) this.traffic.count(write, changes);
    if (judged) this.vainPatches.record(write, judged);
    if (!loop && !isRepeat(judged) && !this.timelines.has(key)) return;
    const suspected = new Set(findings.flatMap(({ paths }) => paths));
    const telling = suspected.size > 0 ? changes.filter(({ path }) => suspected.has(pointerOf(path))) : [];
    const edits = editsOf([...new Set([...telling, ...changes])], object, judged?.schema.shape ?? OPAQUE, this.values);
    this.timelines.add(key, { at: now, verb: write.verb, edits }, judged?.writer);
  }

  get loopingObjects(): number {
    return this.loopsByName().size;
  }

  result(startedAt: number, now: number): SurveyResult {
    // Kinds that were listed early have been watched for longer than the rest.
    const elapsed = Math.max(now - Math.min(startedAt, this.firstWriteAt), 1);
    const { ledger } = this;
    const looping = [...this.loopsByName()].map(([key, { object, loops }]): LoopingObject => {
      const writes = this.byName.get(key)?.writes ?? loops[0]?.writes.total ?? 0;
      const timeline = this.timelines.of(key);
      const summaries = loops.map((loop) => summaryOfLoop(loop, atOnce(this.advisor.onLoop(loop)), timeline));
      return { object, writes, writesPerMinute: Math.ceil((writes * MINUTE) / elapsed), loops: summaries, timeline };
    });
    const writers = ledger.culprits
      .busiestWriters()
      .filter(({ writer }) => isKnown(writer))
      .slice(0, MAX_BUSIEST);
    return {
      startedAt: new Date(now - elapsed).toISOString(),
      seconds: Math.round(elapsed / 1000),
      writes: this.writes,
      refusedWrites: this.refusedWrites,
      culprits: this.culpritsAt(now),
      looping: looping.sort((a, b) => b.writes - a.writes),
      sentInVain: this.vainPatches.proven().map(summaryOfVainPatch),
      statusOnly: this.traffic.byKind(),
      busiestObjects: this.byName
        .heaviestFirst()
        .filter(({ object, writes }) => writes > 1 || !isPrefix(object))
        .slice(0, MAX_BUSIEST),
      busiestWriters: writers.map(({ writer, requests }) => ({ writer: writerName(writer), writes: requests.total })),
      notes: [ledger.culprits.leftOut > 0 ? FULL_TABLE : [], ledger.leftOut > 0 ? FULL_LEDGER : []].flat(),
    };
  }

  /** A creation under a new name counts for its prefix too, so that objects which pile up are among the busiest. */
  private count(write: Write, object: ObjectName): void {
    const writesTo = (name: ObjectName): number =>
      ++this.byName.entry(keyOfName(name), () => ({ object: name, writes: 0 })).writes;
    const isNew = writesTo(object) === 1 && write.verb === 'create' && !write.refusal && !isPrefix(object);
    const family = isNew ? familyOf(write) : undefined;
    if (family) writesTo(family);
  }

  private culpritsAt(now: number): CulpritSummary[] {
    const { culprits } = this.ledger;
    // A refused write counts for its writer only in a loop.
    const writes = Math.max(this.writes, culprits.writes.total);
    // A removal shows no writer in a watch, and may be the other side's own. The object's loop says so.
    const hasLoops = this.ledger.roots().length > 0;
    return culprits
      .all()
      .filter(({ writer, hasLooped }) => isKnown(writer) || (hasLooped && !hasLoops))
      .filter(({ hasLooped, isWasteful }) => hasLooped || isWasteful)
      .map((culprit) => {
        const view = culprit.hasLooped ? viewOfLoops(culprit) : viewOfWaste(culprit);
        const advice = culprit.hasLooped ? atOnce(this.advisor.onCulprit(culprit)) : ONLY_WASTE;
        const note = noteOn(view, culprits, culprit.hasLooped ? 'Looping' : 'Wasteful');
        return summaryOfCulprit(view, advice, { writes, now, note });
      })
      .sort(worstFirst);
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
