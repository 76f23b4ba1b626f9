// The temporary webhook configuration of `check`. It is validating and fails open, so it can change nothing.
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Write } from '../../history/write.js';
import { GROUP } from '../../policy/spec.js';
import { NOT_A_CREDENTIAL, UNREVIEWED_NAMESPACES, unreviewedResources } from '../../policy/unreviewed.js';
import { member, textAt } from '../../schema/json.js';
import type { Cluster, Resource } from '../connection/client.js';
import { parseLabelSelector } from './label-selector.js';

export interface Scope {
  readonly url: string;
  readonly ca: string;
  readonly namespace?: string;
  readonly selector?: string;
  readonly secrets?: boolean;
}

const COLLECTION = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';

const LABEL = `${GROUP}/check`;
const ANNOTATIONS = { host: `${GROUP}/host`, pid: `${GROUP}/pid`, renewed: `${GROUP}/renewed` };

/** A run renews an annotation. If it stops, a run on another machine can tell that it has died. */
const RENEW_MS = 20_000;
const ABANDONED_MS = 6 * RENEW_MS;

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';

/**
 * Unlike the chart, `check` reviews kube-controller-manager.
 * It may be one side of a fight, and a test cluster is small.
 */
const NOT_NODE_OR_SERVER =
  "!request.userInfo.username.startsWith('system:node:') && !(request.userInfo.username in ['system:apiserver', 'system:kube-scheduler'])";

/** Leaves out a Node's creation, its deletion and its status, which the kubelet renews all the time. */
const NOT_NODE_STATUS =
  "request.resource.group != '' || request.resource.resource != 'nodes' || " +
  "(request.operation == 'UPDATE' && !has(request.subResource))";

const HOUSEKEEPERS = [
  'system:kube-controller-manager',
  'system:cloud-controller-manager',
  ...['generic-garbage-collector', 'namespace-controller', 'node-controller'].map(
    (name) => `system:serviceaccount:kube-system:${name}`,
  ),
];

/** The control plane's own deletions, and its writes to Nodes. */
const NOT_HOUSEKEEPING =
  `!(request.userInfo.username in ${JSON.stringify(HOUSEKEEPERS)} && ` +
  "(request.operation == 'DELETE' || request.resource.resource == 'nodes'))";

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function isAbandoned({ metadata: { annotations = {} } }: Resource): boolean {
  const isRenewed = Date.now() - Date.parse(annotations[ANNOTATIONS.renewed] ?? '') < ABANDONED_MS;
  return (
    !isRenewed || (annotations[ANNOTATIONS.host] === hostname() && !isRunning(Number(annotations[ANNOTATIONS.pid])))
  );
}

/** Removes what killed runs left, and gives the names. A run that is still going keeps its own. */
export async function clearAbandoned(cluster: Cluster): Promise<string[]> {
  const { items } = await cluster.get<{ items: Resource[] }>(
    `${COLLECTION}?labelSelector=${encodeURIComponent(LABEL)}`,
  );
  const names = items.filter(isAbandoned).map(({ metadata }) => metadata.name);
  await Promise.all(names.map((name) => cluster.remove(`${COLLECTION}/${name}`)));
  return names;
}

function webhooksOf(id: string, { url, ca, namespace, selector, secrets }: Scope): object[] {
  const common = {
    clientConfig: { url, caBundle: Buffer.from(ca).toString('base64') },
    admissionReviewVersions: ['v1'],
    failurePolicy: 'Ignore',
    sideEffects: 'None',
    timeoutSeconds: 2,
  };
  const updates = { operations: ['UPDATE'], apiGroups: ['*'], apiVersions: ['*'] };
  const skipped = unreviewedResources({ secrets });
  const scope = namespace ? 'Namespaced' : '*';
  const inScope = namespace
    ? { operator: 'In', values: [namespace] }
    : { operator: 'NotIn', values: UNREVIEWED_NAMESPACES };
  return [
    {
      ...common,
      name: `check.${GROUP}`,
      rules: [
        { ...updates, resources: ['*', '*/status', '*/scale'], scope },
        { ...updates, operations: ['CREATE', 'DELETE'], resources: ['*'], scope },
      ],
      objectSelector: parseLabelSelector(selector),
      namespaceSelector: { matchExpressions: [{ key: NAMESPACE_NAME, ...inScope }] },
      matchConditions: [
        {
          name: 'resource',
          expression: `!(request.resource.group + '/' + request.resource.resource in ${JSON.stringify(skipped)})`,
        },
        { name: 'writer', expression: NOT_NODE_OR_SERVER },
        { name: 'not-a-node-status', expression: NOT_NODE_STATUS },
        { name: 'not-a-credential', expression: NOT_A_CREDENTIAL },
        { name: 'not-housekeeping', expression: NOT_HOUSEKEEPING },
      ],
    },
    {
      ...common,
      name: `probe.${GROUP}`,
      rules: [{ ...updates, apiGroups: [''], resources: ['namespaces'] }],
      objectSelector: { matchLabels: { [LABEL]: id } },
    },
  ];
}

export class Registration {
  private readonly id = randomBytes(4).toString('hex');
  private readonly name = `deadband-check-${this.id}`;
  private renewal: NodeJS.Timeout | undefined;
  private probesHeard = 0;

  constructor(private readonly cluster: Cluster) {}

  async create(scope: Scope): Promise<void> {
    const renewed = () => ({ [ANNOTATIONS.renewed]: new Date().toISOString() });
    const annotations = { [ANNOTATIONS.host]: hostname(), [ANNOTATIONS.pid]: String(process.pid), ...renewed() };
    const metadata = { name: this.name, labels: { [LABEL]: this.id }, annotations };
    await this.cluster.create(COLLECTION, { metadata, webhooks: webhooksOf(this.id, scope) });
    // A failed renewal is ignored. The next one follows soon, and the last probe detects a lost registration.
    const renew = () =>
      this.cluster.patch(`${COLLECTION}/${this.name}`, 'merge', { metadata: { annotations: renewed() } });
    this.renewal = setInterval(() => void renew().catch(() => undefined), RENEW_MS);
  }

  /** Call this for every review. It counts those that come from `isReached`. */
  hear({ object }: Write): void {
    if (textAt(member(object.metadata, 'labels'), LABEL) === this.id) this.probesHeard++;
  }

  /** Makes a dry-run write, and tells whether the API server called us about it. */
  async isReached(): Promise<boolean> {
    const heard = this.probesHeard;
    await this.cluster.patch('/api/v1/namespaces/default?dryRun=All', 'merge', {
      metadata: { labels: { [LABEL]: this.id } },
    });
    return this.probesHeard > heard;
  }

  async remove(): Promise<void> {
    clearInterval(this.renewal);
    await this.cluster.remove(`${COLLECTION}/${this.name}`);
  }
}
