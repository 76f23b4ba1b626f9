// Where a replica gets its schemas and policies, and where its findings go: files alone, or a cluster.
import { HoldList } from '../../cluster/holds/hold-list.js';
import { CulpritPublisher } from '../../cluster/publishing/culprit-reports.js';
import { EventPublisher } from '../../cluster/publishing/events.js';
import { LoopPublisher } from '../../cluster/publishing/loop-reports.js';
import { PolicyCountPublisher } from '../../cluster/publishing/policy-counts.js';
import type { ReportOptions } from '../../cluster/publishing/report-store.js';
import type { Link } from '../../cluster/link.js';
import { OwnCrds } from '../../cluster/publishing/own-crds.js';
import { PolicyFeed } from '../../cluster/informers/policies.js';
import { keepPolicyStatus } from '../../cluster/publishing/policy-status.js';
import { SchemaFeed } from '../../cluster/informers/schemas.js';
import { repeat, sharedAbort, SYSTEM_CLOCK, type ClockedLink } from '../../cluster/timing.js';
import type { Outcome } from '../../engine/outcome.js';
import type { Policies } from '../../engine/reviewer.js';
import type { Write } from '../../history/write.js';
import type { Ledger } from '../../incidents/ledger.js';
import { PolicyCounts } from '../../incidents/policy-counts.js';
import { PolicySet } from '../../policy/policy-set.js';
import { API_VERSION, type PolicyResource } from '../../policy/spec.js';
import { prepareValidator } from '../../validation/validate.js';
import type { Catalog } from '../../schema/catalog.js';
import type { KindSchema } from '../../schema/shape.js';
import { bundledCatalog } from '../files/schemas.js';

export interface FromFiles {
  readonly policies: readonly PolicyResource[];
  readonly crds: readonly KindSchema[];
}

export interface Reporting extends Omit<ReportOptions, 'crds' | 'isInForce'> {
  readonly ledger: Ledger;
  readonly isPublisher: () => boolean;
  readonly warn: (message: string) => void;
}

export interface Backend {
  readonly catalog: Catalog;
  readonly policies: Policies;
  waitingFor(): string[];
  /** Whether its copy of the policies may be out of date. It then enforces nothing. */
  isStale(): boolean;
  heldObjects(): number;
  /** Whether what the outcome holds can be recorded. With no cluster there is no list, and everything can. */
  readonly canRecord?: (write: Write, outcome: Outcome) => boolean;
  readonly recordHolds?: (write: Write, outcome: Outcome) => void;
  /** Counts the outcome for its policies, and sends its Events. `isReported` says that the write's loop has a report. */
  announce(outcome: Outcome, isReported: boolean): void;
  /** Writes the holds and counts that only this replica has, before it stops. */
  flush(): Promise<unknown>;
}

export const standaloneBackend = ({ policies, crds }: FromFiles): Backend => ({
  catalog: bundledCatalog(crds),
  policies: new PolicySet(policies),
  waitingFor: () => [],
  isStale: () => false,
  heldObjects: () => 0,
  announce: () => undefined,
  flush: () => Promise.resolve(),
});

const TICK_MS = 500;
const TERM_TICK_MS = 100;

/** A replica gets ready without a schema that is slow to come, and that may be the one of its own CRDs. */
const knowsOwnCrds = (schemas: SchemaFeed): boolean => schemas.ready && !schemas.isAwaiting(`apis/${API_VERSION}`);

/** A watch that is older than a CRD's upgrade goes on pruning the new fields, and `match.users` is one. */
function followOwnCrds(link: Link, schemas: SchemaFeed, policies: PolicyFeed, warn: Reporting['warn']): void {
  const crds = new OwnCrds(schemas.catalog);
  let known: string | undefined;
  void repeat(TICK_MS, link.signal, () => {
    const outdated = crds.outdated.join();
    if (!knowsOwnCrds(schemas) || outdated === known) return;
    if (known !== undefined) policies.start(link);
    if (outdated && !known) warn(`some CRDs are missing or out of date. ${crds.howToUpgrade}`);
    known = outdated;
  });
}

/** Runs each publisher in a loop of its own, so that with a slow API server none waits for another's writes. */
function keepPublishing(link: Link, schemas: SchemaFeed, publishers: readonly { publish(): Promise<void> }[]): void {
  for (const publisher of publishers) {
    void repeat(TICK_MS, link.signal, async () => {
      if (!knowsOwnCrds(schemas)) return;
      await publisher.publish().catch((error: unknown) => {
        link.onError('reports', error);
      });
    });
  }
}

/** Calls `start` each time that this replica becomes the publisher. The signal that it is given ends with that term. */
function duringEachTerm(link: ClockedLink, isPublisher: () => boolean, start: (term: ClockedLink) => void): void {
  let term: AbortController | undefined;
  void repeat(TERM_TICK_MS, link.signal, () => {
    if (isPublisher() === (term !== undefined)) return;
    term?.abort();
    term = isPublisher() ? sharedAbort() : undefined;
    if (term) start({ ...link, signal: term.signal });
  }).finally(() => term?.abort());
}

export function clusterBackend(files: FromFiles, connection: Link, reporting: Reporting): Backend {
  const link = { ...connection, clock: SYSTEM_CLOCK };
  const { ledger, warn, isPublisher, ...where } = reporting;
  const schemas = new SchemaFeed(link);
  const policies = new PolicyFeed(files.policies);
  const crds = new OwnCrds(schemas.catalog);
  const options = { ...where, crds, isInForce: (policy: string) => policies.has(policy) };
  const events = new EventPublisher(link, options.replica);
  prepareValidator();
  schemas.catalog.set('files', files.crds);
  schemas.start();
  policies.start(link);
  followOwnCrds(link, schemas, policies, warn);
  // A standby publishes counts too: it may have stopped writes while it led, or while it couldn't reach the leader.
  const counts = new PolicyCounts();
  const statuses = new PolicyCountPublisher(link, policies, counts, crds);
  keepPublishing(link, schemas, [statuses]);
  const holds = new HoldList(link, {
    namespace: where.namespace,
    uidOfNamespace: (name) => policies.uidOfNamespace(name),
  });
  holds.start();
  duringEachTerm(link, isPublisher, (term) => {
    const loops = new LoopPublisher(term, ledger, holds, options);
    keepPublishing(term, schemas, [new CulpritPublisher(term, ledger.culprits, options), loops, holds]);
    keepPolicyStatus(term, policies, schemas);
  });
  return {
    catalog: schemas.catalog,
    policies,
    waitingFor: () =>
      [!policies.ready && 'policies', !schemas.ready && 'schemas', !holds.isSettled && 'holds'].filter(
        (one) => one !== false,
      ),
    isStale: () => policies.stale,
    heldObjects: () => holds.objects,
    canRecord: (write, outcome) => holds.admits(write, outcome),
    recordHolds: (write, outcome) => {
      holds.record(write, outcome);
    },
    announce(outcome, isReported) {
      counts.record(outcome, link.clock.now());
      if (!isPublisher()) return;
      for (const finding of outcome.findings)
        if ((isReported && finding.loop) || !['Warn', 'Drop'].includes(finding.action)) events.record(finding);
    },
    flush: () => Promise.all([holds.flush(), statuses.publish(true)]),
  };
}
