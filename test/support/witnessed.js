// A plain store of objects with a clock that the test moves. The webhook, a watch and an audit log see its writes.
import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { surveyOfLog } from '../../dist/cli/audit-survey.js';
import { Survey } from '../../dist/report/survey/survey.js';
import { AuditLog } from '../../dist/sources/audit/log.js';
import { KindObserver } from '../../dist/sources/watch.js';
import { accountOf, urlOf } from './api-client.js';
import { eventOf, linesOf, NIGHT } from './audit.js';
import { newReviewer, respond } from './engine.js';
import { admissionReview, kindOf } from './reviews.js';

const HISTORY_BYTES = 8 * 2 ** 20;
const OPERATIONS = { create: 'CREATE', delete: 'DELETE', update: 'UPDATE', patch: 'UPDATE' };
const EVENT_TYPES = { create: 'ADDED', delete: 'DELETED', update: 'MODIFIED', patch: 'MODIFIED' };

/** `deadband audit` of these events, in this process. */
export async function auditOf(events) {
  const log = new AuditLog({});
  await log.read(Readable.from([Buffer.from(linesOf(events))]), 'audit.log');
  const { result, blindSpots } = await surveyOfLog(log, newReviewer({}, HISTORY_BYTES), {});
  return { ...result, counting: 'logged write', notes: blindSpots.notesOn(log) };
}

export const atMetadata = ({ requestObject, responseObject, ...event }) => ({ ...event, level: 'Metadata' });

const withMetadata = (object, more) => ({ ...object, metadata: { ...object.metadata, ...more } });

const merged = (value, patch) =>
  patch?.constructor === Object
    ? { ...value, ...Object.fromEntries(Object.entries(patch).map(([key, part]) => [key, merged(value?.[key], part)])) }
    : patch;

export class WitnessedCluster {
  now = NIGHT;
  events = [];
  admin = this.person('admin');
  #objects = new Map();
  #observers = new Map();
  #version = 0;
  #webhook = { reviewer: newReviewer({}, HISTORY_BYTES), survey: new Survey() };
  #watch = { reviewer: newReviewer({}, HISTORY_BYTES), survey: new Survey() };

  wait = (milliseconds) => (this.now += milliseconds);

  guarded = () => `ns-${++this.#version}`;

  as(name) {
    return this.person(accountOf(name), name);
  }

  person(user, manager = user) {
    const get = (object) => this.#objects.get(urlOf(object));
    const send = (verb, object, suffix) => this.#send({ user, manager, verb, subresource: suffix?.slice(1) }, object);
    return {
      get,
      post: (object) => send('create', object),
      create: (object) => send('create', object).body,
      remove: (object) => send('delete', object),
      put: (object, suffix) => send('update', object, suffix),
      merge: (object, patch, suffix) => send('patch', merged(get(object), patch), suffix),
    };
  }

  /** What each source has found. */
  async findings() {
    const resultOf = ({ survey }) => survey.result(NIGHT, this.now);
    return { webhook: resultOf(this.#webhook), audit: await auditOf(this.events), watch: resultOf(this.#watch) };
  }

  #send(request, sent) {
    const { verb, user, manager, subresource } = request;
    const { generateName, name = `${generateName}${this.#version.toString(36).padStart(5, 'x')}` } = sent.metadata;
    const named = withMetadata(sent, { name });
    const old = this.#objects.get(urlOf(named));
    if (verb === 'create' || old) this.#review(request, sent, old);
    const isStale = verb === 'update' && sent.metadata.resourceVersion !== old?.metadata.resourceVersion;
    const status = verb === 'create' ? (old ? 409 : 201) : !old ? 404 : isStale ? 409 : 200;
    const isIdle = OPERATIONS[verb] === 'UPDATE' && isDeepStrictEqual(named, old);
    const body = status >= 300 ? undefined : isIdle ? old : this.#store(verb, verb === 'delete' ? old : named);
    this.events.push(
      eventOf(manager, named, (this.now - NIGHT) / 1000, {
        verb,
        subresource,
        user: { username: user },
        responseStatus: { code: status },
        responseObject: body,
      }),
    );
    this.now++;
    return { status, body };
  }

  /** As under the chart, kubelets and the control plane are not reviewed. */
  #review({ verb, user, manager, subresource }, sent, old) {
    if (/^system:(node:|kube-)/.test(user)) return;
    const { reviewer, survey } = this.#webhook;
    const review = admissionReview(verb === 'create' ? sent : old, sent, {
      operation: OPERATIONS[verb],
      subResource: subresource,
      userInfo: { username: user },
      options: { fieldManager: manager },
    });
    const { write, outcome } = respond(reviewer, review, this.now);
    survey.record(write, outcome, this.now);
  }

  #store(verb, object) {
    const birth = { uid: randomUUID(), creationTimestamp: new Date(this.now).toISOString().replace(/\.\d+/, '') };
    const stored = withMetadata(object, { ...(verb === 'create' && birth), resourceVersion: String(++this.#version) });
    this.#objects.set(urlOf(stored), verb === 'delete' ? undefined : stored);
    const { reviewer, survey } = this.#watch;
    const onWrite = (write) => survey.record(write, reviewer.review(write, this.now), this.now);
    if (!this.#observers.has(stored.kind)) this.#observers.set(stored.kind, new KindObserver(kindOf(stored), onWrite));
    this.#observers.get(stored.kind).event(EVENT_TYPES[verb], stored);
    return stored;
  }
}
