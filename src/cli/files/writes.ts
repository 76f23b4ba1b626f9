// The writes that `explain` is asked about: AdmissionReviews, or pairs of manifests.
import type { Write } from '../../history/write.js';
import { messageOf } from '../../report/text.js';
import type { Catalog } from '../../schema/catalog.js';
import { hasKnownDefaults } from '../../schema/defaults.js';
import { member, objectAt, textAt, withMember, type JsonObject } from '../../schema/json.js';
import { kindNameOf } from '../../schema/shape.js';
import { admissionRequestIn, isJudged, STAGES, writeOf } from '../../sources/admission.js';
import { nameOfFile, readDocuments, readPartners, type Document } from './documents.js';

function requestInReview({ value, blame }: Document, catalog: Catalog): Write {
  if (value.kind !== 'AdmissionReview') throw blame('not an AdmissionReview; to compare manifests, give OLD and NEW');
  try {
    const admission = admissionRequestIn(value);
    if (!isJudged(admission))
      throw new Error('only a CREATE, a DELETE, or an UPDATE of an object, its status or its scale, is judged');
    const write = writeOf(admission, 'mutate', catalog);
    if (!write) throw new Error('the request needs both object and oldObject');
    return write;
  } catch (error) {
    throw blame(messageOf(error), ['request']);
  }
}

export const readReviews = async (file: string, catalog: Catalog): Promise<Write[]> =>
  (await readDocuments(file)).map((document) => requestInReview(document, catalog));

const nameOf = ({ value }: Document) => ({
  kind: kindNameOf(textAt(value, 'apiVersion') ?? '', textAt(value, 'kind') ?? ''),
  name: textAt(value.metadata, 'name') ?? '',
  namespace: textAt(value.metadata, 'namespace'),
});

/** A manifest without a namespace goes to whichever one it is applied in. */
function isSameObject(old: Document, written: Document): boolean {
  const a = nameOf(old);
  const b = nameOf(written);
  const inOneNamespace = !a.namespace || !b.namespace || a.namespace === b.namespace;
  return a.kind.kind === b.kind.kind && a.kind.group === b.kind.group && a.name === b.name && inOneNamespace;
}

/** Two snapshots differ in their resourceVersion without the write being stale, and a manifest has no managedFields. */
function asSent(written: JsonObject, old: JsonObject): JsonObject {
  const { resourceVersion: _version, uid: _uid, ...metadata } = objectAt(written, 'metadata');
  const managedFields = metadata.managedFields ?? member(old.metadata, 'managedFields');
  return { ...written, metadata: withMember(metadata, 'managedFields', managedFields) };
}

function requestBetween(old: Document, written: Document): Write {
  if (old.value.apiVersion !== written.value.apiVersion) {
    throw written.blame('the two manifests must have the same apiVersion', ['apiVersion']);
  }
  const { kind, name, namespace = nameOf(written).namespace } = nameOf(old);
  return {
    verb: 'update',
    oldObject: old.value,
    object: asSent(written.value, old.value),
    kind,
    name,
    namespace,
    source: STAGES.mutate,
  };
}

const LACKS_DEFAULTS =
  'the old object has been stored and the new one has not, so server defaults show as removed. ' +
  'To fill them in, pass the new one through: kubectl apply --dry-run=server -o yaml';

const isStored = (document?: Document): boolean => textAt(document?.value.metadata, 'uid') !== undefined;

/** Pairs objects by kind and name. A new one that has no old one is no update, and gets only a remark. */
export async function readPairs(
  oldFile: string,
  newFile: string,
  catalog: Catalog,
): Promise<{ requests: Write[]; remarks: string[] }> {
  const [olds, news] = await readPartners(oldFile, newFile);
  const pairs = news.map((written) => ({ written, old: olds.find((old) => isSameObject(old, written)) }));
  const requests = pairs.flatMap(({ old, written }) => (old ? [requestBetween(old, written)] : []));
  const errors = pairs
    .filter(({ old }) => !old)
    .map(({ written }) => {
      const { kind, name } = nameOf(written);
      return written.blame(`${kind.kind} ${name} is not in ${nameOfFile(oldFile)}`);
    });
  if (requests.length === 0 && errors[0]) throw errors[0];
  const lacksDefaults = pairs.some(({ old, written }) => {
    const schema = catalog.ofKind(nameOf(written).kind);
    return isStored(old) && !isStored(written) && !(schema && hasKnownDefaults(schema));
  });
  return {
    requests,
    remarks: [
      ...errors.map(({ message }) => `skipped: ${message}`),
      ...(lacksDefaults ? [`note: ${LACKS_DEFAULTS}`] : []),
    ],
  };
}
