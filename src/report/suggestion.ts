// YAML for users to paste: a policy that ends a loop, and the rule that makes a GitOps tool let go.
import { stringify } from 'yaml';
import type { ObjectName } from '../engine/request.js';
import { API_VERSION, type PolicySpec } from '../policy/spec.js';
import { isSecret } from '../rules/left-alone.js';
import { idOfLoop, type Diagnosis } from './loops.js';
import { writerName } from './text.js';

/** YAML 1.1 quoting, since kubectl reads a bare `on` or `no` as a boolean. */
const yamlOf = (comment: string, value: unknown): string =>
  `# ${comment}\n${stringify(value, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false })}`;

/** A valid resource name that says what it is about. */
export function slugOf(diagnosis: Pick<Diagnosis, 'object' | 'rule'>): string {
  const words =
    `${diagnosis.object.kind}-${diagnosis.object.name}`
      .toLowerCase()
      .slice(0, 38)
      .match(/[a-z\d]+/g) ?? [];
  return [...words, diagnosis.rule, idOfLoop(diagnosis)].join('-');
}

const NEVER_ADMITTED = /^(?:admissionregistration|coordination|events)\.k8s\.io$/;

const isOutOfReach = ({ group, kind }: ObjectName): boolean =>
  NEVER_ADMITTED.test(group) || (group === '' && (kind === 'Node' || kind === 'Event'));

interface Remedy {
  readonly comment: string;
  readonly spec: PolicySpec;
}

const silence = (rule: string, why: string): Remedy => ({
  comment: `${why} This policy only silences the finding.`,
  spec: { [rule]: { action: 'Allow' } },
});

function stopFlips({ rule, patterns }: Diagnosis, canPatch: boolean): Remedy {
  const isDefault = (path: string): boolean =>
    rule === 'overwrite' ? path.startsWith('/metadata/labels/') : !path.startsWith('/status');
  const action = canPatch ? 'Hold' : 'Deny';
  return {
    comment: canPatch ? 'Keeps the stored value when a writer flips it.' : 'Refuses the write that flips the value.',
    spec: { [rule]: patterns.every(isDefault) ? { action } : { action, paths: patterns } },
  };
}

function dropWrites({ rule, patterns, equivalence }: Diagnosis): Remedy {
  const paths = [...patterns];
  if (rule === 'churn' && !equivalence) {
    return { comment: 'Lets one such write through each cooldown.', spec: { churn: { action: 'Hold', paths } } };
  }
  if (!equivalence) return { comment: 'Drops the writes that mean nothing.', spec: { redundant: { action: 'Drop' } } };
  return {
    comment: 'Drops these writes. Apply it only if the difference means nothing to those who read the field.',
    spec: { redundant: { action: 'Drop' }, equivalences: [{ paths, as: equivalence }] },
  };
}

function remedyFor(diagnosis: Diagnosis, canPatch: boolean): Remedy {
  const { rule, cause, equivalence, unstoppable } = diagnosis;
  if (unstoppable) return silence(rule, 'Writes to this field are never stopped.');
  if (rule === 'wasted') return { comment: 'Slows the writer down.', spec: { wasted: { action: 'Throttle' } } };
  // Order and emptiness may well mean something, so a fight over them is held rather than declared away.
  const declarable = equivalence === 'JSON' || (equivalence !== undefined && rule === 'churn');
  if ((rule === 'overwrite' || rule === 'oscillation') && !(declarable && canPatch))
    return stopFlips(diagnosis, canPatch);
  if (!canPatch) return silence(rule, 'These writes cannot be patched.');
  return cause === 'new-values' && !equivalence ? silence(rule, 'A new value is never held.') : dropWrites(diagnosis);
}

/** Nothing for a loop that admission can't see. `canPatch` is false behind a validating webhook. */
export function suggestedPolicy(diagnosis: Diagnosis, canPatch = true): string | undefined {
  const { object, rule } = diagnosis;
  if (rule === 'recreate' || rule === 'growth' || isOutOfReach(object)) return undefined;
  const { comment, spec } = remedyFor(diagnosis, canPatch && !isSecret(object));
  const { group, kind, name, namespace } = object;
  return yamlOf(comment, {
    apiVersion: API_VERSION,
    kind: namespace ? 'LoopPolicy' : 'ClusterLoopPolicy',
    // Policies merge in name order, and this one must win over a general one such as `default`.
    metadata: { name: `zz-${slugOf(diagnosis)}`, namespace },
    spec: { match: { kinds: [{ group, kind }], names: [name] }, ...spec },
  });
}

const fluxRule = ({ object: { kind, name, namespace }, paths }: Diagnosis) => ({
  paths,
  target: { kind, name, namespace },
});

const GITOPS_TOOLS: readonly { writer: RegExp; comment: string; spec: (diagnosis: Diagnosis) => object }[] = [
  {
    writer: /argocd/,
    comment: 'Add to the Argo CD Application.',
    spec: ({ object: { group, kind, name, namespace }, paths }) => ({
      ignoreDifferences: [{ group, kind, name, namespace, jsonPointers: paths }],
      syncPolicy: { syncOptions: ['RespectIgnoreDifferences=true'] },
    }),
  },
  {
    writer: /\bkustomize-controller\b/,
    comment: 'Add to the Flux Kustomization (kustomize-controller 1.9 or later).',
    spec: (diagnosis) => ({ ignore: [fluxRule(diagnosis)] }),
  },
  {
    writer: /\bhelm-controller\b/,
    comment: 'Add to the Flux HelmRelease.',
    spec: (diagnosis) => ({ driftDetection: { ignore: [fluxRule(diagnosis)] } }),
  },
];

export function gitOpsRule(diagnosis: Diagnosis): string | undefined {
  const names = diagnosis.writers.map(writerName);
  const tools = GITOPS_TOOLS.filter(({ writer }) => names.some((name) => writer.test(name)));
  if (tools.length === 0 || diagnosis.paths.length === 0) return undefined;
  return tools.map(({ comment, spec }) => yamlOf(comment, { spec: spec(diagnosis) })).join('---\n');
}
