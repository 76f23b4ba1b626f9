// Reads the Kubernetes objects in a YAML or JSON file, and remembers where each field stands.
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { isNode, LineCounter, parseAllDocuments, type Document as YamlDocument } from 'yaml';
import { messageOf } from '../../report/text.js';
import { assertShallow, isObject, textAt, type Json, type JsonObject } from '../../schema/json.js';
import { UsageError } from '../exit.js';
import { KUBECTL_YAML } from './kubectl-yaml.js';

type Field = readonly (string | number)[];

/** An error that names the file, and the line of the field or of what is nearest to it. */
type Blame = (message: string, field?: Field) => UsageError;

export interface Document {
  readonly value: JsonObject;
  readonly blame: Blame;
}

/** Enough for any file written by hand, and too few for aliases that expand without bound. */
const MAX_ALIASES = 10_000;

export const nameOfFile = (file: string): string => (file === '-' ? 'standard input' : file);

export async function readText(file: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(
      await (file === '-' ? buffer(process.stdin) : readFile(file)),
    );
  } catch (error) {
    throw new UsageError(`cannot read ${nameOfFile(file)}: ${messageOf(error)}`);
  }
}

function offsetOf(document: YamlDocument, field: Field): number {
  const node: unknown = document.getIn(field, true);
  if (isNode(node)) return node.range?.[0] ?? 0;
  return field.length > 0 ? offsetOf(document, field.slice(0, -1)) : 0;
}

function valueOf(document: YamlDocument, blame: Blame): Json {
  try {
    const value = document.toJS({ maxAliasCount: MAX_ALIASES }) as Json;
    assertShallow(value, 0);
    return value;
  } catch (error) {
    throw blame(messageOf(error));
  }
}

function objectsIn(value: Json, blame: Blame): Document[] {
  if (!isObject(value)) throw blame('expected a Kubernetes object, with apiVersion and kind');
  const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
  if (!apiVersion || !kind) throw blame(`the object has no ${kind ? 'apiVersion' : 'kind'}`);
  if (!kind.endsWith('List') || !Array.isArray(value.items)) return [{ value, blame }];
  // The API server leaves the type out of a built-in list's items.
  const type = { apiVersion, kind: kind.slice(0, -'List'.length) };
  return value.items.flatMap((item, index) =>
    objectsIn(isObject(item) ? { ...type, ...item } : item, (message, field = []) =>
      blame(message, ['items', index, ...field]),
    ),
  );
}

/** `-` is standard input. A List gives its items. */
export async function readDocuments(file: string): Promise<Document[]> {
  // JSON objects in a row, as jq writes them, are documents to kubectl. The marker adds no line.
  const text = (await readText(file)).replace(/\r\n?/g, '\n').replace(/(?<=\}\n)(?=\{)/g, '--- ');
  const lineCounter = new LineCounter();
  const errorAt = (offset: number, message: string): UsageError =>
    new UsageError(`${nameOfFile(file)}:${lineCounter.linePos(offset).line}: ${message}`);
  const documents = parseAllDocuments(text, { ...KUBECTL_YAML, lineCounter }).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw errorAt(error.pos[0], error.message);
    const blame: Blame = (message, field = []) => errorAt(offsetOf(document, field), message);
    const value = valueOf(document, blame);
    return value === null ? [] : objectsIn(value, blame);
  });
  if (documents.length === 0) throw new UsageError(`${nameOfFile(file)} holds no object`);
  return documents;
}

/** The documents that `wanted` picks out of each file. Others may stand beside them, as in an operator's install file. */
export async function readDocumentsOf(
  files: readonly string[],
  what: string,
  wanted: (value: JsonObject) => boolean,
): Promise<Document[]> {
  const found: Document[] = [];
  for (const file of files) {
    const documents = (await readDocuments(file)).filter(({ value }) => wanted(value));
    if (documents.length === 0) throw new UsageError(`${nameOfFile(file)} holds no ${what}`);
    found.push(...documents);
  }
  return found;
}
