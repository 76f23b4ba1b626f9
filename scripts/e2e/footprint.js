// Adds a run's CRDs to a cluster, and removes all that the run made. What was there before is left alone.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { CHART } from './release.js';
import { WAIT_SECONDS } from './target.js';

const CRDS = readdirSync(join(CHART, 'crds')).map((file) => parse(readFileSync(join(CHART, 'crds', file), 'utf8')));

const WEBHOOK_NAME = 'loops.deadband.dev';

/** The objects of one of deadband's kinds, or nothing if its CRD is missing. */
function objectsOf(target, { spec }) {
  return target.list(`/apis/${spec.group}/${spec.versions[0].name}/${spec.names.plural}`).catch((error) => {
    if (error.statusCode !== 404) throw error;
  });
}

async function policiesAndReports(target) {
  const lists = await Promise.all(CRDS.map((crd) => objectsOf(target, crd)));
  return lists.flatMap((objects) => objects ?? []);
}

/** The names of deadband's webhook configurations, policies and reports. */
async function signsOfUse(target) {
  const signs = [];
  for (const resource of ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations']) {
    const configurations = await target.list(`/apis/admissionregistration.k8s.io/v1/${resource}`);
    const own = configurations.filter(({ webhooks }) => webhooks?.some(({ name }) => name === WEBHOOK_NAME));
    signs.push(...own.map(({ metadata }) => `${resource}/${metadata.name}`));
  }
  return [...signs, ...(await policiesAndReports(target)).map(({ kind, metadata }) => `${kind}/${metadata.name}`)];
}

/** Every replica rewrites and deletes reports all over its cluster, and obeys all policies, whoever made them. */
export async function assertNoDeadband(target) {
  const [sign] = await signsOfUse(target);
  if (!sign) return;
  throw new Error(
    `this cluster already uses deadband: it has ${sign}. ` +
      'A second release would change its reports and the status of its policies. Use another cluster.',
  );
}

/** CRDs that the cluster has are used as they are. */
export async function addMissingCrds(target) {
  const missing = [];
  for (const crd of CRDS) if (!(await objectsOf(target, crd))) missing.push(crd);
  if (missing.length > 0) await target.create(missing);
  for (const crd of missing) await target.until(`the CRD ${crd.metadata.name}`, () => objectsOf(target, crd));
  return { added: missing.length, found: CRDS.length - missing.length };
}

const removeLabelled = (target, resource) =>
  target.kubectl(['delete', resource, `--selector=${target.selector}`, `--timeout=${WAIT_SECONDS}s`]);

/** The replicas don't label their reports. Each names a writer or a namespace, and so has the run's name in it. */
async function removePoliciesAndReports(target) {
  const own = (await policiesAndReports(target)).filter((object) => JSON.stringify(object).includes(target.name));
  if (own.length === 0) return;
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: own });
  await target.kubectl(['delete', '--filename=-', '--ignore-not-found', `--timeout=${WAIT_SECONDS}s`], list);
}

/** Deleting a CRD deletes its objects, and somebody may have begun to use it during the run. */
async function removeCrds(target) {
  const [sign] = await signsOfUse(target);
  if (sign) console.log(`The CRDs stay, because the cluster has ${sign}.`);
  else await removeLabelled(target, 'customresourcedefinitions');
}

/** Tries every part, and gives a message for each that failed. The pods go before the reports that they write. */
export async function removeAll(target, release) {
  const parts = {
    'the release': () => release.uninstall(),
    'the namespaces': () => removeLabelled(target, 'namespaces'),
    'the policies and reports': () => removePoliciesAndReports(target),
    'the CRDs': () => removeCrds(target),
  };
  const problems = [];
  for (const [what, remove] of Object.entries(parts))
    await remove().catch((error) => problems.push(`Could not remove ${what} of ${target.name}: ${error.message}`));
  return problems;
}
