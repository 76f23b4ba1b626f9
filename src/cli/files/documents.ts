// Reads the Kubernetes objects in YAML or JSON files, and remembers where each field stands.
import { readdirSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parseDocuments, type Field } from '../../cluster/connection/kubectl-yaml.js';
import { messageOf } from '../../report/text.js';
import { adopting, isObject, member, textAt, type Json, type JsonObject } from '../../schema/json.js';
import { UsageError } from '../exit.js';

/** An error that names the file, and the line of the field or of what is nearest to it. */
type Blame = (message: string, field?: Field) => UsageError;

export interface Document {
  readonly value: JsonObject;
  readonly blame: Blame;
}

const MANIFEST_NAME = /\.(?:ya?ml|json)$/i;

export const nameOfFile = (file: string): string => (file === '-' ? 'standard input' : file);

/** UTF-8, or what a byte-order mark says, as with kubectl. */
export async function readText(file: string): Promise<string> {
  try {
    return legacyHookDecode(await (file === '-' ? buffer(process.stdin) : readFile(file)));
  } catch (error) {
    throw new UsageError(`cannot read ${nameOfFile(file)}: ${messageOf(error)}`);
  }
}

function objectsIn(value: Json, blame: Blame): Document[] {
  if (!isObject(value)) throw blame('expected a Kubernetes object, with apiVersion and kind');
  const apiVersion = textAt(value, 'apiVersion');
  const kind = textAt(value, 'kind');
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

async function valuesInFile(file: string): Promise<{ value: Json; blame: Blame }[]> {
  const errorAt = (line: number, message: string) => new UsageError(`${nameOfFile(file)}:${line}: ${message}`);
  return parseDocuments(await readText(file), errorAt).map(({ value, lineOf }) => ({
    value,
    blame: (message, field = []) => errorAt(lineOf(field), message),
  }));
}

const objectsInFile = async (file: string, isManifest: (value: JsonObject) => boolean = () => true) =>
  (await valuesInFile(file))
    .filter(({ value }) => isManifest(isObject(value) ? value : {}))
    .flatMap(({ value, blame }) => objectsIn(value, blame));

function atLeastOne(documents: Document[], file: string): Document[] {
  if (documents.length === 0) throw new UsageError(`${nameOfFile(file)} holds no object`);
  return documents;
}

/** `-` is standard input. A List gives its items. */
export const readDocuments = async (file: string): Promise<Document[]> => atLeastOne(await objectsInFile(file), file);

/** A typed Go client leaves `apiVersion` and `kind` empty. An object without them takes those of the other file's one. */
export async function readPartners(first: string, second: string): Promise<[Document[], Document[]]> {
  const firsts = await valuesInFile(first);
  const seconds = await valuesInFile(second);
  const typed = (file: string, own: typeof firsts, [partner, ...more]: typeof firsts): Document[] => {
    const lent = more.length === 0 && member(partner?.value, 'items') === undefined ? partner?.value : undefined;
    const withType = (value: JsonObject): JsonObject =>
      adopting(
        value,
        isObject(lent) ? lent : {},
        ['apiVersion', 'kind'].filter((key) => !textAt(value, key)),
      );
    return atLeastOne(
      own.flatMap(({ value, blame }) => objectsIn(isObject(value) ? withType(value) : value, blame)),
      file,
    );
  };
  return [typed(first, firsts, seconds), typed(second, seconds, firsts)];
}

const isFolder = (path: string): boolean =>
  path !== '-' && Boolean(statSync(path, { throwIfNoEntry: false })?.isDirectory());

/** Hidden entries are left out: a mounted ConfigMap has each of its files a second time under `..data`. */
const manifestsUnder = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => join(folder, name))
    .flatMap((path) => (isFolder(path) ? manifestsUnder(path) : MANIFEST_NAME.test(path) ? [path] : []));

export interface Wanted {
  readonly name: string;
  matches(value: JsonObject): boolean;
  /** A patch for such an object, which is passed over in a folder. */
  isPatch?(value: JsonObject): boolean;
}

/** A folder also has YAML that is no object at all, such as a kustomization or a JSON patch. */
async function objectsInFolder(folder: string, wanted: Wanted): Promise<Document[]> {
  const isManifest = (value: JsonObject): boolean => wanted.matches(value) || Array.isArray(value.items);
  const found: Document[] = [];
  for (const file of manifestsUnder(folder)) found.push(...(await objectsInFile(file, isManifest)));
  return found.filter(({ value }) => !wanted.isPatch?.(value));
}

/** The wanted documents of each file or folder. Others may stand beside them, as in an operator's install file. */
export async function readDocumentsOf(paths: readonly string[], wanted: Wanted): Promise<Document[]> {
  const found: Document[] = [];
  for (const path of paths) {
    const all = await (isFolder(path) ? objectsInFolder(path, wanted) : readDocuments(path));
    const documents = all.filter(({ value }) => wanted.matches(value));
    if (documents.length === 0) throw new UsageError(`${nameOfFile(path)} holds no ${wanted.name}`);
    found.push(...documents);
  }
  return found;
}
