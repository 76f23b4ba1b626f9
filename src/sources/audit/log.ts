// One cluster's audit log, from any number of files in any order.
import type { Request } from '../../clients/request.js';
import { messageOf } from '../../report/text.js';
import type { Catalog } from '../../schema/catalog.js';
import { stringifyQuickly } from '../../schema/json-text.js';
import { textAt, type Json, type JsonObject } from '../../schema/json.js';
import type { KindName } from '../../schema/shape.js';
import { writeIn, type Entry, type Logged } from './entry.js';
import { eventsIn } from './exports.js';
import { framerFor } from './framing.js';
import { eventWithResponse, timeIfFirstStage } from './own-line.js';
import { PassedOver, type Cause } from './passed-over.js';
import { Replay, type Replayed } from './replay.js';
import { eachOnce, requestRowOf, type RequestRow } from './request.js';
import { inSequence, type Spooled } from './sequence.js';
import { Spool } from './spool.js';
import { SpooledObjects } from './spooled-objects.js';
import { HEAD_LENGTH, peek, textOf } from './text.js';
import { TimeSorter } from './time-sorter.js';
import { timeOf } from './time.js';

export interface Period {
  readonly since?: number;
  readonly until?: number;
}

/** The earliest and latest of some times. */
class Span {
  first = Infinity;
  last = -Infinity;

  get isEmpty(): boolean {
    return this.first > this.last;
  }

  add(time: number): void {
    this.first = Math.min(this.first, time);
    this.last = Math.max(this.last, time);
  }
}

type WriteRow = readonly [at: number, write: Spooled];

const resourceOf = ({ group, resource }: Entry): string => (group ? `${resource}.${group}` : resource);

export class AuditLog {
  /** Of all its events, and of those in the period. */
  readonly whole = new Span();
  readonly span = new Span();
  readonly counts = { events: 0, failed: 0, forgotten: 0 };
  readonly passedOver = new PassedOver();
  /** The resources whose kind neither a schema nor the log gives. They go by their plural. */
  readonly unnamed = new Set<string>();
  private readonly kinds = new Map<string, string>();
  private readonly spool = new Spool();
  private readonly writeRows = new TimeSorter<WriteRow>(this.spool);
  private readonly requestRows = new TimeSorter<RequestRow>(this.spool);

  constructor(private readonly period: Period) {}

  get writes(): number {
    return this.writeRows.size;
  }

  /** What gives no event is counted in `passedOver`, under the name of its file. */
  async read(bytes: AsyncIterable<Buffer>, file: string): Promise<void> {
    const fault = (cause: Cause, line: number): void => {
      this.passedOver.addRecord(cause, file, line);
    };
    const unreadable = (error: unknown): void => {
      this.passedOver.addFile(file, messageOf(error));
    };
    const [head, text] = await peek(textOf(bytes, unreadable));
    const framer = framerFor(head.join('').slice(0, HEAD_LENGTH), {
      skim: (record) => this.skim(record),
      record: (record, line, isEnvelope) => {
        for (const cause of this.readRecord(record)) if (cause !== 'foreign' || !isEnvelope) fault(cause, line);
      },
      fault,
    });
    for await (const piece of text) framer.push(piece);
    framer.end();
  }

  /** Every request of any verb, once, and oldest first. It must come before `replay`. */
  requests(): Iterable<Request> {
    return eachOnce(this.requestRows.sorted());
  }

  /** Every write, oldest first, each with its time. The log can't be used afterwards. */
  *replay(catalog: Catalog): Generator<[Replayed, now: number]> {
    const replay = new Replay(new SpooledObjects(this.spool));
    for (const logged of inSequence(this.spooledWrites())) {
      const { entry } = logged;
      const schema = catalog.ofResource(entry.group, entry.version, entry.resource);
      for (const replayed of replay.writesOf(logged, this.kindOf(entry, schema), schema?.hasStatusSubresource)) {
        yield [replayed, Math.floor(logged.at)];
      }
    }
    this.counts.forgotten = replay.forgotten;
    this.spool.close();
  }

  /** Takes a line that needs no search for its event, and no parsing as a whole. */
  private skim(line: string): boolean {
    const own = eventWithResponse(line);
    const timeText = own ? textAt(own.event, 'stageTimestamp') : timeIfFirstStage(line);
    const time = timeText === undefined ? NaN : timeOf(timeText);
    if (Number.isNaN(time)) return false;
    if (own) this.readEvent(own.event, time, own.responseText);
    else this.notice(time);
    return true;
  }

  /** Gives the cause for each part of it that is passed over. */
  private readRecord(record: Json): Cause[] {
    const events = eventsIn(record);
    const causes: Cause[] = events.length === 0 ? ['foreign'] : [];
    for (const event of events) {
      const time = timeOf(textAt(event, 'stageTimestamp') ?? textAt(event, 'requestReceivedTimestamp'));
      if (event === 'torn') causes.push(event);
      else if (Number.isNaN(time)) causes.push('timeless');
      else this.readEvent(event, time);
    }
    return causes;
  }

  private readEvent(event: JsonObject, time: number, responseText?: string): void {
    if (!this.notice(time)) return;
    const row = requestRowOf(event, time);
    if (row) this.requestRows.add(row);
    const logged = writeIn(event);
    if (logged === 'failed') this.counts.failed++;
    else if (logged) this.addWrite(logged, time, responseText);
  }

  private addWrite({ entry, kind, content, patch }: Logged, at: number, responseText?: string): void {
    const extents = {
      content: content && this.spool.append(responseText ?? stringifyQuickly(content)),
      patch: patch ? this.spool.append(stringifyQuickly(patch)) : undefined,
    };
    this.writeRows.add([at, { at, entry, ...extents }]);
    if (kind) this.kinds.set(resourceOf(entry), kind);
  }

  private *spooledWrites(): Generator<Spooled> {
    for (const [, write] of this.writeRows.sorted()) yield write;
  }

  /** Counts an event, and tells whether it is in the period. */
  private notice(time: number): boolean {
    const { since = -Infinity, until = Infinity } = this.period;
    this.counts.events++;
    this.whole.add(time);
    if (time < since || time > until) return false;
    this.span.add(time);
    return true;
  }

  private kindOf(entry: Entry, schema?: KindName): KindName {
    const { group, version, resource } = entry;
    const kind = schema?.kind ?? this.kinds.get(resourceOf(entry));
    if (!kind) this.unnamed.add(resourceOf(entry));
    return { group, version, kind: kind ?? resource };
  }
}
