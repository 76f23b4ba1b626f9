import { ALLOW, type Outcome } from '../engine/outcome.js';
import { targetOf, type Request } from '../engine/request.js';
import { review } from '../engine/review.js';
import { latestOf, ownersIn } from '../patch/managed-fields.js';
import { movedOwners } from '../patch/ownership.js';
import { PolicySet } from '../policy/policy-set.js';
import { explanationOf, explanationText, type Explanation } from '../report/explanation.js';
import type { Catalog } from '../schema/catalog.js';
import { identical } from '../schema/json.js';
import type { KindSchema } from '../schema/shape.js';
import type { OutputFlags } from './arguments.js';
import { note, printResult } from './console.js';
import { UsageError } from './exit.js';
import { readPolicies } from './files/policies.js';
import { bundledCatalog, readCrds } from './files/schemas.js';
import { readPairs, readReviews } from './files/writes.js';
import { newHistory } from './history.js';

export interface ExplainFlags extends OutputFlags {
  readonly policy?: readonly string[];
  readonly crd?: readonly string[];
}

/** A saved write is judged as of when it was made, where its managedFields tell that. */
function timeOf({ object, oldObject }: Request): number {
  const moved = movedOwners({ before: ownersIn(oldObject), after: ownersIn(object) });
  return Date.parse(latestOf(moved)?.time ?? '') || Date.now();
}

/** A manifest without a namespace is taken to be where the policy that it is tried against is. */
const fallbackNamespace = ({ resources }: PolicySet): string =>
  resources.find(({ kind }) => kind === 'LoopPolicy')?.metadata.namespace ?? 'default';

function explainWrite(
  request: Request,
  schema: KindSchema | undefined,
  catalog: Catalog,
  policies: PolicySet,
): Explanation {
  const known = request.subresource === 'scale' ? undefined : schema;
  const used = known ?? catalog.bare(request.kind);
  const { namespace = used.namespaced ? fallbackNamespace(policies) : undefined } = request;
  const settings = policies.settingsFor({ ...targetOf(request), namespace });
  const judged = review(request, { schema: used, settings, history: newHistory(1), now: timeOf(request) });
  // Without a schema the webhook judges nothing, but the changes are still worth listing.
  const isJudged = schema !== undefined || request.subresource === 'scale';
  const outcome: Outcome = isJudged ? judged : { ...judged, verdict: ALLOW, findings: [], doubt: 'no-schema' };
  return explanationOf(request, outcome, used.shape);
}

/** Two manifests that both have a status are snapshots, and a difference there is part of what is asked about. */
function schemaForPair({ kind, object, oldObject }: Request, catalog: Catalog): KindSchema | undefined {
  const schema = catalog.ofKind(kind);
  const comparesStatus = [object, oldObject].every(({ status = {} }) => !identical(status, {}));
  return schema && comparesStatus ? { ...schema, hasStatusSubresource: false } : schema;
}

export async function explain(first: string, second: string | undefined, flags: ExplainFlags): Promise<void> {
  if ([first, second, ...(flags.policy ?? []), ...(flags.crd ?? [])].filter((file) => file === '-').length > 1) {
    throw new UsageError('standard input can stand for only one file');
  }
  const policies = new PolicySet(await readPolicies(flags.policy));
  const catalog = bundledCatalog(await readCrds(flags.crd));
  const { requests, remarks } =
    second === undefined
      ? { requests: await readReviews(first, catalog), remarks: [] }
      : await readPairs(first, second);
  for (const remark of remarks) note(remark);
  const writes = requests.map((request) => {
    const schema = second === undefined ? catalog.ofKind(request.kind) : schemaForPair(request, catalog);
    return explainWrite(request, schema, catalog, policies);
  });
  printResult({ writes }, flags, (_, palette) => writes.map((write) => explanationText(write, palette)).join('\n\n'));
}
