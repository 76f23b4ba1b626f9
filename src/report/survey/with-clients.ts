// Adds to a survey of writes what only an audit log shows: every client's cost, readers, and webhooks that fail.
import type { ClientCost } from '../../clients/costs.js';
import type { ClientCount } from '../../clients/count.js';
import type { FailingWebhook } from '../../clients/failing-webhooks.js';
import { keyOfClient } from '../../clients/request.js';
import { culpritOfRepeater } from './client-culprits.js';
import type { CulpritSummary } from './summaries.js';
import type { SurveyResult } from './survey.js';
import { culpritOfWebhook, loopingOfWebhook, noteOnWebhook, onlyRetries } from './webhook-culprits.js';

export interface ClientsResult {
  /** Of every verb, and the gets and lists among them. */
  readonly requests: number;
  readonly reads: number;
  readonly clients: readonly ClientCost[];
}

const MAX_LISTED = 100;

const NO_READS =
  'The log has no gets or lists, so a client that polls is out of sight, and the shares of request time leave reads out. ' +
  "The audit policy or the export drops them, as AKS's AKSAuditAdmin table and GKE's Admin Activity log do.";

const FULL_TABLE = 'A table of clients was full. It keeps the busiest, and the counts of others may be too low.';

/** Puts `culprit` before the first that costs less, and before any that is only wasteful. */
function inserted(
  culprits: readonly CulpritSummary[],
  culprit: CulpritSummary,
  costsLess: (other: CulpritSummary) => boolean,
): CulpritSummary[] {
  const place = culprits.findIndex((other) => other.state !== 'Looping' || costsLess(other));
  return culprits.toSpliced(place < 0 ? culprits.length : place, 0, culprit);
}

/** Reads and writes are compared by their request time, or where the log lacks it, by their number. */
function withRepeaters(writers: readonly CulpritSummary[], { clients, repeaters }: ClientCount): CulpritSummary[] {
  const costs = new Map(clients.map((cost) => [keyOfClient(cost), cost]));
  const otherMsByUser = new Map<string | undefined, number>();
  const add = (user: string, ms: number) => otherMsByUser.set(user, (otherMsByUser.get(user) ?? 0) + ms);
  for (const { user, requestSeconds } of clients) add(user, 1000 * requestSeconds);
  for (const { first, requestMs } of repeaters) add(first.user, -requestMs);
  const msByCulprit = new Map(writers.map((writer) => [writer, otherMsByUser.get(writer.user) ?? 0]));
  let culprits = [...writers];
  for (const repeater of repeaters) {
    const { first, requestMs, repeats } = repeater;
    const culprit = culpritOfRepeater(repeater, costs.get(keyOfClient(first)));
    msByCulprit.set(culprit, requestMs);
    culprits = inserted(culprits, culprit, (other) =>
      requestMs > 0 ? (msByCulprit.get(other) ?? 0) < requestMs : other.repeats < repeats,
    );
  }
  return culprits;
}

export function withClients(
  result: SurveyResult,
  count: ClientCount,
  webhooks: readonly FailingWebhook[],
): SurveyResult & ClientsResult {
  const failing = webhooks.filter(({ keepsFailing }) => keepsFailing);
  const writers = result.culprits.filter(
    (culprit) => !failing.some((webhook) => onlyRetries(culprit, webhook, result.looping)),
  );
  let culprits = withRepeaters(writers, count);
  for (const culprit of failing.map(culpritOfWebhook).reverse())
    culprits = inserted(culprits, culprit, (other) => other.storedPerMinute < culprit.repeatsPerMinute);
  const looping = [...result.looping, ...failing.flatMap((webhook) => loopingOfWebhook(webhook, result.seconds))];
  return {
    ...result,
    culprits,
    looping: looping.sort((a, b) => b.writes - a.writes),
    requests: count.requests,
    reads: count.reads,
    clients: count.clients.slice(0, MAX_LISTED),
    notes: [
      ...result.notes,
      ...webhooks.filter(({ keepsFailing }) => !keepsFailing).map(noteOnWebhook),
      ...(count.wasFull ? [FULL_TABLE] : []),
    ],
  };
}

export const notesOnReads = ({ reads }: ClientCount): string[] => (reads === 0 ? [NO_READS] : []);
