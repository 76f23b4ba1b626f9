// A review holds nearly the same object twice, so only the old one is parsed. The new one is read beside it, and takes
// over each value whose bytes are the same. The engine then tells equal parts at a glance.
import type { Span } from '../../schema/json-outline.js';
import { isObject, objectAt, type Json, type JsonObject } from '../../schema/json.js';
import { FIRST_MARK } from './marks.js';
import { LONG_BYTES, OTHER_LAYOUT, Spans, type Child } from './spans.js';

/** Past these, a list or an object is quicker to parse whole. */
const MAX = { levels: 16, differences: 64 };

/** So is one whose values are as short as numbers. */
const MIN_CHILD_BYTES = 12;

/** A key that is a number is listed out of its order, and ahead of all others. */
const areInOrder = ([first = '']: readonly string[]): boolean => !/^\d/.test(first);

type Parse = (start: number, end: number) => Json;

class TwinReader {
  /** In the list or object that is being read. */
  private differences = 0;

  constructor(
    private readonly spans: Spans,
    private readonly parse: Parse,
    public at: number,
  ) {}

  /** Reads the value at `at`, beside a `model` that was parsed from `span`. */
  value(model: Json, { start, end }: Span, level: number): Json {
    const { spans, at } = this;
    if (spans.endsValue(at + end - start) && spans.comesAgain(start, end, at)) {
      this.at += end - start;
      return model;
    }
    const isWorthEntering = end - start >= LONG_BYTES && level < MAX.levels && spans.opensLike(at, start);
    return (isWorthEntering ? this.container(model, { start, end }, level + 1) : undefined) ?? this.newValue();
  }

  private container(model: Json, { start, end }: Span, level: number): Json | undefined {
    const keys = isObject(model) ? Object.keys(model) : [];
    const count = Array.isArray(model) ? model.length : keys.length;
    if (!areInOrder(keys) || count * MIN_CHILD_BYTES > end - start) return undefined;
    const { at, differences } = this;
    try {
      const children = this.spans.childrenOf(start);
      this.differences = 0;
      // The text has more if it repeats a key.
      if (children.length !== count) return undefined;
      if (isObject(model)) return this.members(model, keys, children, level);
      return Array.isArray(model) ? this.items(model, children, level) : undefined;
    } catch (error) {
      if (error !== OTHER_LAYOUT) throw error;
      this.at = at;
      return undefined;
    } finally {
      this.differences = differences;
    }
  }

  private items(model: readonly Json[], children: readonly Child[], level: number): Json[] {
    const [opened, items] = [this.at++, [] as Json[]];
    do {
      const child = children[items.length];
      items.push(child ? this.value(model[items.length] ?? null, child, level) : this.newValue());
    } while (this.spans.hasMore(opened, this.at++));
    return items;
  }

  private members(model: JsonObject, keys: readonly string[], children: readonly Child[], level: number): JsonObject {
    const [{ spans }, opened, members] = [this, this.at++, {} as JsonObject];
    let next = 0;
    do {
      const [expected, start] = [children[next], spans.afterKey(this.at)];
      const isExpected = expected !== undefined && spans.comesAgain(expected.keyStart, expected.start, this.at);
      const key = (isExpected ? keys[next] : this.parseTo(start - 1)) as string;
      if (key === '__proto__') throw OTHER_LAYOUT;
      const index = isExpected ? next : keys.indexOf(key);
      const child = index < 0 ? undefined : children[index];
      if (child) next = index + 1;
      this.at = start;
      members[key] = child ? this.value(model[key] ?? null, child, level) : this.newValue();
    } while (spans.hasMore(opened, this.at++));
    return members;
  }

  private newValue(): Json {
    return this.parseTo(this.spans.endOfValue(this.at));
  }

  private parseTo(end: number): Json {
    if (++this.differences > MAX.differences) throw OTHER_LAYOUT;
    const value = this.parse(this.at, end);
    this.at = end;
    return value;
  }
}

const [OBJECT, OLD_OBJECT] = ['"object":', ',"oldObject":'];
const [OBJECT_MARK, OLD_OBJECT_MARK] = [FIRST_MARK - 1, FIRST_MARK - 2];

/** What `parse` gives for the whole review. Nothing unless its objects are where they seem to be. */
export function parseAsTwins(bytes: Buffer, parse: (text: string) => Json): Json | undefined {
  const [spans, start] = [new Spans(bytes), bytes.indexOf(OBJECT) + OBJECT.length];
  const end = bytes.indexOf(OLD_OBJECT, start);
  if (start < OBJECT.length || end < 0) return undefined;
  const parseSpan: Parse = (from, to) => parse(bytes.toString('utf8', from, to));
  try {
    const old = { start: end + OLD_OBJECT.length, end: spans.endOfValue(end + OLD_OBJECT.length) };
    const [head, tail] = [bytes.toString('utf8', 0, start), bytes.toString('utf8', old.end)];
    const review = parse(`${head}${OBJECT_MARK}${OLD_OBJECT}${OLD_OBJECT_MARK} ${tail}`);
    const request = objectAt(review, 'request');
    if (request.object !== OBJECT_MARK || request.oldObject !== OLD_OBJECT_MARK) return undefined;
    request.oldObject = parseSpan(old.start, old.end);
    const reader = new TwinReader(spans, parseSpan, start);
    request.object = reader.value(request.oldObject, old, 0);
    return reader.at === end ? review : undefined;
  } catch (error) {
    if (error === OTHER_LAYOUT || error instanceof SyntaxError) return undefined;
    throw error;
  }
}
