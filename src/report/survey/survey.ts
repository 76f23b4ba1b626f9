// What `watch` and `check` gather from a stream of writes: the objects that loop, worst first.
import { LRUCache } from 'lru-cache';
import { pointerOf } from '../../diff/path.js';
import type { Outcome } from '../../engine/outcome.js';
import { objectNameOf, type ObjectName, type Request } from '../../engine/request.js';
import { latestOf, ownersIn, ownersOfPath } from '../../patch/managed-fields.js';
import { MINUTE } from '../../rules/memory.js';
import type { Writer } from '../../rules/writer.js';
import type { JsonObject } from '../../schema/json.js';
import { likelyFix } from '../likely-fix.js';
import { isEstablished, Ledger, type Diagnosis, type Loop } from '../loops.js';
import { gitOpsRule, suggestedPolicy } from '../suggestion.js';
import { writerName } from '../text.js';
import { keyOfName, Runaways } from './runaways.js';
import { StatusTraffic, type KindTraffic } from './status-traffic.js';
import { editsOf, Timelines, valuesAt, type Moment } from './timeline.js';

export interface LoopSummary {
  readonly rule: Diagnosis['rule'];
  readonly findings: number;
  readonly paths: readonly { readonly path: string; readonly values: readonly string[] }[];
  readonly writers: readonly string[];
  /** The managers that hold those paths. They are the best lead where a write leaves no trace of its own. */
  readonly owners: readonly string[];
  readonly likelyFix: string;
  readonly policy?: string;
  readonly gitOpsRule?: string;
}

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
  readonly looping: readonly LoopingObject[];
  readonly statusOnly: readonly KindTraffic[];
}

type Repeated = Pick<Loop, 'diagnosis' | 'findings'>;

const MAX_LOOPS = 10_000;
const MAX_COUNTED_OBJECTS = 100_000;

const isGrowth = ({ diagnosis }: Repeated): boolean => diagnosis.rule === 'growth';

/** A list that only grows also keeps getting new values, which needn't be said twice. */
function isExplainedByGrowth({ diagnosis: { cause, paths } }: Repeated, all: readonly Repeated[]): boolean {
  const growing = all.filter(isGrowth).flatMap(({ diagnosis }) => diagnosis.paths);
  return cause === 'new-values' && paths.every((path) => growing.includes(path));
}

export class Survey {
  writes = 0;
  private firstWriteAt = Infinity;
  private readonly ledger = new Ledger(MAX_LOOPS);
  private readonly runaways = new Runaways();
  private readonly timelines = new Timelines();
  private readonly traffic = new StatusTraffic();
  private readonly writesByName = new LRUCache<string, number>({ max: MAX_COUNTED_OBJECTS });
  private readonly ownersByLoop = new WeakMap<Repeated, string[]>();

  updated(request: Request, { findings, changes, writer = {} }: Outcome, now: number): void {
    const object = objectNameOf(request);
    const suspected = new Set(findings.flatMap(({ paths }) => paths));
    const telling = changes.filter(({ path }) => suspected.has(pointerOf(path)));
    this.note(
      object,
      { at: now, verb: 'update', edits: editsOf([...new Set([...telling, ...changes])], object) },
      writer,
    );
    this.traffic.count(request, changes);
    if (request.stage === 'watch') this.runaways.updated(object, changes, writer);
    if (findings.length === 0) return;
    const allOwners = ownersIn(request.object);
    const owners = telling.flatMap(({ path }) => ownersOfPath(allOwners, path).map(({ manager }) => manager));
    for (const finding of findings) {
      const loop = this.ledger.record(finding, now);
      if (loop && owners.length > 0) this.ownersByLoop.set(loop, [...new Set(owners)]);
    }
  }

  created(object: ObjectName, content: JsonObject, now: number): void {
    const creator = { manager: latestOf(ownersIn(content))?.manager };
    this.note(object, { at: now, verb: 'create', edits: [] }, creator);
    this.runaways.created(object, creator);
  }

  deleted(object: ObjectName, now: number): void {
    this.note(object, { at: now, verb: 'delete', edits: [] });
    this.runaways.deleted(object);
  }

  get loopingObjects(): number {
    return this.loopsByName().size;
  }

  result(startedAt: number, now: number): SurveyResult {
    // Kinds that were listed early have been watched for longer than the rest.
    const elapsed = Math.max(now - Math.min(startedAt, this.firstWriteAt), 1);
    const looping = [...this.loopsByName()].map(([key, { object, loops }]): LoopingObject => {
      const [writes = 0, timeline] = [this.writesByName.peek(key), this.timelines.of(key)];
      const summaries = loops
        .filter((loop) => !isExplainedByGrowth(loop, loops))
        .map((loop) => this.summaryOf(loop, timeline));
      return { object, writes, writesPerMinute: Math.ceil((writes * MINUTE) / elapsed), loops: summaries, timeline };
    });
    return {
      startedAt: new Date(now - elapsed).toISOString(),
      seconds: Math.round(elapsed / 1000),
      writes: this.writes,
      looping: looping.sort((a, b) => b.writes - a.writes),
      statusOnly: this.traffic.byKind(),
    };
  }

  private note(object: ObjectName, moment: Omit<Moment, 'writer'>, writer?: Writer): void {
    const key = keyOfName(object);
    this.writes++;
    this.firstWriteAt = Math.min(this.firstWriteAt, moment.at);
    this.writesByName.set(key, (this.writesByName.get(key) ?? 0) + 1);
    this.timelines.add(key, moment, writer);
  }

  private loopsByName(): Map<string, { object: ObjectName; loops: Repeated[] }> {
    const byName = new Map<string, { object: ObjectName; loops: Repeated[] }>();
    const all = [...this.ledger.all().filter(isEstablished), ...this.runaways.established()];
    for (const loop of all.sort((a, b) => b.findings - a.findings)) {
      const { object } = loop.diagnosis;
      byName.set(keyOfName(object), { object, loops: [...(byName.get(keyOfName(object))?.loops ?? []), loop] });
    }
    return byName;
  }

  private summaryOf(loop: Repeated, timeline: readonly Moment[]): LoopSummary {
    const { diagnosis, findings } = loop;
    return {
      rule: diagnosis.rule,
      findings,
      paths: diagnosis.paths.map((path) => ({ path, values: valuesAt(path, timeline) })),
      writers: diagnosis.writers.map(writerName).sort(),
      owners: this.ownersByLoop.get(loop) ?? [],
      likelyFix: likelyFix(diagnosis),
      policy: suggestedPolicy(diagnosis),
      gitOpsRule: gitOpsRule(diagnosis),
    };
  }
}
