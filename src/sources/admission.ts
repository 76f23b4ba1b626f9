// AdmissionReview in and out.
import type { Outcome } from '../engine/outcome.js';
import type { SourceCapabilities, Write } from '../history/write.js';
import { textOfPatch } from '../patch/patch-text.js';
import { refusalOf, warningOf } from '../report/messages.js';
import type { Catalog } from '../schema/catalog.js';
import { isObject, listAt, member, textAt, type JsonObject, type Value } from '../schema/json.js';
import { kindNameOf, type KindName } from '../schema/shape.js';

const API_VERSION = 'admission.k8s.io/v1';

/** Kept short, because client-go retries a throttled write ten times, and blocks its caller meanwhile. */
const RETRY_AFTER_SECONDS = 1;

/** A webhook sees a write before it is stored, and the write may still fail. Only `/mutate` may patch it. */
export const STAGES = {
  mutate: { settled: false, certain: false, canPatch: true },
  validate: { settled: false, certain: false, canPatch: false },
} satisfies Record<string, SourceCapabilities>;

export type Stage = keyof typeof STAGES;

export class NotAReviewError extends Error {
  readonly statusCode = 400;
}

type AdmissionRequest = JsonObject & { readonly uid: string };

export function admissionRequestIn(body: Value): AdmissionRequest {
  if (textAt(body, 'kind') !== 'AdmissionReview') throw new NotAReviewError('kind must be AdmissionReview');
  if (textAt(body, 'apiVersion') !== API_VERSION) throw new NotAReviewError(`apiVersion must be ${API_VERSION}`);
  const request = member(body, 'request');
  if (!isObject(request)) throw new NotAReviewError('the AdmissionReview has no request');
  if (!textAt(request, 'uid')) throw new NotAReviewError('request.uid must be a string');
  return request as AdmissionRequest;
}

/** The API server leaves out an empty string, and other senders may not. */
function nonEmptyTextAt(value: Value, key: string): string | undefined {
  const text = textAt(value, key);
  return text === '' ? undefined : text;
}

function kindOf(request: AdmissionRequest, catalog: Catalog): KindName {
  const { resource, oldObject, kind } = request;
  if (request.subResource === 'scale') {
    const group = textAt(resource, 'group') ?? '';
    const version = textAt(resource, 'version') ?? '';
    const plural = textAt(resource, 'resource') ?? '';
    return catalog.ofResource(group, version, plural) ?? { group, version, kind: plural };
  }
  if (!isObject(kind)) return kindNameOf(textAt(oldObject, 'apiVersion') ?? '', textAt(oldObject, 'kind') ?? '');
  return {
    group: textAt(kind, 'group') ?? '',
    version: textAt(kind, 'version') ?? '',
    kind: textAt(kind, 'kind') ?? '',
  };
}

/** Whether the review is of a kind that we judge. Other subresources, such as `resize`, have their own rules. */
export function isJudged(request: AdmissionRequest): boolean {
  const subresource = nonEmptyTextAt(request, 'subResource');
  if (request.operation === 'DELETE') return subresource === undefined && isObject(request.oldObject);
  if (request.operation === 'CREATE') return subresource === undefined;
  return request.operation === 'UPDATE' && [undefined, 'status', 'scale'].includes(subresource);
}

/** An object that is created with `generateName` has no name yet, and is known as `PREFIX*`. */
const nameIn = ({ metadata }: JsonObject): string =>
  nonEmptyTextAt(metadata, 'name') ?? `${textAt(metadata, 'generateName') ?? ''}*`;

function verbOf({ operation }: AdmissionRequest): Write['verb'] {
  if (operation === 'DELETE') return 'delete';
  return operation === 'CREATE' ? 'create' : 'update';
}

/** Undefined if an object is missing. A creation or a deletion has one object, which is used for both sides. */
export function writeOf(request: AdmissionRequest, stage: Stage, catalog: Catalog, bytes?: number): Write | undefined {
  const { userInfo } = request;
  const verb = verbOf(request);
  const oldObject = verb === 'create' ? request.object : request.oldObject;
  const object = verb === 'delete' ? oldObject : request.object;
  if (!isObject(object) || !isObject(oldObject)) return undefined;
  const kind = kindOf(request, catalog);
  // A Namespace's review gives its own name as the namespace.
  const isNamespace = kind.group === '' && kind.kind === 'Namespace';
  return {
    verb,
    object,
    oldObject,
    kind,
    subresource: nonEmptyTextAt(request, 'subResource'),
    namespace: isNamespace
      ? undefined
      : (nonEmptyTextAt(request, 'namespace') ?? nonEmptyTextAt(oldObject.metadata, 'namespace')),
    name: nonEmptyTextAt(request, 'name') ?? nameIn(oldObject),
    user: nonEmptyTextAt(userInfo, 'username'),
    groups: listAt(userInfo, 'groups').filter((group) => typeof group === 'string'),
    fieldManager: nonEmptyTextAt(request.options, 'fieldManager'),
    dryRun: request.dryRun === true,
    bytes,
    source: STAGES[stage],
  };
}

/** The response's `allowed`, with its patch or status, as members of a JSON object. */
function decisionOf({ verdict }: Outcome): string {
  if (verdict.type === 'allow') return '"allowed":true';
  if (verdict.type === 'patch') {
    const patch = Buffer.from(textOfPatch(verdict.patch)).toString('base64');
    return `"allowed":true,"patchType":"JSONPatch","patch":"${patch}"`;
  }
  const refusal =
    verdict.finding.action === 'Throttle'
      ? { code: 429, reason: 'TooManyRequests', details: { retryAfterSeconds: RETRY_AFTER_SECONDS } }
      : { code: 403, reason: 'Forbidden' };
  const status = { status: 'Failure', message: refusalOf(verdict.finding), ...refusal };
  return `"allowed":false,"status":${JSON.stringify(status)}`;
}

/** The API server copies these to its audit log, with the webhook's name as a prefix. */
function auditAnnotationsOf(findings: Outcome['findings']): string {
  const stopping = findings.find(({ action }) => action !== 'Warn');
  if (!stopping) return '';
  const { rule, action, policy, paths } = stopping;
  return `"auditAnnotations":${JSON.stringify({ rule, action, policy, path: paths[0] })},`;
}

export function responseOf(uid: string, outcome: Outcome): string {
  const { verdict, findings } = outcome;
  const warned = findings.filter(
    (finding) => finding.warns && !(verdict.type === 'refuse' && finding === verdict.finding),
  );
  const warnings = warned.length > 0 ? `"warnings":${JSON.stringify(warned.map(warningOf))},` : '';
  const response = `{"uid":${JSON.stringify(uid)},${warnings}${auditAnnotationsOf(findings)}${decisionOf(outcome)}}`;
  return `{"apiVersion":"${API_VERSION}","kind":"AdmissionReview","response":${response}}`;
}

/** The API server puts the uid within this many bytes, so a review can be answered without being parsed. */
export const HEAD_BYTES = 1024;

export const uidInHead = (body: Buffer): string | undefined =>
  /"request"\s*:\s*\{\s*"uid"\s*:\s*"([\w-]+)"/.exec(body.toString('latin1', 0, HEAD_BYTES))?.[1];
