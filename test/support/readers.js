// Readers that API Priority and Fairness applies to, on a real API server.
import { Agent } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseAllDocuments } from 'yaml';
import { exchange, open } from './http.js';
import { until } from './processes.js';

const FLOW_CONTROL = '/apis/flowcontrol.apiserver.k8s.io/v1';

/** A service account that may do anything. Unlike `plane.as(name)`, it is not in system:masters, which is never queued. */
export async function serviceAccount(plane, name) {
  const { admin } = plane;
  await admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'default' } });
  await admin.create({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
  });
  const { body } = await admin.send('POST', `/api/v1/namespaces/default/serviceaccounts/${name}/token`, { spec: {} });
  const agent = new Agent({ ca: plane.ca, keepAlive: true });
  const headers = { authorization: `Bearer ${body.status.token}`, 'user-agent': `${name}/v1` };
  const url = `https://127.0.0.1:${plane.port}`;
  const account = {
    user: `system:serviceaccount:default:${name}`,
    send(method, path, content) {
      const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
      const body = content && JSON.stringify(content);
      return exchange(url + path, { method, agent, body, headers: { ...headers, 'content-type': type } });
    },
    /** A GET whose answer is not parsed. */
    async drain(path) {
      const response = await open(url + path, { agent, headers });
      await response.forEach(() => {});
      return { status: response.statusCode, headers: response.headers };
    },
    close: () => agent.destroy(),
  };
  await until(`the role of ${name}`, async () => (await account.send('GET', '/api/v1/namespaces')).status === 200);
  return account;
}

/** Sends for `seconds`, from `workers` that each start a request at most every `gapMs`. Gives each answer, with its `ms`. */
export async function keepSending(send, { seconds, workers = 1, gapMs = 0 }) {
  const end = performance.now() + 1000 * seconds;
  const answers = [];
  async function work() {
    while (performance.now() < end) {
      const turn = sleep(gapMs);
      const start = performance.now();
      const answer = await send(answers.length);
      answers.push({ ...answer, ms: performance.now() - start });
      await turn;
    }
  }
  await Promise.all(Array.from({ length: workers }, work));
  return answers;
}

export const flowSchemaOf = ({ headers }) => headers['x-kubernetes-pf-flowschema-uid'];

/** Applies a culprit's policy as it is printed, and gives its FlowSchema's uid once `probe` is matched by it. */
export async function applyFlowControl(plane, yaml, probe) {
  await plane.kubectl(['apply', '-f', '-'], { input: yaml });
  const { name } = parseAllDocuments(yaml)[1].toJS().metadata;
  const { uid } = (await plane.admin.send('GET', `${FLOW_CONTROL}/flowschemas/${name}`)).body.metadata;
  await until('the FlowSchema to be in force', async () => flowSchemaOf(await probe()) === uid);
  return { name, uid };
}

/** ConfigMaps with many small keys, which take the API server long to list. */
export async function fillWithConfigMaps({ admin }, namespace, count) {
  const data = Object.fromEntries(Array.from({ length: 300 }, (_, key) => [`key-${key}`, 'value']));
  for (let index = 0; index < count; index++) {
    await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: `bulk-${index}`, namespace }, data });
  }
  return `/api/v1/namespaces/${namespace}/configmaps`;
}
