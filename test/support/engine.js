// The engine in this process, with a clock that the test moves.
import jsonPatch from 'fast-json-patch';
import { builtInTable, bundledCatalog } from '../../dist/cli/files/schemas.js';
import { diff } from '../../dist/diff/diff.js';
import { pointerOf } from '../../dist/diff/path.js';
import { Reviewer } from '../../dist/engine/reviewer.js';
import { PolicySet } from '../../dist/policy/policy-set.js';
import { mergeSettings } from '../../dist/policy/settings.js';
import { eventOf } from '../../dist/report/event.js';
import { logFinding } from '../../dist/report/log.js';
import { History } from '../../dist/history/history.js';
import { Catalog } from '../../dist/schema/catalog.js';
import { compileCrd } from '../../dist/schema/crd.js';
import { writeOf, responseOf } from '../../dist/sources/admission.js';
import { accountOf } from './api-client.js';
import { policy } from './deadband.js';
import { ACCESS_POLICY_CRD, edited, inNamespace, WIDGET_CRD } from './objects.js';
import { admissionReview, kindOf, patchIn } from './reviews.js';

const builtIns = builtInTable();

export const schemasOf = (crd) => compileCrd(crd, builtIns);

export const catalog = bundledCatalog([WIDGET_CRD, ACCESS_POLICY_CRD].flatMap(schemasOf));

export const START = Date.parse('2026-03-01T12:00:00Z');

export const newReviewer = (spec = {}, historyBytes = 2 ** 20) =>
  new Reviewer(catalog, new PolicySet([policy(spec)]), new History(historyBytes, 'salt'));

/** Each changed path, with why it is redundant or else `real`. */
export function changesOf(
  before,
  after,
  { spec = {}, schema = catalog.ofKind(kindOf(before)), read = ({ redundancy = 'real' }) => redundancy } = {},
) {
  const changes = diff(before, after, { schema, equivalences: mergeSettings([policy(spec)]).equivalences, now: START });
  return Object.fromEntries(changes.map((change) => [pointerOf(change.path), read(change)]));
}

/** A replica as it starts: before it has its schemas, and then before it has its policies. */
export const unreadyReviewers = () =>
  [new Catalog(), catalog].map((known) => new Reviewer(known, { settingsFor: () => undefined }, new History(1024, '')));

/** The answer to an AdmissionReview. */
export function respond(reviewer, { request }, now, stage = 'mutate') {
  const write = writeOf(request, stage, reviewer.catalog);
  const outcome = reviewer.review(write, now);
  return { write, outcome, response: JSON.parse(responseOf(request.uid, outcome)).response };
}

/** The same, with `patched`: the review's object after the answer's patch. */
export function admit(reviewer, review, now, stage) {
  const answer = respond(reviewer, review, now, stage);
  const patch = patchIn(answer);
  const patched = jsonPatch.applyPatch(structuredClone(review.request.object), patch ?? [], true).newDocument;
  return { ...answer, patch, patched };
}

/** All that a review leaves behind, as JSON: its findings, log lines and Events, and the replica's history. */
export function tracesOf(reviewer, outcome) {
  const log = [];
  const write = (fields, message) => log.push({ ...fields, message });
  for (const finding of outcome.findings) logFinding({ info: write, warn: write }, finding);
  const events = outcome.findings.map((finding) => eventOf(finding, 'replica', 0));
  return JSON.stringify({ findings: outcome.findings, log, events, history: reviewer.history.entries() });
}

/** One object without managedFields, and the writes that one replica sees of it. */
export class Story {
  now = START;

  /** Each write comes `gap` seconds after the last. */
  constructor(object, spec, gap = 0) {
    this.gap = gap;
    this.stored = inNamespace('shop', object);
    this.reviewer = newReviewer(spec);
  }

  wait(seconds) {
    this.now += 1000 * seconds;
  }

  /** What came of it, such as `oscillation Hold`, `churn Warn (cooldown)` or `clean`. With `lost`, it is never stored. */
  write(user, change, { lost, stage, ...request } = {}) {
    this.wait(this.gap);
    const review = admissionReview(this.stored, edited(this.stored, change), {
      userInfo: { username: accountOf(user) },
      ...request,
    });
    this.last = admit(this.reviewer, review, this.now, stage);
    if (this.last.response.allowed && !lost && !request.dryRun) this.stored = this.last.patched;
    const findings = this.last.outcome.findings.map(
      ({ rule, action, skip }) => `${rule} ${action}${skip ? ` (${skip.code})` : ''}`,
    );
    return findings.join(', ') || 'clean';
  }
}

// What stories are written with.
export const repeat = (count, write) => Array.from({ length: count }, (_, index) => write(index));
/** Each result once, in the order that they first came. */
export const stages = (results) => [...new Set(results)];
export const annotate =
  (annotations) =>
  ({ metadata }) =>
    (metadata.annotations = { ...metadata.annotations, ...annotations });
export const flip = (turn) => annotate({ side: `side-${turn % 2}` });
