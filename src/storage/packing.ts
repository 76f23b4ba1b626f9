// A record as bytes. It is mostly times that lie close together, and a few fingerprints and writers over and over.
// General formats spend nine bytes on each time and spell each repeat out, which takes over four times the room.
//
// Each value starts with a varint: its tag in the lowest three bits, and a number above them.

const TAGS = 8;

/** The number is the value. */
const COUNT = 0;
/** The number is the step from the last time, with its sign in the lowest bit. */
const TIME = 1;
/** The same, for a tally's entry of one event. */
const EVENT = 2;
/** The number is a place among the wide numbers and texts that have been spelled out so far. */
const AGAIN = 3;
/** The number is a shared word's. */
const WORD = 4;
/** That many values follow. */
const LIST = 5;
/** The number is a layout's, and a value follows for each of its keys. */
const RECORD = 6;
/** The number is a place in `CONSTANTS`, or else one of the three after it. */
const OTHER = 7;

const CONSTANTS = [false, true, null];
const SIX_BYTES = 3;
const DOUBLE = 4;
const TEXT = 5;

const MAX_COUNT = 2 ** 35;

/** Any whole number in this range is packed as a time. It comes back the same if it is none. */
const isTime = (value: unknown): value is number =>
  Number.isInteger(value) && (value as number) > 2 ** 40 && (value as number) < 2 ** 41;

/** The keys that a record has, in their order. They come from the code, so there are few layouts. */
interface Layout {
  id?: number;
  readonly keys: readonly string[];
  readonly longer: Map<string, Layout>;
}

const NO_KEYS: Layout = { keys: [], longer: new Map() };
const layouts: Layout[] = [];

function layoutWith(layout: Layout, key: string): Layout {
  let longer = layout.longer.get(key);
  if (!longer) layout.longer.set(key, (longer = { keys: [...layout.keys, key], longer: new Map() }));
  return longer;
}

/** Packing and unpacking never overlap, so they share it. */
let bytes = Buffer.alloc(2 ** 12);

class Packer {
  length = 0;
  private lastTime = 0;
  private readonly spelled = new Map<number | string, number>();

  constructor(private readonly idOfWord: (text: string) => number | undefined) {}

  value(value: unknown): void {
    if (typeof value === 'number') this.number(value);
    else if (typeof value === 'string') this.text(value);
    else if (Array.isArray(value)) this.list(value);
    else if (typeof value === 'object' && value !== null) this.record(value as Record<string, unknown>);
    else this.head(OTHER, CONSTANTS.indexOf((value ?? null) as boolean | null));
  }

  private reserve(more: number): void {
    if (this.length + more > bytes.length) bytes = Buffer.concat([bytes], 2 * (this.length + more));
  }

  /** It leaves room for a number to follow. */
  private head(tag: number, number: number): void {
    this.reserve(16);
    let rest = number * TAGS + tag;
    for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[this.length++] = (rest & 127) | 128;
    bytes[this.length++] = rest;
  }

  private time(tag: number, time: number): void {
    const step = time - this.lastTime;
    this.lastTime = time;
    this.head(tag, step < 0 ? -2 * step - 1 : 2 * step);
  }

  /** Refers back to the value if it has been spelled out, and otherwise notes that it is about to be. */
  private refersBack(value: number | string): boolean {
    const place = this.spelled.get(value);
    if (place === undefined) this.spelled.set(value, this.spelled.size);
    else this.head(AGAIN, place);
    return place !== undefined;
  }

  private number(value: number): void {
    const isWhole = Number.isInteger(value) && value >= 0;
    if (isWhole && value < MAX_COUNT) this.head(COUNT, value);
    else if (isTime(value)) this.time(TIME, value);
    else if (!this.refersBack(value)) {
      const isShort = isWhole && value < 2 ** 48;
      this.head(OTHER, isShort ? SIX_BYTES : DOUBLE);
      this.length = isShort ? bytes.writeUIntLE(value, this.length, 6) : bytes.writeDoubleLE(value, this.length);
    }
  }

  private text(text: string): void {
    const id = this.idOfWord(text);
    if (id !== undefined) this.head(WORD, id);
    else if (!this.refersBack(text)) {
      // JSON keeps half a surrogate pair, which UTF-8 alone would not.
      const json = JSON.stringify(text);
      this.head(OTHER, TEXT + Buffer.byteLength(json));
      this.reserve(3 * json.length);
      this.length += bytes.write(json, this.length);
    }
  }

  private list(list: readonly unknown[]): void {
    if (list.length === 2 && list[1] === 1 && isTime(list[0])) {
      this.time(EVENT, list[0]);
      return;
    }
    this.head(LIST, list.length);
    for (const item of list) this.value(item);
  }

  private record(record: Record<string, unknown>): void {
    let layout = NO_KEYS;
    for (const key in record) if (record[key] !== undefined) layout = layoutWith(layout, key);
    this.head(RECORD, (layout.id ??= layouts.push(layout) - 1));
    for (const key in record) {
      const value = record[key];
      if (value !== undefined) this.value(value);
    }
  }
}

class Unpacker {
  lacksWord = false;
  private at = 0;
  private lastTime = 0;
  private readonly spelled: unknown[] = [];

  constructor(private readonly textOfWord: (id: number) => string | undefined) {}

  value(): unknown {
    let byte = bytes[this.at++] ?? 0;
    const tag = byte % TAGS;
    let number = (byte & 127) >> 3;
    for (let weight = 128 / TAGS; byte >= 128; weight *= 128) {
      byte = bytes[this.at++] ?? 0;
      number += (byte & 127) * weight;
    }
    switch (tag) {
      case COUNT:
        return number;
      case TIME:
        return this.time(number);
      case EVENT:
        return [this.time(number), 1];
      case AGAIN:
        return this.spelled[number];
      case WORD:
        return this.textOfWord(number) ?? (this.lacksWord = true);
      case LIST:
        return this.list(number);
      case RECORD:
        return this.record(layouts[number] ?? NO_KEYS);
      default:
        return number < CONSTANTS.length ? CONSTANTS[number] : this.spelledOut(number);
    }
  }

  private time(step: number): number {
    return (this.lastTime += step & 1 ? -(step + 1) / 2 : step / 2);
  }

  private list(length: number): unknown[] {
    const list: unknown[] = [];
    while (list.length < length) list.push(this.value());
    return list;
  }

  private record({ keys }: Layout): object {
    const record: Record<string, unknown> = {};
    for (const key of keys) record[key] = this.value();
    return record;
  }

  private spelledOut(form: number): unknown {
    const start = this.at;
    this.at += form === SIX_BYTES ? 6 : form === DOUBLE ? 8 : form - TEXT;
    if (form === SIX_BYTES) this.spelled.push(bytes.readUIntLE(start, 6));
    else if (form === DOUBLE) this.spelled.push(bytes.readDoubleLE(start));
    else this.spelled.push(JSON.parse(bytes.toString('utf8', start, this.at)));
    return this.spelled.at(-1);
  }
}

/** One byte to a character: V8 keeps a string with far less overhead than a buffer. Undefined members are left out. */
export function pack(value: unknown, idOfWord: (text: string) => number | undefined): string {
  const packer = new Packer(idOfWord);
  packer.value(value);
  return bytes.toString('latin1', 0, packer.length);
}

/** Nothing if one of its words is no longer known. */
export function unpack(packed: string, textOfWord: (id: number) => string | undefined): unknown {
  bytes.write(packed, 'latin1');
  const unpacker = new Unpacker(textOfWord);
  const value = unpacker.value();
  return unpacker.lacksWord ? undefined : value;
}
