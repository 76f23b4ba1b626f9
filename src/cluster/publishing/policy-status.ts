import { API_VERSION } from '../../policy/spec.js';
import { findUnmatched } from '../../policy/unmatched.js';
import { OWN_KINDS } from '../../report/own-kinds.js';
import { wholeSeconds } from '../../report/text.js';
import { canonical, identical, listAt, member, textAt, type JsonObject } from '../../schema/json.js';
import type { KindSchema } from '../../schema/shape.js';
import { WriteBackoff } from '../backoff.js';
import { hasStatus } from '../connection/client.js';
import type { PolicyFeed, StoredPolicy } from '../informers/policies.js';
import type { SchemaFeed } from '../informers/schemas.js';
import { repeat, type ClockedLink } from '../timing.js';

const INTERVAL_MS = 500;

function conditionOf({ problem }: StoredPolicy, unmatched: string[]): JsonObject {
  if (problem) return { status: 'False', reason: 'Invalid', message: `${problem}. Its scope only reports meanwhile.` };
  const message = unmatched.length > 0 ? `No schema has ${unmatched.join(', ')}` : 'The policy is in force';
  return { status: 'True', reason: unmatched.length > 0 ? 'PartlyUnmatched' : 'Accepted', message };
}

function statusOf(policy: StoredPolicy, schemas: readonly KindSchema[], now: number): JsonObject {
  const unmatched = findUnmatched(policy.problem ? {} : (policy.spec ?? {}), schemas);
  const condition = conditionOf(policy, [...unmatched.unmatchedKinds, ...unmatched.unmatchedPaths]);
  const [previous] = listAt(policy.status, 'conditions');
  const since = textAt(previous, 'status') === condition.status ? textAt(previous, 'lastTransitionTime') : undefined;
  const lastTransitionTime = since ?? wholeSeconds(now);
  return {
    observedGeneration: policy.metadata.generation ?? 0,
    conditions: [{ type: 'InForce', ...condition, lastTransitionTime }],
    ...unmatched,
  };
}

export function statusPath({ kind, metadata: { name, namespace } }: StoredPolicy): string {
  return `/apis/${API_VERSION}${namespace ? `/namespaces/${namespace}` : ''}/${OWN_KINDS[kind].plural}/${name}/status`;
}

interface Settled {
  readonly inputs: string;
  readonly status: string;
}

/** Writes each policy's status when its own view of it changes, and never in answer to a write. So two leaders can't fight. */
export function keepPolicyStatus(link: ClockedLink, policies: PolicyFeed, schemas: SchemaFeed): void {
  const { cluster, signal, onError, clock } = link;
  let settled = new Map<string | undefined, Settled | undefined>();
  const backoff = new WriteBackoff(clock.monotonic);

  async function settle(policy: StoredPolicy): Promise<Settled | undefined> {
    const known = settled.get(policy.metadata.uid);
    const inputs = `${policy.metadata.generation ?? 0}/${schemas.version}`;
    if (known?.inputs === inputs && policy.status) return known;
    if (!backoff.isDue(policy)) return known;
    const status = statusOf(policy, schemas.catalog.all(), clock.now());
    const isNews = !policy.status || known?.status !== canonical(status);
    if (isNews && Object.keys(status).some((key) => !identical(status[key], member(policy.status, key)))) {
      const { resourceVersion } = policy.metadata;
      await cluster.patch(statusPath(policy), 'merge', { metadata: { resourceVersion }, status });
      backoff.succeeded(policy);
    }
    return { inputs, status: canonical(status) };
  }

  void repeat(INTERVAL_MS, signal, async () => {
    if (!schemas.ready) return;
    const next: typeof settled = new Map();
    for (const policy of policies.stored()) {
      try {
        next.set(policy.metadata.uid, await settle(policy));
      } catch (error) {
        if (hasStatus(error, 404, 409)) continue;
        onError('policy-status', error);
        backoff.failed(policy, error);
      }
    }
    settled = next;
  });
}
