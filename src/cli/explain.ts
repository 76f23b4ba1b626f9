import type { Change } from '../diff/change.js';
import { idOf, valueAtId } from '../diff/path.js';
import { ALLOW, type Outcome } from '../engine/outcome.js';
import { Reviewer } from '../engine/reviewer.js';
import { objectNameOf, type Write } from '../history/write.js';
import { remedyIfRepeated } from '../remedies/if-repeated.js';
import { latestOf, managedFieldsIn } from '../patch/managed-fields.js';
import { updatedEntries } from '../patch/ownership.js';
import { PolicySet } from '../policy/policy-set.js';
import { explanationOf, explanationText, type Explanation } from '../report/explanation.js';
import { suggestionFor } from '../remedies/advice.js';
import { policyText } from '../report/suggestion.js';
import { Catalog } from '../schema/catalog.js';
import { hasKnownDefaults, withDefaults, type Defaulted } from '../schema/defaults.js';
import { identical, textAt, type JsonObject } from '../schema/json.js';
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
function timeOf({ object, oldObject }: Write): number {
  const updated = updatedEntries({ before: managedFieldsIn(oldObject), after: managedFieldsIn(object) });
  return Date.parse(latestOf(updated)?.time ?? '') || Date.now();
}

/** A manifest without a namespace is taken to be where the policy that it is tried against is. */
const fallbackNamespace = ({ resources }: PolicySet): string =>
  resources.find(({ kind }) => kind === 'LoopPolicy')?.metadata.namespace ?? 'default';

function explainWrite(
  write: Write,
  catalog: Catalog,
  policies: PolicySet,
  defaults: readonly Change[] = [],
): Explanation {
  const reviewer = new Reviewer(catalog, policies, newHistory(1));
  const known = reviewer.schemaFor(write);
  // Without a schema the webhook judges nothing, but the changes are still worth listing.
  const schema = known ?? catalog.bare(write.kind);
  const { namespace = schema.namespaced ? fallbackNamespace(policies) : undefined } = write;
  const placed = { ...write, namespace };
  const now = timeOf(write);
  const judged = reviewer.review(placed, now, schema);
  const outcome: Outcome = known ? judged : { ...judged, verdict: ALLOW, findings: [], doubt: 'no-schema' };
  const found = known ? remedyIfRepeated(placed, outcome, now) : undefined;
  const policy = found?.proposal && policyText([suggestionFor(objectNameOf(placed), undefined, found.proposal)]);
  return { ...explanationOf(write, outcome, schema.shape, defaults), policy };
}

/** If both manifests have a status, the user wants it compared too. So the kind's status subresource is ignored. */
function catalogForPair({ kind, object, oldObject }: Write, catalog: Catalog): Catalog {
  const schema = catalog.ofKind(kind);
  const comparesStatus = [object, oldObject].every(({ status = {} }) => !identical(status, {}));
  return schema && comparesStatus ? new Catalog().set('pair', [{ ...schema, hasStatusSubresource: false }]) : catalog;
}

/** Admission sees both manifests with their defaults. A field that only one of them spells out is no change. */
function explainPair(write: Write, catalog: Catalog, policies: PolicySet): Explanation {
  const schema = catalog.ofKind(write.kind) ?? catalog.bare(write.kind);
  const old = withDefaults(write.oldObject, schema);
  const written = withDefaults(write.object, schema);
  const spelledOutIn = (manifest: JsonObject, { defaulted }: typeof old): Defaulted[] =>
    defaulted.filter(({ path, value }) => identical(valueAtId(manifest, idOf(path)), value));
  const defaults = [
    ...spelledOutIn(write.oldObject, written).map(({ path, value }) => ({
      path,
      before: value,
      after: valueAtId(write.object, idOf(path)),
    })),
    ...spelledOutIn(write.object, old).map(({ path, value }) => ({
      path,
      before: valueAtId(write.oldObject, idOf(path)),
      after: value,
    })),
  ].map((change): Change => ({ ...change, redundancy: 'default' }));
  const admitted = { ...write, oldObject: old.object, object: written.object };
  return explainWrite(admitted, catalogForPair(write, catalog), policies, defaults);
}

const UNKNOWN_DEFAULT =
  'note: a field that shows as removed may be a server default that deadband does not know. ' +
  'To find out, pass the new object through: kubectl apply --dry-run=server -o yaml';

/**
 * Whether a field that shows as removed may be a default that is not in the table. The table is from one release of
 * Kubernetes, and knows nothing of mutating webhooks.
 */
function mayLackDefault({ kind, object, oldObject }: Write, { changes }: Explanation, catalog: Catalog): boolean {
  const schema = catalog.ofKind(kind);
  const wasStored = ({ metadata }: JsonObject): boolean => textAt(metadata, 'creationTimestamp') !== undefined;
  const isRemoved = changes.some(
    ({ path, meaning, after }) => meaning === 'real' && after === undefined && !/^\/(?:metadata|status)\b/.test(path),
  );
  return schema !== undefined && hasKnownDefaults(schema) && wasStored(oldObject) && !wasStored(object) && isRemoved;
}

async function explainReviews(file: string, catalog: Catalog, policies: PolicySet): Promise<Explanation[]> {
  const writes = await readReviews(file, catalog);
  return writes.map((write) => explainWrite(write, catalog, policies));
}

async function explainManifests(
  oldFile: string,
  newFile: string,
  catalog: Catalog,
  policies: PolicySet,
): Promise<Explanation[]> {
  const { requests, remarks } = await readPairs(oldFile, newFile, catalog);
  for (const remark of remarks) note(remark);
  const results = requests.map((write) => ({ write, explanation: explainPair(write, catalog, policies) }));
  if (results.some(({ write, explanation }) => mayLackDefault(write, explanation, catalog))) note(UNKNOWN_DEFAULT);
  return results.map(({ explanation }) => explanation);
}

export async function explain(first: string, second: string | undefined, flags: ExplainFlags): Promise<void> {
  if ([first, second, ...(flags.policy ?? []), ...(flags.crd ?? [])].filter((file) => file === '-').length > 1) {
    throw new UsageError('only one file can be - (standard input)');
  }
  const policies = new PolicySet(await readPolicies(flags.policy));
  const catalog = bundledCatalog(await readCrds(flags.crd));
  const writes =
    second === undefined
      ? await explainReviews(first, catalog, policies)
      : await explainManifests(first, second, catalog, policies);
  printResult({ writes }, flags, (_, palette) => writes.map((write) => explanationText(write, palette)).join('\n\n'));
}
