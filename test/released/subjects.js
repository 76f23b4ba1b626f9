// The writes that the released outputs and stored objects were taken from.
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { parse } from 'yaml';
import { inRepo, policy } from '../support/deadband.js';
import { inNamespace, widget } from '../support/objects.js';

export const ARGO = {
  user: 'system:serviceaccount:argocd:argocd-application-controller',
  manager: 'argocd-controller',
};

function releaseAt(commit) {
  const path = (name) => inRepo(`test/released/${commit}/${name}`);
  const fixture = (name) => parse(readFileSync(path(name), 'utf8'));
  const folder = (name) => readdirSync(path(name)).map((file) => fixture(`${name}/${file}`));
  return { commit, path, fixture, folder };
}

/** The oldest first. */
export const RELEASES = ['d8911b6', 'a5ed64c'].map(releaseAt);

/** Every release stores its certificate as the first did. */
export const SECRETS = {
  lasting: RELEASES[0].fixture('stored/lasting-secret.yaml'),
  expired: RELEASES[0].fixture('stored/expired-secret.yaml'),
};

/** The keys that a release gave in a command's JSON, and that none of these results has. */
export function lostKeys(command, ...results) {
  const released = RELEASES.flatMap(({ fixture }) => fixture('json-keys.json')[command] ?? []);
  return lost(
    [...new Set(released)],
    results.flatMap((result) => keysOf(result)),
  );
}

/** With thresholds of its own, a rule goes by their count, and a few quick writes are a loop. */
export const COUNTING = policy({ redundant: { admitOnAttempt: 3 }, oscillation: { after: 3 } }, undefined, 'counting');

/** Argo CD loops on a child whose status is busy, and fights over another. That gives every key of a result a value. */
export async function loopsIn(cluster, namespace) {
  const [argo, painter] = [cluster.as(ARGO.user, ARGO.manager), cluster.as('painter')];
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'parent', uid: 'parent', controller: true }];
  const child = await argo.create(
    inNamespace(namespace, widget({ metadata: { ownerReferences }, spec: { size: '1Gi' } })),
  );
  for (let progress = 0; progress < 20; progress++) await argo.merge(child, { status: { progress } }, '/status');
  for (let turn = 0; turn < 6; turn++) await argo.merge(child, { spec: { size: turn % 2 ? '1Gi' : '1024Mi' } });

  const contested = await argo.create(inNamespace(namespace, widget({ metadata: { name: 'contested' } })));
  for (let round = 0; round < 6; round++) {
    await painter.merge(contested, { spec: { colour: 'blue' } });
    await argo.merge(contested, { spec: { colour: 'red' } });
  }
  return [child, contested];
}

/** The review of a write that only respells a quantity. */
export function respelling(request = {}, { name = 'subject', uid = '6f1c0d52-8a0e-4c3b-9d57-2b1e7a4f9c10' } = {}) {
  const sized = (size) => ({
    apiVersion: 'example.com/v1',
    kind: 'Widget',
    metadata: { name, namespace: 'shop', uid },
    spec: { size },
  });
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      uid: randomUUID(),
      kind: { group: 'example.com', version: 'v1', kind: 'Widget' },
      name,
      namespace: 'shop',
      operation: 'UPDATE',
      userInfo: { username: ARGO.user },
      options: { fieldManager: ARGO.manager },
      oldObject: sized('1Gi'),
      object: sized('1024Mi'),
      ...request,
    },
  };
}

/** A webhook configuration for a replica to keep the caBundle of. With no rules, it is never called. */
export const idleConfiguration = (name) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'MutatingWebhookConfiguration',
  metadata: { name },
  webhooks: [
    {
      name: 'loops.deadband.dev',
      clientConfig: { service: { name: 'test-fixture', namespace: 'shop' } },
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    },
  ],
});

/** Each key path in a JSON value, with its type. The values of users' own objects are not gone into. */
export function keysOf(value, path = '') {
  if (/(changes\[\]\.(before|after)|patch\[\]\.value)$/.test(path)) return [path];
  if (Array.isArray(value))
    return [...new Set([`${path}: array`, ...value.flatMap((item) => keysOf(item, `${path}[]`))])];
  if (value === null || typeof value !== 'object') return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, item]) => keysOf(item, `${path}.${key}`));
}

/** What was released, and is there no longer. */
export const lost = (released, current) => released.filter((item) => !current.includes(item));

/** The two ways to give `serve` its settings. Each gives the arguments of `startServe`. */
export const WAYS = {
  flags: (settings) => [
    Object.entries(settings).flatMap(([name, values]) => [values].flat().map((value) => `--${name}=${value}`)),
  ],
  variables(settings) {
    const variables = Object.entries(settings).map(([name, values]) => [
      `DEADBAND_${name.toUpperCase().replaceAll('-', '_')}`,
      [values].flat().join(delimiter),
    ]);
    return [[], { env: Object.fromEntries(variables) }];
  },
};

/** How a client trusts the certificate in a Secret of the fixtures' Service. */
export const trusting = ({ data }) => ({ ca: atob(data['ca.crt']), servername: 'test-fixture.shop.svc' });

/** Enough to log each write to a Widget with its bodies, and the marks that `auditing` waits for. */
export const AUDIT_RULES = [
  { level: 'RequestResponse', resources: [{ group: 'example.com' }] },
  { level: 'Metadata', verbs: ['get'], resources: [{ resources: ['namespaces'] }] },
];
