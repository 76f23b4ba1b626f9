// Times give only a rough order. This puts each object's writes in their true one, and looks ahead to its next write.
import type { Entry } from './entry.js';
import type { Extent } from './spool.js';

/** A write whose object and patch wait on disk. */
export interface Spooled {
  readonly at: number;
  readonly entry: Entry;
  readonly content?: Extent;
  readonly patch?: Extent;
}

export interface Sequenced extends Spooled {
  /** The same for an object and its successors, in every version of its API. */
  readonly key: string;
  /** The next PUT was sent with the same resourceVersion as this one, so this one stored nothing. */
  readonly isRepeated: boolean;
}

const LOOKAHEAD_WRITES = 20_000;

/** How far the clocks of two API servers, or the ends of two requests, may disagree about an order. */
const SKEW_MS = 2000;

/** `join` gives one flat string. With `+`, V8 would keep each part, and use more memory. */
const keyOf = ({ group, resource, namespace = '', name }: Entry): string =>
  [group, resource, namespace, name].join('/');

/** Exports overlap, and Azure delivers some events twice. A copy would look like a write that stored nothing. */
function* withoutCopies(writes: Iterable<Spooled>): Generator<Spooled> {
  let time = NaN;
  let ids = new Set<string>();
  for (const write of writes) {
    const { id } = write.entry;
    if (write.at !== time) ids = new Set();
    time = write.at;
    if (id === undefined || !ids.has(id)) yield write;
    if (id !== undefined) ids.add(id);
  }
}

function belongsBefore({ at, entry }: Spooled, other?: Spooled): boolean {
  if (!other || at - other.at > SKEW_MS) return false;
  const field = entry.storedVersion && other.entry.storedVersion ? 'storedVersion' : 'sentVersion';
  return Number(entry[field]) < Number(other.entry[field]);
}

function insertInOrder(writes: Spooled[], write: Spooled): void {
  let place = writes.length;
  while (place > 0 && belongsBefore(write, writes[place - 1])) place--;
  writes.splice(place, 0, write);
}

/** One object's writes that are still to be given out. */
interface Waiting {
  readonly key: string;
  readonly writes: Spooled[];
}

/** Only the next PUT tells whether a PUT stored something, if the log lacks its content. */
const awaitsNextPut = ({ entry, content }: Spooled): boolean => entry.sentVersion !== undefined && !content;

export function* inSequence(byTime: Iterable<Spooled>): Generator<Sequenced> {
  const byObject = new Map<string, Waiting>();
  /** A ring buffer with one slot for each write. A slot gives out its object's earliest write, with the slot's time. */
  const turns: ({ readonly at: number; readonly waiting: Waiting } | undefined)[] = [];
  let added = 0;
  let taken = 0;

  function* take(): Generator<Sequenced> {
    const turn = turns[taken % LOOKAHEAD_WRITES];
    turns[taken++ % LOOKAHEAD_WRITES] = undefined;
    const write = turn?.waiting.writes.shift();
    if (!turn || !write) return;
    const { key, writes } = turn.waiting;
    if (writes.length === 0) byObject.delete(key);
    const { entry, content, patch } = write;
    const nextPut = entry.sentVersion ? writes.find((later) => later.entry.sentVersion) : undefined;
    const isRepeated = nextPut !== undefined && nextPut.entry.sentVersion === entry.sentVersion;
    yield { at: turn.at, entry, content, patch, key, isRepeated };
  }

  /** Whether the next write to be given out has waited for all that may bear on it, or for as long as there is room. */
  function isDue(now: number): boolean {
    const next = taken < added ? turns[taken % LOOKAHEAD_WRITES]?.waiting.writes[0] : undefined;
    if (!next) return false;
    return added - taken === LOOKAHEAD_WRITES || (now - next.at > SKEW_MS && !awaitsNextPut(next));
  }

  for (const write of withoutCopies(byTime)) {
    while (isDue(write.at)) yield* take();
    const key = keyOf(write.entry);
    let waiting = byObject.get(key);
    if (waiting) insertInOrder(waiting.writes, write);
    // Most objects have one write here, and an array that starts empty takes room for 17.
    else byObject.set(key, (waiting = { key, writes: [write] }));
    turns[added++ % LOOKAHEAD_WRITES] = { at: write.at, waiting };
  }
  while (taken < added) yield* take();
}
