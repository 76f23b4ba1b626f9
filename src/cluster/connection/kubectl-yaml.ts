// YAML and JSON as kubectl reads them. Its YAML is 1.1 without sexagesimals, and a timestamp stays a string.
import { isNode, LineCounter, parseAllDocuments, visit, type Document, type ErrorCode, type ScalarTag } from 'yaml';
import { assertShallow, TooDeepError, type Json } from '../../schema/json.js';

export type Field = readonly (string | number)[];

interface ParsedDocument {
  readonly value: Json;
  /** The line of a field, or of its nearest ancestor that exists. */
  readonly lineOf: (field: Field) => number;
}

/** Makes the error to throw. */
type Fault = (line: number, cause: string) => Error;

const scalarTag = (name: string, test: RegExp, resolve: ScalarTag['resolve']): ScalarTag => ({
  tag: `tag:yaml.org,2002:${name}`,
  default: true,
  test,
  resolve,
});

function integerOf(text: string): number | bigint {
  const digits = text.replace(/[-+_]/g, '').replace(/^0(?=\d)/, '0o');
  const value = text.startsWith('-') ? -BigInt(digits) : BigInt(digits);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

const SCALARS = [
  scalarTag('null', /^(?:~|null|Null|NULL)?$/, () => null),
  scalarTag('bool', /^(?:[yY]|yes|Yes|YES|on|On|ON|true|True|TRUE)$/, () => true),
  scalarTag('bool', /^(?:[nN]|no|No|NO|off|Off|OFF|false|False|FALSE)$/, () => false),
  scalarTag('int', /^[-+]?(?:0[xX]_*[\da-fA-F][\da-fA-F_]*|0[bB]_*[01][01_]*|0[oO]_*[0-7][0-7_]*)$/, integerOf),
  scalarTag('int', /^[-+]?(?:0[0-7_]*|[1-9][\d_]*)$/, integerOf),
  scalarTag('float', /^[-+]?(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?$/, (text) => {
    const value = Number(text.replaceAll('_', ''));
    // A commit hash such as 12e4567 is out of range, and stays text.
    return Number.isFinite(value) ? value : text;
  }),
];

const OPTIONS = { schema: 'failsafe', customTags: SCALARS, merge: true, uniqueKeys: false, logLevel: 'error' } as const;

/** Enough for any file written by hand, and too few for aliases that expand without bound. */
const MAX_ALIASES = 10_000;

/** The parser's own messages quote the file, which may be a Secret or a kubeconfig. So none of them is passed on. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab is used to indent',
  BAD_INDENT: 'the indentation is wrong, or a bracket is left open',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no known escape',
  BAD_SCALAR_START: 'a value that starts with this character needs quotes',
  BLOCK_AS_IMPLICIT_KEY: 'the indentation is wrong, or a value with ": " needs quotes',
  MULTILINE_IMPLICIT_KEY: 'a key lacks its ": "',
  MISSING_CHAR: 'a quote, colon, comma, dash or space is missing',
};
const OTHER_CAUSE = 'this is not valid YAML or JSON; a value with special characters needs quotes';

/** Common mistakes in a pasted manifest. They are hard to see, or the parser reports them as something else. */
const PASTE_MISTAKES = [
  [/^```/, 'this is a Markdown fence'],
  [/^\s*\/\//, 'a comment starts with #'],
  [/\u00a0/, 'this line has a no-break space'],
] as const;

function offsetOf(document: Document, field: Field): number {
  const node: unknown = document.getIn(field, true);
  if (isNode(node)) return node.range?.[0] ?? 0;
  return field.length > 0 ? offsetOf(document, field.slice(0, -1)) : 0;
}

function valueOf(document: Document, faultAt: Fault): Json {
  const [error] = document.errors;
  if (error) throw faultAt(error.pos[0], CAUSES[error.code] ?? OTHER_CAUSE);
  try {
    const value = document.toJS({ maxAliasCount: MAX_ALIASES }) as Json;
    assertShallow(value, 0);
    return value;
  } catch (error) {
    visit(document, {
      Alias(_, alias) {
        if (alias.resolve(document)) return;
        throw faultAt(alias.range?.[0] ?? 0, 'this alias has no anchor; a value that starts with * needs quotes');
      },
    });
    const cause = error instanceof TooDeepError ? error.message : 'the aliases are too many, or << merges no map';
    throw faultAt(offsetOf(document, []), cause);
  }
}

/** Every document that isn't empty. Its errors never quote the text. */
export function parseDocuments(text: string, fault: Fault): ParsedDocument[] {
  // JSON objects in a row, as jq writes them, are separate documents to kubectl. `--- ` keeps the line numbers.
  const marked = text.replace(/\r\n?/g, '\n').replace(/(?<=\}\n)(?=\{)/g, '--- ');
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const faultAt = (offset: number, cause: string): Error => {
    const text = marked.split('\n')[lineAt(offset) - 1] ?? '';
    return fault(lineAt(offset), PASTE_MISTAKES.find(([pattern]) => pattern.test(text))?.[1] ?? cause);
  };
  return parseAllDocuments(marked, { ...OPTIONS, lineCounter, prettyErrors: false })
    .map((document) => ({
      value: valueOf(document, faultAt),
      lineOf: (field: Field) => lineAt(offsetOf(document, field)),
    }))
    .filter(({ value }) => value !== null);
}
