// A leader's publishers in this process, with a clock that the test moves and an API server that is only a store.
import { readdirSync, readFileSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parse } from 'yaml';
import { HoldList } from '../../dist/cluster/holds/hold-list.js';
import { CulpritPublisher } from '../../dist/cluster/publishing/culprit-reports.js';
import { EventPublisher } from '../../dist/cluster/publishing/events.js';
import { LoopPublisher } from '../../dist/cluster/publishing/loop-reports.js';
import { OwnCrds } from '../../dist/cluster/publishing/own-crds.js';
import { PolicyCountPublisher } from '../../dist/cluster/publishing/policy-counts.js';
import { Ledger } from '../../dist/incidents/ledger.js';
import { PolicyCounts } from '../../dist/incidents/policy-counts.js';
import { Advisor } from '../../dist/remedies/advisor.js';
import { Catalog } from '../../dist/schema/catalog.js';
import { inRepo, policy } from './deadband.js';
import { newReviewer, respond, schemasOf, START } from './engine.js';

const CRDS = inRepo('charts/kube-deadband/crds');
const ownKinds = new Catalog();
ownKinds.set(
  'chart',
  readdirSync(CRDS).flatMap((name) => schemasOf(parse(readFileSync(`${CRDS}/${name}`, 'utf8')))),
);

/** How often a replica runs its publishers. */
const TICK_MS = 500;

const PAGE_LABEL = 'deadband.dev/held-objects';

/** The pages of the list of held objects are LoopReports too. They count as a collection of their own, `pages`. */
const collectionOf = ({ kind, metadata }) =>
  metadata.labels?.[PAGE_LABEL] === undefined ? `${kind.toLowerCase()}s` : 'pages';

function collectionAt(path) {
  const { pathname, searchParams } = new URL(path, 'https://store');
  return searchParams.get('labelSelector') === PAGE_LABEL ? 'pages' : pathname.split('/').at(-1);
}

/** It has the methods of the product's client. It validates nothing, and never answers 409. */
class Store {
  /** Each write that was tried: its second, its collection and what was sent. Dry runs are left out. */
  requests = [];
  /** While this is set, each write fails with it. */
  error;
  #objects = new Map();
  #watches = [];
  #version = 0;

  constructor(clock) {
    this.clock = clock;
  }

  list(collection) {
    return [...this.#objects.values()].filter((object) => collectionOf(object) === collection);
  }

  async get(path) {
    return { items: this.list(collectionAt(path)), metadata: { resourceVersion: String(this.#version) } };
  }

  async stream(path) {
    const events = new PassThrough({ objectMode: true });
    this.#watches.push({ collection: collectionAt(path), events });
    return events;
  }

  async create(path, object) {
    if (path.endsWith('dryRun=All')) return object;
    const metadata = { uid: `uid-${++this.#version}`, creationTimestamp: new Date(this.clock.now()).toISOString() };
    return this.replace(`${path}/${object.metadata.name}`, {
      ...object,
      metadata: { ...object.metadata, ...metadata },
    });
  }

  async replace(path, object) {
    await this.#receive(collectionOf(object), object);
    const stored = this.#announce('MODIFIED', object);
    this.#objects.set(path, stored);
    return stored;
  }

  async patch(_path, _type, patch) {
    await this.#receive('statuses', patch);
  }

  async remove(path) {
    const object = this.#objects.get(path);
    await this.#receive(collectionOf(object), object);
    this.#objects.delete(path);
    this.#announce('DELETED', object);
  }

  async #receive(collection, body) {
    this.requests.push({ second: this.clock.monotonic() / 1000, collection, body });
    if (this.error) throw this.error;
  }

  #announce(type, sent) {
    const object = JSON.parse(JSON.stringify(sent));
    object.metadata.resourceVersion = String(++this.#version);
    for (const { collection, events } of this.#watches)
      if (collection === collectionOf(object)) events.write({ type, object });
    return object;
  }
}

/** Publishes what it finds under one policy with this `spec`. Its clock stands still, except in `wait`. */
export async function startPublishers(t, spec, { maxReports = 500 } = {}) {
  let elapsedMs = 0;
  const clock = { now: () => START + elapsedMs, monotonic: () => elapsedMs };
  const store = new Store(clock);
  const errors = [];
  const running = new AbortController();
  t.teardown(() => running.abort());
  const link = { cluster: store, clock, signal: running.signal, onError: (task) => errors.push(task) };

  const reviewer = newReviewer(spec, 2 ** 24);
  const ledger = new Ledger({ loops: 2000, loopsOfOneWriter: 100 });
  const advisor = new Advisor(2 ** 23);
  const counts = new PolicyCounts();
  const crds = new OwnCrds(ownKinds);
  const options = { replica: 'leader', publisher: () => 'ours', namespace: 'home', maxReports, crds, advisor };
  options.isInForce = () => true;
  const holds = new HoldList(link, { namespace: 'home', uidOfNamespace: (name) => `uid-of-${name}` });
  const events = new EventPublisher(link, options.replica);
  const policies = { stored: () => [{ ...policy(spec), status: {} }] };
  const publishers = [
    new LoopPublisher(link, ledger, holds, options),
    new CulpritPublisher(link, ledger.culprits, options),
    new PolicyCountPublisher(link, policies, counts, crds),
  ];

  /** The store answers and tells its watches within one turn of the event loop. */
  async function publish() {
    await nextTurn();
    holds.startDueWrites();
    for (const publisher of publishers) await publisher.publish();
    await nextTurn();
  }

  holds.start();
  await publish();
  return {
    store,
    clock,
    holds,
    errors,
    /** The seconds at which it has tried to write to this collection. */
    writesTo: (name) => store.requests.filter(({ collection }) => collection === name).map(({ second }) => second),
    review(review) {
      const { write, outcome } = respond(reviewer, review, clock.now());
      holds.record(write, outcome);
      advisor.observe(ledger.record(write, outcome, clock.now()));
      counts.record(outcome, clock.now());
      for (const finding of outcome.findings.filter(({ loop }) => loop)) events.record(finding);
    },
    /** Calls `beforeRound` and then publishes, at each step of the clock. */
    async wait(seconds, beforeRound, stepMs = TICK_MS) {
      for (const endMs = elapsedMs + 1000 * seconds; elapsedMs < endMs; elapsedMs += stepMs) {
        beforeRound?.(elapsedMs);
        await publish();
      }
    },
  };
}
