// The policies in a cluster, and the namespace labels that they select on.
import type { Policies } from '../../engine/reviewer.js';
import type { Target } from '../../policy/match.js';
import { PolicySet } from '../../policy/policy-set.js';
import { policyName, type Settings } from '../../policy/settings.js';
import { ADDS_PATHS, API_VERSION, POLICY_KINDS, type PolicyResource } from '../../policy/spec.js';
import { describeProblem, problemInStoredSpec } from '../../validation/validate.js';
import { OWN_KINDS } from '../../report/own-kinds.js';
import type { PolicyStatus } from '../../report/policy-status.js';
import type { JsonObject } from '../../schema/json.js';
import type { Resource } from '../connection/client.js';
import { Informer } from './informer.js';
import type { Link } from '../link.js';

export interface StoredPolicy extends PolicyResource {
  readonly metadata: Resource['metadata'];
  readonly status?: PolicyStatus;
  /** Why it isn't in force. The CRDs refuse such a policy, unless they are of another release. */
  readonly problem?: string;
}

/**
 * If the watch has failed for longer than this, nothing is enforced, since a new `reportOnly` policy may be
 * missing.
 */
const MAX_STALE_MS = 30_000;

function validated(kind: PolicyResource['kind'], { metadata, spec, status }: StoredPolicy): StoredPolicy {
  const { name, namespace, uid, generation, resourceVersion, annotations } = metadata;
  const adds = annotations?.[ADDS_PATHS];
  const problem = problemInStoredSpec(spec ?? {});
  return {
    kind,
    metadata: { name, namespace, uid, generation, resourceVersion, annotations: adds ? { [ADDS_PATHS]: adds } : {} },
    spec,
    status,
    problem: problem && describeProblem(problem),
  };
}

/** A policy that can't be read may hold exemptions, so its whole scope only reports. */
const usable = (policy: StoredPolicy): PolicyResource =>
  policy.problem ? { ...policy, spec: { reportOnly: true } } : policy;

export class PolicyFeed implements Policies {
  private compiled: PolicySet | undefined;
  private names: Set<string> | undefined;

  private readonly informers = POLICY_KINDS.map(
    (kind) =>
      new Informer<StoredPolicy>({
        task: 'policies',
        path: `/apis/${API_VERSION}/${OWN_KINDS[kind].plural}`,
        keep: (policy) => validated(kind, policy),
        onChange: () => {
          this.compiled = undefined;
          this.names = undefined;
        },
      }),
  );

  private readonly namespaces = new Informer<Resource>({
    task: 'namespaces',
    path: '/api/v1/namespaces',
    keep: ({ metadata: { name, uid, labels } }) => ({ metadata: { name, uid, labels } }),
  });

  constructor(private readonly fromFiles: readonly PolicyResource[]) {}

  start(link: Link): void {
    for (const informer of [...this.informers, this.namespaces]) informer.start(link);
  }

  get ready(): boolean {
    return this.informers.every(({ synced }) => synced);
  }

  get stale(): boolean {
    return this.informers.some(({ staleMs }) => staleMs > MAX_STALE_MS);
  }

  stored(): StoredPolicy[] {
    return this.informers.flatMap((informer) => informer.all());
  }

  /** Whether a policy of that name exists. It is also true while the list of policies is not current. */
  has(name: string): boolean {
    if (!this.ready || this.stale) return true;
    this.names ??= new Set([...this.fromFiles, ...this.stored()].map(policyName));
    return this.names.has(name);
  }

  settingsFor(target: Target): Settings | undefined {
    if (!this.ready) return undefined;
    this.compiled ??= new PolicySet([...this.fromFiles, ...this.stored().map(usable)]);
    const settings = this.compiled.settingsFor(target);
    return this.stale ? { ...settings, incomplete: true } : settings;
  }

  uidOfNamespace(name: string): string | undefined {
    return this.namespaces.get(name)?.metadata.uid;
  }

  labelsOfNamespace(name: string): JsonObject | undefined {
    return this.namespaces.staleMs > MAX_STALE_MS ? undefined : this.namespaces.get(name)?.metadata.labels;
  }
}
