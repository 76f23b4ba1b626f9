// Kubernetes' own remedy for a reader: API Priority and Fairness. It limits how many requests run at once, not their rate.
import { isControlPlane } from '../policy/control-plane.js';
import type { Repeated, Repeater } from './repeater.js';
import { has, Trait } from './request.js';

const API_VERSION = 'flowcontrol.apiserver.k8s.io/v1';

/** One share is three seats on a server with the default limits. A client with no more reads at once never waits. */
const FEWEST_AT_ONCE = 4;

/** After the schemas for leader election and nodes, and before those for service accounts and other users. */
const MATCHING_PRECEDENCE = 700;

/** So that a read waits its turn, and is not refused with 429. */
const QUEUE_LENGTH = 1000;

/** The API server refuses a request that has waited for 15 s. In a queue, a read waits about as long as it takes now. */
const SLOWEST_READ_MS = 10_000;

/** A lock may be a ConfigMap or an Endpoints too, and a rule can't tell it from the others of its kind. */
const LOCKS = ['leases', 'configmaps', 'endpoints'];

/** A watch gives its seat back once it has started. */
const mayBeQueued = ({ example: { verb, resource } }: Repeated): boolean =>
  resource !== '' && (verb === 'list' || (verb === 'get' && !LOCKS.includes(resource)));

const queuedOf = ({ repeated }: Repeater): Repeated[] => repeated.filter(mayBeQueued);

/** On average, while it was polling. */
export const readsAtOnce = (repeater: Repeater): number =>
  queuedOf(repeater).reduce((sum, { requestMs }) => sum + requestMs, 0) / repeater.activeMs;

/** Nothing if one would help. */
export function whyNoFlowSchema(repeater: Repeater): string | undefined {
  const { first, rule, requestMs } = repeater;
  if (rule === 'flooding') return 'it limits how many requests run at once, and not their rate';
  if (has(first, Trait.NeverQueued)) return 'this user is in system:masters, whose requests are never queued';
  if (isControlPlane(first.user)) return 'it would slow the control plane';
  if (['', '*', 'system:anonymous'].includes(first.user)) return 'these requests have no user of their own';
  if (queuedOf(repeater).length === 0) return 'a queue does not slow watches, and must not slow discovery or a lock';
  if (requestMs === 0) return "the log doesn't show how many of these reads run at once";
  if (queuedOf(repeater).some((one) => one.requestMs > SLOWEST_READ_MS * one.repeats))
    return 'these reads take so long that a queue would refuse many of them. Run fewer replicas or workers for now';
  return readsAtOnce(repeater) < FEWEST_AT_ONCE
    ? 'it limits how many reads run at once, and not their rate. Few of these run at once'
    : undefined;
}

function priorityLevelOf(name: string): object {
  const queuing = { queues: 1, handSize: 1, queueLengthLimit: QUEUE_LENGTH };
  const limited = {
    nominalConcurrencyShares: 1,
    // By default a busy level borrows the seats that others leave idle, which is nearly all of them.
    borrowingLimitPercent: 0,
    limitResponse: { type: 'Queue', queuing },
  };
  return {
    apiVersion: API_VERSION,
    kind: 'PriorityLevelConfiguration',
    metadata: { name },
    spec: { type: 'Limited', limited },
  };
}

/** A priority level, and a FlowSchema that sends it only the verbs and resources that the client polls. */
export function flowControlFor(repeater: Repeater, name: string): [priorityLevel: object, flowSchema: object] {
  const resourceRules = queuedOf(repeater).map(({ example: { verb, group, resource } }) => ({
    verbs: [verb],
    apiGroups: [group],
    resources: [resource],
    namespaces: ['*'],
    clusterScope: true,
  }));
  const spec = {
    priorityLevelConfiguration: { name },
    matchingPrecedence: MATCHING_PRECEDENCE,
    rules: [{ subjects: [{ kind: 'User', user: { name: repeater.first.user } }], resourceRules }],
  };
  return [priorityLevelOf(name), { apiVersion: API_VERSION, kind: 'FlowSchema', metadata: { name }, spec }];
}
