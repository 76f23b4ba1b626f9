// Where values start and end in JSON that has no white space. Only a parser checks what is in between.
import type { Span } from '../../schema/json-outline.js';
import { MAX_DEPTH } from '../../schema/json.js';

const [QUOTE, BACKSLASH, COMMA, COLON, BRACE, BRACKET, END_BRACE, END_BRACKET] = Buffer.from('"\\,:{[}]');

/** Up to this length a loop is quicker than a call into Node. */
const FEW_BYTES = 64;

/** The end of a value of this length is kept, so that it is stepped over only once. */
export const LONG_BYTES = 400;

/** The text may still be JSON. Made once, since it is always caught. */
export const OTHER_LAYOUT = new Error("the text isn't laid out as the API server does it");

/** A list's item, or a member's value. */
export interface Child extends Span {
  readonly keyStart: number;
}

const isClosing = (byte?: number): boolean => byte === END_BRACE || byte === END_BRACKET;

export class Spans {
  private readonly ends = new Map<number, number>();

  constructor(private readonly bytes: Buffer) {}

  isObjectAt(at: number): boolean {
    return this.bytes[at] === BRACE;
  }

  /** Whether both places have a list, or both an object, and the first has something in it. */
  opensLike(at: number, other: number): boolean {
    const { bytes } = this;
    return (bytes[at] === BRACE || bytes[at] === BRACKET) && bytes[at] === bytes[other] && !isClosing(bytes[at + 1]);
  }

  endsValue(at: number): boolean {
    return this.bytes[at] === COMMA || isClosing(this.bytes[at]);
  }

  /** Whether the bytes of a span come again at `at`. */
  comesAgain(start: number, end: number, at: number): boolean {
    const [{ bytes }, length] = [this, end - start];
    if (at + length > bytes.length) return false;
    if (length > FEW_BYTES) return bytes.compare(bytes, at, at + length, start, end) === 0;
    for (let index = 0; index < length; index++) if (bytes[at + index] !== bytes[start + index]) return false;
    return true;
  }

  endOfValue(start: number): number {
    const { bytes, ends } = this;
    const known = ends.get(start);
    if (known !== undefined) return known;
    const open: number[] = [];
    for (let at = start; at < bytes.length && open.length <= MAX_DEPTH; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) at = this.closingQuote(at);
      else if (byte === BRACE || byte === BRACKET) open.push(at);
      else if (open.length === 0 && this.endsValue(at)) return at;
      else if (isClosing(byte)) {
        const opened = open.pop() ?? at;
        if (at - opened >= LONG_BYTES) ends.set(opened, at + 1);
      }
    }
    throw OTHER_LAYOUT;
  }

  /** Where the value of the member at `keyStart` starts. */
  afterKey(keyStart: number): number {
    const colon = this.closingQuote(keyStart) + 1;
    if (this.bytes[keyStart] !== QUOTE || this.bytes[colon] !== COLON) throw OTHER_LAYOUT;
    return colon + 1;
  }

  /** Whether the container that starts at `opened` goes on after the value that ends at `at`. */
  hasMore(opened: number, at: number): boolean {
    const byte = this.bytes[at];
    if (byte !== COMMA && byte !== (this.isObjectAt(opened) ? END_BRACE : END_BRACKET)) throw OTHER_LAYOUT;
    return byte === COMMA;
  }

  childrenOf(opened: number): Child[] {
    const children: Child[] = [];
    let end = opened;
    do {
      const keyStart = end + 1;
      const start = this.isObjectAt(opened) ? this.afterKey(keyStart) : keyStart;
      end = this.endOfValue(start);
      children.push({ keyStart, start, end });
    } while (this.hasMore(opened, end));
    return children;
  }

  private closingQuote(start: number): number {
    const { bytes } = this;
    for (let at = start + 1; at < bytes.length;) {
      for (const near = at + FEW_BYTES; at < near; at += bytes[at] === BACKSLASH ? 2 : 1) {
        if (bytes[at] === QUOTE) return at;
      }
      const quote = bytes.indexOf(QUOTE ?? 0, at);
      if (quote < 0) break;
      let backslashes = 0;
      while (quote - backslashes > at && bytes[quote - backslashes - 1] === BACKSLASH) backslashes++;
      if (backslashes % 2 === 0) return quote;
      at = quote + 1;
    }
    throw OTHER_LAYOUT;
  }
}
