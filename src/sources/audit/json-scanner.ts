// Finds JSON records in text of any layout, and goes on after one that is torn. It holds one record at a time.

/** An event holds two objects of at most 3 MiB each, which indentation or escaping may make several times as long. */
export const MAX_RECORD_LENGTH = 64 * 2 ** 20;

export type Fault = 'torn' | 'too-long' | 'not-json';

export interface ScannerSink {
  /** `isEnvelope` if its lists' items have been given already. A 0 stands in the place of each. */
  record(text: string, line: number, isEnvelope: boolean): void;
  fault(fault: Fault, line: number): void;
}

const TOKEN_START = /[{}[\]"]/g;

/** The bracket or whole string that starts here. A regular expression would overflow the stack on millions of escapes. */
function tokenAt(text: string, start: number): string | undefined {
  if (text[start] !== '"') return text[start];
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (text[at] === '"') return text.slice(start, at + 1);
  }
  return undefined;
}

/** The start of a JSON object or list. Other brackets, as in `[INFO]`, belong to another program's line. */
const OPENING = /\{\s*(?:["}]|$)|\[\s*(?:["{[\]]|$)/y;

interface Open {
  text: string;
  readonly line: number;
  readonly indent: number;
  /** How many brackets are open around it. */
  readonly depth: number;
  hasItems?: boolean;
}

/** A record is a top-level value. Each item of a list that is at the top, or is a member there, is a record too. */
export class JsonScanner {
  private brackets: string[] = [];
  /** The top-level value, and then the item in it. */
  private open: Open[] = [];
  private line = { number: 0, indent: 0, hasWords: false, hasRecord: false };

  constructor(private readonly sink: ScannerSink) {}

  get isIdle(): boolean {
    return this.open.length === 0;
  }

  /** Takes a line, or the start of one. Gives back the end that must come again, with what follows it. */
  scan(text: string, number: number, isWhole: boolean): string {
    if (number !== this.line.number) this.startLine(text, number);
    let scanned = 0;
    for (;;) {
      TOKEN_START.lastIndex = scanned;
      const index = TOKEN_START.exec(text)?.index;
      if (index === undefined) break;
      this.keep(text.slice(scanned, index));
      const token = tokenAt(text, index);
      if (!token) return this.atOpenString(text.slice(index), isWhole);
      scanned = index + token.length;
      OPENING.lastIndex = index;
      if (!this.isIdle || token.length > 1 || OPENING.test(text)) this.take(token);
    }
    this.keep(text.slice(scanned));
    if (isWhole) this.endLine();
    return '';
  }

  /** Gives up on what is open. The items that follow in a torn list are then found as top-level values. */
  abandon(fault: Fault = 'torn'): void {
    const last = this.open.at(-1);
    if (last) this.sink.fault(fault, last.hasItems ? this.line.number : last.line);
    this.open = [];
    this.brackets = [];
  }

  private get isAtItem(): boolean {
    return this.open.length === 1 && this.brackets.length <= 2 && this.brackets.at(-1) === '[';
  }

  private startLine(text: string, number: number): void {
    const indent = text.search(/\S/);
    // An object that is indented no further than the open record is the next record.
    if (text[indent] === '{' && !this.isAtItem && indent <= (this.open.at(-1)?.indent ?? -1)) this.abandon();
    this.line = { number, indent, hasWords: false, hasRecord: !this.isIdle };
  }

  private endLine(): void {
    const { number, hasWords, hasRecord } = this.line;
    // What comes after a prefix ends with its line.
    if (hasWords) this.abandon();
    if (hasWords && !hasRecord) this.sink.fault('not-json', number);
  }

  private atOpenString(rest: string, isWhole: boolean): string {
    if (!isWhole && rest.length <= MAX_RECORD_LENGTH) return rest;
    if (this.isIdle) this.line.hasWords = true;
    this.abandon(isWhole ? 'torn' : 'too-long');
    if (isWhole) this.endLine();
    return '';
  }

  private keep(text: string): void {
    const last = this.open.at(-1);
    if (!last) this.line.hasWords ||= /[^\s,]/.test(text);
    else if ((last.text += text).length > MAX_RECORD_LENGTH) this.abandon('too-long');
  }

  private take(token: string): void {
    const opens = token === '{' || token === '[';
    // A string is a record if it may hold one.
    if ((this.isIdle || this.isAtItem) && token.includes(opens ? token : '{')) this.begin();
    if (opens) this.brackets.push(token);
    else if (token.length === 1) this.brackets.pop();
    this.keep(token);
    const last = this.open.at(-1);
    if (last?.depth !== this.brackets.length) return;
    this.open.pop();
    this.sink.record(last.text, last.line, last.hasItems ?? false);
  }

  private begin(): void {
    const [envelope] = this.open;
    if (envelope) Object.assign(envelope, { text: `${envelope.text}0`, hasItems: true });
    this.open.push({ text: '', line: this.line.number, indent: this.line.indent, depth: this.brackets.length });
    this.line.hasRecord = true;
  }
}
