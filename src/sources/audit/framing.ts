// Finds the records in a log's text without holding more than one: lines, JSON of any layout, or YAML.
import { parse as parseYaml } from 'yaml';
import { parseJson } from '../../schema/json-text.js';
import type { Json } from '../../schema/json.js';
import { JsonScanner, MAX_RECORD_LENGTH, type Fault } from './json-scanner.js';

export interface RecordSink {
  /** Offers a record's text. If it returns true, the sink has read it, and it needs no parsing. */
  skim(text: string): boolean;
  /** `isEnvelope` if it is what was left around a list of records. */
  record(value: Json, line: number, isEnvelope?: boolean): void;
  fault(fault: Fault, line: number): void;
}

export interface Framer {
  push(text: string): void;
  end(): void;
}

/** A longer line may be a whole export, and is taken in parts. */
const LONG_LINE = 2 ** 20;

/** Splits text into lines. `onPart` returns the end of a part that it could not use yet, and gets that again with the next. */
function lines(onPart: (text: string, line: number, isLast: boolean) => string): Framer {
  let rest = '';
  let line = 1;
  let limit = LONG_LINE;
  return {
    push(text) {
      let start = 0;
      for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', start)) {
        onPart(rest + text.slice(start, end), line++, true);
        rest = '';
        start = end + 1;
        limit = LONG_LINE;
      }
      rest += text.slice(start);
      if (rest.length <= limit) return;
      rest = onPart(rest, line, false);
      limit = LONG_LINE + 2 * rest.length;
    },
    end() {
      if (rest) onPart(rest, line, true);
    },
  };
}

/** A parser's message quotes the text, which may be a Secret's, so it is dropped. */
export function parsed(text: string, parse: (text: string) => Json = parseJson): Json | undefined {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

export const EVENT_START = '{"kind":"Event","apiVersion":"audit.k8s.io/';

function jsonRecords(sink: RecordSink): Framer {
  const scanner = new JsonScanner({
    record(text, line, isEnvelope) {
      const value = parsed(text);
      if (value === undefined) sink.fault('torn', line);
      else sink.record(value, line, isEnvelope);
    },
    fault: sink.fault.bind(sink),
  });

  /** Most logs have one record on each line, perhaps after a time or a name. Those need no scan. */
  function tookWhole(text: string, line: number): boolean {
    const record = text.slice(Math.max(text.indexOf('{'), 0)).trimEnd();
    if (!record.startsWith('{') || !record.endsWith('}')) return false;
    // An API server that was killed in the middle of a line goes on there when it starts again.
    const next = record.startsWith(EVENT_START) ? record.indexOf(EVENT_START, 1) : -1;
    if (next < 0 && sink.skim(record)) return true;
    const value = parsed(record);
    if (value !== undefined) sink.record(value, line);
    else if (next > 0) for (const rest of record.split(EVENT_START).slice(1)) takeGlued(EVENT_START + rest, line);
    return value !== undefined || next > 0;
  }

  function takeGlued(record: string, line: number): void {
    if (!tookWhole(record.replace(/,\s*$/, ''), line)) sink.fault('torn', line);
  }

  let scannedLine = 0;
  const framer = lines((text, line, isLast) => {
    if (isLast && line !== scannedLine && scanner.isIdle && tookWhole(text, line)) return '';
    scannedLine = line;
    return scanner.scan(text, line, isLast);
  });
  return {
    push: framer.push.bind(framer),
    end() {
      framer.end();
      scanner.abandon();
    },
  };
}

const fromYaml = (text: string): Json => parseYaml(text, { logLevel: 'error', prettyErrors: false }) as Json;

/** What `gcloud logging read` prints by default, or events as `yq` saves them. */
function yamlDocuments(sink: RecordSink): Framer {
  let document = '';
  let firstLine = 1;
  function endDocument(): void {
    if (document.length > MAX_RECORD_LENGTH) {
      sink.fault('too-long', firstLine);
    } else if (/^[^#\s]/m.test(document)) {
      const value = parsed(document, fromYaml);
      if (value === undefined) sink.fault('torn', firstLine);
      else sink.record(value, firstLine);
    }
  }
  const framer = lines((text, line, isLast) => {
    if (text.trimEnd() === '---') {
      endDocument();
      document = '';
      firstLine = line + 1;
    } else if (document.length <= MAX_RECORD_LENGTH) document += isLast ? `${text}\n` : text;
    return '';
  });
  return { push: framer.push.bind(framer), end: framer.push.bind(framer, '\n---\n') };
}

const YAML_MARKER = /^(?:(?:#.*)?\r?\n)*(?:---\r?\n(?!\s*[{[])|insertId: )/;
const YAML_KEY = /^(?:(?:#.*)?\r?\n)*(?:- )?\w+:\s/;
const YAML_EVENT = /^[ -]*(?:apiVersion: ["']?audit\.k8s\.io\/|auditID: |insertId: )/m;

/** A line before JSON, such as `WARNING: old version`, can look like a key too. */
const isYaml = (head: string): boolean => YAML_MARKER.test(head) || (YAML_KEY.test(head) && YAML_EVENT.test(head));

export const framerFor = (head: string, sink: RecordSink): Framer =>
  isYaml(head) ? yamlDocuments(sink) : jsonRecords(sink);
