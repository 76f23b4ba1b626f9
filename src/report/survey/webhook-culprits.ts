// A webhook that keeps failing, as one culprit and one loop.
import type { FailingWebhook } from '../../clients/failing-webhooks.js';
import { MINUTE, SECOND } from '../../diff/time-units.js';
import { rejected } from '../../rules/rejected.js';
import { counted, objectTitle, writerName } from '../text.js';
import type { CulpritSummary } from './summaries.js';
import type { LoopingObject } from './survey.js';

const MAX_EXAMPLES = 3;
const MAX_WRITERS = 8;

/** How long before the failed write a reconcile may have begun. */
const RETRY_MS = 5 * SECOND;

const NO_POLICY = 'No policy ends this: the API server refuses these writes already. Only a working webhook ends it.';

const fixFor = ({ answer }: FailingWebhook): string =>
  `Writes keep failing with ${answer}. The writers only retry. Check the webhook's pods, its Service and its ` +
  'certificate. If its owner is uninstalled, remove its registration.';

export const noteOnWebhook = ({ failures, answer }: FailingWebhook): string =>
  `${counted(failures, 'write')} failed with ${answer}.`;

const perMinute = (count: number, { firstAt, lastAt }: FailingWebhook): number =>
  Math.ceil((count * MINUTE) / Math.max(lastAt - firstAt, SECOND));

const writersOf = ({ writers }: FailingWebhook): string[] =>
  [...writers.values()].slice(0, MAX_WRITERS).map(writerName).sort();

/** A controller that retries also repeats the writes that come before the failed one, and reports the error again. */
export function onlyRetries(
  culprit: CulpritSummary,
  webhook: FailingWebhook,
  looping: readonly LoopingObject[],
): boolean {
  const { user = '', firstSeen, lastSeen } = culprit;
  const hasOwnLoop = looping.some(({ loops }) => loops.some(({ users }) => users.includes(user)));
  const isDuring =
    Date.parse(firstSeen) >= webhook.firstAt - RETRY_MS && Date.parse(lastSeen) <= webhook.lastAt + MINUTE;
  return webhook.writers.has(user) && isDuring && !hasOwnLoop;
}

export function culpritOfWebhook(webhook: FailingWebhook): CulpritSummary {
  const { name, failures, firstAt, lastAt } = webhook;
  const objects = webhook.victims.heaviestFirst().map(({ object }) => object);
  return {
    writer: `webhook ${name}`,
    state: 'Looping',
    rule: rejected.name,
    kinds: [...new Set(objects.map(({ kind }) => kind))],
    paths: [],
    habits: [],
    opponents: writersOf(webhook),
    objects: objects.length,
    namespaces: new Set(objects.flatMap(({ namespace }) => namespace ?? [])).size,
    examples: objects.slice(0, MAX_EXAMPLES).map(objectTitle),
    repeats: failures,
    repeatsPerMinute: perMinute(failures, webhook),
    storedPerMinute: 0,
    bytesPerMinute: 0,
    requestsPerMinute: perMinute(failures, webhook),
    share: 0,
    firstSeen: new Date(firstAt).toISOString(),
    lastSeen: new Date(lastAt).toISOString(),
    likelyFix: fixFor(webhook),
    wouldStop: 0,
    noRemedy: NO_POLICY,
  };
}

/** The object with the most failed writes stands for all. */
export function loopingOfWebhook(webhook: FailingWebhook, seconds: number): LoopingObject[] {
  const [worst, ...others] = webhook.victims.heaviestFirst();
  if (!worst) return [];
  const also = others.length > 0 ? ` It fails the writes to ${counted(others.length, 'other object')} too.` : '';
  const loop = {
    rule: rejected.name,
    rules: [rejected.name],
    findings: webhook.failures,
    paths: [],
    writers: writersOf(webhook),
    users: [...webhook.writers.values()].flatMap(({ user }) => user ?? []).sort(),
    owners: [],
    likelyFix: fixFor(webhook) + also,
    noRemedy: NO_POLICY,
  };
  const writesPerMinute = Math.ceil((60 * worst.failures) / Math.max(seconds, 1));
  return [{ object: worst.object, writes: worst.failures, writesPerMinute, loops: [loop], timeline: [] }];
}
